"""fMRIPrep's tables of confounds."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError, suggestion
from rsa_core.io.tables import Table, read_table

MOTION = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
OLD_NAMES = dict(zip(["X", "Y", "Z", "RotX", "RotY", "RotZ"], MOTION, strict=True))
GROUPS = {"motion": MOTION, "wm_csf": ["white_matter", "csf"]}


class Confounds(NamedTuple):
    values: Array  # (volumes, regressors)
    non_steady: Array  # (volumes,)
    has_drift: bool  # whether fMRIPrep's cosines are among the regressors


def read_confounds(path: Path, wanted: Sequence[str], n_volumes: int) -> Confounds:
    """The columns that `wanted` names: each entry is a group, a column or a pattern with *."""
    table = read_table(path)
    if len(table.rows) != n_volumes:
        raise InputError(
            f"{path} has {len(table.rows)} rows, and its image has {n_volumes} volumes. Use the "
            "confounds that were made with that image."
        )
    columns = [
        at for entry in wanted for name in GROUPS.get(entry, [entry]) for at in _find(table, name)
    ]
    if any("comp_cor" in table.header[at] for at in columns):  # made from data filtered by these
        columns += _matching(table, "cosine*")
    columns = list(dict.fromkeys(columns))
    names = [table.header[at] for at in columns]
    values = filled(table.numbers(columns), path, names)
    non_steady = table.numbers(_matching(table, "non*steady*state*")).sum(axis=1) > 0
    return Confounds(values, non_steady, any(n.lower().startswith("cosine") for n in names))


def filled(values: Array, place: object, names: Sequence[object]) -> Array:
    """Confounds without gaps. Derivatives lack their first row, which takes the second's values."""
    values[0] = np.where(np.isnan(values[0]), values[min(1, len(values) - 1)], values[0])
    if len(gaps := np.argwhere(~np.isfinite(values))):
        row, column = gaps[0]
        raise InputError(
            f'{place}: column "{names[column]}" has no value for volume {row + 1}. Fill it in, or '
            "leave that confound out."
        )
    return values


def _matching(table: Table, pattern: str) -> list[int]:
    names = (OLD_NAMES.get(name, name).lower() for name in table.header)
    return [at for at, name in enumerate(names) if fnmatchcase(name, pattern.lower())]


def _find(table: Table, name: str) -> list[int]:
    found = _matching(table, name)
    if not found and "*" not in name:
        raise InputError(
            f'{table.path} has no column "{name}". {suggestion(name, [*GROUPS, *table.header])} '
            "Change glm.confounds, or set it to [] for none."
        )
    return found
