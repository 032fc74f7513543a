"""Draw figures in rsaflow's style."""

from pathlib import Path

from rsa_core.figures.style import styled
from rsaflow.calls import Call, Workspace
from rsaflow.store.figure_files import FigureFiles
from rsaflow.store.tables import Results


def run(job: Workspace, figures: Call, vector: str) -> None:
    with styled():
        figures(FigureFiles(job.folder, vector))


def declared(files: FigureFiles, draw: Call, tables: dict[str, Path]) -> None:
    files.write(next(iter(tables)), *draw(Results.read(tables)))
