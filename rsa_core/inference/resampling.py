"""The bootstrap over subjects and conditions. A draw is a vector of counts; nothing is copied."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, check_choice, chunks, options, stream

LEAST_CONDITIONS = 3
MOST_ATTEMPTS = 20  # for each draw asked for


class Statistic:
    """What the bootstrap computes under each draw."""

    n_subjects: int
    n_conditions: int
    draws_at_once: int
    least_conditions = LEAST_CONDITIONS  # distinct ones in a draw
    averaged = 0  # over how many random fold assignments its value is reported; 0 without folds

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        """From counts of conditions (draws, K), a function of counts of subjects (draws, S).

        That gives (draws, fold assignments, statistics), with NaN for a degenerate draw. Without
        folds, one row of conditions serves any number of draws of subjects.
        """
        raise NotImplementedError

    def over_subjects(self, subjects: Array) -> Array:
        """The same for draws of subjects (draws, S) alone."""
        whole = None if self.averaged else self(np.ones((1, self.n_conditions)))
        parts = []
        for part in chunks(len(subjects), self.draws_at_once):
            drawn = whole or self(np.ones((part.stop - part.start, self.n_conditions)))
            parts.append(drawn(subjects[part]))
        return np.concatenate(parts)


class Spread:
    """How statistics (draws, fold assignments, statistics) vary over draws."""

    def __init__(self, values: Array, averaged: int) -> None:
        self.n_draws, self.n, self.averaged = values.shape[0], values.shape[1], averaged
        centred = values - values.mean(axis=0)
        means, singles = centred.mean(axis=1), centred.reshape(-1, values.shape[2])
        self.of_means = means.T @ means / (self.n_draws - 1)
        self.of_single = singles.T @ singles / (self.n_draws - 1) / self.n

    def variance(self, first: Array, second: Array | None) -> Array:
        """The variance of statistics `first` or `first` − `second`, as they are reported."""

        def of(covariance: Array) -> Array:
            if second is None:
                return covariance[first, first]
            variances = covariance[first, first] + covariance[second, second]
            return np.maximum(variances - 2 * covariance[first, second], 0)

        if self.n == 1:
            return of(self.of_means)
        single = of(self.of_single)
        without_folds = (self.n * of(self.of_means) - single) / (self.n - 1)
        # A difference of variances is not trusted below its own Monte Carlo error.
        without_folds = np.maximum(without_folds, single / np.sqrt(self.n_draws))
        return without_folds + (single - without_folds) / self.averaged


class Draws(NamedTuple):
    """The spread over draws of each factor; None for one that was not drawn."""

    subjects: Spread | None
    conditions: Spread | None
    both: Spread | None
    n_subjects: int
    n_conditions: int

    @property
    def dof(self) -> int:
        sizes = (self.subjects, self.n_subjects), (self.conditions, self.n_conditions)
        return min(size for drawn, size in sizes if drawn is not None) - 1

    def standard_error(self, first: Array, second: Array | None = None) -> Array:
        """The corrected standard error of statistics `first`, or of `first` − `second`."""
        spreads = self.subjects, self.conditions, self.both
        v_s, v_c, v_sc = (s.variance(first, second) if s else np.zeros(len(first)) for s in spreads)
        a, b = (n / max(n - 1, 1) for n in (self.n_subjects, self.n_conditions))
        # Drawing both factors counts their interaction three times (Schütt et al. 2023).
        corrected = a * v_s + b * v_c - a * b * (v_sc - v_s - v_c)
        return np.sqrt(np.maximum(np.minimum(corrected, v_sc), np.maximum(a * v_s, b * v_c)))


def population(generalize: str | None, n_subjects: int, n_conditions: int) -> str:
    generalize = generalize or options.default_generalize(n_subjects, n_conditions)
    check_choice("population to generalize to", generalize, options.names(options.Generalize))
    if generalize != "conditions" and n_subjects == 1:
        raise InputError(
            f'generalize "{generalize}" needs two subjects or more, and there is one. '
            'Use "conditions".'
        )
    return generalize


def can_resample(statistic: Statistic, generalize: str) -> bool:
    """Whether there are enough conditions for sound draws to differ from the sample."""
    return generalize == "subjects" or statistic.n_conditions >= statistic.least_conditions * 4 // 3


@np.errstate(divide="ignore", invalid="ignore")  # a draw may hold no pair that counts
def bootstrap(statistic: Statistic, generalize: str, n_draws: int, seed: int) -> Draws:
    """Draw the factors that `generalize` names. With both, each draw serves all three ways."""
    if n_draws < 2:
        raise InputError(f"n_bootstrap is {n_draws}, and a variance needs 2 draws or more.")
    n_subjects, n_conditions = statistic.n_subjects, statistic.n_conditions
    at_once = statistic.draws_at_once
    if not can_resample(statistic, generalize):
        n = statistic(np.ones((1, n_conditions)))(np.ones((1, n_subjects))).shape[2]
        unknown = Spread(np.full((2, 1, n), np.nan), 0)
        of_subjects = unknown if generalize == "both" else None
        return Draws(of_subjects, unknown, None, n_subjects, n_conditions)
    subject_rng, condition_rng = stream(seed, "bootstrap").spawn(2)
    subjects = _counts(subject_rng, n_subjects, n_draws)
    by_subjects, by_conditions, by_both = [], [], []
    if generalize != "conditions":
        by_subjects.append(statistic.over_subjects(subjects))
    done = attempts = 0
    while generalize != "subjects" and done < n_draws:
        conditions = _counts(condition_rng, n_conditions, min(n_draws - done, at_once))
        attempts += len(conditions)
        if attempts > MOST_ATTEMPTS * max(n_draws, 100):
            raise InputError(
                "Nearly every draw of conditions leaves a model or a subject's RDM constant. "
                "Remove models that single out one condition, or set generalize to subjects."
            )
        conditions = conditions[np.count_nonzero(conditions, axis=1) >= statistic.least_conditions]
        if not len(conditions):
            continue
        drawn = statistic(conditions)
        values = drawn(np.ones((len(conditions), n_subjects)))
        sound = np.isfinite(values).all(axis=(1, 2))
        by_conditions.append(values[sound])
        if generalize == "both":
            by_both.append(drawn(subjects[done + np.cumsum(sound) - 1])[sound])
        done += int(sound.sum())
    spreads = (
        Spread(np.concatenate(values), statistic.averaged) if values else None
        for values in (by_subjects, by_conditions, by_both)
    )
    return Draws(next(spreads), next(spreads), next(spreads), n_subjects, n_conditions)


def _counts(rng: np.random.Generator, n: int, n_draws: int) -> Array:
    return rng.multinomial(n, np.full(n, 1 / n), n_draws).astype(float)
