"""Kendall's count of concordant pairs, under weights."""

import numpy as np

from rsa_core.base import Array
from rsa_core.kernels import simd
from rsa_core.kernels.compiled import kernel
from rsa_core.kernels.simd import COLUMNS

BITS = COLUMNS.bit_length() - 1  # of a rank, for each level of the tree


@kernel
def concordance(keys: Array, ranks: Array, weights: Array, first: Array, second: Array) -> Array:
    """Concordant less discordant pairs (draws, comparisons) of keys[first] and ranks[second].

    The weights seen so far are kept in a wide tree over the ranks. Each entry holds the weight of
    its earlier siblings, so each level costs a count one look-up, and an update one vector sum.
    """
    n, one = keys.shape[2], np.uint64(1)
    result = np.zeros((max(len(keys), len(ranks)), len(first)))
    for draw in range(len(result)):
        weight = weights[draw % len(weights)].astype(np.float32)
        total = int(weights[draw % len(weights)].sum())
        starts = np.zeros(int(np.log2(total + 1)) // BITS + 2, np.uint64)
        for level in range(len(starts) - 1):
            starts[level + 1] = starts[level] + ((total >> BITS * (level + 1)) + 1) * COLUMNS
        room = np.empty(starts[-1] + COLUMNS, np.float32)
        tree = room[COLUMNS - np.int64(room.ctypes.data) // 4 % COLUMNS :]  # on a cache line
        equal = np.empty(total + 1, np.float32)
        for comparison in range(len(first)):
            key = keys[draw % len(keys), first[comparison]]
            rank = ranks[draw % len(ranks), second[comparison]]
            tree[:] = 0
            equal[:] = 0
            seen, balance, i = 0.0, 0.0, np.uint64(0)
            while i < n:
                end = i
                while end < n and key[end] >> 32 == key[i] >> 32:
                    at = np.uint32(key[end])
                    place, lower = np.uint32(rank[at] + 0.5 * total), np.float32(0)
                    for level in range(len(starts) - 1):
                        lower += tree[starts[level] + np.uint64(place >> BITS * level)]
                    balance += weight[at] * (2.0 * lower + equal[place] - seen)
                    end += one
                for tie in range(i, end):
                    at = np.uint32(key[tie])
                    place, pair_weight = np.uint32(rank[at] + 0.5 * total), weight[at]
                    equal[place] += pair_weight
                    seen += pair_weight
                    for level in range(len(starts) - 1):
                        node = np.int64(place) >> BITS * level
                        row = np.int64(starts[level]) + (node & -COLUMNS)
                        simd.add_after(tree, row, node & COLUMNS - 1, pair_weight)
                i = end
            result[draw, comparison] = balance
    return result
