"""Maps on slices and surfaces."""

from collections.abc import Mapping, Sequence

import nibabel as nib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure

from rsa_core.arrays import Array
from rsa_core.figures.style import DARK, GREY, panels, wrapped
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume
from rsa_core.regions.meshes import Mesh

FADED = 0.35  # how much of its colour a vertex keeps where the test is not significant


def plot_slices(
    values: Volume, marked: Array, colours: ScalarMappable, axes: Sequence[Axes]
) -> None:
    """Three slices through the highest value, right on the right, with `marked` outlined."""
    stack = np.stack([values.data, marked], axis=-1).astype(np.float32)
    image = nib.as_closest_canonical(nib.Nifti1Image(stack, values.affine))
    data, marked = np.moveaxis(np.asarray(image.dataobj), -1, 0)
    peak = np.array(np.unravel_index(np.argmax(np.nan_to_num(data, nan=-np.inf)), data.shape))
    place, sizes = (
        nib.affines.apply_affine(image.affine, peak),
        nib.affines.voxel_sizes(image.affine),
    )
    low, high = place - (peak + 0.5) * sizes, place + (data.shape - peak - 0.5) * sizes
    for axis, ax in enumerate(axes):
        across, up = (other for other in range(3) if other != axis)
        where = {"origin": "lower", "extent": (low[across], high[across], low[up], high[up])}
        picture = data.take(peak[axis], axis).T
        ax.imshow(picture, colours.cmap, colours.norm, interpolation="nearest", **where)
        outline = marked.take(peak[axis], axis).T.repeat(4, axis=0).repeat(4, axis=1)
        if 0 < outline.mean() < 1:
            ax.contour(outline, [0.5], colors=DARK, linewidths=0.8, **where)
        ax.set(xlabel=f"{'xyz'[across]} (mm)", ylabel=f"{'xyz'[up]} (mm)", facecolor=GREY)
        ax.set_title(f"{'xyz'[axis]} = {round(place[axis])} mm", fontsize=8)


def plot_surface(
    values: Array, strength: Array, mesh: Mesh, colours: ScalarMappable, side: int, ax: Axes
) -> None:
    """A hemisphere from the left (`side` −1) or the right (1), coloured by `strength`."""
    corners = mesh.points[mesh.faces]
    own = values[mesh.faces].mean(axis=1)
    paint = 1 - (1 - colours.to_rgba(own)[:, :3]) * strength[mesh.faces].mean(axis=1)[:, None]
    paint[np.isnan(own)] = to_rgba(GREY)[:3]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    paint *= 0.6 + 0.4 * np.abs(normals[:, :1]) / (np.linalg.norm(normals, axis=1)[:, None] + 1e-12)
    order = np.argsort(side * corners[:, :, 0].mean(axis=1))
    faces = corners[order][:, :, 1:] * [side, 1]
    ax.add_collection(PolyCollection(faces, color=paint[order], linewidths=0.2, rasterized=True))
    ax.autoscale()
    ax.set(aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def plot_maps(
    maps: Mapping[str, tuple[Brain, Array | None]], meshes: Mapping[str, Mesh], label: str
) -> Figure:
    """A row for each named map, with the sites (if any) where its test is significant."""
    parts = next(iter(maps.values()))[0].grids
    width = sum(3 if part == VOLUME else 2 for part in parts)
    figure, axes = panels(width * len(maps), width, min(3.4, 14 / width), min(2.7, 12 / width))
    for row, (name, (brain, significant)) in enumerate(maps.items()):
        limit = np.nanmax(np.abs(brain.data), initial=1e-9)
        colours = ScalarMappable(Normalize(-limit, limit), "RdBu_r")
        own = axes[row * width : (row + 1) * width]
        marks = brain.holding(np.zeros(len(brain.data)) if significant is None else significant)
        free = iter(own)
        for (part, values), (_, marked) in zip(brain.parts(), marks.parts(), strict=True):
            if part == VOLUME:
                plot_slices(values, marked.data, colours, list(free))
                continue
            strength = np.where((marked.data.ravel() > 0) | (significant is None), 1, FADED)
            for side, word in ((-1, "left"), (1, "right")):
                plot_surface(
                    values.data.ravel(), strength, meshes[part], colours, side, ax := next(free)
                )
                ax.set_title(f"{part}, from the {word}", fontsize=8)
        figure.colorbar(colours, ax=own[-1], label=label, shrink=0.8)
        own[0].set_ylabel(f"{wrapped(name)}\n\n{own[0].get_ylabel()}")
    return figure
