"""Non-negative least squares on inner products: the one fit behind all flexible models."""

import numpy as np

from rsa_core.base import Array
from rsa_core.kernels.compiled import kernel


def fit_weights(gram: Array, targets: Array, lengths: Array, supports: Array) -> Array:
    """The weights (draws, N, C) whose sum of components has the greatest cosine with each target.

    `gram` (draws, C, C) and `targets` (draws, N, C) are inner products with the components, whose
    `lengths` (draws, C) are NaN where they have no direction. Weights are not negative, add up to
    1, and lie within one row of `supports`.
    """
    scale = np.nan_to_num(1 / lengths)
    cosines = gram * scale[:, :, None] * scale[:, None]
    reach = targets * scale[:, None]
    weights = _best_supports(np.ascontiguousarray(cosines), np.ascontiguousarray(reach), supports)
    weights *= scale[:, None]
    # Where no component helps, the one that harms least is the best.
    least_harm = np.argmax(np.where(scale[:, None] > 0, reach, -np.inf), axis=2)
    draw, row = np.nonzero(~weights.any(axis=2))
    weights[draw, row, least_harm[draw, row]] = 1
    return weights / weights.sum(axis=2, keepdims=True)


@kernel
def _best_supports(gram: Array, targets: Array, supports: Array) -> Array:
    """Lawson and Hanson's active-set method, with a Cholesky factor that grows a row at a time."""
    n = supports.shape[1]
    best = np.zeros(targets.shape)
    active, factor = np.empty(n, np.int64), np.empty((n, n))
    x, trial, forward = np.empty(n), np.empty(n), np.empty(n)
    slope = np.empty(gram.shape[1])
    for draw in range(len(gram)):
        a = gram[draw]
        for row in range(targets.shape[1]):
            b, best_gain, tolerance = targets[draw, row], 0.0, 0.0
            for c in range(len(b)):
                tolerance = max(tolerance, 1e-9 * abs(b[c]))
            for support in supports:
                size = factored = 0
                for _ in range(3 * n):
                    for c in range(len(b)):
                        slope[c] = b[c]
                    for i in range(size):
                        for c in range(len(b)):
                            slope[c] -= a[active[i], c] * x[i]
                    entering, steepest = -1, tolerance
                    for c in support:
                        if slope[c] > steepest:
                            entering, steepest = c, slope[c]
                    if entering < 0 or size == n:
                        break
                    active[size], x[size] = entering, 0.0
                    size += 1
                    while size:
                        for i in range(factored, size):
                            for j in range(i + 1):
                                rest = a[active[i], active[j]]
                                for k in range(j):
                                    rest -= factor[i, k] * factor[j, k]
                                # The diagonal holds inverses.
                                factor[i, j] = (
                                    rest * factor[j, j] if j < i else max(rest, 1e-14) ** -0.5
                                )
                            rest = b[active[i]]
                            for k in range(i):
                                rest -= factor[i, k] * forward[k]
                            forward[i] = rest * factor[i, i]
                        if factor[size - 1, size - 1] > 1e4 and x[size - 1] == 0:
                            size, entering = size - 1, -1  # it adds nothing but rounding error
                            break
                        factored, step, leaving = size, 1.0, -1
                        for i in range(size - 1, -1, -1):
                            rest = forward[i]
                            for k in range(i + 1, size):
                                rest -= factor[k, i] * trial[k]
                            trial[i] = rest * factor[i, i]
                            if trial[i] < 0 and x[i] < step * (x[i] - trial[i]):
                                step, leaving = x[i] / (x[i] - trial[i]), i
                        for i in range(size):
                            x[i] += step * (trial[i] - x[i])
                        if leaving < 0:
                            break
                        size, factored = size - 1, leaving
                        for i in range(leaving, size):
                            active[i], x[i] = active[i + 1], x[i + 1]
                    if entering < 0:
                        break
                gain = 0.0
                for i in range(size):
                    gain += x[i] * b[active[i]]
                if gain > best_gain * (1 + 1e-12):
                    best_gain = gain
                    best[draw, row] = 0
                    for i in range(size):
                        best[draw, row, active[i]] = max(x[i], 0.0)
    return best
