"""From patterns to the few numbers that their likelihood depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rsa_core.analyses.pcm.contrasts import Contrasts
from rsa_core.base import Array, InputError, limits, located
from rsa_core.geometry.channels import Channels, Preparation, note_empty
from rsa_core.geometry.folds import Folds
from rsa_core.geometry.noise import FULL
from rsa_core.geometry.noise_sources import NoiseSource
from rsa_core.patterns import Patterns, PatternSource, run_labels

SAMPLED_CHANNELS = 500  # from which the noise between a GLM's betas is estimated


@dataclass(frozen=True)
class Reduced:
    """One subject in one region. Sums of squares and products are per channel."""

    conditions: list[str]
    loadings: Array  # (K, q): see `Contrasts`
    products: Array  # (q, q), of the signal
    rest: float  # of the residuals
    dof: int  # of the residuals
    constant: float
    n_channels: int


class Reduction(Preparation):
    """Normalises a design's noise, and splits its channels into signal and residuals.

    Noise from repeats would fit those very repeats too well. So each block of runs is normalised by
    the others, and only what it adds to the residuals counts. The signal is independent of all
    residuals, and takes the mean of the blocks' estimates.

    Parameters
    ----------
    patterns : PatternSource
    noise : str, optional
        As for crossnobis.
    """

    def __init__(self, patterns: PatternSource, noise: str | None) -> None:
        super().__init__(patterns)
        folds = Folds(patterns.conditions, run_labels(patterns))
        self.conditions, self.contrasts = folds.conditions, Contrasts(folds)
        if patterns.covariances:
            self.contrasts = Contrasts(folds, self._noise_between_rows(patterns))
        self.source = NoiseSource(folds, noise, "shrinkage", patterns.dof is not None, True)
        self.full, self.notes = self.source.name in FULL, list[str]()
        self.info: dict[str, Any] = {"noise": self.source.name}
        self.info["design_in_noise"] = bool(patterns.covariances)
        if self.source.name != "none":
            self.info["noise_from"] = self.source.origin
        if self.source.lacking:
            self.notes.append(f"Patterns are not normalised by the noise: {self.source.lacking}.")
        self._held_out = list(map(self.contrasts.held_out, self.source.blocks))
        widths = [len(added) for _, added in self._held_out] or [len(self.contrasts.basis)]
        self._columns = [slice(*edges) for edges in pairwise(np.cumsum([0, *widths]).tolist())]
        self._gain = self.contrasts.dof / max(sum(widths), 1) if self._held_out else 1
        self.rotation: Array | None = None  # (columns, q), to apply to the signal

    @property
    def n_signal(self) -> int:
        """The first so many columns of a channel are signal."""
        return self.contrasts.basis.shape[1] if self.rotation is None else len(self.rotation)

    def _noise_between_rows(self, patterns: PatternSource) -> list[Array]:
        """A GLM's betas share noise by their spacing, which a fixed order would make a finding."""
        step = patterns.n_channels // SAMPLED_CHANNELS + 1
        values = self._finite(patterns.select(np.arange(0, patterns.n_channels, step)), True)[1]
        first_rows = np.cumsum([0, *(run.shape[1] for run in patterns.covariances)])
        part_of_row = np.searchsorted(first_rows, np.arange(len(values)), "right") - 1
        shapes = []
        for rows in self.contrasts.rows:
            part = part_of_row[rows[0]]
            own = rows - first_rows[part]
            shapes.append(patterns.covariances[part][:, *np.ix_(own, own)])
        return self.contrasts.noise_between_rows(shapes, values)

    def _prepare(self, patterns: Patterns, dtype: type, keep_zeros: bool) -> tuple[Array, Channels]:
        """Under full noise, the signal and then each block's residuals. Else the normalised signal,
        and the length of the normalised residuals."""
        usable, values = self._finite(patterns, keep_zeros)
        scales, noises = self.source.estimate(patterns, values, usable, self._columns, dtype)
        contrasts = self.contrasts.of(values)
        signal = self.contrasts.basis.T @ contrasts
        if self.full or self._held_out:
            residuals = contrasts - self.contrasts.basis @ signal
            blocks = [added @ residuals[rows] for rows, added in self._held_out] or [residuals]
            blocks = [block * np.sqrt(self._gain) for block in blocks]
        else:  # only their length is needed
            blocks = [np.sqrt((_squares(contrasts) - _squares(signal)).clip(0))[None]]
        signal = signal if self.rotation is None else self.rotation @ signal
        if not self.full:
            precisions = np.where(usable[:, None], scales, 1).T ** -2.0
            rest = sum(_squares(b) * weight for b, weight in zip(blocks, precisions, strict=True))
            signal, blocks = signal * np.sqrt(precisions.mean(axis=0)), [np.sqrt(rest)[None]]
        x = np.concatenate([signal, *blocks]).T
        return usable, Channels(x.astype(dtype, copy=False), scales.astype(dtype), noises)

    def under_estimate(self, channels: Channels, nth: int) -> Array:
        """The columns (channels, columns) that one full noise estimate normalises, in its scale."""
        signal, residuals = np.split(channels.x, [self.n_signal], axis=1)
        return np.hstack([signal, residuals[:, self._columns[nth]]]) / channels.scales[:, [nth]]

    def sums(self, channels: Channels) -> tuple[Array, float]:
        """The signal's products and the residuals' squares, per channel."""
        n, n_channels = self.n_signal, len(channels.x)
        if not self.full:
            signal, lengths = channels.x[:, :n], channels.x[:, n]
            return signal.T @ signal / n_channels, float(lengths @ lengths) / n_channels
        products, rest = np.zeros((n, n)), 0.0
        for nth, noise in enumerate(channels.noises):
            x = self.under_estimate(channels, nth)
            solved, _ = noise.solve(self.source.name, x, root=False)
            products += x[:, :n].T @ solved[:, :n] / len(channels.noises)
            rest += np.vdot(x[:, n:], solved[:, n:])
        return (products + products.T) / (2 * n_channels), rest / n_channels

    def reduce(self, patterns: PatternSource, region: Array) -> tuple[Reduced, list[str]]:
        """One set of channels of patterns with this design, and notes."""
        size = 8 * len(region) * (len(patterns.conditions) + int(patterns.dof or 0))
        size *= len(self._columns) * self.full
        remedy = "Use smaller regions, or diagonal noise."
        limits.check_bytes(size, f"A region of {len(region):,} channels", remedy)
        usable, channels = self.load(patterns, region, np.float64)
        notes = self.notes + note_empty(int(usable.sum()), int((~usable).sum()))
        products, rest = self.sums(channels if usable.all() else channels.select(usable))
        of = self.contrasts
        if not (rest if of.dof else products.trace()) > 1e-12 * products.trace():
            raise InputError(
                "The fit cannot converge, because the patterns have no noise: the likelihood rises "
                "without end as its variance goes to 0. Give each run's own patterns."
            )
        reduced = self.conditions, of.loadings, products, rest, of.dof, of.constant
        return Reduced(*reduced, int(usable.sum())), notes


def _squares(values: Array) -> Array:
    return np.einsum("np,np->p", values, values)


def reduce_all(
    subjects: Mapping[str, Patterns], noise: str | None
) -> tuple[dict[str, Reduced], list[str]]:
    """Each subject's whole patterns, and notes. Subjects of one design share its algebra."""
    designs: dict[object, Reduction] = {}
    reduced, notes = {}, []
    for name, patterns in subjects.items():
        labels = patterns.conditions, patterns.runs, patterns.sessions
        key = name if patterns.covariances else (patterns.dof is None, *map(tuple, labels))
        with located(f"Subject {name}"):
            if key not in designs:
                designs[key] = Reduction(patterns, noise)
            reduced[name], own = designs[key].reduce(patterns, np.arange(patterns.n_channels))
        notes += [f"Subject {name}: {note}" for note in own]
    return reduced, notes
