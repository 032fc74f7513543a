"""The bootstrap over subjects and conditions. A draw is a vector of counts; nothing is copied."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from rsa_core.arrays import Array, chunks
from rsa_core.errors import InputError

# Given counts of conditions (draws or 1, K), a function from counts of subjects (draws, S) to
# statistics (draws, statistics). NaN marks a degenerate draw.
Statistic: TypeAlias = Callable[[Array], Callable[[Array], Array]]

LEAST_CONDITIONS = 3
MOST_ATTEMPTS = 20  # for each draw asked for


class Draws(NamedTuple):
    """Covariances of the statistics over draws of each factor; None for one that was not drawn."""

    subjects: Array | None
    conditions: Array | None
    both: Array | None
    n_subjects: int
    n_conditions: int

    @property
    def dof(self) -> int:
        sizes = (self.subjects, self.n_subjects), (self.conditions, self.n_conditions)
        return min(size for drawn, size in sizes if drawn is not None) - 1

    def standard_error(self, first: Array, second: Array | None = None) -> Array:
        """The corrected standard error of statistics `first`, or of `first` − `second`."""

        def variance(covariance: Array | None) -> Array:
            if covariance is None:
                return np.zeros(len(first))
            if second is None:
                return covariance[first, first]
            own = covariance[first, first] + covariance[second, second]
            return np.maximum(own - 2 * covariance[first, second], 0)

        v_s, v_c, v_sc = map(variance, (self.subjects, self.conditions, self.both))
        a, b = (n / max(n - 1, 1) for n in (self.n_subjects, self.n_conditions))
        # Drawing both factors counts their interaction three times (Schütt et al. 2023).
        corrected = a * v_s + b * v_c - a * b * (v_sc - v_s - v_c)
        return np.sqrt(np.maximum(np.minimum(corrected, v_sc), np.maximum(a * v_s, b * v_c)))


def bootstrap(
    statistic: Statistic,
    n_subjects: int,
    n_conditions: int,
    generalize: str,
    n_draws: int,
    seed: int,
    at_once: int,
) -> Draws:
    """Draw the factors that `generalize` names. With both, each draw serves all three ways."""
    subject_rng, condition_rng = np.random.default_rng(seed).spawn(2)
    subjects = _counts(subject_rng, n_subjects, n_draws)
    by_subjects, by_conditions, by_both = [], [], []
    if generalize != "conditions":
        full = statistic(np.ones((1, n_conditions)))
        by_subjects = [full(subjects[part]) for part in chunks(n_draws, at_once)]
    done = attempts = 0
    while generalize != "subjects" and done < n_draws:
        conditions = _counts(condition_rng, n_conditions, min(n_draws - done, at_once))
        attempts += len(conditions)
        if attempts > MOST_ATTEMPTS * max(n_draws, 100):
            raise InputError(
                "Nearly every draw of conditions leaves a model or a subject's RDM constant. "
                "Remove models that single out one condition, or set generalize to subjects."
            )
        conditions = conditions[np.count_nonzero(conditions, axis=1) >= LEAST_CONDITIONS]
        if not len(conditions):
            continue
        drawn = statistic(conditions)
        values = drawn(np.ones((len(conditions), n_subjects)))
        sound = np.isfinite(values).all(axis=1)
        by_conditions.append(values[sound])
        if generalize == "both":
            by_both.append(drawn(subjects[done + np.cumsum(sound) - 1])[sound])
        done += int(sound.sum())
    covariances = (
        np.cov(np.concatenate(values), rowvar=False) if values else None
        for values in (by_subjects, by_conditions, by_both)
    )
    return Draws(next(covariances), next(covariances), next(covariances), n_subjects, n_conditions)


def _counts(rng: np.random.Generator, n: int, n_draws: int) -> Array:
    return rng.multinomial(n, np.full(n, 1 / n), n_draws).astype(float)
