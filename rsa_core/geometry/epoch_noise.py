"""One noise covariance between channels for a whole epoch, as is usual in M/EEG."""

from collections.abc import Callable

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.noise import Noise
from rsa_core.patterns import Patterns

DOF_PER_CHANNEL = 20  # more samples of the epoch than give so many add next to nothing
LEAST_SAMPLES = 12  # that are taken all the same, to cover the epoch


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
        self.estimation, self.root = estimation, estimation.estimator.needs_root
        self.dtype = np.float64 if estimation.estimator.needs_float64 else np.float32
        first, repeats = sample(0), estimation.source.repeats
        dofs = [r.dof for r in repeats] or [first.dof or 1]
        n = max(LEAST_SAMPLES, int(DOF_PER_CHANNEL * first.n_channels / min(dofs)))
        chosen = np.unique(np.linspace(0, n_times - 1, min(n, n_times)).round().astype(int))
        residuals = [self._residuals(sample(t)) for t in chosen]
        pooled = [np.concatenate(each) for each in zip(*residuals, strict=True)]
        variances = [np.einsum("tc,tc->c", z, z, dtype=float) for z in pooled]
        self.usable = np.all([variance > 0 for variance in variances], axis=0)
        self.matrices = []  # Σ⁻¹, or Σ^(−1/2), for each estimate
        for z, variance, dof in zip(pooled, variances, dofs, strict=True):
            scale = np.sqrt(variance[self.usable] / (dof * len(chosen)))
            if estimation.noise == "ledoit_wolf":
                scale[:] = np.sqrt(np.mean(scale**2))
            z = (z if self.usable.all() else z[:, self.usable]) * (1 / scale).astype(z.dtype)
            noise = Noise(z.T, dof * len(chosen), slice(None))
            solved, _ = noise.solve(estimation.noise, np.diag(1 / scale), self.root)
            self.matrices.append(solved if self.root else solved / scale[:, None])
        # In units of the noise, float32 holds any data: tesla as well as counts.
        self.units = np.ones(len(scale)) if self.root else scale
        self.matrices = [
            (m * self.units * self.units[:, None]).astype(self.dtype) for m in self.matrices
        ]

    def _residuals(self, patterns: Patterns) -> list[Array]:
        """Those (rows, channels) of each estimate, with 0 in a channel that is not finite."""
        values = patterns.values if patterns.residuals is None else patterns.residuals
        with np.errstate(invalid="ignore"):
            values = (values - values[0]).astype(np.float32, copy=False)
        values[:, ~np.isfinite(values.sum(axis=0))] = 0
        repeats = self.estimation.source.repeats
        return [r.residuals(values) for r in repeats] or [values - values.mean(axis=0)]

    def factors(self, patterns: Patterns) -> tuple[Array, Array]:
        """x and y (channels, columns) for the estimator, of the channels that are finite."""
        values = patterns.values if self.usable.all() else patterns.values[:, self.usable]
        with np.errstate(invalid="ignore"):
            values = (values - (0 if self.root else values[0])).astype(self.dtype, copy=False)
            values *= (1 / self.units).astype(self.dtype)
            finite = np.isfinite(values.sum(axis=0))
        values[:, ~finite] = 0
        x = self.estimation.estimator.arrange(values)  # (columns, channels)
        y = np.empty_like(x)
        for matrix, columns in zip(self.matrices, self.estimation.columns, strict=True):
            np.matmul(x[columns], matrix.T, out=y[columns])
        x, y = (x, y) if finite.all() else (x[:, finite], y[:, finite])
        return (y.T,) * 2 if self.root else (x.T, y.T)
