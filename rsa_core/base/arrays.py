"""The array type, and the layout of condensed RDMs."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


@lru_cache(maxsize=4)
def pair_indices(n_conditions: int) -> tuple[Array, Array]:
    """The two conditions of each pair, in SciPy's condensed order."""
    first, second = np.triu_indices(n_conditions, 1)
    return first, second


def pair_position(i: Array, j: Array, n_conditions: int) -> Array:
    """Where the pair of conditions i ≠ j lies in a condensed RDM."""
    low, high = np.minimum(i, j), np.maximum(i, j)
    return low * (2 * n_conditions - low - 3) // 2 + high - 1


def to_square(condensed: Array, n_conditions: int) -> Array:
    first, second = pair_indices(n_conditions)
    square = np.zeros((*condensed.shape[:-1], n_conditions, n_conditions), condensed.dtype)
    square[..., first, second] = square[..., second, first] = condensed
    return square


def chunks(length: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))


def nonzero_first(weights: Array) -> Array:
    """For each row, the columns of nonzero weight, padded with columns of zero weight."""
    most = np.count_nonzero(weights, axis=1).max()
    return np.argsort(weights == 0, axis=1, kind="stable")[:, :most]
