"""Flat views of a brain: for each pixel, the site that it shows, and a grey backdrop."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from rsa_core.base import Array
from rsa_core.io.mesh_files import templates
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume
from rsa_core.regions.meshes import Mesh

PIXELS = 300  # along the longest side


class View(NamedTuple):
    title: str
    sites: Array  # (rows, columns), from the bottom left; −1 where there is none
    grey: Array  # from 0 to 1


class Shown(NamedTuple):
    """A map over a scene's sites, with those that are significant and that of its peak.

    With `classes`, the values are their numbers, from 1.
    """

    values: Array
    marked: Array | None = None
    peak: int | None = None
    classes: Sequence[str] = ()

    def interest(self) -> Array:
        """Largest at the peak. Without one, at the largest significant effect, or else value."""
        interest = self.values.astype(float)
        if self.marked is not None and self.marked.any():
            interest = np.where(self.marked, np.abs(interest), np.nan)
        if self.peak is not None:
            interest[self.peak] = np.inf
        return interest


@cache
def mni_template() -> Volume:
    """The ICBM 152 brain that comes with nilearn."""
    (path,) = templates().glob("mni_icbm152_t1_*.nii.gz")
    image = nib.load(path)
    return Volume(np.asarray(image.dataobj), image.affine)


def bounds(volume: Volume) -> Array:
    """The lowest and highest millimetres (2, 3) of a volume's nonzero voxels."""
    spans = [np.flatnonzero(volume.data.any(axis=tuple({0, 1, 2} - {a}))) for a in range(3)]
    corners = np.array(list(product(*((s[0] - 0.5, s[-1] + 0.5) for s in spans))))
    places = nib.affines.apply_affine(volume.affine, corners)
    return np.array([places.min(axis=0), places.max(axis=0)])


class Scene:
    """The sites of `mask`, on its meshes and over an anatomical volume."""

    def __init__(self, mask: Brain, meshes: Mapping[str, Mesh], anatomy: Volume | None) -> None:
        numbers = np.where(mask.data, np.arange(len(mask.data)), -1)
        self.sites, self.meshes = dict(mask.holding(numbers).parts()), meshes
        self.volume = self.sites.get(VOLUME)
        if self.volume and not (self.volume.data >= 0).any():
            self.volume = None
        if self.volume:
            inside = Volume(self.volume.data >= 0, self.volume.affine)
            self.anatomy = anatomy or inside
            boxes = np.vstack([bounds(inside), bounds(self.anatomy)])
            self.box = np.array([boxes.min(axis=0), boxes.max(axis=0)])
            values = self.anatomy.data[::2, ::2, ::2]
            has_anatomy = anatomy and values.any()
            self.white = 1.1 * np.percentile(values[values > 0], 99) if has_anatomy else 1.15

    def views(self, interest: Array) -> list[View]:
        """Each hemisphere from both sides, and three slices through the site of most interest."""
        if not self.volume:
            return self.surfaces
        by_voxel = np.append(np.nan_to_num(interest, nan=-np.inf), -np.inf)[self.volume.data]
        voxel = np.unravel_index(np.argmax(by_voxel), by_voxel.shape)
        place = nib.affines.apply_affine(self.volume.affine, voxel)
        return self.surfaces + [self._slice(axis, place[axis]) for axis in range(3)]

    def site_at(self, place: Any) -> int:
        """The site that a row of a table of peaks names."""
        part = self.sites[place["part"]]
        if place["part"] != VOLUME:
            return int(part.data.ravel()[int(place["vertex"])])
        voxel = nib.affines.apply_affine(np.linalg.inv(part.affine), [place[a] for a in "xyz"])
        return int(part.data[*np.rint(voxel).astype(int)])

    def centrality(self, inside: Array) -> Array:
        """For each site that is `inside`, how near it lies to the middle of those in the volume."""
        result = np.full(len(inside), np.nan)
        if self.volume and len(voxels := np.argwhere(np.append(inside, False)[self.volume.data])):
            nearness = -np.linalg.norm(voxels - voxels.mean(axis=0), axis=1)
            result[self.volume.data[*voxels.T]] = nearness
        return result

    def sample(self, origin: Array, shape: Array, step: float) -> tuple[Array, Array]:
        """The sites and greys on a grid along the axes of space."""
        assert self.volume
        affine = nib.affines.from_matvec(step * np.eye(3), origin)
        grid = Volume(np.broadcast_to(0, tuple(shape)), affine)
        grey = self.anatomy.sampled(grid) / self.white
        return self.volume.sampled(grid, -1), np.where(grey > 0, 0.15 + 0.85 * grey, 1).clip(0, 1)

    def _slice(self, axis: int, at: float) -> View:
        size = self.box[1] - self.box[0]
        step = size.max() / PIXELS
        origin, shape = self.box[0] + step / 2, np.maximum(size / step, 1).astype(int)
        origin[axis], shape[axis] = at, 1
        sites, grey = (part.squeeze(axis).T for part in self.sample(origin, shape, step))
        return View(f"{'xyz'[axis]} = {round(at)}", sites, grey)

    @cached_property
    def surfaces(self) -> list[View]:
        views = []
        for part, mesh in self.meshes.items():
            outward = 1 if part == "R" else -1
            for side, word in ((outward, "lateral"), (-outward, "medial"))[::-outward]:
                face, shade = _rendered(mesh, side)
                sites = np.append(self.sites[part].data.ravel()[mesh.faces[:, 0]], -1)[face]
                views.append(View(f"{part} {word}", sites, np.append(shade, 1)[face]))
        return views


def _rendered(mesh: Mesh, side: int) -> tuple[Array, Array]:
    """The triangle at each pixel, seen from the left (−1) or right (1), and each one's shade."""
    corners = mesh.points[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    shade = 0.5 + 0.45 * np.abs(normals[:, 0]) / (np.linalg.norm(normals, axis=1) + 1e-12)
    order = np.argsort(side * corners[:, :, 0].mean(axis=1))
    flat = corners[order][:, :, 1:] * [side, 1]
    flat -= flat.min(axis=(0, 1))
    flat *= 1.3 * PIXELS / flat.max()
    figure = Figure(np.ceil(flat.max(axis=(0, 1))) + 1, dpi=1, facecolor="black")
    # Each triangle is painted with its own number, from the back to the front.
    paint = ((order[:, None] + 1) >> [0, 8, 16] & 255) / 255
    figure.add_artist(PolyCollection(flat, facecolors=paint, linewidths=0, antialiaseds=False))
    figure.artists[0].set_transform(figure.dpi_scale_trans)
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())[::-1, :, :3] @ [1, 1 << 8, 1 << 16] - 1, shade
