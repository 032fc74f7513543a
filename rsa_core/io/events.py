"""BIDS events, from a file or a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, counted, folded
from rsa_core.glm.events import Events
from rsa_core.io.tables import MISSING, Table, read_table


@dataclass(frozen=True)
class Labelling:
    """How rows become conditions. In `nuisance` and `ignore`, "" is the condition's column."""

    columns: Sequence[str] = ("trial_type",)
    nuisance: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ignore: Mapping[str, Sequence[str]] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)
    # The columns whose values each event keeps, with the spellings of those.
    factors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def events_table(source: str | PathLike[str] | Any) -> Table:
    if isinstance(source, str | PathLike):
        return read_table(Path(source), needs=["onset", "duration"])
    if not hasattr(source, "columns"):
        raise InputError(f"events needs a path or a data frame, and got a {type(source).__name__}.")
    rows = source.astype(object).where(source.notna(), "n/a").astype(str).to_numpy().tolist()
    header = list(map(str, source.columns))
    return Table(Path("The events table"), header, rows, list(range(1, len(rows) + 1)))


def read_events(source: Any, labelling: Labelling | None = None) -> Events:
    """The events that have an onset and a condition, with the nuisance events beside them."""
    table = source if isinstance(source, Table) else events_table(source)
    labelling = labelling or Labelling()
    onsets, durations = table.numbers([table.position("onset"), table.position("duration")]).T
    labels = conditions_of_rows(table, labelling)
    ignored = matches(table, labels, labelling.ignore)
    nuisance = matches(table, labels, labelling.nuisance)
    again = _repeats(onsets, np.nan_to_num(durations), labels, nuisance, ignored)
    timed = np.isfinite(onsets) & (ignored == "") & ~again
    modelled, kept = timed & (nuisance != ""), timed & (nuisance == "") & (labels != "")
    if not kept.any():
        raise InputError(
            f'{table.path} has no event with an onset and a value in "{labelling.columns[0]}". '
            "Name the column of conditions with data.condition, or leave the run out with "
            "data.exclude_runs."
        )
    if (wrong := (kept | modelled) & ((durations < 0) | np.isinf(durations))).any():
        place = f"{table.path}, line {table.lines[int(np.argmax(wrong))]}"
        raise InputError(f"{place}: the duration is negative or infinite. Correct it.")
    counts = {
        "Left out {} on request.": ignored != "",
        "Left out {} without onset or condition.": ~(kept | modelled | again) & (ignored == ""),
        "Left out {} that the table repeats.": again & (ignored == ""),
        "Modelled {} as nuisance.": modelled,
        "Modelled {} without a duration as impulses.": (kept | modelled) & np.isnan(durations),
    }
    notes = [text.format(counted(int(m.sum()), "event")) for text, m in counts.items() if m.any()]

    def some(which: Any, names: Any) -> Events:
        return Events(onsets[which], np.nan_to_num(durations[which]), names[which].tolist())

    others = some(modelled, nuisance) if modelled.any() else None
    factors = {
        name: [usual.get(level, level) for level in compress(table.levels(name), kept)]
        for name, usual in labelling.factors.items()
    }
    return replace(some(kept, labels), notes=notes, nuisance=others, factors=factors)


def _repeats(*columns: Any) -> Any:
    """Rows that equal an earlier one. Modelled twice, an event would get half its beta."""
    first: dict[object, int] = {}
    rows = enumerate(zip(*columns, strict=True))
    return np.array([first.setdefault(row, i) != i for i, row in rows], bool)


def conditions_of_rows(table: Table, labelling: Labelling) -> Any:
    """Each row's values in the condition columns, joined by "_". Empty where one is missing."""
    for name in labelling.columns:
        if not table.has(name):
            others = [column for column in table.header if column not in ("onset", "duration")]
            raise InputError(
                f'{table.path} has no column "{name}". Set data.condition to the column that names '
                f"conditions: {', '.join(others[:30])}."
            )
    rows = list(zip(*map(table.column, labelling.columns), strict=True))
    labels = ["" if any(cell.lower() in MISSING for cell in row) else "_".join(row) for row in rows]
    first: dict[str, tuple[str, ...]] = {}
    for label, row in zip(labels, rows, strict=True):
        if label and first.setdefault(label, row) != row:
            raise InputError(
                f'{table.path}: {row} and {first[label]} both join to "{label}". Rename one value.'
            )
    return np.array([labelling.spellings.get(label, label) for label in labels], object)


def matches(table: Table, conditions: Any, wanted: Mapping[str, Sequence[str]]) -> Any:
    """For each row, "column: value" for the first of the wanted values that it has, or ""."""
    found = np.full(len(table.rows), "", object)
    for column, values in wanted.items():
        cells = np.array(list(map(_key, table.column(column) if column else conditions)))
        for value in values:
            found[(found == "") & (cells == _key(value))] = f"{column}: {value}"
    return found


def _key(value: str) -> str:
    return folded(value.strip() or "n/a")
