"""Cross-validated distances: products of differences from different runs."""

from functools import cached_property

import numpy as np

from rsa_core.base import Array, InputError, chunks, pair_indices, pair_position
from rsa_core.geometry.folds import Folds, group_means
from rsa_core.geometry.means import Euclidean
from rsa_core.geometry.sums import ChannelSums, Product, squared_distances
from rsa_core.kernels.compiled import kernel


class Crossnobis(Euclidean):
    """The mean product of a pair's difference in one run and its difference in the others."""

    crossvalidated = True

    def __init__(self, folds: Folds) -> None:
        if np.count_nonzero(folds.repeats > 1) < 2:
            raise InputError(
                "Cross-validation needs conditions that are measured in two runs or more. "
                "Label the runs. Without repeats, take correlation distances between runs only; "
                'with repeats within a run, folds="repetitions".'
            )
        super().__init__(folds)
        # Nearly all cells are there, and every pair is measured within runs.
        filled = 2 * len(folds.run) > folds.n_runs * folds.n_conditions
        self.dense = folds.complete or bool(filled and (folds.shared[self.measurable] >= 2).all())
        self.additive, self.squares = self.dense, folds.complete

    def arrange(self, values: Array) -> Array:
        cells = group_means(values, self.folds.cell_of_row)
        for part in self.folds.cells_of_run if self.dense else [slice(None)]:
            cells[part] -= cells[part].mean(axis=0)
        return cells

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        if self.folds.complete:
            return sums.distances(self._complete(x, y))
        if self.dense:
            distances = sums.distances(self._with_gaps(x, y))
        else:
            distances = squared_distances(self._sparse(x, y), sums.sizes)
        if len(pairs := self.folds.partly_shared):
            first, second = (side[pairs] for side in pair_indices(self.folds.n_conditions))
            rows = [np.ascontiguousarray(a.mT).reshape(-1, *a.mT.shape[-2:]) for a in _both(x, y)]
            cell_at = self.folds.cell_at
            for part in chunks(len(pairs), 2**22 // x[..., 0].size):
                by_channel = _in_shared_runs(rows[0], rows[-1], cell_at, first[part], second[part])
                totals = sums.total(by_channel.mT.reshape(*x.shape[:-1], -1))
                distances[:, pairs[part]] = totals / sums.sizes[:, None]
        distances[:, ~self.measurable] = np.nan
        return distances

    def _complete(self, x: Array, y: Array) -> list[Product]:
        """Products within a run share noise. The rest is that of means less that of contrasts."""
        n, products = self.folds.n_runs, []
        for weight, rows in ((1, np.full((1, n), 1 / n)), (-1 / (n * (n - 1)), self._contrasts)):
            mixed = [rows.astype(a.dtype) @ a.reshape(*a.shape[:-1], n, -1) for a in _both(x, y)]
            products.append(Product(weight, mixed[-1], mixed[0]))
        return products

    def _with_gaps(self, x: Array, y: Array) -> list[Product]:
        """The same from deviations, which holds for two conditions that have the same runs."""
        cells, n = self.folds.cell_at.T, self.folds.repeats
        shown = cells >= 0
        shares = (shown / n).astype(x.dtype)
        scales = (shown / np.sqrt(np.maximum(n * (n - 1), 1))).astype(x.dtype)
        deviations = [a.take(cells, axis=-1) for a in _both(x, y)]
        means = [np.einsum("...rk,rk->...k", a, shares)[..., None, :] for a in deviations]
        for deviation, mean in zip(deviations, means, strict=True):
            deviation -= mean
            deviation *= scales
        return [Product(1, means[-1], means[0]), Product(-1, deviations[-1], deviations[0])]

    @cached_property
    def _contrasts(self) -> Array:
        """Orthonormal rows (runs − 1, runs) that each sum to zero."""
        return np.linalg.svd(np.ones((1, self.folds.n_runs)))[2][1:]

    def _sparse(self, x: Array, y: Array) -> Array:
        """Second moments: each cell times each condition's mean over the other runs."""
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
            excess = (x[..., cells] - mean_x[..., shown]) / others[shown]
            moments[:, shown[:, None], shown] -= (y[..., cells] / repeats[shown]).mT @ excess
        return moments


def _both(x: Array, y: Array) -> list[Array]:
    return [x] if y is x else [x, y]


@kernel
def _in_shared_runs(x: Array, y: Array, cell_at: Array, first: Array, second: Array) -> Array:
    """Crossnobis (regions, pairs, channels) from the runs that hold both conditions."""
    n_channels = x.shape[2]
    result = np.zeros((len(x), len(first), n_channels), x.dtype)
    total_x, total_y = np.empty(n_channels, x.dtype), np.empty(n_channels, x.dtype)
    for region in range(len(x)):
        for pair in range(len(first)):
            total_x[:] = 0
            total_y[:] = 0
            shared, out = 0, result[region, pair]
            for run in range(cell_at.shape[1]):
                a, b = cell_at[first[pair], run], cell_at[second[pair], run]
                if a >= 0 and b >= 0:
                    shared += 1
                    xa, xb, ya, yb = x[region, a], x[region, b], y[region, a], y[region, b]
                    for c in range(n_channels):
                        dx, dy = xa[c] - xb[c], ya[c] - yb[c]
                        out[c] += dx * total_y[c] + dy * total_x[c]
                        total_x[c] += dx
                        total_y[c] += dy
            out /= x.dtype.type(shared * (shared - 1))
    return result


class DiscriminantT(Crossnobis):
    """LD-t: a held-out run's difference along the others' discriminant, in standard errors.

    The standard error comes from the rest of the held-out difference, across the discriminant. So
    each run gives t = cos / √((1 − cos²) / (P − 1)), and the distance is their mean.
    """

    linear = False

    def __init__(self, folds: Folds) -> None:
        super().__init__(folds)
        self.additive, self.squares = True, False
        self.measurable &= folds.shared > 0
        self.columns_of_run = [slice(2 * run.start, 2 * run.stop) for run in folds.cells_of_run]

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
            test_x, train_x = np.split(x[..., None, columns], 2, axis=-1)
            test_y, train_y = np.split(y[..., None, columns], 2, axis=-1)
            factors = (test_y, train_x), (test_y, test_x), (train_y, train_x)
            contrast, test, train = (sums.distances([Product(1.0, *pair)]) for pair in factors)
            with np.errstate(divide="ignore", invalid="ignore"):
                test *= train
                spread = np.maximum(test - contrast * contrast, np.finfo(x.dtype).eps * test)
                t = np.where(spread > 0, contrast / np.sqrt(spread), 0)
            i, j = (shown[side] for side in pair_indices(len(shown)))
            pairs = slice(None) if folds.complete else pair_position(i, j, folds.n_conditions)
            total[:, pairs] += t
        dof = np.where(sums.sizes > 1, sums.sizes - 1, np.nan)[:, None]
        total *= np.sqrt(dof).astype(x.dtype)
        return total / np.where(self.measurable, folds.shared, np.nan).astype(x.dtype)
