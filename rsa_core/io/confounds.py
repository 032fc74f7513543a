"""fMRIPrep's tables of confounds, under the names of any of its versions."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import filter as matching
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, counted, natural, suggestion
from rsa_core.glm.options import HIGH_PASS_S
from rsa_core.io.files import read_json
from rsa_core.io.tables import Table, peek_table, read_table

MOTION = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
DISPLACEMENT = "framewise_displacement"
GROUPS = {
    "motion": MOTION,
    "motion24": MOTION,  # the rest follows from these
    "wm_csf": ["white_matter", "csf"],
    "acompcor": ["a_comp_cor_0[0-5]"],  # unless the sidecar tells otherwise
}


class Confounds(NamedTuple):
    values: Array  # (volumes, regressors)
    censored: Array  # (volumes,)
    has_drift: bool  # whether fMRIPrep's cosines are among the regressors
    notes: list[str]
    displacement: Array  # (volumes,), in millimetres; NaN if unknown
    non_steady: bool = False  # whether volumes are marked as before the steady state

    @classmethod
    def of(
        cls, values: Array, place: object, names: Sequence[object], censored: dict[str, Array]
    ) -> Confounds:
        """Derivatives lack their first row. A spike regressor becomes a censored volume."""
        values[0] = np.where(np.isnan(values[0]), values[min(1, len(values) - 1)], values[0])
        if len(gaps := np.argwhere(~np.isfinite(values))):
            row, column = gaps[0]
            cause = f'column "{names[column]}" has no value for volume {row + 1}.'
            raise InputError(f"{place}: {cause} Fill it in, or leave that confound out.")
        spikes = np.count_nonzero(values, axis=0) == 1
        gone, notes = np.zeros(len(values), bool), []
        for kind, marked in (censored | {"outlier": values[:, spikes].any(axis=1)}).items():
            if n := int((marked & ~gone).sum()):
                notes.append(f"Left out {counted(n, f'{kind} volume')}.")
            gone |= marked
        return cls(values[:, ~spikes], gone, _has_drift(names), notes, np.full(len(values), np.nan))


def read_confounds(
    path: Path, wanted: Sequence[str], n_volumes: int, censor_fd_mm: float | None = None
) -> Confounds:
    """The columns that `wanted` names: each entry is a group, a column or a pattern with *."""
    table = read_table(path)
    _check_length(path, len(table.rows), n_volumes)
    columns = _columns(table, wanted)
    names, values = [table.header[at] for at in columns], table.numbers(columns)
    if "motion24" in wanted:
        motion = table.numbers(_columns(table, MOTION))
        steps = np.diff(motion, axis=0, prepend=np.nan)
        values, names = np.hstack([values, steps, motion**2, steps**2]), names + MOTION * 3
    censored = {"non-steady-state": table.numbers(_find(table, "non_steady_state*")).sum(1) > 0}
    if censor_fd_mm:
        censored["high-motion"] = _displacement(table) > censor_fd_mm
    confounds = Confounds.of(values, path, names, censored)
    confounds = confounds._replace(non_steady=bool(censored["non-steady-state"].any()))
    with suppress(InputError):
        return confounds._replace(displacement=_displacement(table))
    return confounds


def _displacement(table: Table) -> Array:
    """fMRIPrep's own, or else the summed steps of the motion, with rotations at 50 mm."""
    with suppress(InputError):
        return table.numbers(_find(table, DISPLACEMENT))[:, 0]
    steps = np.diff(table.numbers(_columns(table, MOTION)), axis=0, prepend=np.nan)
    return np.abs(steps) @ [1, 1, 1, 50, 50, 50]


def check_confounds(
    path: Path,
    wanted: Sequence[str],
    n_volumes: int | None,
    censor: bool = False,
    high_pass_s: float | None = None,
) -> None:
    """Check the columns and the length, without reading the values."""
    table, n_rows = peek_table(path)
    if n_volumes is not None and n_rows != n_volumes:
        _check_length(path, len(read_table(path).rows), n_volumes)
    if _has_drift([table.header[at] for at in _columns(table, wanted)]):
        check_no_high_pass(path, high_pass_s)
    if censor:
        _displacement(table)


def check_no_high_pass(place: object, high_pass_s: float | None) -> None:
    """For confounds with cosines, which take the place of the usual high-pass filter."""
    if high_pass_s not in (None, HIGH_PASS_S):
        raise InputError(
            f"{place}: its cosines are among the confounds, as CompCor needs, so high_pass_s "
            "cannot apply. Remove that setting, or those confounds."
        )


def _has_drift(names: Sequence[object]) -> bool:
    return any(str(name).lower().startswith("cosine") for name in names)


def _check_length(path: Path, n_rows: int, n_volumes: int) -> None:
    if n_rows != n_volumes:
        cause = f"{path} has {n_rows} rows, and its image has {n_volumes} volumes."
        raise InputError(f"{cause} Use the confounds that were made with that image.")


def _columns(table: Table, wanted: Sequence[str]) -> list[int]:
    groups = (
        GROUPS | {"acompcor": _combined_compcor(table.path)} if "acompcor" in wanted else GROUPS
    )
    names = [name for entry in wanted for name in groups.get(entry, [entry])]
    columns = [at for name in names for at in _find(table, name)]
    if any("compcor" in _plain(table.header[at]) for at in columns):
        columns += _find(table, "cosine*")  # the components come from data filtered by these
    return list(dict.fromkeys(columns))


def _combined_compcor(path: Path) -> list[str]:
    """The first six of the joint mask. fMRIPrep 20.2 numbers them after those of CSF and WM."""
    sidecar = path.with_suffix(".json")
    about = read_json(sidecar) if sidecar.is_file() else {}
    masks = {
        name: str(entry["Mask"]).lower()
        for name, entry in about.items()
        if name.startswith("a_comp_cor") and isinstance(entry, dict) and "Mask" in entry
        if entry.get("Retained", True)
    }
    combined = sorted((name for name in masks if masks[name] == "combined"), key=natural)
    if masks and not combined:
        raise InputError(
            f'{sidecar} gives no a_comp_cor column the mask "combined", which acompcor stands for. '
            "Name the columns that you mean in glm.confounds."
        )
    return combined[:6] or GROUPS["acompcor"]


@cache
def _plain(name: str) -> str:
    """One spelling for WhiteMatter and white_matter, or for X and trans_x."""
    name = name.lower().replace("_", "")
    return "trans" + name if name in ("x", "y", "z") else name


def _find(table: Table, name: str) -> list[int]:
    names = list(map(_plain, table.header))
    found = [names.index(match) for match in matching(names, _plain(name))]
    # These columns exist only in the runs that need them.
    if not found and not _plain(name).startswith(("cosine", "nonsteady", "motionoutlier", "aroma")):
        raise InputError(
            f'{table.path} has no column "{name}". {suggestion(name, [*GROUPS, *table.header])} '
            "Change glm.confounds, or set it to [] for none."
        )
    return found
