"""Full noise normalisation for overlapping regions, from the covariance that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.noise import Moments, Noise, shrinkage
from rsa_core.geometry.sums import ChannelSums, Product
from rsa_core.regions.cholesky import whiten, whitened_distances
from rsa_core.regions.neighbourhoods import Tile
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.strips import in_strips

ROOT_ERROR = 1e-6


class Columns(NamedTuple):
    """A tile's values (channels, columns), laid out once for all its regions."""

    strips: Array
    n: int

    @classmethod
    def of(cls, x: Array) -> Columns:
        return cls(in_strips([x[:, None]]), x.shape[1])


class SharedNoise:
    """One noise estimate over a tile, shrunk for each region on its own."""

    def __init__(self, noise: Noise, method: str, tile: Tile, sums: Sliding) -> None:
        self.tile, z = tile, noise.residuals
        self.covariance = z @ z.T
        self.covariance /= np.float32(noise.dof)
        power = z * z
        by_channel = np.column_stack([self.covariance.diagonal(), np.vecdot(power, power)])
        trace, fourth_diagonal = sums.total(by_channel.astype(float)).T
        power = sums.total(power)
        held = np.zeros((len(tile.sizes), len(z)), np.float32)
        regions, nth = np.nonzero(np.arange(tile.members.shape[1]) < tile.sizes[:, None])
        held[regions, tile.members[regions, nth]] = 1
        squares = np.vecdot(held @ np.square(self.covariance), held, dtype=float)
        fourth = np.vecdot(power, power, dtype=float)
        moments = Moments(tile.sizes, trace, squares, fourth, fourth_diagonal)
        self.norm = np.sqrt(squares)
        self.kept, self.ridge = shrinkage(method, moments, z.shape[1], noise.dof)

    def solve(self, regions: slice, x: Columns, twice: bool) -> Array:
        """Each region's channels of x, whitened, or `twice` over for Σ⁻¹x."""
        return whiten(*self.of(regions), *x, twice)

    def root(self, regions: slice, x: Columns) -> Array:
        """The symmetric Σ^(−1/2) x, as a sum of a few (Σ + shift)⁻¹ x (Hale et al. 2008)."""
        from scipy.special import ellipj, ellipkm1

        *shared, kept, ridge = self.of(regions)
        spread = 2 + kept * self.norm[regions] / ridge  # above the ratio of Σ's eigenvalues
        n = int(np.ceil(np.log(4 / ROOT_ERROR) * (np.log(spread.max()) + 3) / (2 * np.pi**2)))
        step = ellipkm1(1 / spread) / n
        _, cn, dn, _ = ellipj((np.arange(n)[:, None] + 0.5) * step, 1 - 1 / spread)
        weights = (2 / np.pi * step * np.sqrt(ridge) * dn / cn**2).astype(np.float32)
        solved = (whiten(*shared, kept, shifted, *x, True) for shifted in ridge / cn**2)
        terms = (w[:, None, None] * term for w, term in zip(weights, solved, strict=True))
        return sum(terms, next(terms))

    def of(self, regions: slice) -> tuple[Array, ...]:
        """What defines Σ for some of the tile's regions."""
        parts = self.tile.members, self.tile.sizes, self.kept, self.ridge
        return self.covariance, *(part[regions] for part in parts)


class Whitened(ChannelSums):
    """Distances in some regions of a tile, from products of a factor with itself under Σ⁻¹."""

    def __init__(self, noise: SharedNoise, regions: slice) -> None:
        self.noise, self.sizes = noise.of(regions), noise.tile.sizes[regions]

    def distances(self, products: Sequence[Product]) -> Array:
        weights = np.repeat([p.weight for p in products], [p.left.shape[1] for p in products])
        x = in_strips([p.left for p in products])
        return whitened_distances(*self.noise, x, weights, products[0].left.shape[2])
