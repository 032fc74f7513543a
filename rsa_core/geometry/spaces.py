"""Spaces in which a comparator is the cosine between two embedded RDMs.

A space belongs to a batch of weights on the conditions. Plain comparison is a batch of one, and a
bootstrap is a batch of many.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, nonzero_first, pair_position
from rsa_core.geometry.weights import Weights


class Points(NamedTuple):
    """N embedded RDMs. Their inner product is that of `values`, less removed · dual."""

    values: Array  # (draws or 1, N, ...)
    squares: Array  # (draws, N): squared lengths, NaN where an RDM has no direction
    removed: Array  # (draws, N, F): what centring, whitening and controls take away
    dual: Array  # (draws, N, F)
    mixing: Array | None = None  # (draws, N, rows of `values`), where the points are sums of those

    @classmethod
    def plain(cls, values: Array, squares: Array) -> Points:
        nothing = np.zeros((*squares.shape, 0))
        return cls(values, np.where(squares > 0, squares, np.nan), nothing, nothing)

    def take(self, rows: slice) -> Points:
        return Points(*(part[:, rows] for part in self[:4]))

    def pick(self, rows: Array) -> Points:
        """Other rows (draws, n) in each draw."""
        return Points(*(part[np.arange(len(part))[:, None], rows] for part in self[:4]))


@dataclass(frozen=True)
class Comparator:
    """All that the settings, the mathematics and the methods section know of a comparator."""

    name: str
    kind: type[Space]
    description: str
    citation: str | None = None  # a BibTeX key
    centred: bool = True
    whitened: bool = False
    random_ties: bool = False  # normalise as if ties were broken at random


class Space:
    """`controls` are prepared RDMs that are partialled out of everything embedded."""

    def __init__(
        self, comparator: Comparator, weights: Weights, dtype: type, controls: Array | None
    ) -> None:
        self.comparator, self.weights, self.dtype = comparator, weights, dtype
        self._prepared_controls = controls

    @staticmethod
    def prepare(comparator: Comparator, values: Array, present: Array) -> Array:
        """Do the work on RDMs (N, pairs) that no weights change. Pairs not present are 0."""
        return values

    def _embed(self, prepared: Array) -> Points:
        raise NotImplementedError

    def _products(self, a: Array, b: Array) -> Array:
        """The inner products (draws, A, B) of the `values` of points."""
        raise NotImplementedError

    def _paired(self, a: Array, b: Array) -> Array:
        """The inner products (draws, N) of the `values` of points, row by row."""
        raise NotImplementedError

    def mix(self, components: Array, weights: Array) -> Points:
        """Embed sums of unprepared RDMs (C, pairs), with weights (draws, N, C)."""
        raise NotImplementedError

    def embed(self, prepared: Array) -> Points:
        return self._controlled(self._embed(prepared))

    def inner(self, a: Points, b: Points) -> Array:
        """The inner products (draws, A, B). Only b may be mixed."""
        products = self._products(a.values, b.values)
        if b.mixing is not None:
            products = products @ b.mixing.mT
        return products - a.removed @ b.dual.mT if a.removed.shape[2] else products

    def scores(self, a: Points, b: Points) -> Array:
        """The comparator (draws, A, B) between each of a and each of b."""
        return self.inner(a, b) / np.sqrt(a.squares)[:, :, None] / np.sqrt(b.squares)[:, None]

    def chance(self, a: Points, b: Points) -> Array:
        """The mean of `scores` over all relabellings of b's conditions, for a linear cosine."""
        return self.with_equal(a).mT * self.with_equal(b)

    def with_equal(self, points: Points) -> Array:
        """The scores (draws, 1, N) with the RDM of equal distances."""
        return self.scores(self._equal_points, points)

    def paired_scores(self, a: Points, b: Points) -> Array:
        """The comparator (draws, N) between a and b, row by row."""
        inner = self._paired(a.values, b.values) - np.vecdot(a.removed, b.dual)
        return inner / np.sqrt(a.squares * b.squares)

    @cached_property
    def _equal_points(self) -> Points:
        return self.embed(self.weights.present[None].astype(self.dtype))

    @cached_property
    def _controls(self) -> tuple[Points, Array]:
        assert self._prepared_controls is not None
        controls = self._embed(self._prepared_controls)
        lengths = np.nan_to_num(np.sqrt(controls.squares), nan=np.inf)
        cosines = self.inner(controls, controls) / lengths[:, :, None] / lengths[:, None]
        cosines[:, *np.diag_indices(lengths.shape[1])] = 1
        inverse = np.linalg.pinv(cosines, np.finfo(self.dtype).eps ** 0.75, hermitian=True)
        return controls, inverse / lengths[:, :, None] / lengths[:, None]

    def _controlled(self, points: Points) -> Points:
        if self._prepared_controls is None:
            return points
        controls, inverse = self._controls
        shared = self.inner(controls, points).mT
        return self._less(points, shared, shared @ inverse)

    def _less(self, points: Points, removed: Array, dual: Array) -> Points:
        """The points with a part of their inner products taken away."""
        squares = points.squares - np.vecdot(removed, dual)
        squares[~(squares > np.finfo(self.dtype).eps ** 0.75 * points.squares)] = np.nan
        removed = np.concatenate([points.removed, removed], axis=2)
        dual = np.concatenate([points.dual, dual], axis=2)
        return Points(points.values, squares, removed, dual, points.mixing)


class LinearSpace(Space):
    """Cosine and Pearson, plain or whitened."""

    @staticmethod
    def prepare(comparator: Comparator, values: Array, present: Array) -> Array:
        if not comparator.centred:
            return values
        # For precision alone: each draw is centred under its own weights.
        centred = values - (values.sum(axis=1) / int(present.sum()))[:, None]
        return centred if present.all() else centred * present

    def mix(self, components: Array, weights: Array) -> Points:
        prepared = self.prepare(self.comparator, components, self.weights.present)
        squares = np.vecdot(weights @ self.weights.products(prepared, prepared), weights)
        mixed = Points.plain(prepared[None], squares)._replace(mixing=weights)
        removed, dual = self._removed(prepared)
        return self._controlled(self._less(mixed, weights @ removed, weights @ dual))

    def _embed(self, prepared: Array) -> Points:
        points = Points.plain(prepared[None], self.weights.squares(prepared).astype(float))
        return self._less(points, *self._removed(prepared))

    def _products(self, a: Array, b: Array) -> Array:
        return self.weights.products(a[0], b[0])

    def _paired(self, a: Array, b: Array) -> Array:
        return self.weights.sums(a[0] * b[0])

    def with_sum(self, points: Points, weights: Array) -> Array:
        """The inner products (draws, N) of the points with their sum under weights (draws, N)."""
        products = self.weights.with_sum(points.values[0], weights)
        return products - np.matvec(points.removed, np.vecmat(weights, points.dual))

    def _removed(self, prepared: Array) -> tuple[Array, Array]:
        weights, total = self.weights, self.weights.total[:, None, None]
        if not self.comparator.whitened:
            if not self.comparator.centred:
                return (np.zeros((len(total), len(prepared), 0)),) * 2
            sums = weights.sums(prepared).astype(float)[:, :, None]
            return sums, sums / total
        by_condition = weights.by_condition(prepared).astype(float, copy=False)
        if not self.comparator.centred:
            return by_condition, weights.solve(by_condition)
        sums = by_condition.sum(axis=2, keepdims=True) / 2
        by_condition -= sums / total * self._equal_by_condition
        dual = np.concatenate([weights.solve(by_condition), sums / total], axis=2)
        return np.concatenate([by_condition, sums], axis=2), dual

    @cached_property
    def _equal_by_condition(self) -> Array:
        return self.weights.by_condition(self.weights.present[None].astype(float))


class CurvedSpace(Space):
    """A space whose embedding is not linear, so that a pool of points has to be formed."""

    def pool(self, points: Points, weights: Array, without: Array | None) -> Points:
        """Embed the sum of the points at one length, with weights (draws, points).

        With `without` (draws, N), there is a sum for each of those points, which leaves it out.
        """
        raise NotImplementedError


def sums_without(values: Array, weights: Array, without: Array | None) -> Array:
    """For `pool`: the sums (draws, N or 1, columns) of values (draws or 1, points, columns)."""
    total = weights[:, None] @ values
    if without is None:
        return total
    left_out = values[np.arange(len(values))[:, None], without]
    return total - np.take_along_axis(weights, without, axis=1)[..., None] * left_out


class BuresSpace(CurvedSpace):
    """The Bures similarity: the cosine between two configurations after the best rotation.

    A point is a factor F of the RDM's centred second moment G = FFᵀ, over the drawn conditions.

    Negative eigenvalues of G are dropped. Copies of a condition lie at one place.
    """

    def mix(self, components: Array, weights: Array) -> Points:
        return self._factor(np.einsum("dnc,dcij->dnij", weights, self._moments(components)))

    def pool(self, points: Points, weights: Array, without: Array | None) -> Points:
        moments = points.values @ points.values.mT
        flat = moments.reshape(*moments.shape[:2], -1)
        sums = sums_without(flat, np.nan_to_num(weights / points.squares), without)
        return self._factor(sums.reshape(*sums.shape[:2], *moments.shape[2:]))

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
