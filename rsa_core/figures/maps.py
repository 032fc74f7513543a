"""Searchlight maps on slices."""

from collections.abc import Mapping, Sequence

import nibabel as nib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_core.figures.style import GREY, panels, wrapped
from rsa_core.regions.grids import Volume


def plot_map(volume: Volume, axes: Sequence[Axes]) -> None:
    """Three slices through the highest score, with the subject's right on the right."""
    image = nib.as_closest_canonical(nib.Nifti1Image(volume.data, volume.affine))
    data, affine = np.asarray(image.dataobj), image.affine
    finite = np.isfinite(data)
    peak = np.unravel_index(np.argmax(np.where(finite, data, -np.inf)), data.shape)
    place, sizes = nib.affines.apply_affine(affine, peak), nib.affines.voxel_sizes(affine)
    low, high = (
        place - (np.array(peak) + 0.5) * sizes,
        place + (np.subtract(data.shape, peak) - 0.5) * sizes,
    )
    limit = np.abs(data[finite]).max(initial=1e-6)
    for axis, ax in enumerate(axes):
        across, up = (other for other in range(3) if other != axis)
        picture = ax.imshow(
            data.take(peak[axis], axis).T,
            cmap="RdBu_r",
            vmin=-limit,
            vmax=limit,
            origin="lower",
            extent=(low[across], high[across], low[up], high[up]),
            interpolation="nearest",
        )
        ax.set(xlabel=f"{'xyz'[across]} (mm)", ylabel=f"{'xyz'[up]} (mm)", facecolor=GREY)
        ax.set_title(f"{'xyz'[axis]} = {round(place[axis])} mm", fontsize=8)
    axes[-1].figure.colorbar(picture, cax=axes[-1].inset_axes((1.05, 0, 0.05, 1)), label="Score")


def plot_maps(maps: Mapping[str, Volume]) -> Figure:
    """A row of slices for each named map."""
    figure, axes = panels(3 * len(maps), 3, 3.4, 2.7)
    for row, (name, volume) in enumerate(maps.items()):
        plot_map(volume, axes[3 * row : 3 * row + 3])
        first = axes[3 * row]
        first.set_ylabel(f"{wrapped(name)}\n\n{first.get_ylabel()}")
    return figure
