"""Differences within subjects between two levels or regions, over time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.contrasts import DISTANCE, paired_subjects
from rsa_core.base import InputError, distinct
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.timecourses import (
    Course,
    Frames,
    Movies,
    TimeCourses,
    course_tables,
    score_courses,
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
    courses = [Course("contrast", name, gap.to_numpy()) for name, gap in gaps.items()]
    seconds = np.array(times, float)
    by_time, peaks, about_tests = course_tables(courses, seconds, "subjects", n_permutations, seed)
    by_subject = pd.concat(gaps, names=["model", "subject"]).set_axis(seconds, axis=1)
    table = by_subject.rename_axis(columns="time").stack().rename("difference").reset_index()
    info = {"comparator": sides[0][2].comparator, "generalize": "subjects"}
    return TimeCourses(table, by_time, peaks, info, distinct(notes + more + lacking + about_tests))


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
        each = [_mean_distances(movies, comparison) for movies in parts]
        effects[DISTANCE] = pd.concat(each).groupby(level=0, sort=False).mean()
    if not models:
        return effects, []
    frames = Frames(parts, models, comparison, "subjects", seed)
    for course in score_courses(frames, pairs, 0)[0]:
        if course.kind != "distance":
            name = course.name.replace(" − ", " - ") if course.kind == "pair" else course.name
            effects[name] = pd.DataFrame(course.effects, frames.subjects, frames.times)
    return effects, frames.notes


def _mean_distances(movies: Movies, comparison: Comparison) -> pd.DataFrame:
    rows = {}
    for subject, movie in movies.items():
        values = movie.values[:, comparison.counts(movie.conditions)]
        rows[subject] = pd.Series(mean_rdm(values.T), movie.names)
    return pd.DataFrame(rows).T.sort_index(axis=1, key=lambda times: times.astype(float))
