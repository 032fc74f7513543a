"""Covariates, from a table with a row for each subject."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, listing, repeated, spellings
from rsa_core.io.tables import MISSING_NUMBER, Table, is_number, read_table
from rsaflow.study.selection import plain


def read_covariates(
    path: Path, names: Sequence[str], subjects: Sequence[str]
) -> dict[str, list[Any]]:
    """Each column's numbers or text for these subjects, with NaN where a value is missing."""
    table = read_table(path, names)
    named = [name for name in ("participant_id", "subject") if table.has(name)]
    column = named[0] if named else "participant_id"
    labels = [plain(label.lower().removeprefix("sub-")) for label in table.labels(column)]
    if twice := repeated(labels):
        raise InputError(f"{path} has several rows for subject {listing(twice)}. Keep one.")
    if lacking := [subject for subject in subjects if plain(subject) not in labels]:
        cause = f"{path} has no row for subject {listing(lacking)}."
        raise InputError(f"{cause} Add it, with n/a for what is unknown.")
    rows = [labels.index(plain(subject)) for subject in subjects]
    cells, lines = [table.rows[i] for i in rows], [table.lines[i] for i in rows]
    chosen = Table(path, table.header, cells, lines)
    return {name: _values(chosen, name) for name in names}


def _values(table: Table, name: str) -> list[Any]:
    cells = table.column(name)
    known = [cell for cell in cells if cell.lower() not in MISSING_NUMBER]
    if 2 * sum(map(is_number, known)) > len(known):  # so a stray "89+" is an error, not a level
        return table.numbers([table.position(name)])[:, 0].tolist()
    usual = spellings([cell] for cell in known)
    return [usual.get(cell, cell) if cell in known else np.nan for cell in cells]
