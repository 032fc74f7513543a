"""The tables of time courses, to their figure."""

from pathlib import Path

from rsa_core.figures.layout import panels
from rsa_core.figures.style import styled
from rsa_core.figures.timecourses import plot_timecourses
from rsa_core.inference.timecourses import TimeCourses
from rsaflow.calls import Workspace
from rsaflow.store.figure_files import FigureFiles, shown
from rsaflow.store.tables import Results


@styled()
def run(job: Workspace, tables: dict[str, Path], unit: str, vector: str) -> None:
    stored = Results.read(tables)
    result = TimeCourses(**stored.tables, info=stored.info, notes=stored.notes)
    best = result.timecourses.groupby("roi", sort=False)["score"].max()
    regions, rest = shown(best.index.tolist(), best, "regions", "with the highest scores")
    figure, axes = panels(len(regions), 1, 7 + result.timecourses["model"].nunique() // 16 * 2, 3.4)
    for roi, ax in zip(regions, axes, strict=True):
        plot_timecourses(result, ax, roi=roi, unit=unit)
    caption = "Mean scores ± standard error. Bars span the times above chance, corrected over time."
    FigureFiles(job.folder, vector).write("timecourses", figure, caption + rest)
