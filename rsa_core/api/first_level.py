"""The GLM of one run."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.errors import InputError, located
from rsa_core.glm.design import build_design
from rsa_core.glm.events import Events
from rsa_core.glm.fit import fit
from rsa_core.io.confounds import Confounds, filled, read_confounds
from rsa_core.io.events import read_events
from rsa_core.io.images import ImageLike, Scan
from rsa_core.patterns import Patterns
from rsa_core.regions.brains import Brain


def fit_glm(
    bold: ImageLike,
    events: str | PathLike[str] | Any,
    t_r: float,
    mask: ImageLike | Brain | None = None,
    *,
    confounds: str | PathLike[str] | Any = None,
    confound_columns: Sequence[str] = ("motion",),
    condition: str = "trial_type",
    hrf: str = "spm",
    noise: str = "ar1",
    high_pass_s: float | None = 128.0,
    start_time: float = 0.0,
    run: object = 1,
    session: object = 1,
) -> Patterns:
    """Fit one run, for a beta of each condition and prewhitened residuals.

    `events` is a BIDS events file or data frame. `confounds` is an array or data frame with a row
    for each volume, or a file of fMRIPrep's, from which `confound_columns` are taken. Volume i is
    taken at `start_time` + i × `t_r` seconds.

    The channels are the voxels of `mask` in C order, matched to `bold` by affine; without a mask,
    all voxels. For GIFTI, give a list of the hemispheres, whose vertices come left then right; for
    CIFTI the channels are its rows. Those without data are NaN, and estimators leave them out.
    """
    scan = Scan(bold)
    name, n_volumes = scan.name, scan.n_volumes
    if not 0 < t_r < 100:
        raise InputError(f"{name}: the repetition time is {t_r:g}. Give it in seconds.")
    table = events if isinstance(events, Events) else read_events(events, condition)
    nuisance = _confounds(confounds, confound_columns, n_volumes)
    high_pass_s = None if nuisance.has_drift else high_pass_s
    with located(name):
        design = build_design(
            table,
            n_volumes,
            t_r,
            start_time,
            hrf,
            high_pass_s,
            nuisance.values,
            nuisance.non_steady,
        )

    order: Any = slice(None)
    if isinstance(mask, Brain):
        sites = mask
    else:
        region = scan if mask is None else Scan(mask)
        sites = region.whole if mask is None else region.mask()
        order = region.file_order(sites)
    series = scan.series(sites, design.volumes)[order]
    with located(name):
        patterns = fit(series, design, noise, str(run))
    patterns.sessions = [str(session)] * len(patterns.runs)
    return patterns


def _confounds(source: Any, columns: Sequence[str], n_volumes: int) -> Confounds:
    if isinstance(source, str | PathLike):
        return read_confounds(Path(source), columns, n_volumes)
    values = np.zeros((n_volumes, 0)) if source is None else np.array(source, float)
    values = values[:, None] if values.ndim == 1 else values
    if len(values) != n_volumes:
        raise InputError(f"The confounds have {len(values)} rows for {n_volumes} volumes.")
    names = getattr(source, "columns", range(1, values.shape[1] + 1))
    return Confounds(filled(values, "The confounds", names), np.zeros(n_volumes, bool), False)
