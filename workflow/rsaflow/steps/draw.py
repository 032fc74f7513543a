"""Draw figures in rsaflow's style."""

from pathlib import Path

from rsa_core.figures.looks import Looks, looking
from rsa_core.figures.style import styled
from rsaflow.calls import Call, Workspace
from rsaflow.store.figure_files import FigureFiles, in_chosen_order


def run(job: Workspace, figures: Call, vector: str, looks: Looks) -> None:
    with styled(), looking(looks):
        figures(FigureFiles(job.folder, vector))


def declared(files: FigureFiles, draw: Call, tables: dict[str, Path]) -> None:
    files.write(next(iter(tables)), *draw(in_chosen_order(tables)))
