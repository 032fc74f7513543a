"""An estimator joined with a noise model: the one recipe of regions and searchlights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsa_core.base import (
    Array,
    InputError,
    check_choice,
    checked,
    counted,
    limits,
    listing,
)
from rsa_core.base.options import BETWEEN_RUNS
from rsa_core.geometry.channels import Channels, Preparation, note_empty
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.design_bias import DesignBias
from rsa_core.geometry.estimators import ESTIMATORS
from rsa_core.geometry.folds import Folds, fold_labels, kept_pairs
from rsa_core.geometry.noise import FULL
from rsa_core.geometry.noise_sources import NoiseSource
from rsa_core.geometry.sums import Gathered
from rsa_core.patterns import Patterns, PatternSource, run_labels
from rsa_core.rdms import RDMs


class Estimation(Preparation):
    """How distances are estimated for one design. `noise=None` takes the estimator's default.

    Each of `pairs`, such as ("between", "run"), keeps only the pairs between or within the levels
    of a factor.
    """

    def __init__(
        self,
        patterns: PatternSource,
        estimator: str,
        noise: str | None,
        folds: str = "runs",
        pairs: Sequence[tuple[str, str]] = (),
    ) -> None:
        check_choice("estimator", estimator, ESTIMATORS)
        super().__init__(patterns)
        runs = run_labels(patterns)
        self.folds = Folds(patterns.conditions, fold_labels(patterns, folds))
        remedy = "Group or leave out some."
        limits.check(self.folds.n_conditions, limits.CONDITIONS, "There are {} conditions", remedy)
        if self.folds.n_conditions < 2:
            raise InputError("Distances need two conditions or more.")
        self.estimator = ESTIMATORS[estimator].formula(self.folds)
        if pairs:
            self.estimator.measurable &= kept_pairs(patterns, pairs)
        if pairs and not self.estimator.measurable.any():
            wanted = " and ".join(f"{kind} levels of {factor}" for kind, factor in pairs)
            raise InputError(f"No pair of conditions lies {wanted}. Choose other pairs.")
        default, crossvalidated = ESTIMATORS[estimator].default_noise, self.estimator.crossvalidated
        if noise not in (None, "none") and not self.estimator.takes_noise:
            raise InputError(f'The estimator {estimator} has its own noise model. Remove "noise".')
        of_data = patterns.dof is not None, crossvalidated, patterns.times is not None
        self.source = NoiseSource(self.folds, noise, default, *of_data)
        self.noise, self.notes = self.source.name, list[str]()
        if self.source.lacking:
            self.notes.append(f"Distances are not normalised by the noise: {self.source.lacking}.")
        # For each noise estimate, the columns that it normalises.
        of_run = self.estimator.columns_of_run
        self.columns = [slice(of_run[b[0]].start, of_run[b[-1]].stop) for b in self.source.blocks]
        self.columns = self.columns or [slice(None)]
        self.full = self.noise in FULL
        self.info: dict[str, Any] = {"estimator": estimator, "noise": self.noise}
        if self.estimator.crossvalidated:
            self.info["folds"] = folds
        if self.noise != "none":
            self.info["noise_from"] = self.source.origin
        if pairs:
            self.info["pairs_kept"] = [f"{kind} {factor}" for kind, factor in pairs]
        self.bias: DesignBias | None = None
        if not self.estimator.crossvalidated and patterns.covariances:
            angles, known = self.estimator.needs_root, self.estimator.measurable
            self.bias = DesignBias(patterns.covariances, self.folds, angles, known)
            self.info["design_in_chance"] = True
        cells = set(zip(runs, patterns.conditions, strict=True))
        if self.estimator.crossvalidated and folds == "repetitions" and len(cells) < len(runs):
            self.notes.append(
                "Some repetitions of a condition are in one run. Noise that they share biases "
                "their distances, which folds of runs would avoid."
            )
        if self.estimator.crossvalidated and (once := self.folds.repeats < 2).any():
            names = np.array(self.folds.conditions)[once]
            which = f"{counted(len(names), 'condition')} in one {folds[:-1]} only"
            self.notes.append(f"No distances for {which}: {listing(names)}.")

    def _prepare(self, patterns: Patterns, dtype: type, keep_zeros: bool) -> tuple[Array, Channels]:
        usable, values = self._finite(patterns, keep_zeros)
        scales, noises = self.source.estimate(patterns, values, usable, self.columns, dtype)
        x = self.estimator.arrange(values).T
        x = x if self.estimator.needs_float64 else x.astype(dtype, copy=False)
        return usable, Channels(x, scales.astype(x.dtype), noises)

    def scaled(self, channels: Channels) -> tuple[Array, Array]:
        """x and y for the estimator, under diagonal noise or none."""
        x, scales = channels.x, channels.scales
        if len(self.columns) == 1:
            x = x if self.noise == "none" else x / scales
            return x, x
        widths = [columns.stop - columns.start for columns in self.columns]
        return x, x / np.repeat(scales**2, widths, axis=1)

    def distances(self, channels: Channels) -> Array:
        """The RDM (pairs,) of one region."""
        if not self.full:
            x, y = self.scaled(channels)
        else:
            x, y = channels.x, np.empty_like(channels.x)
            root = self.estimator.needs_root
            for noise, scale in zip(channels.noises, channels.scales.T[..., None], strict=True):
                solved, _ = noise.solve(self.noise, x[:, noise.columns] / scale, root)
                y[:, noise.columns] = solved if root else solved / scale
            x = y if root else x
        return self.estimator.distances(x[None], y[None], Gathered(np.array([len(x)])))[0]

    def rdms(self, patterns: PatternSource, region: Array, keep_zeros: bool = False) -> RDMs:
        """The RDM of one set of channels, which is all NaN if none of them has data."""
        n_bytes = len(region) * self.bytes_per_channel(patterns, np.float64)
        remedy = "Use smaller regions, diagonal noise or a searchlight."
        limits.check_bytes(n_bytes, f"A region of {len(region):,} channels", remedy)
        usable, channels = self.load(patterns, region, np.float64, map, keep_zeros)
        n, used = self.folds.n_conditions, int(usable.sum())
        values = np.full(n * (n - 1) // 2, np.nan)
        if used:
            values = self.distances(channels if usable.all() else channels.select(usable))
        values[~self.estimator.measurable] = np.nan
        info = self.info | {"channels": used, "channels_left_out": len(region) - used}
        info["pairs_left_out"] = int(np.isnan(values).sum())
        rdms = RDMs(values, self.folds.conditions, info=info, notes=self.notes)
        rdms.bias = None if self.bias is None else self.bias(rdms.values)
        return rdms


@checked
def estimate_rdms(
    patterns: Patterns,
    estimator: str = "crossnobis",
    noise: str | None = None,
    folds: str = "runs",
    *,
    between_runs: bool = False,
) -> RDMs:
    """The RDM of these patterns, over their conditions in order of first appearance.

    `noise` defaults to "shrinkage" for crossnobis, Mahalanobis and LD-t, and to "none" otherwise.
    Cross-validation holds out "runs", "sessions" or "repetitions": each condition's nth row.
    For conditions that do not repeat, take "correlation" and `between_runs`, which leaves out the
    pairs that share a run and so its noise.
    `info` and `notes` of the result say what was used and what was left out.
    """
    if patterns.times is not None:
        raise InputError("These patterns have a time axis. Use estimate_movie, or pick a time.")
    estimation = Estimation(patterns, estimator, noise, folds, BETWEEN_RUNS if between_runs else ())
    if folds != "runs" and not estimation.estimator.crossvalidated:
        raise InputError(f"{estimator} is not cross-validated, so it has no folds. Remove them.")
    refuse_copies(patterns)
    rdms = estimation.rdms(patterns, np.arange(patterns.n_channels))
    rdms.notes += note_empty(rdms.info["channels"], rdms.info["channels_left_out"])
    return rdms
