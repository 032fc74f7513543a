"""Sheets that list a study's patterns or RDMs, a row for each."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from rsa_core.base import Array, InputError, counted, spellings
from rsa_core.io.image_kinds import hemisphere_of, kind_of
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.tables import MISSING, WORKBOOKS, Table, read_table
from rsa_core.rdms import RDMs
from rsa_core.regions.windows import time_names
from rsaflow.config.data import Times
from rsaflow.study.problems import Problems

WITH_PARTS = (".mat", ".h5", ".hdf5", ".npz", *WORKBOOKS)  # for which a column "key" names one
ONLY_REGION = "all"  # the name of the region of a sheet that has no roi column
Levels = tuple[tuple[str, str], ...]  # a row's level of some factors


@dataclass(frozen=True)
class PatternRow:
    session: str
    run: str
    condition: str
    paths: tuple[Path, ...]  # one, or a GIFTI file for each hemisphere
    index: int | None
    key: str | None = None  # the variable, in a file that has several
    factors: Levels = ()


@dataclass(frozen=True)
class RdmRow:
    session: str
    path: Path
    index: int | None
    key: str | None = None
    factors: Levels = ()
    time: float | None = None  # of a frame of a movie

    @property
    def run(self) -> str:
        """What a study counts as one run."""
        return "/".join([self.session, *(level for _, level in self.factors)])


@dataclass(frozen=True)
class Sheet:
    """The columns that both kinds of sheet have."""

    table: Table
    subjects: list[str]
    sessions: list[str]
    rois: list[str]
    paths: list[Path]
    indices: list[int | None]
    keys: list[str | None]
    factors: list[Levels]

    def refuse_repeats(self, keys: Iterable[object], what: str, remedy: str) -> None:
        first: dict[object, int] = {}
        for line, key in zip(self.table.lines, keys, strict=True):
            if first.setdefault(key, line) != line:
                place = f"{self.table.path}: lines {first[key]} and {line}"
                raise InputError(f"{place} give the same {what}. {remedy}")


def listed_files(table: Table) -> list[Path]:
    """The file of each row of a sheet."""
    at = table.position("path")
    table.labels(at)
    names = {row[at] for row in table.rows}
    files = {name: table.path.parent / name.replace("\\", "/") for name in names}
    return [files[row[at]] for row in table.rows]


def _read_sheet(path: Path, needs: list[str], factors: Sequence[str]) -> Sheet:
    table = read_table(path, needs)
    if not table.rows:
        raise InputError(f"{path} has a header but no rows. Add a row for each file.")
    n = len(table.rows)
    sessions = identifiers(table.column("session"), "ses") if table.has("session") else [""] * n
    rois = [ONLY_REGION] * n
    if table.has("roi") and not MISSING.issuperset(table.column("roi")):
        rois = table.labels("roi")
        usual = spellings([roi] for roi in rois)
        rois = [usual.get(roi, roi) for roi in rois]
    paths, problems = listed_files(table), Problems()
    remedy = f"Paths are relative to the sheet {path}; correct this one."
    for file in dict.fromkeys(paths):
        if not file.is_file():
            problems.found.append(f"{file} does not exist. {remedy}")
    problems.refuse()
    indices: list[int | None] = [None] * len(table.rows)
    if table.has("index"):
        for i, index in enumerate(table.numbers([table.position("index")])[:, 0].tolist()):
            if index == index:
                if index < 0 or not index.is_integer():
                    cause = f"{path}, line {table.lines[i]}: the index is {index:g}."
                    raise InputError(f"{cause} It must be a whole number, counted from 0.")
                indices[i] = int(index)
    subjects = identifiers(table.labels("subject"), "sub")
    keys = table.column("key") if table.has("key") else [""] * n
    parts = [
        key if key not in MISSING and file.suffix.lower() in WITH_PARTS else None
        for key, file in zip(keys, paths, strict=True)
    ]
    return Sheet(table, subjects, sessions, rois, paths, indices, parts, _levels(table, factors))


def _levels(table: Table, factors: Sequence[str]) -> list[Levels]:
    columns = {}
    for name in factors:
        if table.has(name) and name not in ("session", "run"):
            usual = spellings([level] for level in table.levels(name))
            columns[name] = [usual.get(level, level) for level in table.levels(name)]
    return [tuple((name, columns[name][i]) for name in columns) for i in range(len(table.rows))]


def identifiers(labels: list[str], prefix: str) -> list[str]:
    """Labels under one spelling each: "sub-01", "01", "1" and "1.0" are the same subject."""
    affixes = rf"(?i)^{prefix}-|(?<=\d)[.,]0$"
    bare = {x: re.sub(affixes, "", normalize("NFKC", x)) for x in set(labels)}
    keys = {x: re.sub(r"^0+(?=\d+$)", "", name.casefold()) for x, name in bare.items()}
    usual = {keys[x]: bare[x] for x in sorted(bare, key=lambda x: (len(bare[x]), x))}
    return [usual[keys[label]] for label in labels]


def read_patterns_sheet(
    path: Path, factors: Sequence[str] = ()
) -> dict[tuple[str, str], list[PatternRow]]:
    """The observations of each subject and region."""
    sheet = _read_sheet(path, ["subject", "run", "condition", "path"], factors)
    table, indices = sheet.table, sheet.indices
    files = {file: os.path.realpath(file) for file in set(sheet.paths)}  # under any of its names
    places = map(files.get, sheet.paths), sheet.keys, (index or 0 for index in indices)
    patterns = zip(sheet.subjects, *places, strict=True)
    sheet.refuse_repeats(patterns, "pattern", "Remove one, or tell them apart in an index column.")
    runs, conditions = identifiers(table.labels("run"), "run"), table.labels("condition")
    groups: dict[tuple[str, str], list[PatternRow]] = {}
    for i, key in enumerate(zip(sheet.subjects, sheet.rois, strict=True)):
        place = (sheet.paths[i],), indices[i], sheet.keys[i], sheet.factors[i]
        row = PatternRow(sheet.sessions[i], runs[i], conditions[i], *place)
        groups.setdefault(key, []).append(row)
    if len({kind_of(file) for file in sheet.paths}) > 1:
        raise InputError(f"{path} mixes arrays, volumes or surfaces. Use one kind for a study.")
    if kind_of(sheet.paths[0]) != "gifti":
        return groups
    return {key: _join_hemispheres(rows, path) for key, rows in groups.items()}


def _join_hemispheres(rows: list[PatternRow], sheet: Path) -> list[PatternRow]:
    sides: dict[str, list[PatternRow]] = {}
    for row in sorted(rows, key=lambda r: (r.session, r.run, r.condition, r.paths, r.index or 0)):
        sides.setdefault(hemisphere_of(row.paths[0].name), []).append(row)
    joined = []
    for same in zip_longest(*(sides[side] for side in sorted(sides))):
        if None in same or len({replace(row, paths=()) for row in same}) > 1:
            odd = next(filter(None, same))
            raise InputError(
                f'{sheet}: the hemispheres\' rows differ from run {odd.run}, "{odd.condition}" of '
                f"{odd.paths[0]} on. List each pattern once for hemi-L and once for hemi-R."
            )
        joined.append(replace(same[0], paths=tuple(row.paths[0] for row in same)))
    return joined


def read_rdm_sheet(path: Path, factors: Sequence[str]) -> dict[tuple[str, str], list[RdmRow]]:
    """The RDMs of each subject and region, one for each session."""
    sheet = _read_sheet(path, ["subject", "path"], factors)
    keys = list(zip(sheet.subjects, sheet.sessions, sheet.rois, sheet.factors, strict=True))
    times: list[Any] = [None] * len(keys)
    if len(set(keys)) < len(keys) and sheet.table.has("time") and "time" not in factors:
        sheet.table.labels("time")  # which every row needs
        times = sheet.table.numbers([sheet.table.position("time")])[:, 0].tolist()
    remedy = (
        "Remove one, or tell them apart in a column session or time, or in a factor named as by."
    )
    sheet.refuse_repeats(zip(keys, times, strict=True), "subject and region", remedy)
    groups: dict[tuple[str, str], list[RdmRow]] = {}
    for i, key in enumerate(zip(sheet.subjects, sheet.rois, strict=True)):
        place = sheet.paths[i], sheet.indices[i], sheet.keys[i]
        row = RdmRow(sheet.sessions[i], *place, sheet.factors[i], times[i])
        groups.setdefault(key, []).append(row)
    return {
        key: sorted(rows, key=lambda row: (row.session, row.factors))
        for key, rows in groups.items()
    }


class ListedRdms:
    """Reads the RDMs that rows name. A file with several is read once.

    A row without an index is a whole movie if there are `times`, or if the file is one of
    rsaflow's.
    """

    def __init__(self, order: list[str] | None, times: Times | None = None) -> None:
        self.order, self.times = order, times
        self._stacks: dict[tuple[Path, str | None], RDMs] = {}

    def read(self, row: RdmRow) -> RDMs:
        """One RDM; or frames of a movie, named by their times, with "window_s" in their `info`."""
        key = row.key
        rdms = self._stacks.get((row.path, key)) or read_rdms(row.path, self.order, key)
        if self.times and (row.index is not None or row.time is not None or len(rdms) < 2):
            raise InputError(
                "data.times is for files that each hold a whole movie, and the sheet takes one "
                f"RDM from {row.path}. Remove data.times, or the sheet's index and time."
            )
        if self.times:
            seconds = self.times.start_s + self.times.step_s * np.arange(len(rdms))
            return RDMs(rdms.values, rdms.conditions, time_names(seconds), {"window_s": 0})
        if row.index is None and row.time is None and len(rdms) > 1 and "window_s" in rdms.info:
            return rdms
        if len(rdms) > 1:
            self._stacks[row.path, key] = rdms
        movie = "; or for a movie, set data.times"
        rdm = rdms[checked_indices(row.path, [row.index], len(rdms), "RDM", movie)]
        if row.time is None:
            return (
                RDMs(rdm.values, rdm.conditions, rdm.names, notes=rdm.notes)
                if "window_s" in rdm.info
                else rdm
            )
        return RDMs(rdm.values, rdm.conditions, time_names(np.array([row.time])), {"window_s": 0})


def checked_indices(
    place: object, indices: list[int | None], length: int, noun: str, also: str = ""
) -> Array:
    if None in indices and length > 1:
        raise InputError(
            f"{place} holds {length} {noun}s. Say which in the sheet's index column{also}."
        )
    positions = np.array([index or 0 for index in indices])
    if positions.max() >= length:
        cause = f"{place} holds {counted(length, noun)}, so it has no index {positions.max()}."
        raise InputError(f"{cause} The sheet's index counts from 0.")
    return positions
