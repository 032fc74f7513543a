"""Differences within subjects between two levels or regions, over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.contrasts import paired_subjects
from rsa_core.base import InputError, distinct
from rsa_core.base.options import DISTANCE
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.timecourses import (
    Frames,
    Movies,
    TimeCourses,
    score_courses,
    tested_courses,
)
from rsa_core.rdms import mean_rdm

Side = tuple[Sequence[Movies], Any, Comparison]  # the parts to average, the models, the comparison


def contrast_courses(
    sides: Sequence[Side],
    unbiased: bool,
    pairs: Sequence[Sequence[str]],
    n_permutations: int,
    seed: int,
) -> TimeCourses:
    """The first side less the second, tested over subjects on both sides with TFCE."""
    (first, notes), (second, more) = (_effects(*side, unbiased, pairs, seed) for side in sides)
    if not first:
        raise InputError("A contrast needs models, or cross-validated distances.")
    a, b = next(iter(first.values())), next(iter(second.values()))
    subjects, lacking = paired_subjects(a.index.tolist(), b.index.tolist())
    if not (times := [time for time in a.columns if time in b.columns]):
        raise InputError("The two sides have no time in common.")
    gaps = {name: (first[name] - second[name]).loc[subjects, times] for name in first}
    gaps = {name: gap.set_axis(np.array(times, float), axis=1) for name, gap in gaps.items()}
    result = tested_courses(
        gaps, "contrast", n_permutations, seed, {"comparator": sides[0][2].comparator}
    )
    table = result.subjects.rename(columns={"contrast": "difference"})
    return replace(result, subjects=table, notes=distinct(notes + more + lacking + result.notes))


def _effects(
    parts: Sequence[Movies],
    models: Any,
    comparison: Comparison,
    unbiased: bool,
    pairs: Sequence[Sequence[str]],
    seed: int,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Of the mean distance, each model and each pair: subjects × times. And notes."""
    effects = {}
    if unbiased:
        effects[DISTANCE] = mean_distances(parts, comparison)
    if not models:
        return effects, []
    frames = Frames(parts, models, comparison, "subjects", seed)
    for course in score_courses(frames, pairs, 0)[0]:
        if course.kind != "distance":
            name = course.name.replace(" − ", " - ") if course.kind == "pair" else course.name
            effects[name] = pd.DataFrame(course.effects, frames.subjects, frames.times)
    return effects, frames.notes


def mean_distances(parts: Sequence[Movies], comparison: Comparison) -> pd.DataFrame:
    """Subjects × times, averaged over the parts of a region."""
    rows = []
    for subject, movie in (item for movies in parts for item in movies.items()):
        values = movie.values[:, comparison.counts(movie.conditions)]
        rows.append(pd.Series(mean_rdm(values.T), movie.names, name=subject))
    table = pd.DataFrame(rows).groupby(level=0, sort=False).mean()
    return table.sort_index(axis=1, key=lambda times: times.astype(float))
