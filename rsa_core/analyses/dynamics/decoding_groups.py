"""The group's accuracies over time, from what each subject's decoding gave."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.inference.timecourses import TimeCourses, tested_courses

type Subjects = Mapping[str, Mapping[str, Any]]
ACCURACY = "accuracy"


def _tested(courses: Mapping[str, Subjects], n_permutations: int, seed: int) -> TimeCourses:
    """From each named course's subjects, with their `times`, `accuracy` and `chance`."""

    def table(subjects: Subjects, key: str) -> pd.DataFrame:
        rows = {
            s: pd.Series(np.atleast_2d(own[key])[0], own["times"]) for s, own in subjects.items()
        }
        return pd.DataFrame(rows).T

    accuracy, chance = (
        {k: table(v, key) for k, v in courses.items()} for key in (ACCURACY, "chance")
    )
    effects = {name: accuracy[name] - chance[name] for name in courses}
    effects = {name: own for name, own in effects.items() if own.notna().any(axis=None)}
    draws = {name: np.asarray(next(iter(own.values()))[ACCURACY]) for name, own in courses.items()}
    result = tested_courses(effects, ACCURACY, n_permutations, seed, {}, draws)
    keys = ["model", "subject", "time"]
    levels = pd.concat(chance).stack().rename_axis(keys).rename("chance")
    subjects = result.subjects.join(levels, on=keys)
    subjects[ACCURACY] += subjects["chance"]
    means = subjects.groupby(["model", "time"])[[ACCURACY, "chance"]].mean()
    by_time = result.timecourses.join(
        means.rename(columns={ACCURACY: "score"}), on=["model", "time"]
    )
    return replace(result, subjects=subjects, timecourses=by_time)


def accuracy_tables(
    subjects: Subjects, n_permutations: int, seed: int
) -> tuple[TimeCourses, pd.DataFrame]:
    """From each `accuracy_course`: the tests, and the units × times for its latencies."""
    result = _tested({ACCURACY: subjects}, n_permutations, seed)
    if len(subjects) == 1:
        (own,) = subjects.values()
        units = pd.DataFrame(
            np.subtract(own["recall"], own["chance"]), own["classes"], own["times"]
        )
    else:
        table = result.subjects.assign(effect=lambda rows: rows[ACCURACY] - rows["chance"])
        units = table.pivot(index="subject", columns="time", values="effect")
    return replace(result, subjects=result.subjects.drop(columns="model")), units


def transfer_tables(subjects: Subjects, n_permutations: int, seed: int) -> TimeCourses:
    """From each one's `transfer_courses`, a course for each level to train and to test on."""
    courses: dict[str, dict[str, Any]] = {}
    levels = {}
    for subject, own in subjects.items():
        for course in own["courses"]:
            levels[name := f"{course['train']} → {course['test']}"] = (
                course["train"],
                course["test"],
            )
            courses.setdefault(name, {})[subject] = {"times": own["times"], **course}
    result = _tested(courses, n_permutations, seed)
    names = pd.DataFrame(levels, ["train", "test"]).T
    return replace(result, subjects=result.subjects.join(names, on="model").drop(columns="model"))
