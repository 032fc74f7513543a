"""Full noise normalisation for overlapping regions, from the covariance that they share."""

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from rsa_core.arrays import Array
from rsa_core.compiled import kernel
from rsa_core.geometry.noise import Moments, Noise, shrinkage
from rsa_core.regions.neighbourhoods import Tile
from rsa_core.regions.sliding import Sliding


def _routine(library: str, name: str, n_arguments: int) -> types.ExternalFunction:
    """One of SciPy's Fortran routines, linked by name so that its callers can be cached."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"rsa_core_{name}", address)
    return types.ExternalFunction(f"rsa_core_{name}", types.void(*[types.voidptr] * n_arguments))


_potrf = _routine("lapack", "spotrf", 5)
_trtri = _routine("lapack", "strtri", 6)
_trmm = _routine("blas", "strmm", 11)


class SharedNoise:
    """One noise estimate over a tile, shrunk for each region on its own."""

    def __init__(self, noise: Noise, method: str, tile: Tile, sums: Sliding) -> None:
        self.tile, z = tile, noise.residuals
        self.covariance = z @ z.T
        self.covariance /= np.float32(noise.dof)
        power = z * z
        own = np.column_stack([self.covariance.diagonal(), np.vecdot(power, power)])
        trace, own_fourth = sums.total(own.astype(float)).T
        power = sums.total(power)
        held = np.zeros((len(tile.sizes), len(z)), np.float32)
        regions, nth = np.nonzero(np.arange(tile.members.shape[1]) < tile.sizes[:, None])
        held[regions, tile.members[regions, nth]] = 1
        squares = np.vecdot(held @ np.square(self.covariance), held, dtype=float)
        fourth = np.vecdot(power, power, dtype=float)
        moments = Moments(tile.sizes, trace, squares, fourth, own_fourth)
        self.kept, self.ridge = shrinkage(method, moments, z.shape[1], noise.dof)

    def root(self, regions: slice, x: Array) -> Array:
        """The symmetric Σ^(−1/2) x, of x (regions, channels, columns)."""
        result = np.zeros_like(x)
        for i, region in enumerate(range(regions.start, regions.stop)):
            members = self.tile.members[region, : self.tile.sizes[region]]
            values, vectors = np.linalg.eigh(self.covariance[members][:, members].astype(float))
            roots = np.sqrt(self.kept[region] * values.clip(0) + self.ridge[region])
            result[i, : len(members)] = vectors / roots @ (vectors.T @ x[i, : len(members)])
        return result

    def apply(self, regions: slice, x: Array, twice: bool) -> None:
        """Overwrite x (regions, channels, columns) with L⁻¹x, or `twice` with Σ⁻¹x = L⁻ᵀL⁻¹x."""
        members, sizes = self.tile.members[regions], self.tile.sizes[regions]
        _whiten(self.covariance, members, sizes, self.kept[regions], self.ridge[regions], x, twice)


@kernel
def _whiten(
    covariance: Array,
    members: Array,
    sizes: Array,
    kept: Array,
    ridge: Array,
    x: Array,
    twice: bool,
) -> None:
    # Fortran sees each matrix transposed: the upper triangle as the lower, and x as xᵀ.
    flags = np.array([ord("L"), ord("R"), ord("N"), ord("T")], np.uint8)
    lower, right, no, transposed = (
        flags[0:].ctypes,
        flags[1:].ctypes,
        flags[2:].ctypes,
        flags[3:].ctypes,
    )
    numbers = np.array([0, x.shape[2], members.shape[1], 0], np.int32)
    n, m, stride, failed = (
        numbers[0:].ctypes,
        numbers[1:].ctypes,
        numbers[2:].ctypes,
        numbers[3:].ctypes,
    )
    one = np.ones(1, np.float32).ctypes
    factor = np.zeros((members.shape[1], members.shape[1]), np.float32)
    for region in range(len(sizes)):
        size = numbers[0] = sizes[region]
        channels, weight = members[region], np.float32(kept[region])
        for i in range(size):
            source, target = covariance[channels[i]], factor[i]
            for j in range(np.uint64(i), np.uint64(size)):
                target[j] = weight * source[np.uint32(channels[j])]
            target[i] += ridge[region]
        _potrf(lower, n, factor.ctypes, stride, failed)
        if numbers[3]:
            x[region] = np.nan
            continue
        _trtri(lower, no, n, factor.ctypes, stride, failed)
        _trmm(right, lower, transposed, no, m, n, one, factor.ctypes, stride, x[region].ctypes, m)
        if twice:
            _trmm(right, lower, no, no, m, n, one, factor.ctypes, stride, x[region].ctypes, m)
