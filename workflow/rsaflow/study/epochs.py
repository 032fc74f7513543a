"""A study of MNE's epochs: its files, trials, times and channels."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rsa_core.base import (
    InputError,
    counted,
    distinct,
    find,
    listing,
    natural,
    spellings,
    suggestion,
)
from rsa_core.io.epoch_files import EVENT, NO_VALUE, Recording, blocks_of_repetitions, shared_times
from rsaflow.config.data import Data
from rsaflow.config.rois import Roi
from rsaflow.study.problems import Problems
from rsaflow.study.selection import chosen_runs
from rsaflow.study.sheets import ONLY_REGION, PatternRow, identifiers
from rsaflow.study.study import Sensors, Study

PLACES = {"subject": "sub", "session": "ses", "run": "run"}


@dataclass(frozen=True)
class EpochFile:
    path: Path
    subject: str
    session: str
    run: str  # empty unless the file's name tells


def find_files(template: Path) -> list[EpochFile]:
    """The files that fit a path with {subject}, and perhaps {session} and {run}.

    Of a recording that is split over files, only the first is listed, since MNE reads on from it.
    """
    text, patterns = str(template), [str(template)]
    if unknown := set(re.findall(r"\{(\w*)\}", text)) - set(PLACES):
        raise InputError(f"data.epochs has {listing(unknown)} in braces. Use {listing(PLACES)}.")
    if text.endswith("_epo.fif"):
        patterns.append(text.removesuffix("_epo.fif") + "_split-01_epo.fif")
    found: dict[tuple[str, ...], EpochFile] = {}
    for pattern in patterns:
        regex = re.escape(pattern)
        for place in PLACES:
            mark = re.escape(f"{{{place}}}")
            regex = regex.replace(mark, f"(?P<{place}>[^/_]+)", 1).replace(mark, f"(?P={place})")
        for name in glob.glob(re.sub(r"\{\w+\}", "*", glob.escape(pattern))):  # noqa: PTH207
            if parts := re.fullmatch(regex, name):
                labels = {"subject": "01", "session": "", "run": ""} | parts.groupdict()
                found.setdefault(tuple(labels.values()), EpochFile(Path(name), **labels))
    if not found:
        raise InputError(
            f"No file fits {template}. Check data.epochs; {{subject}} stands for a label."
        )
    return sorted(found.values(), key=lambda file: natural(str(file.path)))


def read_epochs_study(
    study: Study, data: Data, rois: Mapping[str, Roi], problems: Problems
) -> None:
    """Fill in the rows of each subject and region, and the `sensors`."""
    files = find_files(data.source)
    subjects = dict(zip(files, identifiers([file.subject for file in files], "sub"), strict=True))
    by_name = data.model_copy(update={"runs": [], "exclude_runs": []})
    kept, notes = chosen_runs({file: {"sub": subjects[file]} for file in files}, by_name)
    recordings, trials = dict[Path, Recording](), dict[str, list[PatternRow]]()
    for file in (file for file in files if file in kept):
        with problems.noted():
            recordings[file.path] = recording = Recording(file.path)
            trials.setdefault(subjects[file], []).extend(_rows(file, recording, study, data, notes))
    problems.refuse()
    times, about_times = shared_times(list(recordings.values()))
    study.notes += notes + about_times
    trials = _chosen_runs(
        {s: _in_runs(s, rows, study, data) for s, rows in trials.items()}, data, study
    )
    study.array, study.sensors = lambda path, _: recordings[path], Sensors(times.tolist())
    each = {
        s: [recordings[p] for p in dict.fromkeys(r.paths[0] for r in own)]
        for s, own in trials.items()
    }
    regions: Mapping[str, Roi | None] = rois or dict.fromkeys([ONLY_REGION])
    for name, roi in regions.items():
        with problems.noted(f"rois.{name}"):
            _check_region(roi, [recording for own in each.values() for recording in own])
        for subject, rows in trials.items():
            if channels := _channels(roi, each[subject], f"sub-{subject}, {name}", study.notes):
                study.patterns[subject, name] = rows
                study.sensors.channels[subject, name] = channels
                study.sensors.positions[subject] = each[subject][0].positions
    if not (study.patterns or problems.found):
        raise InputError("No subject has a good channel in any region. Check rois.")


def _rows(
    file: EpochFile, recording: Recording, study: Study, data: Data, notes: list[str]
) -> list[PatternRow]:
    """The trials that have a condition, in their order in time."""
    columns = data.condition
    if columns == data.default("condition") and not recording.has(columns[0]):
        columns = [EVENT]
    conditions, n = recording.conditions(columns), recording.shape[0]
    runs, sessions = (
        recording.column(place) if not label and recording.has(place) else [label] * n
        for place, label in (("run", file.run), ("session", file.session))
    )
    wanted = [name for name in distinct(study.factors + study.columns) if name not in PLACES]
    # A factor that no file has may be one of data.factors.
    levels = {
        name: recording.column(name) for name in wanted if not data.factors or recording.has(name)
    }
    for name, cells in levels.items():
        usual = spellings([cell] for cell in cells)
        levels[name] = [usual.get(cell, cell) for cell in cells]
    known = [i for i in range(n) if NO_VALUE not in (conditions[i], runs[i])]
    if len(known) < n:
        notes.append(
            f"{file.path}: Left out {counted(n - len(known), 'epoch')} without a condition or run."
        )
    if not known:
        raise InputError(
            f"{file.path}: no epoch has a value in {listing(columns)}. Name another column."
        )
    return [
        PatternRow(
            sessions[i],
            runs[i],
            conditions[i],
            (file.path,),
            i,
            None,
            tuple((k, v[i]) for k, v in levels.items()),
        )
        for i in sorted(known, key=lambda i: recording.epochs.events[i, 0])
    ]


def _in_runs(subject: str, rows: list[PatternRow], study: Study, data: Data) -> list[PatternRow]:
    """Without labels of runs, consecutive blocks of repetitions take their place."""
    if any(row.run for row in rows) and not data.n_blocks:
        if not all(row.run for row in rows):
            raise InputError(f'Some files of subject {subject} lack the metadata "run". Add it.')
        return rows
    cells = [
        (r.session, r.condition, *(f for f in r.factors if f[0] in study.factors)) for r in rows
    ]
    blocks = blocks_of_repetitions(cells, data.n_blocks)
    note = f"The runs are {len(set(blocks))} consecutive blocks of each condition's repetitions."
    study.notes += [] if note in study.notes else [note]
    return [replace(row, run=block) for row, block in zip(rows, blocks, strict=True)]


def _chosen_runs(
    trials: dict[str, list[PatternRow]], data: Data, study: Study
) -> dict[str, list[PatternRow]]:
    runs = {(s, row.session, row.run) for s, rows in trials.items() for row in rows}
    entities = {run: dict(zip(PLACES.values(), run, strict=True)) for run in runs}
    kept, notes = chosen_runs(
        entities, data.model_copy(update={"subjects": [], "exclude_subjects": []})
    )
    study.notes += notes
    chosen = {s: [r for r in rows if (s, r.session, r.run) in kept] for s, rows in trials.items()}
    return {subject: rows for subject, rows in chosen.items() if rows}


def _check_region(roi: Roi | None, recordings: list[Recording]) -> None:
    """Refuse a type or a name that no recording has."""
    names = distinct(name for own in recordings for name in (*own.types, *own.bad))
    kinds = distinct(kind for own in recordings for kind in own.types.values())
    for what, wanted, known in (
        ("type", roi and roi.types, kinds),
        ("channel", roi and roi.channels, names),
    ):
        for name, found in zip(wanted or (), find(wanted or [], known), strict=True):
            if found is None:
                raise InputError(
                    f'The epochs have no data {what} "{name}". {suggestion(name, known)}'
                )


def _channels(
    roi: Roi | None, recordings: list[Recording], place: str, notes: list[str]
) -> list[str]:
    """A region's channels that are good in all of one subject's files, by name."""
    wanted = distinct(name for own in recordings for name in (*own.types, *own.bad))
    if roi and roi.channels:
        wanted = [
            n if i is None else wanted[i]
            for n, i in zip(roi.channels, find(roi.channels, wanted), strict=True)
        ]
    if roi and roi.types:
        kinds = {n: k for own in recordings for n, k in own.all_types.items()}
        wanted = [name for name in wanted if kinds.get(name) in roi.types]
    good = [name for name in distinct(wanted) if all(name in own.types for own in recordings)]
    if lacking := [name for name in wanted if name not in good]:
        which = f"{counted(len(lacking), 'channel')} that a file lacks or marks as bad"
        notes.append(f"{place}: Left out {which}: {listing(lacking, 50)}.")
    return sorted(good, key=natural)
