"""Sums over overlapping regions, from products that are formed once for each channel.

Eight neighbouring regions share most of their channels. What a half, a quarter or an eighth of
them shares is summed once, down a binary tree. Nothing is ever subtracted, so a wild channel
cannot reach a region that does not hold it.
"""

from collections.abc import Sequence

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.sums import ChannelSums, Product
from rsa_core.kernels import simd
from rsa_core.kernels.compiled import kernel
from rsa_core.kernels.simd import COLUMNS, LANES, ROWS
from rsa_core.regions.neighbourhoods import Tile
from rsa_core.regions.strips import in_strips

GROUP = 8  # regions under one tree. Node 1 is its root, and nodes 8 to 15 are the regions.


class Sliding(ChannelSums):
    """The sums over each region of a tile, of values (channels, ...) that all regions share."""

    def __init__(self, tile: Tile) -> None:
        self.sizes = tile.sizes
        self.terms, self.ends = _plan(tile.members, tile.sizes, len(tile.channels))

    def total(self, values: Array) -> Array:
        return _total(np.ascontiguousarray(values), self.terms, self.ends)[: len(self.sizes)]

    def recentred(self, values: Array) -> Array:
        sample = np.sort(values[:: len(values) // 15 + 1], axis=0)
        return values - sample[len(sample) // 2]

    def distances(self, products: Sequence[Product]) -> Array:
        n_channels, _, n = products[0].left.shape
        # Only the upper triangle is formed, so a product of two different factors goes both ways.
        if all(p.left.__array_interface__ == p.right.__array_interface__ for p in products):
            factors = [(-2 * p.weight, p.left, p.right) for p in products]
        else:
            factors = [(-p.weight, *ab) for p in products for ab in (p[1:], p[:0:-1])]
        # Two more layers add G_ii + G_jj, which turns the moments into distances.
        squares = sum(np.einsum("clk,clk->ck", a, b)[:, None] * (-w / 2) for w, a, b in factors)
        ones = np.ones_like(squares)
        weights, lefts, rights = zip(*factors, (1, squares, ones), (1, ones, squares), strict=True)
        left, right = in_strips(lefts, ROWS, weights), in_strips(rights)
        distances = np.empty((len(self.sizes), n * (n - 1) // 2), np.float32)
        table = simd.aligned((n_channels + 2 * GROUP) * LANES)
        _distances(left, right, n, self.terms, self.ends, table, distances)
        distances *= (1 / self.sizes[:, None]).astype(np.float32)
        return distances


@kernel
def _plan(members: Array, sizes: Array, n_channels: int) -> tuple[Array, Array]:
    """The channels that each node adds to its parent's sum, and where each node's list ends."""
    n_groups = (len(sizes) + GROUP - 1) // GROUP
    terms, ends = np.empty(sizes.sum() + 1, np.int32), np.zeros((n_groups, 2 * GROUP), np.int64)
    holders = np.zeros(n_channels, np.int64)  # a bit for each region whose sum still lacks it
    n = 0
    for group in range(n_groups):
        first = group * GROUP
        for region in range(first, min(first + GROUP, len(sizes))):
            for channel in members[region, : sizes[region]]:
                holders[channel] |= 1 << (region - first)
        ends[group, 0], span = n, 2 * GROUP
        for node in range(1, 2 * GROUP):
            if node & (node - 1) == 0:
                span //= 2
            start = node * span - GROUP
            under = ((1 << span) - 1) << start
            if first + start < len(sizes):
                for channel in members[first + start, : sizes[first + start]]:
                    shared = holders[channel] & under == under
                    holders[channel] ^= under * shared  # "if shared", without a branch
                    terms[n] = channel
                    n += shared
            ends[group, node] = n
    return terms, ends


@kernel
def _total(values: Array, terms: Array, ends: Array) -> Array:
    width = values.shape[1]
    totals = np.empty((len(ends) * GROUP, width), values.dtype)
    nodes = np.zeros((GROUP, width), values.dtype)
    for group in range(len(ends)):
        for node in range(1, 2 * GROUP):
            out = nodes[node] if node < GROUP else totals[(group - 1) * GROUP + node]
            for i in range(width):
                out[i] = nodes[node // 2, i]
            for channel in terms[ends[group, node - 1] : ends[group, node]]:
                for i in range(width):
                    out[i] += values[channel, i]
    return totals


@kernel
def _distances(
    left: Array, right: Array, n: int, terms: Array, ends: Array, table: Array, distances: Array
) -> None:
    """One block of pairs at a time: its value in each channel, then its sum in each region."""
    _, n_channels, n_layers, _ = left.shape
    nodes, out = n_channels * LANES, distances.reshape(-1)
    simd.store(simd.zeros(), table, nodes)
    for j0 in range(0, n, COLUMNS):
        for i0 in range(0, min(j0 + COLUMNS, n) - 1, ROWS):
            a, b = left[i0 // ROWS].reshape(-1), right[j0 // COLUMNS].reshape(-1)
            for channel in range(n_channels):
                block = simd.zeros()
                for layer in range(channel * n_layers, (channel + 1) * n_layers):
                    block = simd.add_outer(block, a, layer * ROWS, b, layer * COLUMNS)
                simd.store(block, table, channel * LANES)

            for group in range(len(ends)):
                for node in range(1, 2 * GROUP):
                    block = simd.add(simd.zeros(), table, nodes + node // 2 * LANES)
                    for term in range(ends[group, node - 1], ends[group, node]):
                        block = simd.add(block, table, terms[np.uint64(term)] * LANES)
                    simd.store(block, table, nodes + node * LANES)
                for region in range(group * GROUP, min((group + 1) * GROUP, len(distances))):
                    for i in range(i0, min(i0 + ROWS, n)):
                        source = nodes + (GROUP + region % GROUP) * LANES + (i - i0) * COLUMNS - j0
                        target = region * distances.shape[1] + i * (2 * n - i - 3) // 2 - 1
                        if i < j0 <= n - COLUMNS:
                            simd.store_row(table, source + j0, out, target + j0)
                        else:
                            for j in range(max(j0, i + 1), min(j0 + COLUMNS, n)):
                                out[np.uint64(target + j)] = table[np.uint64(source + j)]
