"""Sums over the channels of regions: all that an estimator needs to know of a region."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, pair_indices


class Product(NamedTuple):
    """A term weight · Σ leftᵀ right of a second moment. Both are (..., channels, layers, K)."""

    weight: float
    left: Array
    right: Array


class ChannelSums:
    """A way to sum over the channels of each of several regions."""

    sizes: Array  # (regions,)

    def total(self, values: Array) -> Array:
        """The sums (regions, columns) of values (..., channels, columns)."""
        raise NotImplementedError

    def recentred(self, values: Array) -> Array:
        """Values less a constant for each region and column, which brings them near zero."""
        raise NotImplementedError

    def distances(self, products: Sequence[Product]) -> Array:
        """The squared distances per channel (regions, pairs) under a sum of products."""
        raise NotImplementedError


class Gathered(ChannelSums):
    """Regions that each have their own copy (regions, channels, ...) of their channels.

    Smaller regions are padded with zeros.
    """

    def __init__(self, sizes: Array) -> None:
        self.sizes = sizes

    def total(self, values: Array) -> Array:
        return values.sum(axis=1)

    def recentred(self, values: Array) -> Array:
        real = np.arange(values.shape[1]) < self.sizes[:, None]
        return (values - values[:, :1]) * real[:, :, None]

    def distances(self, products: Sequence[Product]) -> Array:
        shape = len(self.sizes), -1, products[0].left.shape[-1]
        terms = (p.weight * (p.left.reshape(shape).mT @ p.right.reshape(shape)) for p in products)
        return squared_distances(sum(terms, next(terms)), self.sizes)


def squared_distances(moments: Array, sizes: Array) -> Array:
    """G_ii + G_jj − G_ij − G_ji per channel (regions, pairs), of second moments (regions, K, K)."""
    n = moments.shape[-1]
    first, second = pair_indices(n)
    halves = np.diagonal(moments, axis1=1, axis2=2)[:, :, None] - moments
    distances = (halves + halves.mT).reshape(len(moments), -1).take(first * n + second, axis=1)
    distances /= sizes[:, None].astype(distances.dtype)
    return distances
