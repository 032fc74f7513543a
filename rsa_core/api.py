"""Public functions that take paths and images, above both the readers and the mathematics."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rsa_core.errors import InputError, located
from rsa_core.glm.design import build_design
from rsa_core.glm.events import Events
from rsa_core.glm.fit import fit
from rsa_core.io import images
from rsa_core.io.confounds import Confounds, filled, read_confounds
from rsa_core.io.events import read_events
from rsa_core.patterns import Patterns

if TYPE_CHECKING:
    from rsa_core.geometry.transforms import Transform
    from rsa_core.inference.models import Fixed


def fit_glm(
    bold: images.ImageLike,
    events: str | PathLike[str] | Any,
    t_r: float,
    mask: images.ImageLike | None = None,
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
    all voxels. Those without data are NaN, and estimators leave them out.
    """
    image = images.open_image(bold)
    name, n_volumes = images.name_of(image), images.count_volumes(image)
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

    region = images.whole_grid(image) if mask is None else images.read_mask(mask)
    series = images.read_series(image, region, design.volumes)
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


def run_searchlight(
    patterns: Patterns,
    mask: images.ImageLike,
    models: "Fixed",
    radius_mm: float = 6.0,
    estimator: str = "crossnobis",
    noise: str | None = None,
    comparator: str = "whitened_pearson",
    threads: int = 1,
    *,
    folds: str = "runs",
    transform: "str | Transform | None" = None,
    control_for: "Fixed | None" = None,
    sigma_k: Any = None,
) -> images.Image:
    """A 4-D image of scores, with a volume for each model and NaN outside the mask.

    The channels of `patterns` are the voxels of `mask` in C order. Each centre gets what
    `estimate_rdms` and `compare` give for its sphere. The image's `extra` says what was used and
    what was left out.
    """
    from rsa_core.geometry.estimation import Estimation
    from rsa_core.inference.comparison import Comparison
    from rsa_core.inference.maps import score_maps

    region = images.read_mask(mask)
    estimation = Estimation(patterns, estimator, noise, folds)
    comparison = Comparison(
        comparator, transform, control_for, sigma_k, estimation.folds.conditions
    )
    maps = score_maps(patterns, region, models, radius_mm, estimation, comparison, threads)
    image = images.as_image(region._replace(data=maps.scores))
    image.extra.update(maps.info, models=maps.models, notes=maps.notes)
    return image
