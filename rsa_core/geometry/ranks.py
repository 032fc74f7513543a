"""Ranks under weights, and the spaces of rank correlations.

A sorted RDM is a row of 64-bit keys: the upper half orders the values, the lower half says where
each stood. An RDM is sorted once, and its ranks under any weights are then a running sum.
"""

from functools import cached_property

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.spaces import Comparator, CurvedSpace, Points, sums_without
from rsa_core.kernels.compiled import kernel

PLACE = 0xFFFFFFFF


class RankSpace(CurvedSpace):
    """Spearman's rho and rho_a. Points hold the drawn pairs alone, and a spare last column."""

    @staticmethod
    def prepare(comparator: Comparator, values: Array, present: Array) -> Array:
        return sorted_keys(values)

    def mix(self, components: Array, weights: Array) -> Points:
        mixed = weights @ self.weights.gathered(components)
        return self._controlled(self._rank_slots(_spare(mixed)))

    def pool(self, points: Points, weights: Array, without: Array | None) -> Points:
        squares = points.squares + np.vecdot(points.removed, points.dual)
        scale = np.nan_to_num(np.sqrt(np.fmax.reduce(squares, axis=1, keepdims=True) / squares))
        # Without ties the scale is 1, so that equal sums of ranks stay exactly equal.
        pools = sums_without(points.values, weights * scale.round(9), without)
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


def sorted_keys(values: Array) -> Array:
    """The sorted keys of each row of `values`."""
    if values.dtype == np.float32:
        bits = np.ascontiguousarray(values).view(np.int32).reshape(-1, values.shape[-1])
        keys = _pack(bits).reshape(values.shape)
        keys.sort()
        return keys
    order = np.argsort(values)
    ordered = np.take_along_axis(values, order, axis=-1)
    steps = np.diff(ordered, prepend=ordered[..., :1]) != 0
    return np.cumsum(steps, axis=-1) << 32 | order


def dense_ranks(keys: Array) -> Array:
    """Small whole numbers in the order of the float64 values that were sorted, in their places."""
    ranks = np.empty(keys.shape, np.float32)
    np.put_along_axis(ranks, keys & PLACE, keys >> 32, axis=-1)
    return ranks


def mid_ranks(values: Array) -> Array:
    """The ranks of each row (N, n) from 1 on, with ties at their mean."""
    n = values.shape[1]
    ranks = np.empty((1, *values.shape), values.dtype)
    slots = np.arange(n, dtype=np.uint32)[None]
    centred_ranks(sorted_keys(values)[None], slots, np.ones((1, n)), ranks)
    return ranks[0] + (n + 1) / 2


@kernel
def _pack(bits: Array) -> Array:
    keys = np.empty(bits.shape, np.int64)
    for row in range(len(bits)):
        for i in range(bits.shape[1]):
            size = np.int64(bits[row, i] & 0x7FFFFFFF)
            keys[row, i] = (-size if bits[row, i] < 0 else size) << 32 | i
    return keys


@kernel
def centred_ranks(keys: Array, slots: Array, weights: Array, ranks: Array) -> None:
    """Fill ranks (draws, N, slots) with the mid-ranks, less their mean, of keys (draws | 1, N, n).

    In a draw, the value that stood at i counts weights[slots[i]] times and is ranked in that slot.
    """
    n = keys.shape[2]
    for draw in range(len(ranks)):
        slot, weight = slots[draw % len(slots)], weights[draw % len(weights)]
        start = -0.5 * weight.sum()
        for row in range(keys.shape[1]):
            key, out = keys[draw % len(keys), row], ranks[draw, row]
            below, i = start, np.uint64(0)
            while i < n:
                at = slot[np.uint32(key[i])]
                tied, end = weight[at], i + np.uint64(1)
                while end < n and key[end] >> 32 == key[i] >> 32:
                    tied += weight[slot[np.uint32(key[end])]]
                    end += np.uint64(1)
                out[at] = below + 0.5 * tied
                if end - i > 1:
                    for other in range(i, end):
                        out[slot[np.uint32(key[other])]] = out[at]
                below += tied
                i = end
