"""Activity patterns with their labels."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import combinations, compress
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from rsa_core.base import (
    Array,
    InputError,
    as_numbers,
    check_choice,
    codes,
    distinct,
    given_labels,
    repeated,
)
from rsa_core.base.arguments import converted
from rsa_core.base.labels import respelt, spellings


class Patterns:
    """Observations × channels, with the condition and run of each observation.

    `residuals` (time × channels) are the noise left by a GLM, with `dof` degrees of freedom
    (by default one less than their length). `notes` say what was left out on the way here.
    Runs of different `sessions` are different runs, whatever their labels.

    `factors` give each row a level of anything else, as a dict of lists or a data frame.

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
        factors: Any = None,
    ) -> None:
        array = as_numbers(values, "values")
        self.times = None if times is None else as_numbers(times, "times").astype(float)
        if array.ndim == 3 or self.times is not None:
            self.times = np.arange(array.shape[-1], dtype=float) if times is None else self.times
            array = _time_major(array, np.asarray(self.times))
        self.values = _matrix(array, "values", "observations")
        ones = ["1"] * len(self.values)
        self.conditions = _row_labels(conditions, values, "conditions")
        self.runs = ones if runs is None else _row_labels(runs, values, "runs")
        self.sessions = (
            ones.copy() if sessions is None else _row_labels(sessions, values, "sessions")
        )
        self.residuals = None if residuals is None else _matrix(residuals, "residuals", "time")
        self.dof = dof if type(dof) is int else converted(dof, float | None, "dof")
        self.notes = converted(notes, Sequence[str], "notes")
        self.info: dict[str, Array] = {}  # from a GLM: its design, and more for quality control
        # From a GLM, for each run: how noise covaries between its rows, by autocorrelation.
        self.covariances: list[Array] = []
        if not (factors is None or isinstance(factors, Mapping) or hasattr(factors, "columns")):
            raise InputError(
                "factors needs a dict of lists or a data frame, with a row for each row."
            )
        columns = () if factors is None else factors.items()
        self.factors = {str(name): _row_labels(cells, values, "factors") for name, cells in columns}
        given = {"conditions": self.conditions, "runs": self.runs, "sessions": self.sessions}
        for name, labels in (self.factors | given).items():
            if len(labels) != len(self.values):
                cause = f"There are {len(labels)} {name} for {len(self.values)} rows of values."
                raise InputError(f"{cause} Give one label for each row.")
        if self.residuals is not None:
            n_times, n_channels = self.residuals.shape
            if n_channels != self.n_channels:
                cause = f"The residuals have {n_channels} columns and the values {self.n_channels}."
                raise InputError(f"{cause} Give the residuals as time × channels.")
            self.dof = n_times - 1 if self.dof is None else self.dof
            if not 0 < self.dof <= n_times:
                raise InputError(f"dof is {self.dof}. It must be from 1 to {n_times}, the rows.")

    @property
    def n_channels(self) -> int:
        return int(self.values.shape[1])

    def select(self, channels: Array | slice) -> Patterns:
        """The same observations in some of the channels."""
        subset = copy(self)  # labels are not checked again: a searchlight's threads would wait
        subset.values, subset.times, subset.info = self.values[:, channels], None, {}
        subset.residuals = None if self.residuals is None else self.residuals[:, channels]
        return subset

    def where(self, factor: str, level: object) -> Patterns:
        """The rows at one level of a factor."""
        values, (wanted,) = factor_values(self, factor), given_labels([level], "level")
        check_choice(f"level of {factor} called", wanted, distinct(values))
        return self.rows(np.array(values) == wanted)

    def half(self, which: int) -> Patterns:
        """The odd runs for 0, and the even ones for 1."""
        return self.rows(run_numbers(self) % 2 == which)

    def crossed(self, factor: str) -> Patterns:
        """With a condition such as "cat_seen" for each level, and the old as the factor "item"."""
        crossed, levels = copy(self), factor_values(self, factor)
        crossed.conditions = list(map(crossed_label, self.conditions, levels, strict=True))
        crossed.factors = self.factors | {"item": self.conditions}
        return crossed

    def levels(self, factor: str) -> dict[str, str]:
        """The level of each condition, as `Cells` takes it."""
        pairs = dict.fromkeys(zip(self.conditions, factor_values(self, factor), strict=True))
        if twice := repeated(condition for condition, _ in pairs):
            raise InputError(
                f'"{twice[0]}" has several levels of {factor}. Use crossed("{factor}").'
            )
        return dict(iter(pairs))

    def rows(self, kept: Array) -> Patterns:
        """The rows for which `kept` is true."""
        subset = copy(self)
        subset.values, subset.info = self.values[kept], {}
        for name in ("conditions", "runs", "sessions"):
            setattr(subset, name, list(compress(getattr(self, name), kept)))
        subset.factors = {
            name: list(compress(values, kept)) for name, values in self.factors.items()
        }
        subset.covariances = of_rows(self.covariances, kept)
        return subset

    @classmethod
    def concatenate(cls, parts: Sequence[Patterns]) -> Patterns:
        """Join runs over the same channels. Parts that share a run label are numbered apart."""
        parts = converted(parts, Sequence[Patterns], "parts")
        if len({(p.n_channels, p.residuals is None, str(p.times)) for p in parts}) != 1:
            raise InputError(
                "Patterns can be joined only if they have the same channels and times, and all "
                "or none have residuals. Fit every run with one mask."
            )
        for (i, first), (j, second) in combinations(enumerate(parts, 1), 2):
            if is_same_scan(first.info.get("sample"), second.info.get("sample")):
                cause = f"Parts {i} and {j} were fitted to one scan, so they are not independent."
                raise InputError(f"{cause} Give each run once.")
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
        for name in distinct(name for part in parts for name in part.factors):
            each = (part.factors.get(name, ["n/a"] * len(part.runs)) for part in parts)
            joined.factors[name] = [level for levels in each for level in levels]
        if all(part.covariances for part in parts):
            joined.covariances = [run for part in parts for run in part.covariances]
        return joined

    def __repr__(self) -> str:
        n_conditions, n_runs = len(set(self.conditions)), len(set(self.runs))
        return f"<Patterns: {n_conditions} conditions, {n_runs} runs, {self.n_channels} channels>"


class PatternSource(Protocol):
    """Patterns in memory or on disk, of which a few channels are taken at a time."""

    conditions: list[str]
    runs: list[str]
    sessions: list[str]
    factors: dict[str, list[str]]
    times: Array | None
    dof: float | None

    @property
    def covariances(self) -> list[Array]: ...

    @property
    def n_channels(self) -> int: ...

    def select(self, channels: Array | slice) -> Patterns: ...


def run_labels(patterns: PatternSource) -> list[str]:
    """The run of each row, told apart across sessions."""
    return list(map(repr, zip(patterns.sessions, patterns.runs, strict=True)))


def factor_values(patterns: PatternSource, name: str) -> list[str]:
    """The level of each row: of one of the `factors`, or its "session" or "run"."""
    known = {"session": patterns.sessions, "run": run_labels(patterns)} | patterns.factors
    check_choice("factor", name, known)
    return known[name]


def crossed_label(condition: str, level: str) -> str:
    return f"{condition}_{level}"


def of_rows(covariances: list[Array], kept: Array) -> list[Array]:
    """Each run's covariances, between the rows that are kept."""
    ends = np.cumsum([run.shape[1] for run in covariances], dtype=int)
    return [
        run[:, rows][:, :, rows]
        for run, rows in zip(covariances, np.split(kept, ends), strict=False)
    ]


def run_numbers(patterns: PatternSource) -> Array:
    """The run of each row, counted over all sessions in order of first appearance."""
    return np.array(codes(run_labels(patterns)))


def is_same_scan(first: Array | None, second: Array | None) -> bool:
    """From each GLM's `sample` (channels, volumes) of its data, with NaN where it has none."""
    if first is None or second is None or first.shape != second.shape:
        return False
    both = np.isfinite(first + second).all(axis=1)
    return bool(both.any() and (first[both] == second[both]).all() and np.ptp(first[both], 1).any())


def _row_labels(labels: Any, values: Any, name: str) -> list[str]:
    """A series is matched to a data frame's rows by index, if both have the same in any order."""
    if hasattr(labels, "axes") and hasattr(values, "axes") and labels.index.is_unique:
        same_rows = len(labels) == len(values) and set(labels.index) == set(values.index)
        labels = labels.loc[values.index] if same_rows else labels
    return given_labels(labels, name)


def _time_major(values: Array, times: Array) -> Array:
    if values.ndim != 3 or values.shape[2:] != times.shape or not (np.diff(times) > 0).all():
        raise InputError(
            f"The values have shape {values.shape}, and there are {times.size} times. Give "
            "observations × channels × times, with a rising time for each sample."
        )
    return values.transpose(0, 2, 1).reshape(len(values), values.shape[1] * len(times))


def _matrix(values: ArrayLike, name: str, rows: str) -> Array:
    array = as_numbers(values, name)
    if array.ndim != 2:
        raise InputError(f"The {name} must be {rows} × channels. They have shape {array.shape}.")
    return array
