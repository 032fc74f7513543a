"""How strongly each model shows in a movie, for its latencies.

A score saturates as the noise falls, and so reaches half of its peak sooner in a cleaner region.
The slope of the distances on the model is in proportion to the signal, whatever the noise.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rsa_core.base import Array, pair_indices
from rsa_core.base.options import DISTANCE
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.latencies import latency_tables
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import align, fixed_parts
from rsa_core.inference.timecourses import Frames, TimeCourses
from rsa_core.rdms import RDMs

N_DRAWS = 1000


def strengths(frames: Frames) -> dict[str, pd.DataFrame]:
    """For each fixed model and any mean distance, subjects × times.

    One subject's rows are the conditions, which are then what a bootstrap draws.
    """
    found: dict[str, list[pd.DataFrame]] = {}
    for subject, movie in (item for part in frames.parts for item in part.items()):
        known = np.isfinite(movie.values).any(axis=0) & frames.comparison.counts(movie.conditions)
        values = np.where(known, movie.values, 0) / (np.nanstd(movie.values) or 1)
        weights = {DISTANCE: known / (known.sum() or 1)} if frames.unbiased else {}
        models = ModelSet.of(frames.models, movie.conditions, [subject])
        for name, rows, supports in zip(models.names, models.rows, models.supports, strict=True):
            if supports is None:
                weights[name] = _slope(models.rdms[rows], known, frames.comparison)
        for name, own in weights.items():
            if len(frames.subjects) == 1:
                courses, units = _by_condition(values, own, len(movie.conditions)), movie.conditions
            else:
                courses, units = (values @ own)[None], [subject]
            found.setdefault(name, []).append(
                pd.DataFrame(courses, units, np.array(movie.names, float))
            )
    return {
        name: pd.concat(each).groupby(level=0).mean().sort_index(axis=1)
        for name, each in found.items()
    }


def _slope(model: RDMs, known: Array, comparison: Comparison) -> Array:
    """The weights of the pairs that give the slope on a model, beside a constant and any
    controls."""
    others = [np.ones((1, len(known)))]
    for control in fixed_parts(comparison.control_for) if comparison.control_for else ():
        others.append(align(comparison.expanded(control), model.conditions).values)
    x = np.vstack([model.values, *others])
    known = known & np.isfinite(x).all(axis=0)
    weights = np.zeros(len(known))
    weights[known] = np.linalg.pinv(x[:, known].T)[0]
    return weights


def _by_condition(values: Array, weights: Array, k: int) -> Array:
    """Courses (K, times) whose mean is the weighted sum, and whose spread shows its error.

    Each pair has two conditions, so a condition's part strays from the mean twice over.
    """
    terms, parts = (values * weights).T, np.zeros((k, len(values)))
    for side in pair_indices(k):
        np.add.at(parts, side, terms * k / 2)
    return 2 * parts - parts.mean(axis=0)


def with_latencies(
    result: TimeCourses, units: Mapping[str, pd.DataFrame], seed: int
) -> TimeCourses:
    """One region's courses, with the latencies of some of them."""
    latencies, differences = latency_tables({("", k): v for k, v in units.items()}, N_DRAWS, seed)
    differences = differences.drop(columns=["roi_a", "roi_b"])
    return replace(result, latencies=latencies.drop(columns="roi"), differences=differences)
