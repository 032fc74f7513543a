"""Searchlight regions: a set of channels around each centre."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rsa_core.arrays import Array
from rsa_core.compiled import kernel
from rsa_core.errors import InputError
from rsa_core.regions.grids import Volume

MOST_VOXELS = 10_000  # in a sphere; a radius of 13 mm holds 9,171 voxels of 1 mm


class Tile(NamedTuple):
    """The regions of neighbouring centres, over the channels that any of them holds."""

    channels: Array  # (channels,), ascending
    members: Array  # (regions, most): positions in `channels`, of which the first `sizes` count
    sizes: Array  # (regions,)


class Spheres:
    """For each voxel of a mask, the mask's voxels no further than `radius_mm` from it."""

    def __init__(self, mask: Volume, radius_mm: float) -> None:
        if not radius_mm > 0:
            raise InputError(f"radius_mm is {radius_mm}. It must be above 0.")
        axes, radius = mask.affine[:3, :3], radius_mm * (1 + 1e-5)
        reach = radius * np.linalg.norm(np.linalg.inv(axes), axis=1)
        self.reach = np.minimum(reach, np.array(mask.data.shape) - 1).astype(int)
        box = 2 * self.reach + 1
        self.size = int(np.prod(box))
        if self.size <= 8 * MOST_VOXELS:
            offsets = np.indices(box).reshape(3, -1).T - self.reach
            offsets = offsets[np.linalg.norm(offsets @ axes.T, axis=1) <= radius]
            self.size = len(offsets)
        if not 1 < self.size <= MOST_VOXELS:
            sizes = " × ".join(f"{size:.3g}" for size in np.linalg.norm(axes, axis=0))
            raise InputError(
                f"A sphere must hold from 2 to {MOST_VOXELS:,} voxels, which a radius of "
                f"{radius_mm:g} mm does not with voxels of {sizes} mm. Change radius_mm."
            )
        self.voxels = np.argwhere(mask.data)
        numbers = np.pad(mask.numbered().data, self.reach[:, None], constant_values=-1)
        strides = np.array([numbers[0].size, numbers.shape[2], 1])
        self._numbers, self._offsets = numbers.ravel(), offsets @ strides
        self._places = (self.voxels + self.reach) @ strides

    def most_channels(self, edge: int) -> int:
        """A bound on the channels that a cube of centres with this edge can hold."""
        return min(int(np.prod(edge + 2 * self.reach)), edge**3 * self.size, len(self.voxels))

    def cubes(self, centres: Array, edge: int) -> Iterator[Array]:
        """Split centres into cubes. Within one, each aligned 2, 4 or 8 centres lie together."""
        voxels = self.voxels[centres]
        voxels = voxels - voxels.min(axis=0)
        extent = voxels.max(axis=0) + 1
        edges = -(-extent // -(-extent // edge))  # as many cubes, but of even size
        cube, within = np.divmod(voxels, np.minimum(edges + edges % 2, edge))
        number = np.ravel_multi_index(cube.T, cube.max(axis=0) + 1)
        order = np.lexsort([*(within % 2).T[::-1], *(within // 2).T[::-1], number])
        yield from np.split(centres[order], np.flatnonzero(np.diff(number[order])) + 1)

    def reached(self, centres: Array) -> Array:
        """The channels that any of these centres' spheres holds, ascending."""
        return np.flatnonzero(_reached(self._numbers, self._places[centres], self._offsets))

    def tile(self, centres: Array, rows: Array) -> Tile:
        """The spheres of some centres. `rows` renumbers channels, with −1 for one left out."""
        return Tile(*_tile(self._numbers, self._places[centres], self._offsets, rows))


@kernel
def _reached(numbers: Array, places: Array, offsets: Array) -> Array:
    reached = np.zeros(numbers.max() + 2, np.bool_)
    for place in places:
        for offset in offsets:
            reached[numbers[place + offset]] = True
    return reached[:-1]


@kernel
def _tile(numbers: Array, places: Array, offsets: Array, rows: Array) -> tuple[Array, Array, Array]:
    members = np.zeros((len(places), len(offsets)), np.int32)
    sizes = np.zeros(len(places), np.int64)
    low, high = len(rows), -1
    for region in range(len(places)):
        for offset in offsets:
            number = numbers[places[region] + offset]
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
