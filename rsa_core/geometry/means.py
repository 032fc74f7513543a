"""Distances between condition means."""

import numpy as np

from rsa_core.base import Array, pair_indices
from rsa_core.geometry.folds import Folds, group_means
from rsa_core.geometry.sums import ChannelSums, Product
from rsa_core.kernels.compiled import kernel


class Euclidean:
    """Squared distances between condition means.

    `measurable` marks the pairs that the design gives a distance for. `columns_of_run` are the
    columns of y that must not see a run's own noise in their precision.
    """

    crossvalidated = False
    takes_noise = True
    needs_root = False  # whether the patterns themselves must be whitened, not just their products
    needs_float64 = False  # whether its columns keep an offset
    additive = True  # whether `distances` can work from any `ChannelSums`
    linear = True  # whether a distance is the mean of those in single channels
    squares = True  # whether it needs only one sum of products of factors with themselves

    def __init__(self, folds: Folds) -> None:
        self.folds = folds
        first, second = pair_indices(folds.n_conditions)
        enough = folds.repeats >= (2 if self.crossvalidated else 1)
        self.measurable = enough[first] & enough[second]
        self.columns_of_run = folds.cells_of_run

    def arrange(self, values: Array) -> Array:
        """Columns (columns, channels) from observations (rows, channels)."""
        means = group_means(values, self.folds.condition_of_row)
        return means - means.mean(axis=0)

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        return sums.distances([Product(1.0, y[..., None, :], x[..., None, :])])


class Correlation(Euclidean):
    """1 − Pearson's r between condition means."""

    needs_root = needs_float64 = True
    squares = linear = False

    def arrange(self, values: Array) -> Array:
        return group_means(values, self.folds.condition_of_row)

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        """1 − r follows from the distance between two patterns and their means and deviations.

        Unlike products of patterns, that distance survives float32 under a common offset.
        """
        x = sums.recentred(x)
        mean = sums.total(x) / sums.sizes[:, None]
        square = sums.total(x * x) / sums.sizes[:, None]
        variance = square - mean**2
        deviation = np.sqrt(np.where(variance > 1e-13 * square, variance, np.nan))
        centred = x - x.mean(axis=-1, keepdims=True)
        distances = super().distances(centred, centred, sums)
        mean -= mean.mean(axis=1, keepdims=True)
        spread = deviation - np.fmin.reduce(deviation, axis=1, keepdims=True)
        _one_minus_r(distances, *(a.astype(distances.dtype) for a in (mean, spread, 1 / deviation)))
        return distances


class Cosine(Euclidean):
    """1 − the cosine between condition means."""

    needs_root = needs_float64 = True
    squares = linear = False

    def arrange(self, values: Array) -> Array:
        return group_means(values, self.folds.condition_of_row)

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        """As for `Correlation`, with lengths in place of deviations and no means."""
        square = sums.total(x * x) / sums.sizes[:, None]
        length = np.sqrt(np.where(square > 0, square, np.nan))
        centred = x - x.mean(axis=-1, keepdims=True)
        distances = super().distances(centred, centred, sums)
        spread = length - np.fmin.reduce(length, axis=1, keepdims=True)
        parts = np.zeros_like(length), spread, 1 / length
        _one_minus_r(distances, *(a.astype(distances.dtype) for a in parts))
        return distances


@kernel
def _one_minus_r(distances: Array, mean: Array, deviation: Array, inverse: Array) -> None:
    n = mean.shape[1]
    for region in range(len(distances)):
        start = 0
        for i in range(n - 1):
            row = distances[region, start : start + n - 1 - i]
            means, deviations = mean[region, i + 1 :], deviation[region, i + 1 :]
            inverses, half = inverse[region, i + 1 :], np.float32(0.5) * inverse[region, i]
            for j in range(len(row)):
                shift, stretch = means[j] - mean[region, i], deviations[j] - deviation[region, i]
                row[j] = (row[j] - shift * shift - stretch * stretch) * inverses[j] * half
            start += len(row)
