"""Distances between conditions, from sums of products over channels.

An estimator first arranges observations into the columns that it needs, channel by channel. It
then gets those columns x (..., channels, columns) for some regions, and y such that xᵀy is their
product under the noise precision: y = Σ⁻¹x, or y is x where x has been whitened.
"""

from functools import cached_property

import numpy as np

from rsa_core.arrays import Array, pair_indices, pair_position
from rsa_core.compiled import kernel
from rsa_core.errors import InputError
from rsa_core.geometry.folds import Folds, group_means
from rsa_core.geometry.sums import ChannelSums, Product, squared_distances

PRIOR_RATE, PRIOR_WEIGHT = 1.0, 0.1


class Euclidean:
    """Squared distances between condition means."""

    crossvalidated = False
    takes_noise = True
    needs_root = False  # whether the patterns themselves must be whitened, not just their products
    needs_float64 = False  # whether its columns keep an offset
    additive = True  # whether `distances` can work from any `ChannelSums`
    squares = (
        True  # whether it asks for no more than one sum of products of factors with themselves
    )

    def __init__(self, folds: Folds) -> None:
        self.folds = folds

    @property
    def measurable(self) -> Array:
        """The pairs that this design gives a distance for."""
        first, second = pair_indices(self.folds.n_conditions)
        enough = self.folds.repeats > self.crossvalidated
        return enough[first] & enough[second]

    @property
    def columns_of_run(self) -> list[slice]:
        """The columns of y that must not see a run's own noise in their precision."""
        return self.folds.cells_of_run

    def arrange(self, values: Array) -> Array:
        """Columns (columns, channels) from observations (rows, channels)."""
        means = group_means(values, self.folds.condition_of_row)
        return means - means.mean(axis=0)

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        return sums.distances([Product(1.0, y[..., None, :], x[..., None, :])])


class Correlation(Euclidean):
    """1 − Pearson's r between condition means."""

    needs_root = needs_float64 = True
    squares = False

    def arrange(self, values: Array) -> Array:
        return group_means(values, self.folds.condition_of_row)

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        x = sums.recentred(x)
        # 1 − r follows from the distance between two patterns and their means and deviations.
        # Unlike products of patterns, that distance survives float32 under a common offset.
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


class Crossnobis(Euclidean):
    """The mean product of a pair's difference in one run and its difference in the others."""

    crossvalidated = True

    def __init__(self, folds: Folds) -> None:
        if np.count_nonzero(folds.repeats > 1) < 2:
            raise InputError(
                "Cross-validation needs conditions that are measured in two runs or more. "
                "Label the runs, or choose another estimator."
            )
        super().__init__(folds)
        self.additive = self.squares = folds.complete

    def arrange(self, values: Array) -> Array:
        folds = self.folds
        cells = group_means(values, folds.cell_of_row)
        if not folds.complete:
            return cells - cells.mean(axis=0)
        by_run = cells.reshape(folds.n_runs, folds.n_conditions, -1)
        by_run -= by_run.mean(axis=1, keepdims=True)
        return cells

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        if not self.folds.complete:
            return self._incomplete(x, y, sums.sizes)
        # Products within a run share noise. Without them, what is left is the product of the
        # means less that of the contrasts between runs.
        n, terms = self.folds.n_runs, []
        for weight, rows in ((1, np.full((1, n), 1 / n)), (-1 / (n * (n - 1)), self._contrasts)):
            mixed = [
                rows.astype(a.dtype) @ a.reshape(*a.shape[:-1], n, -1) for a in (y, x)[y is x :]
            ]
            terms.append(Product(weight, mixed[0], mixed[-1]))
        return sums.distances(terms)

    @cached_property
    def _contrasts(self) -> Array:
        """Orthonormal rows (runs − 1, runs) that each sum to zero."""
        return np.linalg.svd(np.ones((1, self.folds.n_runs)))[2][1:]

    def _incomplete(self, x: Array, y: Array, sizes: Array) -> Array:
        """Each cell is multiplied with the mean of each condition over the other runs."""
        folds = self.folds
        repeats = folds.repeats.astype(x.dtype)
        others = np.where(repeats > 1, repeats - 1, np.nan)
        mean_x, mean_y = np.zeros((2, *x.shape[:-1], folds.n_conditions), x.dtype)
        for cells in folds.cells_of_run:
            shown = folds.condition[cells]
            mean_x[..., shown] += x[..., cells] / repeats[shown]
            mean_y[..., shown] += y[..., cells] / repeats[shown]
        moments = mean_y.mT @ mean_x
        for cells in folds.cells_of_run:
            shown = folds.condition[cells]
            own = (x[..., cells] - mean_x[..., shown]) / others[shown]
            moments[:, shown[:, None], shown] -= (y[..., cells] / repeats[shown]).mT @ own
        distances = squared_distances(moments, sizes)
        if len(pairs := folds.partly_shared):
            first, second = (side[pairs] for side in pair_indices(folds.n_conditions))
            rows_x, rows_y = np.ascontiguousarray(x.mT), np.ascontiguousarray(y.mT)
            products = _in_shared_runs(rows_x, rows_y, folds.cell_at, first, second)
            distances[:, pairs] = products / sizes[:, None]
        return distances


@kernel
def _in_shared_runs(x: Array, y: Array, cell_at: Array, first: Array, second: Array) -> Array:
    """Crossnobis sums from the runs that hold both conditions, where a run's offset cancels."""
    n_channels = x.shape[2]
    result = np.empty((len(x), len(first)), x.dtype)
    total_x, total_y = np.empty(n_channels, x.dtype), np.empty(n_channels, x.dtype)
    for region in range(len(x)):
        for pair in range(len(first)):
            total_x[:] = 0
            total_y[:] = 0
            shared, product = 0, x.dtype.type(0)
            for run in range(cell_at.shape[1]):
                a, b = cell_at[first[pair], run], cell_at[second[pair], run]
                if a >= 0 and b >= 0:
                    shared += 1
                    for c in range(n_channels):
                        dx, dy = (
                            x[region, a, c] - x[region, b, c],
                            y[region, a, c] - y[region, b, c],
                        )
                        product += dx * total_y[c] + dy * total_x[c]
                        total_x[c] += dx
                        total_y[c] += dy
            result[region, pair] = product / (shared * (shared - 1))
    return result


class DiscriminantT(Crossnobis):
    """LD-t: a held-out run's difference along the others' discriminant, in standard errors.

    The standard error comes from the rest of the held-out difference, across the discriminant. So
    each run gives t = cos / √((1 − cos²) / (P − 1)), and the distance is their mean.
    """

    def __init__(self, folds: Folds) -> None:
        super().__init__(folds)
        self.additive, self.squares = True, False

    @property
    def measurable(self) -> Array:
        return super().measurable & (self.folds.shared > 0)

    @property
    def columns_of_run(self) -> list[slice]:
        return [slice(2 * cells.start, 2 * cells.stop) for cells in self.folds.cells_of_run]

    def arrange(self, values: Array) -> Array:
        """For each run: its patterns, then their conditions' means over the other runs."""
        folds, cells = self.folds, super().arrange(values)
        repeats = folds.repeats[folds.condition, None]
        totals = group_means(cells, folds.condition)[folds.condition] * repeats
        others = (totals - cells) / np.maximum(repeats - 1, 1)
        return np.concatenate([part[run] for run in folds.cells_of_run for part in (cells, others)])

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        folds = self.folds
        total = np.zeros((len(sums.sizes), len(folds.shared)), x.dtype)
        for cells, columns in zip(folds.cells_of_run, self.columns_of_run, strict=True):
            shown = folds.condition[cells]
            if len(shown) < 2:
                continue
            (test_x, train_x), (test_y, train_y) = (
                np.split(a[..., None, columns], 2, -1) for a in (x, y)
            )
            factors = (test_y, train_x), (test_y, test_x), (train_y, train_x)
            contrast, test, train = (sums.distances([Product(1.0, *pair)]) for pair in factors)
            with np.errstate(divide="ignore", invalid="ignore"):
                test *= train
                spread = np.maximum(test - contrast * contrast, np.finfo(x.dtype).eps * test)
                t = np.where(spread > 0, contrast / np.sqrt(spread), 0)
            i, j = (shown[side] for side in pair_indices(len(shown)))
            total[
                :, slice(None) if folds.complete else pair_position(i, j, folds.n_conditions)
            ] += t
        dof = np.where(sums.sizes > 1, sums.sizes - 1, np.nan)[:, None]
        total *= np.sqrt(dof).astype(x.dtype)
        return total / np.where(self.measurable, folds.shared, np.nan).astype(x.dtype)


class Poisson(Euclidean):
    """The symmetrised divergence Σ (λ_i − λ_j)(log λ_i − log λ_j) / P between firing rates."""

    takes_noise = False

    def arrange(self, values: Array) -> Array:
        """The rates, then their logarithms."""
        if (values < 0).any():
            raise InputError(
                "Poisson distances need counts or rates, and some values are negative. Give them "
                "without subtracting a baseline, or choose another estimator."
            )
        group = self.folds.cell_of_row if self.crossvalidated else self.folds.condition_of_row
        rates = (group_means(values, group) + PRIOR_RATE * PRIOR_WEIGHT) / (1 + PRIOR_WEIGHT)
        return np.concatenate([part - part.mean(axis=0) for part in (rates, np.log(rates))])

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        rates, logarithms = (np.ascontiguousarray(half) for half in np.split(x, 2, axis=-1))
        return super().distances(rates, logarithms, sums)


class CrossPoisson(Poisson, Crossnobis):
    """The same, with the rates and their logarithms from different runs."""


ESTIMATORS: dict[str, type[Euclidean]] = {
    "crossnobis": Crossnobis,
    "mahalanobis": Euclidean,
    "euclidean": Euclidean,
    "correlation": Correlation,
    "ldt": DiscriminantT,
    "poisson": Poisson,
    "crosspoisson": CrossPoisson,
}
