"""Maps of model scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError, counted
from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.comparison import Comparison, Scorer
from rsa_core.inference.models import Fixed, align
from rsa_core.patterns import PatternSource
from rsa_core.regions.grids import Volume
from rsa_core.regions.neighbourhoods import Spheres
from rsa_core.regions.searchlight import searchlight


@dataclass(frozen=True)
class ScoreMaps:
    scores: Array  # (x, y, z, models), NaN outside the mask
    models: list[str]
    info: dict[str, Any]
    notes: list[str]


def score_maps(
    patterns: PatternSource,
    mask: Volume,
    models: Fixed,
    radius_mm: float,
    estimation: Estimation,
    comparison: Comparison,
    threads: int,
) -> ScoreMaps:
    """Score the sphere around each voxel of `mask`, whose voxels are the channels in C order."""
    if (n_voxels := np.count_nonzero(mask.data)) != patterns.n_channels:
        raise InputError(
            f"The mask has {n_voxels:,} voxels and the patterns have {patterns.n_channels:,} "
            "channels. Give the mask that the patterns were taken from."
        )
    spheres, conditions = Spheres(mask, radius_mm), estimation.folds.conditions
    aligned = align(models, conditions)
    present = estimation.estimator.measurable & np.isfinite(aligned.values.sum(axis=0))
    measure = comparison.measure(conditions, present)
    scorer = Scorer(measure, aligned.values, np.float32).refuse_flat(aligned.names)
    scores, usable = searchlight(patterns, spheres, estimation, scorer, len(aligned), threads)
    if not usable.any():
        raise InputError("No voxel has data: each is zero or not finite in at least one run.")

    empty, unscored = int((~usable).sum()), int((usable & np.isnan(scores).any(axis=1)).sum())
    info: dict[str, Any] = estimation.info | {"comparator": measure.name}
    info |= {"radius_mm": radius_mm, "voxels_per_sphere": spheres.size}
    info |= {"channels": int(usable.sum()), "channels_left_out": empty}
    info |= {"centres_left_out": unscored, "pairs_left_out": int((~measure.present).sum())}
    notes = list(estimation.notes)
    if empty:
        notes.append(f"Left out {counted(empty, 'voxel')} without data.")
    if unscored:
        notes.append(
            f"No score for {counted(unscored, 'sphere')} with a constant or undefined RDM."
        )
    if lacking := info["pairs_left_out"]:
        notes.append(f"Left out {counted(lacking, 'pair')} of conditions without a value.")
    volumes = np.full((*mask.data.shape, len(aligned)), np.nan, np.float32)
    volumes[mask.data] = scores
    return ScoreMaps(volumes, aligned.names, info, notes)
