"""Activity patterns with their labels."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from rsa_core.base import Array, InputError, as_labels, codes
from rsa_core.base.labels import respelt, spellings


class Patterns:
    """Observations × channels, with the condition and run of each observation.

    `residuals` (time × channels) are the noise left by a GLM, with `dof` degrees of freedom
    (by default one less than their length). `notes` say what was left out on the way here.
    Runs of different `sessions` are different runs, whatever their labels.

    Values may have a third axis of `times`, in seconds. They are then kept flat, with all channels
    of the first time before those of the second.
    """

    def __init__(
        self,
        values: ArrayLike,
        conditions: Iterable[object],
        runs: Iterable[object] | None = None,
        residuals: ArrayLike | None = None,
        dof: float | None = None,
        notes: Iterable[str] = (),
        sessions: Iterable[object] | None = None,
        times: ArrayLike | None = None,
    ) -> None:
        array = np.asarray(values)
        self.times = None if times is None else np.asarray(times, float)
        if array.ndim == 3 or self.times is not None:
            self.times = np.arange(array.shape[-1], dtype=float) if times is None else self.times
            array = _time_major(array, np.asarray(self.times))
        self.values = _matrix(array, "values", "observations")
        self.conditions = as_labels(conditions)
        self.runs = ["1"] * len(self.values) if runs is None else as_labels(runs)
        self.sessions = ["1"] * len(self.values) if sessions is None else as_labels(sessions)
        self.residuals = None if residuals is None else _matrix(residuals, "residuals", "time")
        self.dof = dof
        self.notes = list(notes)
        self.info: dict[str, Array] = {}  # from a GLM: its design, and more for quality control
        for name in ("conditions", "runs", "sessions"):
            if len(labels := getattr(self, name)) != len(self.values):
                cause = f"There are {len(labels)} {name} for {len(self.values)} rows of values."
                raise InputError(f"{cause} Give one label for each row.")
        if self.residuals is not None:
            n_times, n_channels = self.residuals.shape
            if n_channels != self.n_channels:
                cause = f"The residuals have {n_channels} columns and the values {self.n_channels}."
                raise InputError(f"{cause} Give the residuals as time × channels.")
            self.dof = n_times - 1 if dof is None else dof
            if not 0 < self.dof <= n_times:
                raise InputError(f"dof is {self.dof}. It must be from 1 to {n_times}, the rows.")

    @property
    def n_channels(self) -> int:
        return int(self.values.shape[1])

    def select(self, channels: Array | slice) -> "Patterns":
        """The same observations in some of the channels."""
        subset = copy(self)  # labels are not checked again: a searchlight's threads would wait
        subset.values, subset.times, subset.info = self.values[:, channels], None, {}
        subset.residuals = None if self.residuals is None else self.residuals[:, channels]
        return subset

    @classmethod
    def concatenate(cls, parts: Sequence["Patterns"]) -> "Patterns":
        """Join runs over the same channels. Parts that share a run label are numbered apart."""
        if len({(part.n_channels, part.residuals is None) for part in parts}) != 1:
            raise InputError(
                "Patterns can be joined only if they have the same channels, and all or none "
                "have residuals. Fit every run with one mask."
            )
        runs = [run for part in parts for run in part.runs]
        if len(set(runs)) < sum(len(set(part.runs)) for part in parts):
            runs = [f"{i + 1}.{run}" for i, part in enumerate(parts) for run in part.runs]
        residuals = [part.residuals for part in parts if part.residuals is not None]
        usual = spellings(part.conditions for part in parts)
        joined = cls(
            np.concatenate([part.values for part in parts]),
            [usual.get(condition, condition) for part in parts for condition in part.conditions],
            runs,
            np.concatenate(residuals) if residuals else None,
            sum(part.dof or 0 for part in parts) or None,
            [*(note for part in parts for note in part.notes), *respelt(usual)],
            [session for part in parts for session in part.sessions],
        )
        joined.times = parts[0].times
        return joined

    def __repr__(self) -> str:
        n_conditions, n_runs = len(set(self.conditions)), len(set(self.runs))
        return f"<Patterns: {n_conditions} conditions, {n_runs} runs, {self.n_channels} channels>"


class PatternSource(Protocol):
    """Patterns in memory or on disk, of which a few channels are taken at a time."""

    conditions: list[str]
    runs: list[str]
    sessions: list[str]
    times: Array | None
    dof: float | None

    @property
    def n_channels(self) -> int: ...

    def select(self, channels: Array | slice) -> Patterns: ...


def run_labels(patterns: PatternSource) -> list[str]:
    """The run of each row, told apart across sessions."""
    return list(map(repr, zip(patterns.sessions, patterns.runs, strict=True)))


def run_numbers(patterns: PatternSource) -> Array:
    """The run of each row, counted over all sessions in order of first appearance."""
    return np.array(codes(run_labels(patterns)))


def _time_major(values: Array, times: Array) -> Array:
    if values.shape[2:] != times.shape or not (np.diff(times) > 0).all():
        raise InputError(
            f"The values have shape {values.shape}, and there are {times.size} times. Give "
            "observations × channels × times, with a rising time for each sample."
        )
    return values.transpose(0, 2, 1).reshape(len(values), -1)


def _matrix(values: ArrayLike, name: str, rows: str) -> Array:
    array = np.asarray(values)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        found = f"They have shape {array.shape} and type {array.dtype}."
        raise InputError(f"The {name} must be real numbers, {rows} × channels. {found}")
    return array if array.dtype in (np.float32, np.float64) else array.astype(float)
