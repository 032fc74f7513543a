"""One subject's fitted runs and regions, to a figure for quality control."""

from itertools import product
from math import ceil
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from rsa_core.base import Array, counted
from rsa_core.figures.layout import sheet
from rsa_core.figures.maps import draw_regions, scene_of
from rsa_core.figures.quality import plot_design, plot_inflation, plot_motion
from rsa_core.figures.views import bounds
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.images import Scan
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume
from rsaflow.config.rois import Roi
from rsaflow.config.sections import Surfaces
from rsaflow.store.figure_files import FigureFiles
from rsaflow.store.pattern_store import StoredPatterns, read_fit
from rsaflow.study.region_files import painted, read_regions

MOST_OVERLAYS = 12
MOST_PADDING = 60  # voxels beyond each side of the data's grid


def run(
    files: FigureFiles, patterns: list[Path], rois: dict[str, Roi | None], surfaces: Surfaces
) -> None:
    stored = StoredPatterns(patterns)
    fits = [read_fit(path) for path in patterns] if stored.dof else []
    shown = list(rois)[:MOST_OVERLAYS]
    above = [1.9] if fits else []
    heights = above + [1.5] * ceil(len(shown) / 2)
    (figure, grid), caption = sheet([1.8] * 4, heights), []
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
        covered, regions = _wherever_they_lie(stored.mask, {name: rois[name] for name in shown})
        backdrop = fits[0][1] if fits else stored.mask.holding(stored.mask.data.astype(float))
        anatomy = dict(backdrop.parts()).get(VOLUME)
        painted_anywhere = np.any([numbers >= 0 for numbers in regions.values()], axis=0)
        scene = scene_of(covered.holding(covered.data | painted_anywhere), surfaces, anatomy)
        for i, (name, numbers) in enumerate(regions.items()):
            ax = figure.add_subplot(grid[len(above) + i // 2, i % 2 * 2 : i % 2 * 2 + 2])
            draw_regions(scene, numbers, covered.data, ax, _title(name, numbers, covered.data))
        caption.append(
            "Regions over the subject's data, with the right on the right. Any part of a region "
            "that lies outside the data is black."
        )
    files.write("quality", figure, " ".join(caption))


def _wherever_they_lie(mask: Brain, rois: dict[str, Roi | None]) -> tuple[Brain, dict[str, Array]]:
    """The mask on a grid that is wide enough for the regions, and their numbers on that grid."""
    parts = dict(mask.parts())
    if volume := parts.get(VOLUME):
        corners = [np.zeros(3), np.array(volume.data.shape) - 1]
        for roi in filter(None, rois.values()):
            for path in (path for path in roi.mask or roi.atlas or () if kind_of(path) == "nifti"):
                region = dict(Scan(path).values(roi.map).parts())[VOLUME]
                places = list(product(*bounds(region).T)) if region.data.any() else []
                corners += [apply_affine(np.linalg.inv(volume.affine), place) for place in places]
        before = np.ceil(-np.min(corners, axis=0) - 0.51).clip(0, MOST_PADDING).astype(int)
        after = (
            np.ceil(np.max(corners, axis=0) - corners[1] - 0.51).clip(0, MOST_PADDING).astype(int)
        )
        padded = np.pad(volume.data, np.column_stack([before, after]))
        parts[VOLUME] = Volume(padded, volume.affine @ from_matvec(np.eye(3), -before))
    covered = Brain.of(parts)
    everywhere = covered.holding(np.ones_like(covered.data))
    return covered, {
        name: painted(read_regions(name, roi, everywhere)[0], everywhere)
        if roi
        else covered.data.astype(int) - 1
        for name, roi in rois.items()
    }


def _title(name: str, numbers: Array, covered: Array) -> str:
    title = f"{name}: {counted(int((numbers[covered] >= 0).sum()), 'channel')}"
    if numbers.max() > 0:
        title += f" in {numbers.max() + 1} parcels"
    outside = int((numbers[~covered] >= 0).sum())
    return f"{title}, and {outside:,} outside the data" if outside else title
