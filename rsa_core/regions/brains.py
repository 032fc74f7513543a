"""Values over a volume, over hemispheres of cortex, or over both."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError
from rsa_core.regions.grids import Volume

VOLUME = "volume"
PARTS = ("L", "R", "cortex", VOLUME)  # "cortex" is a hemisphere whose side is not known


def surface(values: Array) -> Volume:
    """Values at vertices, as a grid of one row."""
    return Volume(values.reshape(-1, 1, 1), np.eye(4))


class Brain(NamedTuple):
    """A value for each site: the vertices and voxels of all parts, in order, voxels in C order."""

    data: Array
    grids: dict[str, tuple[tuple[int, ...], Array]]  # each part's shape and affine

    @classmethod
    def of(cls, parts: Mapping[str, Volume]) -> Brain:
        names = sorted(parts, key=PARTS.index)
        data = np.concatenate([parts[name].data.ravel() for name in names])
        return cls(data, {name: (parts[name].data.shape, parts[name].affine) for name in names})

    def parts(self) -> Iterator[tuple[str, Volume]]:
        start = 0
        for name, (shape, affine) in self.grids.items():
            values = self.data[start : (start := start + int(np.prod(shape)))]
            yield name, Volume(values.reshape(*shape, *self.data.shape[1:]), affine)

    def holding(self, data: Array) -> Brain:
        return Brain(data, self.grids)

    def same_lattice(self, other: Brain) -> bool:
        return list(self.grids) == list(other.grids) and all(
            ours.same_lattice(theirs) if name == VOLUME else ours.data.shape == theirs.data.shape
            for (name, ours), (_, theirs) in zip(self.parts(), other.parts(), strict=True)
        )

    def sampled(self, onto: Brain, fill: float = 0) -> Array:
        """The value at each site of `onto`: by vertex number, or the nearest voxel's."""
        parts, values = dict(self.parts()), []
        for name, target in onto.parts():
            if name not in parts:
                values.append(np.full(target.data.size, fill))
                continue
            if name != VOLUME and (n_vertices := len(parts[name].data)) != len(target.data):
                raise InputError(
                    f"It has {n_vertices:,} vertices in a hemisphere, where the data have "
                    f"{len(target.data):,}. Resample it to the data's mesh."
                )
            values.append(parts[name].sampled(target, fill).ravel())
        return np.concatenate(values)

    def numbered(self) -> Brain:
        """A mask's sites numbered in order, with −1 elsewhere."""
        return self.spread(np.arange(np.count_nonzero(self.data), dtype=np.int32), -1)

    def spread(self, values: Array, fill: float = np.nan) -> Brain:
        """Values (channels, ...) put at the sites of this mask."""
        data = np.full((len(self.data), *values.shape[1:]), fill, values.dtype)
        data[self.data] = values
        return self.holding(data)
