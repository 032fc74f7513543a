"""A design's observations without their runs' means, split into signal and residuals."""

from collections.abc import Sequence

import numpy as np

from rsa_core.base import Array, InputError, limits
from rsa_core.geometry.folds import Folds

MOST_CONDITIONS = 1000
RANK_TOLERANCE = 1e-9


class Contrasts:
    """Run means are fixed effects, so the restricted likelihood is that of contrasts within runs.

    The conditions reach q directions among those, which are the `basis`. There, a channel has the
    covariance s·LᵀGL + σ²I, with L the `loadings` (K, q). The other `dof` directions hold only
    noise. That is so for any design, balanced or not.

    Parameters
    ----------
    folds : Folds
    covariances : sequence of arrays, optional
        How the noise covaries between each run's rows. The contrasts then make it white.
    """

    def __init__(self, folds: Folds, covariances: Sequence[Array] = ()) -> None:
        self.check(folds)
        self.rows = [np.flatnonzero(folds.run_of_row == run) for run in range(folds.n_runs)]
        sizes = np.array(list(map(len, self.rows)))
        self._shifts = np.zeros((folds.n_runs, len(folds.run_of_row)))
        for shift, rows in zip(self._shifts, self.rows, strict=True):
            shift[rows] = _shift(len(rows))
        self._later = np.concatenate([rows[1:] for rows in self.rows])
        self._run = folds.run_of_row[self._later]
        self._whitening = [
            np.linalg.inv(np.linalg.cholesky(_of_covariance(c))) for c in covariances
        ]
        self.edges = np.concatenate([[0], np.cumsum(sizes - 1)])
        self.constant = float(np.log(sizes).sum())  # ln |XᵀX| of the runs' indicators X

        design = self.of(np.eye(folds.n_conditions)[folds.condition_of_row])
        values, vectors = np.linalg.eigh(design.T @ design)
        kept = values > RANK_TOLERANCE * values[-1]
        self.loadings = vectors[:, kept] * np.sqrt(values[kept])
        self.basis = design @ (vectors[:, kept] / np.sqrt(values[kept]))
        self.dof = len(design) - int(kept.sum())

    @staticmethod
    def check(folds: Folds) -> None:
        remedy, sizes = (
            "Use encoding models, or group the conditions.",
            np.bincount(folds.run_of_row),
        )
        limits.check(folds.n_conditions, MOST_CONDITIONS, "PCM is given {} conditions", remedy)
        limits.check_bytes(40 * int(sizes @ sizes), "The contrasts within runs", "Average trials.")
        if np.bincount(folds.run).max() < 2:
            raise InputError(
                "PCM compares conditions within runs, and no run has two. Label the runs so that "
                "each holds several conditions."
            )

    def of(self, values: Array) -> Array:
        """The contrasts (contrasts, P) of patterns (rows, P), run by run."""
        contrasts = values[self._later]
        contrasts -= (self._shifts @ values)[self._run]
        for whitening, run in zip(
            self._whitening, np.split(contrasts, self.edges[1:-1]), strict=False
        ):
            run[:] = whitening @ run
        return contrasts

    def held_out(self, runs: Array) -> tuple[slice, Array]:
        """Some neighbouring runs' residuals, and the map from them to what those runs add to the
        residuals of the others. That part is white, and independent of the others' residuals."""
        rows = slice(self.edges[runs[0]], self.edges[runs[-1] + 1])
        basis = self.basis[rows]
        values, vectors = np.linalg.eigh(np.eye(len(basis)) - basis @ basis.T)
        kept = values > RANK_TOLERANCE
        return rows, (vectors[:, kept] / np.sqrt(values[kept])).T

    def noise_between_rows(self, shapes: Sequence[Array], values: Array) -> list[Array]:
        """Each run's covariance: the mix of white noise and its `shapes` (n, rows, rows) that fits
        the residuals of some patterns. Without residuals, the middle shape."""
        from scipy.optimize import nnls

        if not self.dof:
            return [run[len(run) // 2].astype(float) for run in shapes]
        size = np.mean([run[0].diagonal().mean() for run in shapes if run.size])
        shapes = [np.concatenate([run / size, [np.eye(run.shape[1])]]) for run in shapes]
        of_contrasts = list(map(_of_covariance, shapes))
        bases = np.split(self.basis, self.edges[1:-1])
        in_signal = sum(b.T @ run @ b for b, run in zip(bases, of_contrasts, strict=True))
        residuals = self.of(values)
        residuals -= self.basis @ (self.basis.T @ residuals)
        residuals /= np.linalg.norm(residuals, axis=0).clip(1e-300)
        expected, observed = [], []
        for b, run, e in zip(
            bases, of_contrasts, np.split(residuals, self.edges[1:-1]), strict=True
        ):
            taken = b @ (b.T @ run)
            expected.append((run - taken - taken.mT + b @ in_signal @ b.T).reshape(len(run), -1))
            observed.append((e @ e.T).ravel())
        weights = nnls(np.hstack(expected).T, np.concatenate(observed))[0]
        weights = weights / weights.sum() if weights.any() else weights + 1
        return [np.tensordot(weights, run, 1) for run in shapes]


def _shift(n: int) -> Array:
    """The weights of n rows whose sum, taken from each row but the first, gives orthonormal
    contrasts: a reflection that turns the mean into the first row."""
    return (1 + np.sqrt(n) * (np.arange(n) == 0)) / (n + np.sqrt(n))


def _of_covariance(covariance: Array) -> Array:
    """Covariances (..., rows, rows) within a run, as those of its contrasts."""
    contrasts = np.eye(n := covariance.shape[-1])[1:] - _shift(n)
    return contrasts @ covariance @ contrasts.T
