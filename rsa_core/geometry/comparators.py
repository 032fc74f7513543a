"""Comparators: each is the cosine between two RDMs that are embedded in a space.

A space belongs to a batch of weights on the conditions. Plain comparison is a batch of one, and a
bootstrap is a batch of many.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rsa_core.arrays import Array, nonzero_first
from rsa_core.errors import check_choice
from rsa_core.geometry.ranks import centred_ranks, concordance, sorted_keys
from rsa_core.geometry.weights import Weights


class Points(NamedTuple):
    """N embedded RDMs. Their inner product is Σ w·values·values − removed · dual."""

    values: Array  # (draws or 1, N, pairs)
    squares: Array  # (draws, N): squared lengths, NaN where an RDM has no direction
    removed: Array  # (draws, N, F): what centring and whitening take away
    dual: Array  # (draws, N, F)

    def take(self, rows: slice) -> "Points":
        return Points(*(part[:, rows] for part in self))


@dataclass(frozen=True)
class Comparator:
    kind: "type[Space]"
    centred: bool = True
    whitened: bool = False
    random_ties: bool = False  # normalise as if ties were broken at random

    def prepare(self, values: Array, present: Array) -> Array:
        """Do the work on RDMs (N, pairs) that no choice of weights changes."""
        complete = present.all()
        values = values if complete else np.where(present, values, 0)
        if self.kind is not LinearSpace:
            return sorted_keys(values)
        if self.centred:  # for precision alone: a space centres under its own weights
            values = values - (values @ (present / present.sum()).astype(values.dtype))[:, None]
        return values if complete else values * present

    def space(self, weights: Weights, dtype: type = np.float64) -> "Space":
        return self.kind(self, weights, dtype)


class Space:
    def __init__(self, comparator: Comparator, weights: Weights, dtype: type) -> None:
        self.comparator, self.weights, self.dtype = comparator, weights, dtype

    def embed(self, prepared: Array) -> Points:
        raise NotImplementedError

    def inner(self, a: Points, b: Points) -> Array:
        raise NotImplementedError

    def scores(self, a: Points, b: Points) -> Array:
        """The comparator (draws, A, B) between each of a and each of b."""
        return self.inner(a, b) / np.sqrt(a.squares)[:, :, None] / np.sqrt(b.squares)[:, None]

    def chance(self, a: Points, b: Points) -> Array:
        """The mean of `scores` over all relabellings of b's conditions."""
        if self.comparator.centred:
            return np.zeros((*a.squares.shape, b.squares.shape[1]))
        equal = self.embed(self.weights.present[None].astype(self.dtype))
        return self.scores(a, equal) * self.scores(b, equal).mT


class LinearSpace(Space):
    """Cosine and Pearson, plain or whitened."""

    def embed(self, prepared: Array) -> Points:
        weights = self.weights
        removed = dual = np.zeros((len(weights.counts), len(prepared), 0))
        if self.comparator.whitened:
            removed = weights.by_condition(prepared).astype(float)
        if self.comparator.centred:
            total = weights.total[:, None, None]
            sums = weights.products(prepared, self._equal).astype(float)
            if self.comparator.whitened:
                removed = removed - sums / total * self._equal_by_condition
        if self.comparator.whitened:
            dual = weights.solve(removed)
        if self.comparator.centred:
            removed = np.concatenate([removed, sums], axis=2)
            dual = np.concatenate([dual, sums / total], axis=2)
        raw = weights.squares(prepared)
        squares = raw - np.vecdot(removed, dual)
        squares[~(squares > np.finfo(self.dtype).eps ** 0.75 * raw)] = np.nan
        return Points(prepared[None], squares, removed, dual)

    def inner(self, a: Points, b: Points) -> Array:
        return self.weights.products(a.values[0], b.values[0]) - a.removed @ b.dual.mT

    @cached_property
    def _equal(self) -> Array:
        return self.weights.present[None].astype(self.dtype)

    @cached_property
    def _equal_by_condition(self) -> Array:
        return self.weights.by_condition(self._equal.astype(float))


class RankSpace(Space):
    """Spearman's rho and rho_a. Points hold the drawn pairs alone, and a spare last column."""

    def __init__(self, comparator: Comparator, weights: Weights, dtype: type) -> None:
        super().__init__(comparator, weights, dtype)
        drawn = nonzero_first(weights.pairs)
        n_drawn = drawn.shape[1]
        self.slots = np.full(weights.pairs.shape, n_drawn, np.uint32)
        np.put_along_axis(self.slots, drawn, np.arange(n_drawn), axis=1)
        self.slot_weights = np.pad(np.take_along_axis(weights.pairs, drawn, 1), ((0, 0), (0, 1)))

    def embed(self, prepared: Array) -> Points:
        return self._rank(prepared[None], self.slots)

    def embed_pools(self, pools: Array) -> Points:
        """Embed sums (draws, N, slots) of this space's own points."""
        slots = np.arange(pools.shape[2], dtype=np.uint32)[None]
        return self._rank(sorted_keys(pools.astype(np.float32, copy=False)), slots)

    def inner(self, a: Points, b: Points) -> Array:
        return a.values @ self._weighted(b.values).mT

    def paired(self, a: Array, b: Array) -> Array:
        """The inner products (draws, N) of ranks a and b, row by row."""
        return np.vecdot(a, self._weighted(b))

    def untied_square(self, n: Array) -> Array:
        return (n**3 - n) / 12

    def _rank(self, keys: Array, slots: Array) -> Points:
        n_draws = max(len(keys), len(slots))
        ranks: Array = np.empty((n_draws, keys.shape[1], self.slot_weights.shape[1]), self.dtype)
        centred_ranks(keys, slots, self.slot_weights, ranks)
        ranks[:, :, -1] = 0
        if self.comparator.random_ties:
            squares = np.ones(ranks.shape[:2]) * self.untied_square(self.weights.total)[:, None]
        else:
            squares = self.paired(ranks, ranks).astype(float)
        squares[squares <= 0] = np.nan
        nothing = np.zeros((*squares.shape, 0))
        return Points(ranks, squares, nothing, nothing)

    def _weighted(self, ranks: Array) -> Array:
        if self.weights.plain:
            return ranks
        return ranks * self.slot_weights[:, None].astype(ranks.dtype)


class KendallSpace(RankSpace):
    """Kendall's tau: the inner product of the signs of all differences between distances."""

    def inner(self, a: Points, b: Points) -> Array:
        shape = a.values.shape[1], b.values.shape[1]
        first, second = np.indices(shape).reshape(2, -1)
        return self._concordance(a.values, b.values, first, second).reshape(-1, *shape)

    def paired(self, a: Array, b: Array) -> Array:
        rows = np.arange(a.shape[1])
        return self._concordance(a, b, rows, rows)

    def untied_square(self, n: Array) -> Array:
        return n * (n - 1) / 2

    def _concordance(self, a: Array, b: Array, first: Array, second: Array) -> Array:
        b = np.broadcast_to(b, (max(len(a), len(b)), *b.shape[1:]))
        keys = np.broadcast_to(sorted_keys(a.astype(np.float32)), (len(b), *a.shape[1:]))
        keys, b = np.array(keys, order="C"), np.array(b, order="C")
        return concordance(keys, b, self.slot_weights, first, second)


COMPARATORS = {
    "whitened_pearson": Comparator(LinearSpace, whitened=True),
    "whitened_cosine": Comparator(LinearSpace, centred=False, whitened=True),
    "pearson": Comparator(LinearSpace),
    "cosine": Comparator(LinearSpace, centred=False),
    "rho_a": Comparator(RankSpace, random_ties=True),
    "spearman": Comparator(RankSpace),
    "tau_a": Comparator(KendallSpace, random_ties=True),
    "tau_b": Comparator(KendallSpace),
}


def get_comparator(name: str) -> Comparator:
    check_choice("comparator", name, COMPARATORS)
    return COMPARATORS[name]
