"""The Bures similarity: the cosine between two configurations after the best rotation."""

from functools import cached_property

import numpy as np

from rsa_core.base import Array, nonzero_first, pair_position
from rsa_core.geometry.spaces import CurvedSpace, Points


class BuresSpace(CurvedSpace):
    """A point is a factor F of the RDM's centred second moment G = FFᵀ, over the drawn conditions.

    Negative eigenvalues of G are dropped. Copies of a condition lie at one place.
    """

    def mix(self, components: Array, weights: Array) -> Points:
        return self._factor(np.einsum("dnc,dcij->dnij", weights, self._moments(components)))

    def pool(self, points: Points, weights: Array) -> Points:
        moments = points.values @ points.values.mT
        weights = np.nan_to_num(weights / points.squares[:, None])
        flat = weights @ moments.reshape(*moments.shape[:2], -1)
        return self._factor(flat.reshape(*weights.shape[:2], *moments.shape[2:]))

    def _embed(self, prepared: Array) -> Points:
        return self._factor(self._moments(prepared))

    def _products(self, a: Array, b: Array) -> Array:
        products = np.empty((len(a), a.shape[1], b.shape[1]))
        for i in range(b.shape[1]):
            products[:, :, i] = self._paired(a, b[:, [i]])
        return products

    def _paired(self, a: Array, b: Array) -> Array:
        cross = a.mT @ b[..., b.any(axis=(0, 1, 2))]  # a model of low rank has few columns
        return np.sqrt(np.linalg.eigvalsh(cross.mT @ cross).clip(0)).sum(axis=-1)

    @cached_property
    def _drawn(self) -> tuple[Array, Array]:
        drawn = nonzero_first(self.weights.counts)
        return drawn, np.take_along_axis(self.weights.counts, drawn, axis=1)

    def _moments(self, rdms: Array) -> Array:
        drawn, counts = self._drawn
        i, j = drawn[:, :, None], drawn[:, None]
        pairs = pair_position(i, j, self.weights.counts.shape[1])
        squares = np.moveaxis(rdms[:, pairs] * (i != j), 0, 1).astype(float)
        shares = (counts / counts.sum(axis=1, keepdims=True))[:, None]
        squares -= np.matvec(squares, shares)[..., None]
        squares -= np.vecmat(shares, squares)[..., None, :]
        return -0.5 * squares * np.sqrt(counts[:, None, :, None] * counts[:, None, None])

    @staticmethod
    def _factor(moments: Array) -> Points:
        values, vectors = np.linalg.eigh(np.nan_to_num(moments))
        values[values < 1e-12 * np.abs(values).max(axis=-1, keepdims=True)] = 0
        return Points.plain(vectors * np.sqrt(values)[..., None, :], values.sum(axis=-1))
