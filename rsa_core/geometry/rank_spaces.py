"""The spaces of rank correlations. Points hold the drawn pairs alone, and a spare last column."""

from functools import cached_property

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.ranks import centred_ranks, dense_ranks, sorted_keys
from rsa_core.geometry.spaces import Comparator, CurvedSpace, Points


class RankSpace(CurvedSpace):
    """Spearman's rho and rho_a."""

    @staticmethod
    def prepare(comparator: Comparator, values: Array, present: Array) -> Array:
        return sorted_keys(values)

    def mix(self, components: Array, weights: Array) -> Points:
        mixed = weights @ self.weights.gathered(components)
        return self._controlled(self._rank_slots(_spare(mixed)))

    def pool(self, points: Points, weights: Array) -> Points:
        squares = points.squares + np.vecdot(points.removed, points.dual)
        scale = np.nan_to_num(np.sqrt(np.fmax.reduce(squares, axis=1, keepdims=True) / squares))
        # Without ties the scale is 1, so that equal sums of ranks stay exactly equal.
        weights = (weights * scale.round(9)[:, None]).astype(np.float32)
        pools = weights @ points.values.astype(np.float32, copy=False)
        return self._controlled(self._rank_slots(pools))

    def _embed(self, prepared: Array) -> Points:
        if self.weights.sparse:
            return self._rank_slots(_spare(self.weights.gathered(dense_ranks(prepared))))
        return self._rank(prepared[None], self._slots)

    def _products(self, a: Array, b: Array) -> Array:
        return a @ self._weighted(b).mT

    def _paired(self, a: Array, b: Array) -> Array:
        return np.vecdot(a, self._weighted(b))

    def _untied_square(self, n: Array) -> Array:
        return (n**3 - n) / 12

    @cached_property
    def _slot_weights(self) -> Array:
        return _spare(self.weights.drawn[1])

    @cached_property
    def _slots(self) -> Array:
        """The column of each pair in each draw."""
        drawn = self.weights.drawn[0]
        slots = np.full((len(drawn), len(self.weights.present)), drawn.shape[1], np.uint32)
        np.put_along_axis(slots, drawn, np.arange(drawn.shape[1]), axis=1)
        return slots

    def _rank_slots(self, values: Array) -> Points:
        keys = sorted_keys(values.astype(np.float32, copy=False))
        return self._rank(keys, np.arange(keys.shape[2], dtype=np.uint32)[None])

    def _rank(self, keys: Array, slots: Array) -> Points:
        shape = max(len(keys), len(slots)), keys.shape[1], self._slot_weights.shape[1]
        ranks: Array = np.empty(shape, self.dtype)
        centred_ranks(keys, slots, self._slot_weights, ranks)
        ranks[:, :, -1] = 0
        if self.comparator.random_ties:
            untied = self._untied_square(self.weights.total)[:, None]
            return Points.plain(ranks, np.ones(shape[:2]) * untied)
        return Points.plain(ranks, self._paired(ranks, ranks).astype(float))

    def _weighted(self, ranks: Array) -> Array:
        if self.weights.plain:
            return ranks
        return ranks * self._slot_weights[:, None].astype(ranks.dtype)


class KendallSpace(RankSpace):
    """Kendall's tau: the inner product of the signs of all differences between distances."""

    def _products(self, a: Array, b: Array) -> Array:
        shape = a.shape[1], b.shape[1]
        first, second = np.indices(shape).reshape(2, -1)
        return self._concordance(a, b, first, second).reshape(max(len(a), len(b)), *shape)

    def _paired(self, a: Array, b: Array) -> Array:
        rows = np.arange(a.shape[1])
        return self._concordance(a, b, rows, rows)

    def _untied_square(self, n: Array) -> Array:
        return n * (n - 1) / 2

    def _concordance(self, a: Array, b: Array, first: Array, second: Array) -> Array:
        from rsa_core.geometry.concordance import concordance  # loads Numba

        keys = sorted_keys(a.astype(np.float32, copy=False))
        return concordance(keys, np.ascontiguousarray(b), self._slot_weights, first, second)


def _spare(values: Array) -> Array:
    return np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)
