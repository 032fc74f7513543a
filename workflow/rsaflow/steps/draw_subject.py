"""One subject's fitted runs and regions, to a figure for quality control."""

from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rsa_core.base import counted
from rsa_core.figures.layout import sheet
from rsa_core.figures.maps import draw_regions, scene_of
from rsa_core.figures.quality import plot_design, plot_inflation, plot_motion
from rsa_core.figures.views import Scene
from rsa_core.regions.brains import VOLUME
from rsaflow.config.rois import Roi
from rsaflow.config.sections import Surfaces
from rsaflow.store.figure_files import FigureFiles
from rsaflow.store.pattern_store import StoredPatterns, read_fit
from rsaflow.study.region_files import painted, stored_regions

MOST_OVERLAYS = 12


def run(
    files: FigureFiles, patterns: list[Path], rois: dict[str, Roi | None], surfaces: Surfaces
) -> None:
    stored = StoredPatterns(patterns)
    fits = [read_fit(path) for path in patterns] if stored.dof else []
    shown = list(rois)[:MOST_OVERLAYS]
    above = [2.2] if fits else []
    heights = above + [1.9] * ceil(len(shown) / 2)
    (figure, grid), caption = sheet([2.25] * 4, heights), []
    if fits:
        worst = int(np.argmax([run.info["inflation"].max() for run, _ in fits]))
        plot_design(fits[worst][0], figure.add_subplot(grid[0, 0])).set_title(f"Run {worst + 1}")
        plot_inflation([run for run, _ in fits], figure.add_subplot(grid[0, 1]))
        plot_motion([run for run, _ in fits], figure.add_subplot(grid[0, 2:]))
        caption.append(
            "The design of the most collinear run; how far collinearity inflates each beta's "
            "variance; and head motion, with crosses at volumes that were left out."
        )
    if shown:
        assert stored.mask
        anatomy = dict(fits[0][1].parts()).get(VOLUME) if fits else None
        scene = scene_of(stored.mask, surfaces, anatomy)
        for i, name in enumerate(shown):
            ax = figure.add_subplot(grid[len(above) + i // 2, i % 2 * 2 : i % 2 * 2 + 2])
            _overlay(scene, stored, name, rois[name], ax)
        caption.append("Regions over the subject's data, with the right on the right.")
    files.write("quality", figure, " ".join(caption))


def _overlay(scene: Scene, stored: StoredPatterns, name: str, roi: Roi | None, ax: Axes) -> None:
    assert stored.mask
    regions = stored_regions(stored, name, roi)[0]
    numbers = painted(regions, stored.mask)
    size = counted(int((numbers >= 0).sum()), "channel")
    if len(regions) > 1:
        size += f" in {len(regions)} parcels"
    draw_regions(scene, numbers, ax, f"{name}: {size}")
