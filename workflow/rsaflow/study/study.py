"""The study as its tables and file names describe it, before any image is read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from rsa_core.base import Array, InputError, folded, listing, natural, options, repeated
from rsa_core.geometry.estimators import CROSSVALIDATED, default_estimator
from rsa_core.glm.events import Events
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.pattern_arrays import PatternArray
from rsa_core.patterns import Patterns
from rsaflow.config.analysis import CoreAnalysis
from rsaflow.store.rows import NO_LEVEL, Rows, labels_only
from rsaflow.study.runs import Run
from rsaflow.study.sheets import PatternRow, RdmRow


@dataclass
class Sensors:
    """Of epochs: the times that all have, and what each subject has."""

    times: list[float]
    channels: dict[tuple[str, str], list[str]] = field(
        default_factory=dict
    )  # by subject and region
    positions: dict[str, dict[str, Array]] = field(default_factory=dict)  # by subject and channel


@dataclass
class Study:
    """One of `runs`, `patterns` and `rdms` is filled. The last two go by subject and region."""

    runs: list[Run] = field(default_factory=list)
    events: dict[str, Events] = field(default_factory=dict)  # by run
    patterns: dict[tuple[str, str], list[PatternRow]] = field(default_factory=dict)
    rdms: dict[tuple[str, str], list[RdmRow]] = field(default_factory=dict)
    order: list[str] | None = None  # of RDMs without labels
    shown: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by subject and run
    spellings: dict[str, str] = field(default_factory=dict)
    factors: list[str] = field(default_factory=list)  # that tell patterns apart
    columns: list[str] = field(default_factory=list)  # factors that only give models
    levels: dict[str, dict[str, list[dict[str, str]]]] = field(default_factory=dict)  # like `shown`
    level_spellings: dict[str, dict[str, str]] = field(default_factory=dict)  # by column of events
    of_conditions: dict[str, dict[str, str]] = field(default_factory=dict)  # levels, by factor
    # Of a study that is a part of another: that one, and how its rows were chosen.
    whole: Study | None = None
    rows: Rows = field(default_factory=Rows)
    excluded: list[str] = field(default_factory=list)  # conditions
    pools_trials: bool = True  # whether the GLM gives one pattern for a condition in a run
    notes: list[str] = field(default_factory=list)
    sensors: Sensors | None = None
    n_frames: int = 0  # of the longest movie, if the RDMs are movies
    array: Callable[[Path, str | None], Any] = field(default_factory=lambda: cache(PatternArray))

    @property
    def subjects(self) -> list[str]:
        return sorted(self.shown, key=natural)

    @property
    def conditions(self) -> list[str]:
        labels = {c for runs in self.shown.values() for run in runs.values() for c in run}
        return sorted(set(self._kept(labels)), key=natural)

    @property
    def has_images(self) -> bool:
        return bool(self.runs) or any(kind_of(r.paths[0]) != "array" for r in self._first_rows())

    @cached_property
    def has_time(self) -> bool:
        rows = [] if self.has_images else self._first_rows()
        timed = {len(self.array(r.paths[0], r.key).shape) == 3: r.paths[0] for r in rows}
        if len(timed) > 1:
            raise InputError(
                f"{timed[True]} has a time axis and {timed[False]} has none. Use one kind."
            )
        return True in timed or self.n_frames > 0

    def _first_rows(self) -> list[PatternRow]:
        return [rows[0] for rows in self.patterns.values()]

    def estimator(self, analysis: CoreAnalysis) -> tuple[str | None, str]:
        """The estimator that an analysis names, or the sound one for this study; and the reason."""
        if self.rdms or analysis.estimator not in (None, *CROSSVALIDATED):
            return analysis.estimator, "the RDMs are given" if self.rdms else "the config names it"
        once = [s for s in self.subjects if not options.has_repeats(self.folds(s, analysis.folds))]
        some_repeat = len(once) < len(self.subjects)
        if once and (analysis.estimator or some_repeat or analysis.folds != "runs"):
            raise InputError(
                f"Cross-validation needs conditions that are repeated across {analysis.folds}, and "
                f"subject {listing(once)} has none. Leave them out with data.exclude_subjects, or "
                "change the folds or the estimator."
            )
        if analysis.estimator:
            return analysis.estimator, "the config names it"
        several_runs = all(len(runs) > 1 for runs in self.shown.values())
        default = default_estimator(not once, analysis.iid_errors, bool(self.runs), several_runs)
        if once and not analysis.iid_errors:
            return default, "no conditions are repeated; only pairs from different runs count"
        if once:
            return default, "no conditions are repeated across runs, and iid_errors is set"
        return default, f"conditions are repeated across {analysis.folds}, so it is unbiased"

    def of_subject(self, subject: str) -> list[str]:
        labels = {label for run in self.shown[subject].values() for label in run}
        return sorted(set(self._kept(labels)), key=natural)

    def rows_of(self, subject: str) -> Rows:
        """With only a subject's own conditions, so that no other's change any of its jobs."""
        whole = self.whole or self
        if not (whole.excluded or whole.of_conditions):
            return self.rows
        shown = {folded(c) for run in whole.shown[subject].values() for c in run}
        exclude = [condition for condition in whole.excluded if folded(condition) in shown]
        levels = {
            name: {c: level for c, level in of_condition.items() if folded(c) in shown}
            for name, of_condition in whole.of_conditions.items()
            if name in whole.factors
        }
        return replace(self.rows, exclude=exclude, of_conditions=levels)

    def trials(self, subject: str) -> Patterns:
        """A subject's labels and levels, as patterns without channels."""
        shown, session_of = self.shown[subject], self._sessions(subject)
        conditions = [self.spellings.get(c, c) for run in shown.values() for c in run]
        runs = [name for name, run in shown.items() for _ in run]
        levels = [row for run in self.levels[subject].values() for row in run]
        names = set(self.factors + self.columns) - {"session", "run"} | set(levels[0])
        factors = {name: [row.get(name, NO_LEVEL) for row in levels] for name in names}
        labels = labels_only(conditions, runs, [session_of[run] for run in runs], factors)
        return Rows(self.excluded, self.of_conditions).of(labels)[1]

    def _sessions(self, subject: str) -> dict[str, str]:
        of_runs = {run.name: run.session for run in self.runs if run.subject == subject}
        return {name: of_runs.get(name, name.split("/")[0]) for name in self.shown[subject]}

    def folds(self, subject: str, kind: str) -> list[list[str]]:
        """The conditions in each of a subject's runs or sessions, or in two repetitions."""
        runs = {name: self._kept(run) for name, run in self.shown[subject].items()}
        if kind == "repetitions":
            pooled = self.runs and self.pools_trials
            labels = [c for run in runs.values() for c in (set(run) if pooled else run)]
            return [labels, repeated(labels)]
        if kind == "runs":
            return list(runs.values())
        sessions: dict[str, list[str]] = {}
        for name, session in self._sessions(subject).items():
            sessions.setdefault(session, []).extend(runs[name])
        return list(sessions.values())

    def _kept(self, labels: Iterable[str]) -> list[str]:
        excluded = set(self.excluded)
        return [c for label in labels if (c := self.spellings.get(label, label)) not in excluded]


def by_subject[T](rows: Mapping[tuple[str, str], T]) -> dict[str, dict[str, T]]:
    """A sheet's rows by subject, and then by region."""
    nested: dict[str, dict[str, T]] = {}
    for subject, roi in sorted(rows):
        nested.setdefault(subject, {})[roi] = rows[subject, roi]
    return nested
