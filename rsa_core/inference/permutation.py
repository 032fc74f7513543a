"""Scores under relabellings of the conditions. Cells of an RDM are never shuffled alone."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from math import factorial
from typing import NamedTuple

import numpy as np

from rsa_core.base import (
    Array,
    chunks,
    distinct,
    folded,
    pair_indices,
    pair_position,
    repeated,
    stream,
)


def relabellings(n_conditions: int, most: int, seed: int) -> tuple[Array, bool]:
    """Orders of the conditions, the given one first, and whether they are all that there are."""
    if n_conditions < 12 and factorial(n_conditions) <= most + 1:
        return np.array(list(permutations(range(n_conditions)))), True
    return shuffles(n_conditions, most, stream(seed, "relabellings")), False


def orders_by_label(conditions: Sequence[str], count: int, seed: int, use: str) -> Array:
    """`count` orders (count, K): the given one, then random ones that go by the labels.

    Subjects or regions that list their conditions otherwise, or lack some, get the same
    relabellings as nearly as can be. Each label is a random point on a line, which is broken at
    random into ever shorter pieces; the labels on a piece move round by one. That makes every
    order equally likely (Kerov et al. 1993), and a label that is missing is only skipped.
    """
    twins = set(repeated(map(folded, conditions)))
    names = [label if folded(label) in twins else folded(label) for label in conditions]
    streams = (stream(seed, f"relabellings of {use}: {name}") for name in names)
    draws = np.array([rng.random(count) for rng in streams]).T
    cuts = np.cumprod(stream(seed, f"cuts of {use}").random((count, 60)), axis=1)[:, ::-1]
    orders = np.tile(np.arange(len(conditions)), (count, 1))
    for order, points, edges in zip(orders[1:], draws[1:], cuts[1:], strict=True):
        along = np.argsort(points)
        piece = np.searchsorted(edges, points[along])
        first = np.searchsorted(piece, piece)
        following = np.arange(1, len(along) + 1)
        order[along] = along[np.where(np.append(piece[1:], -1) == piece, following, first)]
    return orders


class Scheme(NamedTuple):
    """How conditions may be relabelled: each one's unit, that unit's stratum, and its level.

    Units change places within their stratum, and take their conditions at all levels along.
    """

    units: tuple[str, ...]
    strata: tuple[str, ...]
    levels: tuple[str, ...]

    @property
    def is_free(self) -> bool:
        return len(set(self.strata)) == len(set(self.levels)) == 1

    def orders(self, count: int, seed: int, use: str) -> Array:
        """As `orders_by_label`."""
        place = {key: i for i, key in enumerate(zip(self.units, self.levels, strict=True))}
        orders = np.empty((count, len(self.units)), int)
        for stratum in distinct(self.strata):
            rows = [i for i, other in enumerate(self.strata) if other == stratum]
            units = distinct(self.units[i] for i in rows)
            moved = orders_by_label(
                units, count, seed, use if self.is_free else f"{use} {min(units)}"
            )
            for level in {self.levels[i] for i in rows}:
                conditions = np.array([place[unit, level] for unit in units])
                orders[:, conditions] = conditions[moved]
        return orders


def shuffles(n: int, count: int, rng: np.random.Generator) -> Array:
    """The given order of n items, then `count` random ones."""
    orders = np.tile(np.arange(n), (count + 1, 1))
    orders[1:] = rng.permuted(orders[1:], axis=1)
    return orders


def relabelled(values: Array, orders: Array) -> Iterator[Array]:
    """RDMs (N, pairs) under each order, in batches (orders, N, pairs)."""
    n = orders.shape[1]
    first, second = pair_indices(n)
    for part in chunks(len(orders), 2**21 // values.size):
        pairs = pair_position(orders[part, first], orders[part, second], n)
        yield np.stack([values.take(order, axis=1) for order in pairs])


def p_permutation(scores: Array) -> Array:
    """The share of orders (first axis) whose score reaches that of the first, the given one."""
    return np.mean(scores >= scores[0] - 1e-10, axis=0)
