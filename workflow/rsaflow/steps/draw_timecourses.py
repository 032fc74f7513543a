"""The tables of time courses, to their figure."""

from pathlib import Path

from rsa_core.figures.layout import panels
from rsa_core.figures.style import styled
from rsa_core.figures.timecourses import plot_timecourses
from rsa_core.inference.timecourses import TimeCourses
from rsaflow.store.figure_files import FigureFiles, shown
from rsa_core.io.files import read_json, sidecar_of
from rsaflow.store.results import read_result


@styled()
def run(tables: dict[str, Path], unit: str, files: FigureFiles) -> None:
    info = read_json(sidecar_of(tables["timecourses"]))["Settings"]
    result = TimeCourses(
        **{k: read_result(path) for k, path in tables.items()}, info=info, notes=[]
    )
    best = result.timecourses.groupby("roi", sort=False)["score"].max()
    regions, rest = shown(best.index.tolist(), best, "regions", "with the highest scores")
    figure, axes = panels(len(regions), 1, 7 + result.timecourses["model"].nunique() // 16 * 2, 3.4)
    for roi, ax in zip(regions, axes, strict=True):
        plot_timecourses(result, ax, roi=roi, unit=unit)
    caption = "Mean scores ± standard error. Bars span the times above chance, corrected over time."
    files.write("timecourses", figure, caption + rest)
