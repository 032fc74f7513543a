"""Searchlight regions: for each channel of a mask, the channels around it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, chunks
from rsa_core.kernels.compiled import kernel
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume
from rsa_core.regions.meshes import Mesh

MOST_CHANNELS = 10_000  # in a region; a radius of 13 mm holds 9,171 voxels of 1 mm
SLACK = 1 + 1e-5  # so that rounding does not decide about a channel at just the radius


class Tile(NamedTuple):
    """The regions of neighbouring centres, over the channels that any of them holds."""

    channels: Array  # (channels,), ascending
    members: Array  # (regions, most): positions in `channels`, of which the first `sizes` count
    sizes: Array  # (regions,)


class Neighbourhoods:
    """Centre i holds the channels `table[places[i] + offsets[:lengths[i]]]`, but for any −1."""

    table: Array
    places: Array
    offsets: Array
    lengths: Array

    def groups(self, centres: Array, edge: int) -> Iterator[Array]:
        """Split centres into compact groups of up to edge³. In one, each 2, 4 or 8 lie together."""
        raise NotImplementedError

    def most_channels(self, edge: int) -> int:
        """About the most channels that such a group can hold."""
        raise NotImplementedError

    def reached(self, centres: Array) -> Array:
        """The channels that any of these centres' regions holds, ascending."""
        return np.flatnonzero(_reached(*self._lists(centres), len(self.places)))

    def tile(self, centres: Array, rows: Array) -> Tile:
        """The regions of some centres. `rows` renumbers channels, with −1 for one left out."""
        return Tile(*_tile(*self._lists(centres), rows))

    def _lists(self, centres: Array) -> tuple[Array, ...]:
        return self.table, self.places[centres], self.offsets, self.lengths[centres]


def _refuse(radius_mm: float, data: str) -> InputError:
    return InputError(
        f"A searchlight must hold from 2 to {MOST_CHANNELS:,} channels, which a radius of "
        f"{radius_mm:g} mm does not {data}. Change radius_mm."
    )


class Spheres(Neighbourhoods):
    """The mask's voxels no further than `radius_mm` from each of them."""

    def __init__(self, mask: Volume, radius_mm: float) -> None:
        axes, radius = mask.affine[:3, :3], max(0, radius_mm) * SLACK
        reach = radius * np.linalg.norm(np.linalg.inv(axes), axis=1)
        self.reach = np.minimum(reach, np.array(mask.data.shape) - 1).astype(int)
        box, offsets = 2 * self.reach + 1, np.empty((0, 3), int)
        if np.prod(box) <= 8 * MOST_CHANNELS:
            offsets = np.indices(box).reshape(3, -1).T - self.reach
            offsets = offsets[np.linalg.norm(offsets @ axes.T, axis=1) <= radius]
        if not 1 < len(offsets) <= MOST_CHANNELS:
            sizes = " × ".join(f"{size:.3g}" for size in np.linalg.norm(axes, axis=0))
            raise _refuse(radius_mm, f"with voxels of {sizes} mm")
        self.voxels = np.argwhere(mask.data)
        numbers = np.full(mask.data.shape + 2 * self.reach, -1, np.int32)
        strides = np.array([numbers[0].size, numbers.shape[2], 1])
        self.table, self.offsets = numbers.ravel(), offsets @ strides
        self.places = (self.voxels + self.reach) @ strides
        self.table[self.places] = np.arange(len(self.places))
        self.lengths = np.full(len(self.places), len(offsets))

    def most_channels(self, edge: int) -> int:
        in_box = int(np.prod(edge + 2 * self.reach))
        return min(in_box, edge**3 * len(self.offsets), len(self.voxels))

    def groups(self, centres: Array, edge: int) -> Iterator[Array]:
        voxels = self.voxels[centres]
        voxels = voxels - voxels.min(axis=0)
        extent = voxels.max(axis=0) + 1
        edges = -(-extent // -(-extent // edge))  # as many cubes, but of even size
        cube, within = np.divmod(voxels, np.minimum(edges + edges % 2, edge))
        number: Array = np.asarray(np.ravel_multi_index(cube.T, cube.max(axis=0) + 1))
        order = np.lexsort([*(within % 2).T[::-1], *(within // 2).T[::-1], number])
        yield from np.split(centres[order], np.flatnonzero(np.diff(number[order])) + 1)


class Discs(Neighbourhoods):
    """The mask's vertices no further than `radius_mm` along the cortex from each of them."""

    def __init__(self, mask: Array, mesh: Mesh, radius_mm: float) -> None:
        vertices = np.flatnonzero(mask)
        bounds, found = mesh.within(vertices, float(radius_mm * SLACK), MOST_CHANNELS)
        self.places, self.lengths = bounds[:-1], np.diff(bounds)
        if len(self.places) < len(vertices) or self.lengths.max() < 2:
            raise _refuse(radius_mm, "on this mesh")
        self.table = np.where(mask, np.cumsum(mask) - 1, -1).astype(np.int32)[found]
        self.offsets = np.arange(self.lengths.max())
        self._position = np.argsort(_nested_order(mesh.points[vertices]))

    def most_channels(self, edge: int) -> int:
        """A patch grows by the disc's radius, and twice over where it spans a sulcus."""
        return min(int(2 * (edge**1.5 + self.lengths.mean() ** 0.5) ** 2), len(self.places))

    def groups(self, centres: Array, edge: int) -> Iterator[Array]:
        centres = centres[np.argsort(self._position[centres])]
        return (centres[part] for part in chunks(len(centres), edge**3))


def neighbourhoods(
    mask: Brain, meshes: Mapping[str, Mesh], radius_mm: float
) -> list[Neighbourhoods]:
    """The spheres or discs of each part of a mask."""
    return [
        Spheres(part, radius_mm)
        if name == VOLUME
        else Discs(part.data.ravel(), meshes[name], radius_mm)
        for name, part in mask.parts()
        if part.data.any()
    ]


def _nested_order(points: Array) -> Array:
    """An order in which each aligned 2ⁿ points lie together, by halving along the widest axis."""
    order = np.arange(len(points))
    for level in range(len(points).bit_length(), 1, -1):
        starts, run = np.arange(0, len(points), 1 << level), np.arange(len(points)) >> level
        ordered = points[order]
        widths = np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)
        along = ordered[np.arange(len(points)), widths.argmax(axis=1)[run]]
        order = order[np.argsort(along + run * (2.0 * np.abs(along).max() + 1))]
    return order


@kernel
def _reached(table: Array, places: Array, offsets: Array, lengths: Array, n: int) -> Array:
    reached = np.zeros(n + 1, np.bool_)
    for region in range(len(places)):
        for offset in offsets[: lengths[region]]:
            reached[table[places[region] + offset]] = True
    return reached[:-1]


@kernel
def _tile(
    table: Array, places: Array, offsets: Array, lengths: Array, rows: Array
) -> tuple[Array, Array, Array]:
    members = np.zeros((len(places), lengths.max()), np.int32)
    sizes = np.zeros(len(places), np.int64)
    low, high = len(rows), -1
    for region in range(len(places)):
        for offset in offsets[: lengths[region]]:
            number = table[places[region] + offset]
            if number >= 0 and rows[number] >= 0:
                members[region, sizes[region]] = rows[number]
                sizes[region] += 1
                low, high = min(low, rows[number]), max(high, rows[number])
    position = np.zeros(high - low + 1, np.int32)
    for region in range(len(places)):
        for i in range(sizes[region]):
            position[members[region, i] - low] = 1
    channels, n = np.empty(len(position), np.int64), 0
    for i in range(len(position)):
        if position[i]:
            channels[n], position[i] = low + i, n
            n += 1
    for region in range(len(places)):
        for i in range(sizes[region]):
            members[region, i] = position[members[region, i] - low]
    return channels[:n], members, sizes
