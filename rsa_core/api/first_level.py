"""The GLM of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, as_numbers, checked, located
from rsa_core.glm.design import build_design, frame_times
from rsa_core.glm.events import Events
from rsa_core.glm.fit import fit
from rsa_core.glm.options import HIGH_PASS_S
from rsa_core.io.confounds import Confounds, check_no_high_pass, read_confounds
from rsa_core.io.events import Labelling, read_events
from rsa_core.io.images import ImageLike, Scan
from rsa_core.patterns import Patterns
from rsa_core.regions.brains import Brain

APART = "\x1e|"  # between a condition and its levels, while they name a regressor together


@checked
def fit_glm(
    bold: ImageLike,
    events: str | PathLike[str] | Any,
    t_r: float | None = None,
    mask: ImageLike | Brain | None = None,
    *,
    confounds: str | PathLike[str] | Any = None,
    confound_columns: Sequence[str] = ("motion",),
    censor_fd_mm: float | None = None,
    condition: str | Sequence[str] = "trial_type",
    nuisance: Mapping[str, Sequence[str]] | None = None,
    factors: Sequence[str] = (),
    trials: str = "pooled",
    hrf: str = "spm",
    noise: str = "ar1",
    high_pass_s: float | None = HIGH_PASS_S,
    start_time: float = 0.0,
    volume_times: Sequence[float] | None = None,
    run: object = 1,
    session: object = 1,
) -> Patterns:
    """Fit one run, for a beta of each condition and prewhitened residuals.

    `events` is a BIDS events file or data frame, and `condition` one or more of its columns. Rows
    with the values that `nuisance` lists by column are modelled, but give no pattern. With `trials`
    as "lsa" or "lss", each trial gets a beta, in the order of their onsets. `factors` are further
    columns: each condition gets a beta at each of their levels, and the patterns keep those.

    `confounds` is an array or data frame with a row for each volume, or a file of fMRIPrep's, from
    which `confound_columns` are taken. Volume i is taken at `start_time` + i × `t_r` seconds, or
    at `start_time` + `volume_times`[i].

    The channels are the voxels of `mask` in C order, matched to `bold` by affine; without a mask,
    all voxels. For GIFTI, give a list of the hemispheres, whose vertices come left then right; for
    CIFTI the channels are its rows. Those without data are NaN, and estimators leave them out.
    """
    scan = Scan(bold)
    if not isinstance(events, Events):
        columns = [condition] if isinstance(condition, str) else condition
        if not columns:
            raise InputError("condition needs the name of a column of the events.")
        as_typed: dict[str, dict[str, str]] = {name: {} for name in factors}
        events = read_events(events, Labelling(columns, nuisance or {}, factors=as_typed))
    cells = zip(events.conditions, *events.factors.values(), strict=True)
    events = replace(events, conditions=list(map(APART.join, cells)))
    other = _confounds(confounds, confound_columns, scan.n_volumes, censor_fd_mm)
    if other.has_drift:
        check_no_high_pass("The table of confounds", high_pass_s)
        high_pass_s = None
    with located(scan.name):
        times = start_time + frame_times(scan.n_volumes, t_r, volume_times)
        design = build_design(events, times, hrf, high_pass_s, other.values, other.censored, trials)

    order: Any = slice(None)
    if isinstance(mask, Brain):
        sites = mask
    else:
        region = scan if mask is None else Scan(mask)
        sites = region.whole if mask is None else region.mask()
        order = region.file_order(sites)
    series = scan.series(sites, design.volumes)[order]
    with located(scan.name):
        patterns = fit(series, design, noise, str(run))
    labels = zip(*(cell.split(APART) for cell in patterns.conditions), strict=True)
    patterns.conditions, *levels = map(list, labels)
    patterns.factors = dict(zip(events.factors, levels, strict=True))
    patterns.notes = [note.replace(APART, ", ") for note in patterns.notes]
    patterns.sessions = [str(session)] * len(patterns.runs)
    patterns.notes += other.notes
    patterns.info |= {"censored": other.censored, "displacement": other.displacement}
    patterns.info["own_drift"] = np.array(other.has_drift)
    patterns.info["non_steady"] = np.array(other.non_steady)
    return patterns


def _confounds(source: Any, columns: Sequence[str], n_volumes: int, fd: float | None) -> Confounds:
    if isinstance(source, str | PathLike):
        return read_confounds(Path(source), columns, n_volumes, fd)
    if fd:
        raise InputError("censor_fd_mm needs a confounds file with the framewise displacement.")
    if list(columns) not in (["motion"], []) or (source is not None and not columns):
        raise InputError("confound_columns applies to a file. Of a table, pass just those columns.")
    values = np.zeros((n_volumes, 0)) if source is None else as_numbers(source, "confounds").copy()
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or len(values) != n_volumes:
        raise InputError(f"The confounds have shape {values.shape}. Give {n_volumes} rows.")
    names = list(getattr(source, "columns", range(1, values.shape[1] + 1)))
    return Confounds.of(values, "The confounds", names, {})
