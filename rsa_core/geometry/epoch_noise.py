"""One noise covariance between channels for a whole epoch, as is usual in M/EEG."""

from collections.abc import Callable

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.noise import Noise
from rsa_core.geometry.sums import squared_distances
from rsa_core.patterns import Patterns

# The degrees of freedom for each channel that are always taken, if the epoch has them; and those
# beyond which more samples add next to nothing.
LEAST_DOF, ENOUGH_DOF = 5, 20
TO_COVER = 12  # samples, which are enough to cover the epoch


def sampled_times(n_times: int, n_channels: int, dof: float) -> Array:
    """Every fourth sample, since neighbours share their noise; or as many as it takes."""
    least, enough = (np.ceil(each * n_channels / dof) for each in (LEAST_DOF, ENOUGH_DOF))
    n = int(min(n_times, max(least, min(n_times // 4, max(enough, TO_COVER)))))
    return ((np.arange(n) + 0.5) * n_times / n).astype(int)


class EpochNoise:
    """The noise of evenly spaced samples, pooled. It never comes from the runs under test.

    Parameters
    ----------
    estimation : Estimation
        With full noise.
    sample : callable
        From the number of a time, to its patterns.
    n_times : int
    """

    def __init__(
        self, estimation: Estimation, sample: Callable[[int], Patterns], n_times: int
    ) -> None:
        self.estimation, self.estimator = estimation, estimation.estimator
        self.dtype = np.float64 if self.estimator.needs_float64 else np.float32
        first, repeats = sample(0), estimation.source.repeats
        dofs = [r.dof for r in repeats] or [first.dof or 1]
        chosen = sampled_times(n_times, first.n_channels, min(dofs))
        residuals = [self._residuals(sample(t)) for t in chosen]
        pooled = [np.concatenate(each) for each in zip(*residuals, strict=True)]
        variances = [np.einsum("tc,tc->c", z, z, dtype=float) for z in pooled]
        self.usable = np.all([variance > 0 for variance in variances], axis=0)
        self.roots = []  # for each estimate, a W with Σ⁻¹ = W Wᵀ, so that x W is white
        for z, variance, dof in zip(pooled, variances, dofs, strict=True):
            scale = np.sqrt(variance[self.usable] / (dof * len(chosen)))
            if estimation.noise == "ledoit_wolf":
                scale[:] = np.sqrt(np.mean(scale**2))
            z = z if self.usable.all() else z[:, self.usable]
            z *= (1 / scale).astype(z.dtype)
            noise = Noise(z.T, dof * len(chosen), slice(None))
            root = noise.inverse_root(estimation.noise, symmetric=self.estimator.needs_root)
            self.roots.append(np.ascontiguousarray(root / scale[:, None], self.dtype))

    def _residuals(self, patterns: Patterns) -> list[Array]:
        """Those (rows, channels) of each estimate, with 0 in a channel that is not finite."""
        given = patterns.values if patterns.residuals is None else patterns.residuals
        values, repeats = _finite(given, given[0], np.float32)[0], self.estimation.source.repeats
        return [r.residuals(values) for r in repeats] or [values - values.mean(axis=0)]

    def _columns(self, patterns: Patterns) -> tuple[Array, Array]:
        """The estimator's columns (columns, channels), and which channels are finite."""
        values = patterns.values if self.usable.all() else patterns.values[:, self.usable]
        values, finite = _finite(values, 0 if self.estimator.needs_root else values[0], self.dtype)
        return self.estimator.arrange(values), finite

    def factors(self, patterns: Patterns) -> tuple[Array, Array]:
        """x and y (channels, columns) for the estimator, of the channels that are finite."""
        x, finite = self._columns(patterns)
        each = list(zip(self.roots, self.estimation.columns, strict=True))
        y = np.concatenate([x[columns] @ root for root, columns in each])
        if self.estimator.needs_root:
            return (np.ascontiguousarray(y.T[finite]),) * 2
        y = np.concatenate([y[columns] @ root.T for root, columns in each])
        return np.ascontiguousarray(x.T[finite]), np.ascontiguousarray(y.T[finite])

    def crossnobis(self, patterns: Patterns) -> tuple[Array, int]:
        """The distances of a complete design in half the work; and the number of channels.

        The products of each run with all others are those with the sum of all runs, less those
        with itself. W is triangular, and the latter are symmetric.
        """
        from scipy.linalg.blas import strmm

        x, finite = self._columns(patterns)
        k, n_runs = self.estimation.folds.n_conditions, self.estimation.folds.n_runs
        total, moment = x.reshape(n_runs, k, -1).sum(axis=0), np.zeros((k, k))
        for root, columns in zip(self.roots, self.estimation.columns, strict=True):
            white = strmm(1, root.T, x[columns].T, lower=1, overwrite_b=1).T.reshape(
                -1, *total.shape
            )
            moment += white.sum(axis=0) @ strmm(1, root.T, total.T, lower=1)
            moment -= np.sum(white @ white.mT, axis=0)
        size = np.array([n_runs * (n_runs - 1) * (finite.sum() or np.nan)])
        return squared_distances(moment[None], size)[0], int(finite.sum())


def _finite(values: Array, origin: Array | int, dtype: type) -> tuple[Array, Array]:
    """Values less an origin, with 0 in each channel that is not finite; and which are."""
    with np.errstate(invalid="ignore"):
        moved = np.subtract(values, origin, out=np.empty(values.shape, dtype), casting="same_kind")
        finite = np.isfinite(moved.sum(axis=0))
    moved[:, ~finite] = 0
    return moved, finite
