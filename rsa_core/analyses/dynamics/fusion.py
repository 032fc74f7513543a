"""Model-based fusion: the variance that a movie shares with an fMRI region and one model alone.

For the model A among the others B, that is sr²(MEG, fMRI | B) − sr²(MEG, fMRI | A, B), as in
Hebart et al. (2018).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rsa_core.analyses.partition import Partition, regression_comparator
from rsa_core.base import Array, InputError, distinct
from rsa_core.inference.comparison import Comparison, Scorer
from rsa_core.inference.models import Fixed, align, fixed_parts
from rsa_core.inference.permutation import relabelled
from rsa_core.inference.timecourses import Movies, TimeCourses, tested_courses
from rsa_core.rdms import RDMs, mean_rdm

ORDERS_FOR_CHANCE = 16  # each subject has their own, so that their error is noise to the test


def commonalities(gram: Array, r: Array, names: list[str]) -> Array:
    """From the correlations of the region and then the models, with each other and with the data
    (..., 1 + M): each model's commonality (..., M)."""
    partition = Partition(names, None)
    partition.inflation(gram)

    def of_region(without: list[int]) -> Array:
        return partition.r2(gram, r, without) - partition.r2(gram, r, [0, *without])

    return np.stack([of_region([i]) - of_region([]) for i in range(1, len(names))], axis=-1)


def _of_subject(movie: RDMs, models: RDMs, comparison: Comparison, seed: int, who: str) -> Array:
    """Commonalities (times, M), less their mean when all the models are relabelled together."""
    values = align(models, movie.conditions).values
    present = np.isfinite(values).all(axis=0) & np.isfinite(movie.values).any(axis=0)
    measure = comparison.measure(movie.conditions, present)
    scheme = comparison.scheme(movie.conditions, np.where(present, values, np.nan))
    orders = scheme.orders(ORDERS_FOR_CHANCE + 1, seed, f"fusion of {who}")
    filled = np.where(np.isfinite(values), values, mean_rdm(values.T)[:, None])
    each = np.concatenate(list(relabelled(filled, orders)))  # (orders, models, pairs)
    Scorer(measure, each[0]).refuse_flat(models.names)
    r = Scorer(measure, each.reshape(-1, each.shape[2]))(movie.values).reshape(
        len(movie), *each.shape[:2]
    )
    grams = (Scorer(measure, own)(own) for own in each)
    found = [commonalities(gram, r[:, i], models.names) for i, gram in enumerate(grams)]
    return found[0] - np.mean(found[1:], axis=0)


def fusion_courses(
    parts: Sequence[Movies],
    regions: Fixed,
    models: Fixed,
    comparison: Comparison,
    n_permutations: int,
    seed: int,
) -> TimeCourses:
    """Each region's commonality with each model, tested over subjects. `parts` are averaged."""
    comparison = replace(comparison, comparator=regression_comparator(comparison.comparator))
    brains, models = (RDMs.concatenate(fixed_parts(some)) for some in (regions, models))
    found: dict[str, list[pd.Series]] = {}
    for brain in brains:
        both = RDMs.concatenate([brain, models], [*brain.names, *models.names])
        if len(distinct(both.names)) < len(both):
            raise InputError("The regions and the models each need a name of their own.")
        for subject, movie in (item for part in parts for item in part.items()):
            courses = _of_subject(movie, both, comparison, seed, subject).T
            for name, course in zip(models.names, courses, strict=True):
                series = pd.Series(course, np.array(movie.names, float), name=subject)
                found.setdefault(f"{brain.names[0]}: {name}", []).append(series)
    tables = {
        k: pd.DataFrame(v).groupby(level=0, sort=False).mean().sort_index(axis=1)
        for k, v in found.items()
    }
    return tested_courses(
        tables, "commonality", n_permutations, seed, {"comparator": comparison.comparator}
    )
