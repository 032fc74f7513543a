"""Model scores over time, with their ceilings and a group test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import InputError, Progress, check_choice, counted, distinct, natural
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group import Group
from rsa_core.inference.group_maps import peak_columns
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import Models
from rsa_core.inference.relabelling import Relabeller
from rsa_core.inference.resampling import population
from rsa_core.inference.signflips import sign_flip_test
from rsa_core.rdms import RDMs, mean_rdm


@dataclass(frozen=True)
class TimeCourses:
    """Tables by subject, model and time; by test and time; and of each test's peaks.

    A test is of a model against chance, of a pair of models, or of the mean distance.
    """

    subjects: pd.DataFrame
    timecourses: pd.DataFrame
    peaks: pd.DataFrame
    info: dict[str, Any]
    notes: list[str]


def time_courses(
    movies: Mapping[str, RDMs],
    models: Models,
    comparison: Comparison,
    pairs: Sequence[Sequence[str]],
    n_permutations: int,
    seed: int,
    generalize: str | None = None,
) -> TimeCourses:
    """Score each subject's movie, whose RDMs are named by their times."""
    subjects = sorted(movies, key=natural)
    times = sorted({name for movie in movies.values() for name in movie.names}, key=float)
    aligned = ModelSet.of(models, movies[subjects[0]].conditions, subjects)
    if aligned.flexible:
        raise InputError("Time courses need fixed models. Leave out those with parameters.")
    names = aligned.names
    for name in (name for pair in pairs for name in pair):
        check_choice("model", name, names)
    scores, chance = np.full((2, len(subjects), len(times), len(names)), np.nan)
    distance, ceilings = np.full(scores.shape[:2], np.nan), np.full((len(times), 2), np.nan)
    generalize = population(generalize, len(subjects), len(movies[subjects[0]].conditions))
    paired = [(names.index(a), names.index(b)) for a, b in pairs]
    by_test: list[dict[int, tuple[list[int], Relabelled]]] = [{} for _ in (*names, *pairs)]
    notes, reasons, progress = [], [], Progress("Time points", len(times))
    for t, time in enumerate(times):
        frames = {s: movies[s][time] for s in subjects if time in movies[s].names}
        progress(1)
        try:
            group = Group(RDMs.concatenate(list(frames.values()), frames), models, comparison, seed)
        except InputError as reason:
            reasons.append(str(reason))
            continue
        summary, rows = group.summary(group.scoring(0)), list(map(subjects.index, group.data.names))
        scores[rows, t], chance[rows, t], ceilings[t] = summary
        distance[rows, t] = group.data.values[:, group.measure.present].mean(axis=1)
        notes += group.notes
        if generalize != "subjects":
            relabeller, found = Relabeller(group, n_permutations), summary.scores.T
            columns = [relabeller.model(i) for i in range(len(names))]
            columns += [relabeller.difference(a, b, found[a] - found[b]) for a, b in paired]
            for by_time, column in zip(by_test, columns, strict=True):
                by_time[t] = rows, column
    if len(reasons) == len(times):
        raise InputError(reasons[0])
    notes += [
        f"No scores at {counted(reasons.count(r), 'time point')}. {r}" for r in distinct(reasons)
    ]

    tables = []
    for i, name in enumerate(names):
        means = {"score": mean_rdm(scores[..., i]), "chance": mean_rdm(chance[..., i])}
        means |= {"ceiling_lower": ceilings[:, 0], "ceiling_upper": ceilings[:, 1]}
        tables.append(("model", name, scores[..., i] - chance[..., i], means))
    for a, b in pairs:
        difference = scores[..., names.index(a)] - scores[..., names.index(b)]
        tables.append(("pair", f"{a} − {b}", difference, {}))
    if movies[subjects[0]].info.get("estimator") in CROSSVALIDATED:
        tables.append(("distance", "mean distance", distance, {}))

    seconds = np.array(times, float)
    consecutive = np.column_stack([np.arange(len(times) - 1), np.arange(1, len(times))])
    courses, peaks = [], []
    for (kind, name, effects, levels), by_time in zip_longest(tables, by_test):
        labels = {"test": kind, "model": name}
        results = {"effect": mean_rdm(effects), "se": np.nan, "t": np.nan, "p_fwe": np.nan}
        if len(subjects) > 1 or kind == "model":
            options: dict[str, Any] = {"n_permutations": n_permutations, "seed": seed}
            if by_time:
                options["relabelled"] = _joined(by_time, effects.shape)
                options["generalize"] = generalize if kind == "model" else "both"
            test = sign_flip_test(effects, consecutive, kind == "pair", **options)
            results = {"effect": test.effect, "se": test.se, "t": test.t, "p_fwe": test.p}
            peaks.append(pd.DataFrame(labels | {"time": seconds[test.peaks]} | peak_columns(test)))
            notes += test.notes
        courses.append(pd.DataFrame(labels | {"time": seconds} | levels | results))
    if len(subjects) == 1:
        notes.append("With one subject there is no ceiling, and no test but that against chance.")
    keys = ["subject", "time", "model"]
    index = pd.MultiIndex.from_product([subjects, seconds, names], names=keys)
    by_subject = pd.DataFrame({"score": scores.ravel(), "chance": chance.ravel()}, index)
    info = {"comparator": comparison.comparator, "subjects": len(subjects), "times": len(times)}
    info["generalize"] = generalize
    stacked = (pd.concat(parts, ignore_index=True) for parts in (courses, peaks))
    return TimeCourses(
        by_subject.reset_index(), next(stacked), next(stacked), info, distinct(notes)
    )


def _joined(by_time: dict[int, tuple[list[int], Relabelled]], shape: tuple[int, ...]) -> Relabelled:
    """A column for each time, from the rows of the subjects there and their relabelled scores."""
    columns = [column for _, column in by_time.values()]
    n_means, n_variances = (min(len(column[i]) for column in columns) for i in (1, 2))
    joined = Relabelled(
        np.full(shape, np.nan), *(np.zeros((n, shape[1])) for n in (n_means, n_variances))
    )
    for t, (rows, (effects, means, variances)) in by_time.items():
        joined.effects[rows, t] = effects[:, 0]
        joined.means[:, t], joined.variances[:, t] = means[:n_means, 0], variances[:n_variances, 0]
    return joined
