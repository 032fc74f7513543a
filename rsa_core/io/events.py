"""BIDS events, from a file or a data frame."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.errors import InputError, counted
from rsa_core.glm.events import Events
from rsa_core.io.tables import MISSING, Table, read_table


def read_events(
    source: str | PathLike[str] | Any,
    column: str = "trial_type",
    spellings: Mapping[str, str] | None = None,
) -> Events:
    """The events that have an onset and a condition in `column`, which `spellings` may rename."""
    if isinstance(source, str | PathLike):
        table = read_table(Path(source), needs=["onset", "duration"])
    else:
        rows = source.astype(object).where(source.notna(), "n/a").astype(str).to_numpy().tolist()
        header = list(map(str, source.columns))
        table = Table(Path("The events table"), header, rows, list(range(1, len(rows) + 1)))
    onsets, durations = table.numbers([table.position("onset"), table.position("duration")]).T
    labels = [(spellings or {}).get(label, label) for label in table.column(column)]
    kept = np.isfinite(onsets) & np.array([label not in MISSING for label in labels], bool)
    if not kept.any():
        raise InputError(
            f'{table.path} has no event with an onset and a value in "{column}". Name the column '
            "that holds the conditions with data.condition."
        )
    if (negative := kept & (durations < 0)).any():
        line = table.lines[int(np.argmax(negative))]
        raise InputError(f"{table.path}, line {line}: the duration is negative. Correct it.")
    notes = []
    if not kept.all():
        notes.append(f"Left out {counted(int((~kept).sum()), 'event')} without onset or condition.")
    if unknown := int((kept & np.isnan(durations)).sum()):
        notes.append(f"Modelled {counted(unknown, 'event')} without a duration as impulses.")
    conditions = [label for label, keep in zip(labels, kept, strict=True) if keep]
    return Events(onsets[kept], np.nan_to_num(durations[kept]), conditions, notes)
