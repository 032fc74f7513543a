"""Scores under relabellings of the conditions. Cells of an RDM are never shuffled alone."""

from collections.abc import Iterator
from itertools import permutations
from math import factorial

import numpy as np

from rsa_core.base import Array, chunks, pair_indices, pair_position, stream


def relabellings(n_conditions: int, most: int, seed: int) -> tuple[Array, bool]:
    """Orders of the conditions, the given one first, and whether they are all that there are."""
    if n_conditions < 12 and factorial(n_conditions) <= most + 1:
        return np.array(list(permutations(range(n_conditions)))), True
    return shuffles(n_conditions, most, stream(seed, "relabellings")), False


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
