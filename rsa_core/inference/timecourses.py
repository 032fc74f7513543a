"""Model scores over time, with their ceilings and a group test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, Progress, check_choice, counted, distinct, natural
from rsa_core.base.options import DISTANCE
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.inference.averages import Average
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group import Group
from rsa_core.inference.group_maps import peak_columns
from rsa_core.inference.information import MeanDistance
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import Stepwise
from rsa_core.inference.relabelling import as_column
from rsa_core.inference.resampling import population
from rsa_core.inference.signflips import consecutive, sign_flip_test
from rsa_core.rdms import RDMs, mean_rdm

ASSIGNMENTS = 4  # of folds, over which a flexible model's score at one time is averaged
Movies = Mapping[str, RDMs]  # by subject, each with its RDMs named by their times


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
    weights: pd.DataFrame | None = None  # of flexible models, at each time
    latencies: pd.DataFrame | None = None  # each model's onset and peak, with their intervals
    differences: pd.DataFrame | None = None  # between those


@dataclass
class Course:
    """One test over time: its subjects' effects (S, times), and what its table also shows."""

    kind: str
    name: str
    effects: Array
    levels: dict[str, Array] = field(default_factory=dict)
    # By time, the rows of the subjects there and their relabelled scores.
    relabelled: dict[int, tuple[list[int], Relabelled]] = field(default_factory=dict)


class Frames:
    """The group at each time. `parts` are averaged, and each has a movie for each subject."""

    def __init__(
        self,
        parts: Sequence[Movies],
        models: Any,
        comparison: Comparison,
        generalize: str | None,
        seed: int,
    ) -> None:
        self.parts, self.models, self.comparison, self.seed = parts, models, comparison, seed
        movies = [movie for part in parts for movie in part.values()]
        self.subjects = sorted({subject for part in parts for subject in part}, key=natural)
        self.times = sorted({name for movie in movies for name in movie.names}, key=float)
        self.shape, conditions = (len(self.subjects), len(self.times)), movies[0].conditions
        aligned = ModelSet.of(models, conditions, self.subjects)
        self.weights: list[tuple[float, str, str, float]] = []
        self.names, self.unbiased = aligned.names, movies[0].info.get("estimator") in CROSSVALIDATED
        self.generalize = population(
            generalize, len(self.subjects), len(comparison.units(conditions))
        )
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[tuple[int, list[int], Average]]:
        """Each time that can be scored: its number, the rows of its subjects, and their group."""
        reasons, progress = [], Progress("Time points", len(self.times))
        for t, time in enumerate(self.times):
            progress(1)
            try:
                region = self.at(time)
            except InputError as reason:
                reasons.append(str(reason))
                continue
            yield t, list(map(self.subjects.index, region.subjects)), region
        if len(reasons) == len(self.times):
            raise InputError(reasons[0])
        for text in distinct(reasons):
            self.notes.append(f"No scores at {counted(reasons.count(text), 'time point')}. {text}")

    def at(self, time: str) -> Average:
        stacks = {str(i): frame_of(part, time) for i, part in enumerate(self.parts, 1)}
        models = self.models
        if isinstance(models, Sequence | Stepwise):
            listed = models if isinstance(models, Sequence) else [models]
            models = [m.at(float(time)) if isinstance(m, Stepwise) else m for m in listed]
        return Average.of(stacks, models, self.comparison, self.seed)

    def index(self, names: list[str]) -> pd.MultiIndex:
        labels = [self.subjects, np.array(self.times, float), names]
        return pd.MultiIndex.from_product(labels, names=["subject", "time", "model"])

    def tested(self, courses: list[Course], by_subject: pd.DataFrame, n_draws: int) -> TimeCourses:
        seconds = np.array(self.times, float)
        by_time, peaks, notes = course_tables(courses, seconds, self.generalize, n_draws, self.seed)
        info: dict[str, Any] = {"comparator": self.comparison.comparator}
        info |= {"subjects": self.shape[0], "times": self.shape[1], "generalize": self.generalize}
        weights = pd.DataFrame(self.weights, columns=["time", "model", "component", "weight"])
        weights = weights.groupby(list(weights)[:-1], sort=False, as_index=False).mean()
        notes = distinct(self.notes + notes)
        return TimeCourses(by_subject.reset_index(), by_time, peaks, info, notes, weights)


def frame_of(movies: Movies, time: str) -> RDMs:
    """The RDMs of the subjects who have this time."""
    frames = {
        s: movie[movie.names.index(time)] for s, movie in movies.items() if time in movie.names
    }
    return RDMs.concatenate(list(frames.values()), frames)


def time_courses(
    frames: Frames, pairs: Sequence[Sequence[str]], n_permutations: int
) -> TimeCourses:
    """Score each subject's movie, and test each model, each pair and the mean distance."""
    return frames.tested(*score_courses(frames, pairs, n_permutations), n_permutations)


def score_courses(
    frames: Frames, pairs: Sequence[Sequence[str]], n_permutations: int
) -> tuple[list[Course], pd.DataFrame]:
    """The courses to test, and the table of each subject's scores."""
    names, relabels = frames.names, frames.generalize != "subjects"
    for name in (name for pair in pairs for name in pair):
        check_choice("model", name, names)
    scores, chance = np.full((2, *frames.shape, len(names)), np.nan)
    ceilings = np.full((len(frames.times), len(names), 2), np.nan)
    of_models = [Course("model", name, np.full(frames.shape, np.nan)) for name in names]
    of_pairs = [Course("pair", f"{a} − {b}", np.full(frames.shape, np.nan)) for a, b in pairs]
    distance = Course("distance", DISTANCE, np.full(frames.shape, np.nan))
    for t, rows, region in frames:
        others: dict[int, tuple[Array, Array]] = {}
        if region.names != names:
            raise InputError(region.notes[-1])  # too few conditions to fit a model
        flexible = region.groups[0].models.flexible
        for which in _apart(region.sets(), flexible):
            some, fitted = region.only(which), which[0] in flexible
            scoring = some.scoring(ASSIGNMENTS if fitted else 0)
            summary, places = some.summary(scoring), np.ix_(rows, [t], which)
            scores[places], chance[places] = summary.scores[:, None], summary.chance[:, None]
            ceilings[t, which] = summary.ceiling
            if fitted:
                weights = list(map(Group.weights, some.groups, scoring.parts, strict=True))
                frames.weights += [(float(frames.times[t]), *row) for own in weights for row in own]
                some = Average(list(map(Group.mixed, some.groups, scoring.parts, strict=True)))
            if relabels:
                draws = some.relabelled(n_permutations)
                if fitted:
                    draws = list(
                        map(_as_fitted, draws, (summary.scores - summary.chance).T, strict=True)
                    )
                others.update(zip(which, draws, strict=True))
        for i in others:
            of_models[i].relabelled[t] = rows, as_column(*others[i])
        for course, (a, b) in zip(
            of_pairs, (map(names.index, pair) for pair in pairs), strict=True
        ):
            course.effects[:, t] = scores[:, t, a] - scores[:, t, b]
            if relabels:
                each, means = (x - y for x, y in zip(others[a], others[b], strict=True))
                each[0], means[0] = course.effects[rows, t], course.effects[rows, t].mean()
                course.relabelled[t] = rows, as_column(each, means)
        parts = [MeanDistance(group.data, frames.comparison.cells) for group in region.groups]
        distance.effects[rows, t] = np.mean([part.by_subject for part in parts], axis=0)
        frames.notes += region.notes
    for i, course in enumerate(of_models):
        course.effects = scores[..., i] - chance[..., i]
        course.levels = {"score": mean_rdm(scores[..., i]), "chance": mean_rdm(chance[..., i])}
        course.levels |= {"ceiling_lower": ceilings[:, i, 0], "ceiling_upper": ceilings[:, i, 1]}
    by_subject = pd.DataFrame(
        {"score": scores.ravel(), "chance": chance.ravel()}, frames.index(names)
    )
    return [*of_models, *of_pairs, *([distance] if frames.unbiased else [])], by_subject


def _apart(sets: list[list[int]], flexible: list[int]) -> list[list[int]]:
    """Flexible models go alone, so that the others' scores are not cross-validated too."""
    parts = ([i for i in own if (i in flexible) == kind] for own in sets for kind in (False, True))
    return [part for part in parts if part]


def _as_fitted(draws: tuple[Array, Array], effects: Array) -> tuple[Array, Array]:
    """Relabellings of a fitted mixture stand in for new fits, which at each time would take hours.

    Their variance is doubled, since a condition is scored once and also chooses the weights.
    """
    each, means = (np.sqrt(2) * part for part in draws)
    each[0], means[0] = effects, effects.mean()
    return each, means


def tested_courses(
    effects: Mapping[str, pd.DataFrame],
    kind: str,
    n_permutations: int,
    seed: int,
    info: dict[str, Any],
    draws: Mapping[str, Array] | None = None,
) -> TimeCourses:
    """Named effects (subjects × times), tested over subjects.

    One subject is tested by their own `draws` (1 + permutations, times), if there are any.
    """
    by_subject = pd.concat(effects, names=["model", "subject"]).sort_index(axis=1)
    courses = [Course(kind, name, by_subject.loc[name].to_numpy()) for name in effects]
    for course in courses if draws and len(courses[0].effects) == 1 else ():
        assert draws
        for t, column in enumerate(np.nan_to_num(draws[course.name]).T):
            course.relabelled[t] = [0], Relabelled.of(column[:, None, None])
    generalize, seconds = "conditions" if courses[0].relabelled else "subjects", by_subject.columns
    tables = course_tables(courses, seconds.to_numpy(float), generalize, n_permutations, seed)
    table = by_subject.rename_axis(columns="time").stack().rename(kind).reset_index()
    return TimeCourses(table, *tables[:2], info | {"generalize": generalize}, distinct(tables[2]))


def course_tables(
    courses: list[Course], seconds: Array, generalize: str, n_permutations: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The tables by time and of peaks, and notes. Differences are tested on both sides."""
    tables, peaks, notes = [], [pd.DataFrame(columns=["test", "model", "time"])], []
    for course in courses:
        labels, effects = {"test": course.kind, "model": course.name}, course.effects
        two_sided = course.kind in ("pair", "contrast")
        results = {"effect": mean_rdm(effects), "se": np.nan, "t": np.nan, "p_fwe": np.nan}
        if len(effects) > 1 or (course.relabelled and not two_sided):
            options: dict[str, Any] = {"n_permutations": n_permutations, "seed": seed}
            if course.relabelled:
                options["relabelled"] = _joined(course.relabelled, effects.shape)
                options["generalize"] = "both" if two_sided else generalize
            test = sign_flip_test(effects, consecutive(len(seconds)), two_sided, **options)
            results = {"effect": test.effect, "se": test.se, "t": test.t, "p_fwe": test.p}
            peaks.append(pd.DataFrame(labels | {"time": seconds[test.peaks]} | peak_columns(test)))
            notes += test.notes
        tables.append(pd.DataFrame(labels | {"time": seconds} | course.levels | results))
        if len(effects) == 1:
            notes.append(
                "With one subject there is no ceiling, and no test but that against chance."
            )
    return (
        pd.concat(tables, ignore_index=True),
        pd.concat(peaks[1:] or peaks, ignore_index=True),
        notes,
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
