"""The study as its tables and file names describe it, before any image is read."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rsa_core import options
from rsa_core.errors import InputError, counted, listing
from rsa_core.io import bids
from rsa_core.io.events import read_events
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.pattern_files import open_array
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.sheets import PatternRow, read_patterns_sheet, read_rdm_sheet
from rsa_core.labels import excluded_subjects, find, natural, spellings
from rsa_core.settings import Analysis, Data


@dataclass
class Study:
    """One of `runs`, `patterns` and `rdms` is filled. The last two go by subject and region."""

    runs: list[bids.Run] = field(default_factory=list)
    patterns: dict[tuple[str, str], list[PatternRow]] = field(default_factory=dict)
    rdms: dict[tuple[str, str], list[Path]] = field(default_factory=dict)
    shown: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by subject and run
    spellings: dict[str, str] = field(default_factory=dict)
    excluded: list[str] = field(default_factory=list)  # conditions
    notes: list[str] = field(default_factory=list)

    @property
    def subjects(self) -> list[str]:
        return sorted(self.shown, key=natural)

    @property
    def conditions(self) -> list[str]:
        """Those of all runs. Of an RDM sheet, those of each subject's first RDM."""
        shown = {c for subject in self.shown for run in self._runs_of(subject) for c in run}
        return sorted(shown, key=natural)

    @property
    def has_images(self) -> bool:
        return bool(self.runs) or any(kind_of(path) != "array" for path in self._first_files())

    @cached_property
    def has_time(self) -> bool:
        arrays = [path for path in self._first_files() if kind_of(path) == "array"]
        timed = {open_array(path).ndim == 3: path for path in arrays}
        if len(timed) > 1:
            raise InputError(
                f"{timed[True]} has a time axis and {timed[False]} has none. Use one kind."
            )
        return True in timed

    def _first_files(self) -> list[Path]:
        return [rows[0].paths[0] for rows in self.patterns.values()]

    def estimator(self, analysis: Analysis) -> str | None:
        """The estimator of an analysis: the one that it names, or the sound one for this study."""
        if self.rdms or analysis.estimator not in (None, *options.CROSSVALIDATED):
            return analysis.estimator
        once = [s for s in self.subjects if not options.has_repeats(self._runs_of(s))]
        if once and (analysis.estimator or len(once) < len(self.subjects)):
            raise InputError(
                f"Cross-validation needs conditions that are repeated across runs, and subject "
                f"{listing(once)} has none. Leave them out with data.exclude_subjects, or name "
                "another estimator."
            )
        return analysis.estimator or options.default_estimator(
            not once, analysis.iid_errors, bool(self.runs)
        )

    def _runs_of(self, subject: str) -> list[set[str]]:
        runs = self.shown[subject].values()
        return [{self.spellings.get(c, c) for c in run} - set(self.excluded) for run in runs]


def survey(data: Data) -> Study:
    study = Study()
    if data.bids:
        study.runs, study.notes = bids.find_runs(data)
        for run in study.runs:
            conditions = read_events(run.events, data.condition).conditions
            study.shown.setdefault(run.subject, {})[run.name] = conditions
    elif data.patterns:
        study.patterns = read_patterns_sheet(data.patterns)
        _check_kinds(study, data.patterns)
    elif data.rdms:
        study.rdms = read_rdm_sheet(data.rdms)
    if not data.bids:
        excluded = {subject.removeprefix("sub-") for subject in data.exclude_subjects}
        study.notes = excluded_subjects(excluded, {s for s, _ in (*study.patterns, *study.rdms)})
        study.patterns = {k: v for k, v in study.patterns.items() if k[0] not in excluded}
        study.rdms = {k: v for k, v in study.rdms.items() if k[0] not in excluded}
    for (subject, _), rows in study.patterns.items():
        shown = study.shown.setdefault(subject, defaultdict(list))
        for row in rows:
            shown[f"{row.session}/{row.run}"].append(row.condition)
    for (subject, _), files in study.rdms.items():
        if subject not in study.shown:
            study.shown[subject] = {"": read_rdms(files[0]).conditions}
    _settle_conditions(study, data)
    return study


def _check_kinds(study: Study, sheet: Path) -> None:
    if study.has_images and len({roi for _, roi in study.patterns}) > 1:
        raise InputError(
            f"{sheet} lists images for several regions. The roi column is for arrays; list each "
            "image once, and give the regions under rois."
        )


def _settle_conditions(study: Study, data: Data) -> None:
    study.spellings = spellings(run for runs in study.shown.values() for run in runs.values())
    study.notes += [f'Read the condition "{a}" as "{b}".' for a, b in study.spellings.items()]
    for key, rows in study.patterns.items():
        rows = [replace(r, condition=study.spellings.get(r.condition, r.condition)) for r in rows]
        study.patterns[key] = sorted(
            rows,
            key=lambda r: (
                natural(r.session),
                natural(r.run),
                natural(r.condition),
                r.paths,
                r.index or 0,
            ),
        )
    known = study.conditions
    found = find(data.exclude_conditions, known)
    if None in found:
        raise InputError(
            f'data.exclude_conditions names "{data.exclude_conditions[found.index(None)]}", but '
            f"the conditions are {listing(known, 20)}. Correct it."
        )
    study.excluded = sorted({known[i] for i in found if i is not None})
    if study.excluded:
        study.notes.append(
            f"Left out {counted(len(study.excluded), 'condition')} on request: "
            f"{listing(study.excluded, 50)}."
        )
