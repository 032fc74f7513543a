"""Standard errors for the tests between models, where few conditions make the bootstrap's too wide.

A score is nearly a mean over pairs of conditions. Resampling counts what the pairs add beyond their
conditions two or three times. Leaving out two conditions at a time measures that excess (Efron and
Stein 1981). A third of it is taken off: with half, up to 8% of true nulls would be rejected.
"""

import numpy as np

from rsa_core.base import Array, chunks, pair_indices
from rsa_core.inference.averages import Weighted

CONDITIONS = range(8, 17)  # with more, and for cosines, the bootstrap is as powerful


@np.errstate(divide="ignore", invalid="ignore")
def errors_of_differences(scoring: Weighted, over_subjects: bool) -> Array:
    """The standard error of each pair of models' difference; NaN where it is undefined.

    Parameters
    ----------
    scoring : Weighted
        Of fixed models.
    over_subjects : bool
        Whether the subjects are a sample too.
    """
    k, n = scoring.n_conditions, scoring.n_subjects
    (first, second), single = pair_indices(k), np.eye(k)
    kept = 1 - np.vstack([np.zeros(k), single, single[first] + single[second]])
    batches = chunks(len(kept), scoring.draws_at_once)
    scores = np.concatenate([scoring.scores_under(kept[part]) for part in batches])
    errors = []
    for a, b in zip(*pair_indices(scores.shape[2]), strict=True):
        differences = scores[..., a] - scores[..., b]
        variance = _over_conditions(differences.mean(axis=1, keepdims=True), k)[0]
        if over_subjects:
            # Both variances hold the noise of single subjects, so one gives its share back.
            by_subjects = differences[0].var(ddof=1) / n
            shared = (n * variance - _over_conditions(differences, k).mean()) / (n - 1)
            variance = np.max([by_subjects + shared, by_subjects, variance])
        errors.append(np.sqrt(variance))
    return np.array(errors)


def _over_conditions(values: Array, k: int) -> Array:
    """The variance of each column, from its value with all conditions, without one, without two."""
    (whole,), less_one, less_two = np.split(values, [1, 1 + k])
    first, second = pair_indices(k)
    jackknife = (k - 1) * less_one.var(axis=0)
    by_pairs = k * whole - (k - 1) * (less_one[first] + less_one[second]) + (k - 2) * less_two
    excess = by_pairs.var(axis=0) * len(first) / (k * (k + 1))
    return np.maximum(jackknife - excess / 3, jackknife / 2)
