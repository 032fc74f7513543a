"""How well held-out predictions match each channel, and how well they could."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
from scipy.special import fdtri

from rsa_core.analyses.encoding.encoder import Encoder, Prediction
from rsa_core.analyses.encoding.held_out import inverse, squares
from rsa_core.analyses.encoding.splits import Splits
from rsa_core.base import Array, counted
from rsa_core.geometry.channels import note_empty
from rsa_core.geometry.folds import Folds, group_means
from rsa_core.geometry.noise import LEAST_DOF, Repeats

LEAST_CEILING = 0.05
ALL = slice(None)


class Scores:
    """Sums over folds. Call it with each `Prediction`.

    Scores are taken within folds. Pooled over folds they would be negative on noise, because a
    fold's mean is high just when that of its training data is low.

    Parameters
    ----------
    encoder : Encoder
    regions : sequence of arrays
        Sets of the encoder's channels, for which each condition's part of r is kept.
    signs : array (draws, K), optional
        Weights of the conditions, under which each channel's r is summed again.
    """

    def __init__(
        self, encoder: Encoder, regions: Sequence[Array] = (), signs: Array | None = None
    ) -> None:
        self.encoder, self.regions, self.signs, self._lock = encoder, regions, signs, Lock()
        shape = len(encoder.names), encoder.n_channels
        self._r, self._folds, self._explained = np.zeros((3, *shape))
        self._shares = np.zeros((len(encoder.spaces) if encoder.banded else 0, shape[1]))
        self._variation = np.zeros(shape[1])
        self._by_condition = np.zeros((shape[0], encoder.design.n_conditions, len(regions)))
        self._draws = np.zeros((*shape, 0 if signs is None else len(signs)), np.float32)
        self._members = np.zeros((shape[1], len(regions)), bool)
        for i, channels in enumerate(regions):
            self._members[channels, i] = True

    def __call__(self, fit: Prediction) -> None:
        y, block, shown = fit.responses.test, fit.block, fit.turn.shown
        conditions, spread = fit.split.test[shown], np.sqrt(fit.responses.variation)
        in_data_units = fit.weight * np.square(fit.responses.unit, dtype=float)
        self._variation[block] += in_data_units * fit.responses.variation
        for model, predicted in enumerate(fit.by_model):
            p = _centred(predicted[shown])
            size = squares(p)
            varies = size > 1e-20 + 1e-10 * np.square(predicted[0])  # by more than rounding
            scale = fit.weight * inverse(np.sqrt(size) * spread * varies)
            product = np.einsum("kp,kp->p", p, y)
            self._r[model, block] += product * scale
            self._folds[model, block] += fit.weight * (scale > 0)
            self._explained[model, block] += in_data_units * (2 * product - size)
            if self.regions or self.signs is not None:
                self._keep_parts(model, conditions, block, p * y * scale)
        for space, part in enumerate(fit.joint_parts):  # p is now the joint prediction
            share = np.einsum("kp,kp->p", _centred(part[shown]), 2 * y - p)
            self._shares[space, block] += in_data_units * share

    def _keep_parts(self, model: int, conditions: Array, block: slice, parts: Array) -> None:
        if self.signs is not None:
            self._draws[model, block] += parts.T @ self.signs[:, conditions].T
        in_regions = parts @ self._members[block].astype(np.float32)
        with self._lock:
            self._by_condition[model, conditions] += in_regions

    @property
    def r(self) -> Array:
        """Pearson's r (models, P), averaged over the folds in which it is defined."""
        return self._r / np.where(self._folds > 0, self._folds, np.nan)

    @property
    def r2(self) -> Array:
        """1 − |y − p|² / |y|² (models, P), with both centred in each fold."""
        return self._explained / np.where(self._variation > 0, self._variation, np.nan)

    @property
    def shares(self) -> Array:
        """Each space's part (spaces, P) of the joint R² (Dupré la Tour et al. 2022)."""
        return self._shares / np.where(self._variation > 0, self._variation, np.nan)

    def by_condition(self, region: int) -> Array:
        """Each condition's part (models, K) of a region's mean r."""
        folds = self._folds[:, self.regions[region]].sum(axis=1, keepdims=True)
        return self._by_condition[:, :, region] / np.where(folds > 0, folds, np.nan)

    def draws(self, model: int) -> Array:
        """Each channel's r (P, draws) under the `signs`."""
        return self._draws[model] * inverse(self._folds[model, :, None]).astype(np.float32)


def _centred(values: Array) -> Array:
    return values - values.mean(axis=0)


def noise_ceilings(encoder: Encoder) -> Array:
    """The share (P,) of the variance of the conditions' means that is signal; NaN without repeats.

    With noise variance n, that is s / (s + n / repeats), as in Allen et al. (2022).
    """
    design, ceilings = encoder.design, np.full(encoder.n_channels, np.nan)
    repeats = _repeats(design)
    share_of_noise = np.mean(1 / np.bincount(design.condition_of_row))

    def fill(block: slice) -> None:
        values = encoder.values(block).astype(float)
        noise = squares(repeats.residuals(values)) / repeats.dof
        total = group_means(values, design.condition_of_row).var(axis=0, ddof=1)
        signal = np.maximum(total - share_of_noise * noise, 0)
        ceilings[block] = np.where(encoder.usable[block], signal * inverse(total), np.nan)

    if repeats.dof >= LEAST_DOF:
        encoder.for_blocks(fill)
    return ceilings


def least_ceiling(encoder: Encoder) -> float:
    """The ceiling that one in a hundred channels of pure noise would pass."""
    dof = max(_repeats(encoder.design).dof, 1)
    return max(LEAST_CEILING, 1 - 1 / fdtri(encoder.design.n_conditions - 1, dof, 0.99))


def _repeats(design: Folds) -> Repeats:
    """Run means cancel in the conditions' means only if every run shows every condition."""
    return Repeats(design, np.arange(len(design.run_of_row)), run_effects=design.complete)


def relative(r2: Any, ceiling: Any, least: float = LEAST_CEILING) -> Any:
    """R² as a share of the ceiling, where there is enough of one to divide by."""
    return r2 / np.where(ceiling >= least, ceiling, np.nan)


def notes_on(encoder: Encoder, splits: Splits, r: Array, among: Array | slice = ALL) -> list[str]:
    """What was changed or left out on the way to the scores `r` (models, P) of some channels."""
    usable = encoder.usable[among]
    notes = splits.notes + [note for space in encoder.spaces for note in space.notes]
    notes += note_empty(int(usable.sum()), int((~usable).sum()))
    for name, own in zip(encoder.names, r[:, among][:, usable], strict=True):
        if lacking := int(np.isnan(own).sum()):
            notes.append(
                f'"{name}" has no r in {counted(lacking, "channel")}: its predictions or the data '
                "are the same for all conditions of each fold."
            )
    return notes
