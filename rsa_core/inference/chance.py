"""The test against chance. docs/methods.md derives it.

A mean score can stray from chance in two ways. The conditions, and noise, may happen to suit the
model: relabelling the model shows how far. And subjects may truly differ: that shows as variance
between them beyond what the relabelled models have.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from rsa_core.base import Array, stream

TIES = 1e-9
SUBJECTS_TO_FLIP = 6  # the signs of fewer cannot show a p well below .05


class Relabelled(NamedTuple):
    """Scores less chance under relabellings, of which the first leaves the models as they are.

    A column is a model, a place or a time.
    """

    effects: Array  # (subjects, columns), as observed; NaN where a subject has no data
    means: Array  # (relabellings, columns), over subjects
    variances: Array  # (relabellings or fewer, columns), between subjects

    @classmethod
    def of(cls, scores: Array) -> Relabelled:
        """From each subject's scores (relabellings, subjects, columns)."""
        effects = scores - scores.mean(axis=0)
        variances = effects.var(axis=1, ddof=int(scores.shape[1] > 1))
        return cls(effects[0], effects.mean(axis=1), variances)

    @classmethod
    def unchanged(cls, effects: Array) -> Relabelled:
        """For these conditions only, where all that varies is the subjects."""
        zero = np.zeros(effects.shape[1])
        return cls(
            effects,
            np.array([effects.mean(axis=0), zero]),
            np.array([effects.var(0, ddof=1), zero]),
        )

    def take(self, columns: Array) -> Relabelled:
        return Relabelled(*(part[:, columns] for part in self))


class ChanceTest:
    """Tests each column's mean effect, one-sided.

    Parameters
    ----------
    relabelled : Relabelled
    generalize : {"both", "conditions", "subjects"}
    """

    def __init__(self, relabelled: Relabelled, generalize: str) -> None:
        self.effects, means, variances = relabelled
        self.n = np.isfinite(self.effects).sum(axis=0).astype(means.dtype)
        self.observed, self.means = means[0], means
        usual = variances[1:].mean(axis=0)
        # Between subjects, the variance beyond the usual one: in the data, and in the relabellings.
        self.excess = (variances - usual) * (generalize != "conditions")
        self.true_variance = np.maximum(self.excess[0], 0)
        self.excess[0] -= self.true_variance
        if generalize == "subjects":
            self.means = np.zeros_like(means[:1])
        self.by_conditions = np.mean(self.means**2, axis=0)
        self.z = self._z(self.observed, self.true_variance)

    def p(self) -> Array:
        """The mean over relabellings of the chance that true differences make up the rest."""
        gap, se = self.observed - self.means, np.sqrt(self.true_variance / self.n)
        by_subjects = stdtr(np.maximum(self.n - 1, 1), -gap / np.maximum(se, TIES))
        return np.where(se > TIES, by_subjects, gap <= TIES).mean(axis=0)

    def null_z(self, draws: Array, cosines: Array) -> Array:
        """z (draws, columns) of studies in which the null holds. Draw 0 is the study itself.

        Each takes a relabelling in turn, and adds true differences between subjects. Those are the
        observed effects, flipped or rotated: `cosines` (draws, columns) are theirs with a constant.
        """
        mean = self.means[draws % len(self.means)] + cosines * np.sqrt(self.true_variance)
        variance = self.true_variance * self.n / np.maximum(self.n - 1, 1) * (1 - cosines**2)
        z = self._z(mean, variance + self.excess[draws % len(self.excess)])
        z[draws == 0] = self.z
        return z

    def _z(self, mean: Array, excess: Array) -> Array:
        variance = self.by_conditions + np.maximum(excess, 0) / self.n
        return mean / np.maximum(np.sqrt(variance), np.maximum(np.abs(mean) / 1e3, TIES))


def unit_effects(effects: Array) -> Array:
    """Effects (S, columns) whose products with signs are cosines. A missing subject is 0."""
    known = np.where(np.isfinite(effects), effects, 0).astype(float)
    lengths = np.sqrt(np.isfinite(effects).sum(axis=0) * np.sum(known**2, axis=0))
    return known / np.where(lengths > 0, lengths, 1)


def subject_weights(subjects: list[str], n_draws: int, seed: int, rotate: bool) -> Array:
    """Random signs (draws, S), which are alike for a subject in all regions.

    To `rotate` gives directions of the same length instead. They assume normal effects, as a t test
    does, and are not limited to 2^S.
    """
    draws = np.array([stream(seed, f"signs: {name}").normal(size=n_draws) for name in subjects]).T
    return draws / np.sqrt(np.mean(draws**2, axis=1, keepdims=True)) if rotate else np.sign(draws)


def tests_together(
    columns: list[Relabelled], subjects: list[str], generalize: str, n_draws: int, seed: int
) -> tuple[Array, list[Array]]:
    """The p of each single column, and its draws for `corrected_by_maximum`."""
    effects, draws = np.hstack([column.effects for column in columns]), np.arange(n_draws + 1)
    rotate = generalize == "subjects" or len(effects) < SUBJECTS_TO_FLIP
    cosines = subject_weights(subjects, len(draws), seed, rotate) @ unit_effects(effects)
    tests = [ChanceTest(column, generalize) for column in columns]
    null = [test.null_z(draws, cosines[:, [i]])[:, 0] for i, test in enumerate(tests)]
    return np.concatenate([test.p() for test in tests]), [z.astype(np.float32) for z in null]


def corrected_by_maximum(p: Array, null: list[Array]) -> Array:
    """p values corrected for their family, by Westfall and Young's step-down maximum.

    Parameters
    ----------
    p : array (tests,)
    null : list of arrays (draws,)
        Each test's z under the same draws, of which the first is the observed one.
    """
    if len(p) == 1:
        return p
    observed, corrected = np.array([z[0] for z in null]), np.empty(len(p))
    greatest = np.full(min(map(len, null)), -np.inf)
    for test in (order := np.argsort(observed)):
        greatest = np.maximum(greatest, null[test][: len(greatest)])
        corrected[test] = np.mean(greatest >= observed[test] - 1e-5)
    corrected[order[::-1]] = np.maximum.accumulate(corrected[order[::-1]])
    return np.maximum(corrected, p)
