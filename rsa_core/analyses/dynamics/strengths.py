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
from rsa_core.inference.latencies import latency_tables
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import align, fixed_parts
from rsa_core.inference.timecourses import Frames, TimeCourses

N_DRAWS = 1000


def strengths(frames: Frames) -> dict[str, pd.DataFrame]:
    """For each fixed model and any mean distance, subjects × times.

    One subject's rows are the conditions, which are then what a bootstrap draws.
    """
    found: dict[str, list[pd.DataFrame]] = {}
    for subject, movie in (item for part in frames.parts for item in part.items()):
        known = np.isfinite(movie.values).any(axis=0) & frames.comparison.counts(movie.conditions)
        values, constant = movie.values / (np.nanstd(movie.values) or 1), np.ones((1, len(known)))
        designs = {DISTANCE: constant} if frames.unbiased else {}
        models, others = ModelSet.of(frames.models, movie.conditions, [subject]), [constant]
        for control in fixed_parts(controls) if (controls := frames.comparison.control_for) else ():
            others.append(align(frames.comparison.expanded(control), movie.conditions).values)
        for name, rows, supports in zip(models.names, models.rows, models.supports, strict=True):
            if supports is None:
                designs[name] = np.vstack([models.rdms.values[rows], *others])
        for name, design in designs.items():
            units = movie.conditions if len(frames.subjects) == 1 else [subject]
            courses = _slopes(values, design, known & np.isfinite(design).all(axis=0), len(units))
            table = pd.DataFrame(courses, units, np.array(movie.names, float))
            found.setdefault(name, []).append(table)
    return {
        name: pd.concat(each).groupby(level=0).mean().sort_index(axis=1)
        for name, each in found.items()
    }


def _slopes(movie: Array, design: Array, known: Array, n_units: int) -> Array:
    """The weight (1, times) of the first row of a design (rows, pairs), by least squares.

    With a unit for each condition, the jackknife's pseudo-values (K, times), to first order: their
    mean is that weight, and their spread shows its error.
    """
    x, y = design[:, known].T, movie[:, known].T
    weights = (inverse := np.linalg.pinv(x)) @ y
    if n_units == 1:
        return weights[:1]
    pulls, parts = inverse[0, :, None] * (y - x @ weights), np.zeros((n_units, len(movie)))
    for side in pair_indices(n_units):
        np.add.at(parts, side[known], pulls)
    return weights[0] + n_units * parts


def with_latencies(
    result: TimeCourses, units: Mapping[str, pd.DataFrame], seed: int
) -> TimeCourses:
    """One region's courses, with the latencies of some of them."""
    latencies, differences = latency_tables({("", k): v for k, v in units.items()}, N_DRAWS, seed)
    differences = differences.drop(columns=["roi_a", "roi_b"])
    return replace(result, latencies=latencies.drop(columns="roi"), differences=differences)
