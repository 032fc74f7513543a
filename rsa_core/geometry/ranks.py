"""Ranks and concordance under weights.

A sorted RDM is a row of 64-bit keys: the upper half orders the values, the lower half says where
each stood. An RDM is sorted once, and its ranks under any weights are then a running sum.
"""

import numpy as np

from rsa_core.base import Array
from rsa_core.kernels.compiled import kernel

PLACE = 0xFFFFFFFF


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
