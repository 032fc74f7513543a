"""Many small Cholesky solves, at sizes where LAPACK's overhead outweighs its arithmetic.

With Σ = UᵀU, the factor and the solution come from one operation. A strip of columns is swept
ROWS rows at a time, and each new block of rows is a weighted sum of the rows so far. Sweeping Σ
gives U, sweeping x gives U⁻ᵀx, and sweeping that from the bottom up gives Σ⁻¹x.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from rsa_core.base import Array
from rsa_core.kernels import simd
from rsa_core.kernels.compiled import OPTIONS, kernel
from rsa_core.kernels.simd import COLUMNS, ROWS, aligned

_helper = register_jitable(_nrt=False, forceinline=True, **OPTIONS)


@kernel
def whiten(
    covariance: Array,
    members: Array,
    sizes: Array,
    kept: Array,
    ridge: Array,
    x: Array,
    n_columns: int,
    twice: bool,
) -> Array:
    """U⁻ᵀx, or `twice` Σ⁻¹x, of each region's channels: (regions, channels, columns).

    A region's Σ is `kept` times its part of `covariance`, plus `ridge` on the diagonal.
    x is in strips: (strips, channels, 1, COLUMNS).
    """
    result = np.empty((*members.shape, n_columns), np.float32)
    factor, down, strips, inverse = _workspace(members.shape[1], 1)
    up, strip = np.empty_like(down), strips[0]
    for region in range(len(sizes)):
        channels, out = members[region, : sizes[region]], result[region]
        n = _factor(covariance, channels, kept[region], ridge[region], factor, down, strip, inverse)
        if twice:
            _turn(factor, n, down, up)
        for start in range(0, n_columns, COLUMNS):
            _solve(x[start // COLUMNS], 0, channels, down, n, strip)
            for row in range(n - ROWS if twice else -1, -1, -ROWS):
                _sweep(up[row // ROWS], strip, row, n, strip, row)
            for i in range(len(channels)):
                _copy(strip, i * COLUMNS, out[i], start, n_columns - start)
        out[len(channels) :] = 0
    return result


@kernel
def whitened_distances(
    covariance: Array,
    members: Array,
    sizes: Array,
    kept: Array,
    ridge: Array,
    x: Array,
    weights: Array,
    n_conditions: int,
) -> Array:
    """Distances (regions, pairs) under Σ_l weight_l x_lᵀ Σ⁻¹ x_l, with x_l whitened in the cache.

    x is in strips of conditions: (strips, channels, layers, COLUMNS).
    """
    k, n_strips = n_conditions, len(x)
    distances = np.empty((len(sizes), k * (k - 1) // 2), np.float32)
    factor, down, strips, inverse = _workspace(members.shape[1], n_strips)
    moments = aligned(n_strips**2 * COLUMNS**2).reshape(n_strips, -1)
    diagonal, line = np.empty((2, n_strips * COLUMNS), np.float32)
    for region in range(len(sizes)):
        channels, shrunk = members[region, : sizes[region]], (kept[region], ridge[region])
        n = _factor(covariance, channels, *shrunk, factor, down, strips[0], inverse)
        moments[:] = 0
        for layer in range(len(weights)):
            if layer and weights[layer] != weights[layer - 1]:
                moments *= np.float32(weights[layer - 1] / weights[layer])
            for s in range(n_strips):
                _solve(x[s], layer, channels, down, n, strips[s])
                for i in range(0, min((s + 1) * COLUMNS, k), ROWS):
                    left = strips[i // COLUMNS, i % COLUMNS :]
                    block = _products(left, COLUMNS, strips[s], 0, n)
                    simd.store(simd.add(block, moments[s], i * COLUMNS), moments[s], i * COLUMNS)
        weight, start = np.float32(weights[-1] / len(channels)), 0
        for i in range(k):
            diagonal[i] = moments[i // COLUMNS, i * COLUMNS + i % COLUMNS]
        for i in range(k - 1):
            for s in range(i // COLUMNS, n_strips):
                simd.store_row(moments[s], i * COLUMNS, line, s * COLUMNS)
            out, others, products = distances[region, start:], diagonal[i + 1 : k], line[i + 1 :]
            for j in range(len(others)):
                out[j] = weight * (diagonal[i] + others[j] - products[j] - products[j])
            start += len(others)
    return distances


@register_jitable
def _workspace(n_channels: int, n_strips: int) -> tuple[Array, Array, Array, Array]:
    """Room for U in strips, for each block's weights, for strips of x, and for a small inverse."""
    n = -(-n_channels // COLUMNS) * COLUMNS
    factor, strips = aligned(n * n), aligned(n_strips * n * COLUMNS)
    down, inverse = np.empty((n // ROWS, n * ROWS), np.float32), np.empty((ROWS, ROWS), np.float32)
    return factor.reshape(-1, n * COLUMNS), down, strips.reshape(n_strips, -1), inverse


@_helper
def _solve(x: Array, layer: int, channels: Array, down: Array, n: int, strip: Array) -> None:
    for i in range(len(channels)):
        simd.store_row(x, (channels[i] * x.shape[1] + layer) * COLUMNS, strip, i * COLUMNS)
    strip[len(channels) * COLUMNS : n * COLUMNS] = 0
    for row in range(0, n, ROWS):
        _sweep(down[row // ROWS], strip, 0, row + ROWS, strip, row)


@_helper
def _copy(source: Array, i: int, target: Array, j: int, width: int) -> None:
    if width >= COLUMNS:
        simd.store_row(source, i, target, j)
    else:
        for column in range(width):
            target[j + column] = source[i + column]


@_helper
def _products(left: Array, step: int, strip: Array, first: int, last: int) -> Any:
    """The block Σ_k left[k × step :] ⊗ row k of the strip, for k from `first` up to `last`."""
    even = odd = simd.zeros()
    for k in range(first, last, 2):
        even = simd.add_outer(even, left, k * step, strip, k * COLUMNS)
        if simd.WIDE:  # one block is too few registers to keep such a processor busy
            odd = simd.add_outer(odd, left, (k + 1) * step, strip, (k + 1) * COLUMNS)
        else:
            even = simd.add_outer(even, left, (k + 1) * step, strip, (k + 1) * COLUMNS)
    return simd.plus(even, odd) if simd.WIDE else even


@_helper
def _sweep(weights: Array, strip: Array, first: int, last: int, target: Array, row: int) -> None:
    simd.store(_products(weights, ROWS, strip, first, last), target, row * COLUMNS)


@_helper
def _gather(covariance: Array, channels: Array, kept: float, ridge: float, strips: Array) -> None:
    """The upper triangle of a region's Σ, padded with the identity."""
    n = len(channels)
    for start in range(0, n, COLUMNS):
        strip, columns = strips[start // COLUMNS], channels[start : start + COLUMNS]
        if len(columns) < COLUMNS:
            strip[:] = 0
        for i in range(min(n, start + COLUMNS)):
            source, target = covariance[channels[i]], strip[i * COLUMNS :]
            for j in range(len(columns)):
                target[j] = kept * source[np.uint32(columns[j])]
        for j in range(COLUMNS):
            strip[(start + j) * COLUMNS + j] += ridge if j < len(columns) else 1


@_helper
def _factor(
    covariance: Array,
    channels: Array,
    kept: float,
    ridge: float,
    strips: Array,
    down: Array,
    scratch: Array,
    inverse: Array,
) -> int:
    """Fill `strips` with U and `down` with the weights that make it. Returns its padded size."""
    n = -(-len(channels) // ROWS) * ROWS
    _gather(covariance, channels, np.float32(kept), np.float32(ridge), strips)
    for row in range(0, n, ROWS):
        pivot_strip, at, weights = strips[row // COLUMNS], row % COLUMNS, down[row // ROWS]
        for k in range(row):
            for r in range(ROWS):
                weights[np.uint64(k * ROWS + r)] = -pivot_strip[np.uint64(k * COLUMNS + at + r)]
        for k in range(ROWS * ROWS):
            weights[row * ROWS + k] = k // ROWS == k % ROWS
        _sweep(weights, pivot_strip, 0, row + ROWS, scratch, 0)
        _inverse_factor(scratch[at:], inverse)
        for k in range(0, (row + ROWS) * ROWS, ROWS):
            for r in range(ROWS - 1, -1, -1):
                total = np.float32(0)
                for q in range(r + 1):
                    total += inverse[r, q] * weights[np.uint64(k + q)]
                weights[np.uint64(k + r)] = total
        for strip in strips[row // COLUMNS : -(-n // COLUMNS)]:
            _sweep(weights, strip, 0, row + ROWS, strip, row)
    return n


@_helper
def _inverse_factor(block: Array, inverse: Array) -> None:
    """U⁻ᵀ of the ROWS × ROWS matrix at the start of a strip, by elimination."""
    for r in range(ROWS):
        for q in range(ROWS):
            inverse[r, q] = r == q
    for r in range(ROWS):
        pivot = block[r * COLUMNS + r]
        for below in range(r + 1, ROWS):
            share = block[r * COLUMNS + below] / pivot
            for q in range(ROWS):
                block[below * COLUMNS + q] -= share * block[r * COLUMNS + q]
                inverse[below, q] -= share * inverse[r, q]
        for q in range(ROWS):
            inverse[r, q] /= np.sqrt(pivot)


@_helper
def _turn(strips: Array, n: int, down: Array, up: Array) -> None:
    """Fill `up` with the weights that solve with U, from the last block to the first."""
    for row in range(0, n, ROWS):
        inverse, weights = down[row // ROWS, row * ROWS :], up[row // ROWS]
        for k in range(row, n):
            column = strips[k // COLUMNS, row * COLUMNS + k % COLUMNS :]
            for r in range(ROWS):
                total = np.float32(0)
                for q in range(r, ROWS):
                    total -= inverse[r * ROWS + q] * column[q * COLUMNS]
                weights[k * ROWS + r] = inverse[r * ROWS + k - row] if k < row + ROWS else total
