"""Voxel grids, and where the voxels of one lie in another."""

from typing import NamedTuple

import numpy as np

from rsa_core.base import Array

TOLERANCE = 0.01  # of a voxel: room for affines that were stored in float32


class Volume(NamedTuple):
    """A 3-D array, and the affine that takes its indices to millimetres."""

    data: Array
    affine: Array

    def same_lattice(self, other: Volume) -> bool:
        """Whether both have the same voxels, though perhaps flipped, reordered or cropped."""
        transform = np.linalg.solve(other.affine, self.affine)[:3]
        steps = np.rint(transform)
        drift = np.abs(transform - steps) @ [*self.data.shape, 1]
        axes = np.abs(steps[:, :3])
        return bool(drift.max() < TOLERANCE and (axes @ axes.T == np.eye(3)).all())

    def sampled(self, onto: Volume, fill: float = 0) -> Array:
        """The value nearest to each voxel of `onto`, or `fill` outside this volume."""
        if self.data.shape == onto.data.shape and np.array_equal(self.affine, onto.affine):
            return self.data
        transform = np.linalg.solve(self.affine, onto.affine)
        grid = np.ogrid[tuple(slice(n) for n in onto.data.shape)]
        inside, indices = np.ones(onto.data.shape, bool), []
        for axis, size in enumerate(self.data.shape):
            position = sum(transform[axis, i] * grid[i] for i in range(3)) + transform[axis, 3]
            # A point midway between two voxels goes the same way in any orientation.
            direction = self.affine[:3, axis]
            index = np.rint(position + 1e-3 * np.sign(direction[np.argmax(np.abs(direction))]))
            inside &= (index >= 0) & (index < size)
            indices.append(index.clip(0, size - 1).astype(np.intp))
        return np.where(inside, self.data[tuple(indices)], fill)
