"""Channels made ready for an analysis, a few at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, chunks, counted
from rsa_core.geometry.noise import Noise
from rsa_core.patterns import Patterns, PatternSource, run_numbers

VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Channels:
    """Channels made ready for an estimator, a row each.

    `scales` has a column for each noise estimate. `noises` is empty unless the noise is full.
    """

    x: Array  # (channels, columns)
    scales: Array  # (channels, noise estimates)
    noises: list[Noise]

    def arrays(self) -> list[Array]:
        return [self.x, self.scales, *(noise.residuals for noise in self.noises)]

    def map(self, change: Callable[[Array], Array]) -> Channels:
        noises = [Noise(change(noise.residuals), noise.dof, noise.columns) for noise in self.noises]
        return Channels(change(self.x), change(self.scales), noises)

    def select(self, rows: Array) -> Channels:
        return self.map(lambda array: array[rows])


def note_empty(n_used: int, n_empty: int) -> list[str]:
    """The note on channels without data; an error if there are no others."""
    if not n_used:
        raise InputError("No channel has data: each is zero or not finite in at least one run.")
    return [f"Left out {counted(n_empty, 'channel')} without data."] if n_empty else []


def _as_slice(channels: Array) -> Array | slice:
    """Neighbouring channels need no copy."""
    together = (np.diff(channels) == 1).all()
    return slice(channels[0], channels[-1] + 1) if together else channels


class Preparation:
    """A way to make the channels of some patterns ready for an analysis."""

    def __init__(self, patterns: PatternSource) -> None:
        if not (patterns.conditions and patterns.n_channels):
            raise InputError("The patterns have no rows or no channels. Give some values.")
        self.run_of_row = run_of_row = run_numbers(patterns)
        self._rows_of_run = [np.flatnonzero(run_of_row == run) for run in np.unique(run_of_row)]

    def active(self, values: Array) -> Array:
        """Whether each run (runs, channels) has a value other than zero."""
        nonzero = values != 0
        if nonzero.all():
            return np.ones((len(self._rows_of_run), values.shape[1]), bool)
        return np.array([nonzero[rows].any(axis=0) for rows in self._rows_of_run])

    def bytes_per_channel(self, patterns: PatternSource, dtype: type) -> int:
        _, one = self._prepare(patterns.select(slice(1)), dtype, keep_zeros=False)
        return sum(part.nbytes for part in one.arrays())

    def load(
        self,
        patterns: PatternSource,
        wanted: Array,
        dtype: type,
        each: Callable[..., Any] = map,
        keep_zeros: bool = False,
    ) -> tuple[Array, Channels]:
        """Which of the wanted channels have data in every run, and all of them made ready.

        They are taken a few at a time, through `each`, so that only the result needs memory.
        """
        size = VALUES_AT_ONCE // (len(patterns.conditions) + int(patterns.dof or 0))
        if 0 < len(wanted) <= size:
            usable, ready = self._prepare(patterns.select(_as_slice(wanted)), dtype, keep_zeros)
            return usable, ready.map(np.ascontiguousarray)
        _, one = self._prepare(patterns.select(slice(1)), dtype, keep_zeros=False)
        channels = one.map(lambda like: np.empty((len(wanted), like.shape[1]), like.dtype))
        usable = np.zeros(len(wanted), bool)

        def fill(part: slice) -> None:
            selected = patterns.select(_as_slice(wanted[part]))
            usable[part], ready = self._prepare(selected, dtype, keep_zeros)
            for target, source in zip(channels.arrays(), ready.arrays(), strict=True):
                target[part] = source

        list(each(fill, chunks(len(wanted), size)))
        return usable, channels

    def _finite(self, patterns: Patterns, keep_zeros: bool) -> tuple[Array, Array]:
        """Which channels have data in every run, and the values with zeros for those not finite."""
        values = patterns.values.astype(np.float64, order="C")
        usable = np.asarray(np.isfinite(values).all(axis=0))
        values[:, ~usable] = 0
        if not keep_zeros:
            usable &= self.active(patterns.values).all(axis=0)
        return usable, values

    def _prepare(self, patterns: Patterns, dtype: type, keep_zeros: bool) -> tuple[Array, Channels]:
        raise NotImplementedError
