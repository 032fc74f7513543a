"""The covariance of the noise between channels.

Every model is Σ = diag(scale) (kept · C + ridge · I) diag(scale), where C is the sample covariance
of the residuals after division by `scale`. Diagonal noise needs the scale alone.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rsa_core.base import Array, chunks, codes
from rsa_core.geometry.folds import Folds, group_means

FULL = ("shrinkage", "ledoit_wolf")
LEAST_DOF = 2
LEAST_SHRINKAGE = 1e-5  # keeps Σ positive definite in float32
LEAST_RIDGE = 1e-3  # does so also where the residuals are float32 and lack full rank


class Repeats:
    """Residuals from repeated measurements: some rows, less their conditions' means.

    With `run_effects` each run's mean goes too, so that a pattern added to a run changes nothing.
    """

    def __init__(self, folds: Folds, rows: Array, run_effects: bool) -> None:
        seen = np.bincount(folds.condition_of_row[rows], minlength=folds.n_conditions)
        self.rows = rows[seen[folds.condition_of_row[rows]] > 1]
        self.condition = np.array(codes(folds.condition_of_row[self.rows].tolist()), int)
        self.run_basis = np.zeros((len(self.rows), 0))
        if run_effects and len(self.rows):
            runs = np.eye(folds.n_runs)[folds.run_of_row[self.rows]]
            u, singular, _ = np.linalg.svd(self._within_conditions(runs), full_matrices=False)
            self.run_basis = u[:, singular > 1e-8]
        self.dof = len(self.rows) - int(np.count_nonzero(seen > 1)) - self.run_basis.shape[1]

    def residuals(self, values: Array) -> Array:
        deviations = self._within_conditions(values[self.rows])
        basis = self.run_basis.astype(deviations.dtype, copy=False)
        deviations -= basis @ (basis.T @ deviations)
        return deviations

    def _within_conditions(self, values: Array) -> Array:
        return values - group_means(values, self.condition)[self.condition]


class Moments(NamedTuple):
    """Sums over a region's channels i, j and times t that decide how much to shrink."""

    n_channels: Array | int
    trace: Array  # Σ C_ii
    squares: Array  # Σ C_ij²
    fourth: Array  # Σ_t (Σ_i z_ti²)²
    fourth_diagonal: Array | float  # Σ_t Σ_i z_ti⁴


def shrinkage(method: str, m: Moments, n_times: int, dof: float) -> tuple[Array, Array]:
    """The weights (kept, ridge) of the sample covariance and of the identity."""
    if method == "shrinkage":  # Schäfer and Strimmer (2005), on the correlations
        distance = (m.squares - m.trace) * (dof / (n_times - 1)) ** 2
        variance = ((m.fourth - m.fourth_diagonal) / (n_times - 1) - distance) * n_times / dof**2
    else:  # Ledoit and Wolf (2004)
        distance = m.squares - m.trace**2 / m.n_channels
        variance = m.fourth / dof**2 - m.squares / n_times
    with np.errstate(divide="ignore", invalid="ignore"):
        intensity = np.where(distance > 0, variance / distance, 1).clip(LEAST_SHRINKAGE, 1)
    return 1 - intensity, intensity * m.trace / m.n_channels


@dataclass(frozen=True)
class Noise:
    """Scaled residuals (channels, time), and the columns of the patterns that they normalise."""

    residuals: Array
    dof: float
    columns: slice

    def _shrunk(self, method: str, over_time: bool, dtype: Any) -> tuple[Array, Array, Array]:
        """kept · Gram + ridge · I, over channels or over time; and those two weights."""
        z = self.residuals
        n_channels, n_times = z.shape
        gram = (z.T @ z if over_time else z @ z.T).astype(dtype, copy=False)
        gram /= self.dof
        power, fourth_diagonal = np.zeros(n_times), 0.0
        for part in chunks(n_times, 2**17 // n_channels):
            squares = np.square(z[:, part])
            power[part] = squares.sum(axis=0)
            fourth_diagonal += float(np.einsum("it,it->", squares, squares))
        sums = gram.trace(), np.vdot(gram, gram), power @ power, fourth_diagonal
        kept, ridge = shrinkage(method, Moments(n_channels, *sums), n_times, self.dof)
        if z.dtype == np.float32:
            ridge = np.maximum(ridge, LEAST_RIDGE * sums[0] / n_channels)
        gram *= kept.astype(dtype)
        gram[np.diag_indices_from(gram)] += ridge
        return gram, kept, ridge

    def solve(self, method: str, x: Array, root: bool) -> tuple[Array, Array]:
        """Σ⁻¹ x, or with `root` the symmetric Σ^(−1/2) x, for x (channels, columns); and `kept`.

        Works with the smaller of the Gram matrices over channels and over time.
        """
        from scipy.linalg import cho_factor, cho_solve

        z = self.residuals
        over_time = z.shape[0] > z.shape[1]
        gram, kept, ridge = self._shrunk(method, over_time, x.dtype)
        if not root:
            factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
            solved = cho_solve(factor, z.T @ x if over_time else x, check_finite=False)
            if over_time:  # Woodbury's identity
                return (x - z @ solved * (kept / self.dof)) / ridge, kept
            return solved, kept
        values, vectors = np.linalg.eigh(gram)
        roots, floor = np.sqrt(values)[:, None], np.sqrt(ridge)
        if over_time:
            gain = kept / self.dof / (roots * (roots + floor))
            return (x - z @ (vectors @ (gain * (vectors.T @ (z.T @ x))))) / floor, kept
        return vectors @ (vectors.T @ x / roots), kept

    def inverse_root(self, method: str, symmetric: bool) -> Array:
        """A matrix W with Σ⁻¹ = W Wᵀ: the symmetric one, or else an upper triangle."""
        from scipy.linalg.lapack import dtrtri

        if symmetric:
            return self.solve(method, np.eye(len(self.residuals)), root=True)[0]
        return dtrtri(np.linalg.cholesky(self._shrunk(method, False, float)[0]), lower=1)[0].T
