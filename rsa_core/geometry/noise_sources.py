"""Where a design's noise is estimated: in a GLM's residuals, or in its repeats."""

from collections.abc import Sequence

import numpy as np

from rsa_core.base import Array, InputError, check_choice, options
from rsa_core.geometry.folds import Folds
from rsa_core.geometry.noise import FULL, LEAST_DOF, Noise, Repeats
from rsa_core.patterns import Patterns

MOST_NOISE_ESTIMATES = 16  # one for each of many runs would cost their number squared


class NoiseSource:
    """Without residuals, noise comes from repeats, and never from the run under test.

    Parameters
    ----------
    folds : Folds
    noise : str or None
        The model that was asked for.
    default : str
        The model otherwise. If it cannot be estimated, `name` is "none" and `lacking` says why.
    has_residuals : bool
    crossvalidated : bool
        Whether runs are tested. Each of the `blocks` of runs then has an estimate of its own.
    of_epoch : bool
        Whether a covariance is pooled over time. Half of the runs then give enough of it.
    """

    def __init__(
        self,
        folds: Folds,
        noise: str | None,
        default: str,
        has_residuals: bool,
        crossvalidated: bool,
        of_epoch: bool = False,
    ) -> None:
        self.name = default if noise is None else noise
        check_choice("noise model", self.name, options.names(options.NoiseName))
        self.origin, self.lacking = "residuals", ""
        self.repeats: list[Repeats] = []
        self.blocks: list[Array] = []
        if self.name == "none" or has_residuals:
            return
        runs = np.arange(folds.n_runs)
        in_halves = [2] if of_epoch and self.name in FULL else []
        for n_blocks in [*in_halves, MOST_NOISE_ESTIMATES]:
            blocks = (
                np.array_split(runs, min(n_blocks, len(runs))) if crossvalidated else [runs[:0]]
            )
            rows = [np.flatnonzero(~np.isin(folds.run_of_row, held_out)) for held_out in blocks]
            repeats = [Repeats(folds, training, run_effects=crossvalidated) for training in rows]
            if min(estimate.dof for estimate in repeats) >= LEAST_DOF:
                self.repeats, self.blocks = repeats, blocks if crossvalidated else []
                self.origin = "training runs" if crossvalidated else "repeats"
                return
        self.lacking = "there are no residuals, and too few repeats to estimate the noise from"
        if noise is not None:
            raise InputError(
                f'Noise "{noise}" is not possible: {self.lacking}. Give residuals or more runs, '
                'or set noise to "none".'
            )
        self.name = "none"

    def estimate(
        self,
        patterns: Patterns,
        values: Array,
        usable: Array,
        columns: Sequence[slice],
        dtype: type,
    ) -> tuple[Array, list[Noise]]:
        """The scales (channels, estimates), and for full noise each estimate, with its `columns`.

        `values` are the patterns' finite ones. A channel without noise is no longer `usable`.
        """
        samples: list[tuple[Array, float]] = [(r.residuals(values), r.dof) for r in self.repeats]
        if self.name != "none" and patterns.residuals is not None and patterns.dof is not None:
            samples = [(patterns.residuals, patterns.dof)]
        scales = np.ones((len(usable), len(columns)))
        rounding = 1e-12 * np.abs(values).max(axis=0) if self.repeats else 0
        noises = []
        for i, (residuals, dof) in enumerate(samples):
            with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
                z = residuals.T.astype(np.result_type(residuals, dtype), order="K")
                z -= z[:, :1].copy()  # so that a constant channel has no variance at all
                z -= z.mean(axis=1, keepdims=True)
                deviation = np.sqrt(np.einsum("it,it->i", z, z) / dof)
                usable &= np.isfinite(deviation) & (deviation > rounding)
                if self.name != "ledoit_wolf":
                    scales[:, i] = deviation
                if self.name in FULL:
                    z /= scales[:, i, None].astype(z.dtype)
                    noises.append(Noise(z.astype(dtype, copy=False), dof, columns[i]))
        return scales, noises
