"""The tables of a declared analysis, to its figure."""

from pathlib import Path

from rsa_core.figures.style import styled
from rsaflow.calls import Call, Workspace
from rsaflow.store.figure_files import FigureFiles
from rsaflow.store.tables import Results


def run(job: Workspace, draw: Call, tables: dict[str, Path], vector: str) -> None:
    with styled():
        FigureFiles(job.folder, vector).write(next(iter(tables)), *draw(Results.read(tables)))
