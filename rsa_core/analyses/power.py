"""How often simulated studies recover the true one of some models."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, Progress, checked, stream
from rsa_core.base.options import ALPHA
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.features import classical_scaling
from rsa_core.geometry.sums import Gathered
from rsa_core.inference.averages import Average
from rsa_core.inference.comparison import Comparison, Scorer
from rsa_core.inference.evaluation import evaluate_group
from rsa_core.inference.group import Group
from rsa_core.inference.models import Fixed, align, fixed_parts
from rsa_core.inference.resampling import population
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs

CHANNELS, RUNS, DRAWS, RELABELLINGS = 100, 4, 200, 499
MOST_SUBJECTS = 5000
INDIVIDUALITY = 0.5  # of each subject's own patterns, in units of the model's


@checked
def power(
    models: Fixed,
    subjects: Sequence[int] = (5, 10, 20),
    conditions: Sequence[int] = (),
    noise: Sequence[float] = (4, 8, 16),
    n_studies: int = 50,
    comparator: str | Comparison = "whitened_pearson",
    seed: int = 0,
    estimator: str = "crossnobis",
    generalize: str | None = None,
    correction: str = "max_fdr",
) -> pd.DataFrame:
    """The share of studies whose true model scores highest, and beats all others significantly.

    Models take turns at being true. A study draws its conditions from theirs; by default a quarter,
    half or all of them. `noise` is a run's standard deviation over that of the model's patterns.
    """
    if not (subjects and noise) or max(subjects) > MOST_SUBJECTS or min(noise) < 0:
        raise InputError(f"Give sizes of up to {MOST_SUBJECTS} subjects, and noise of 0 or more.")
    population(generalize, min(subjects), 0)
    parts = fixed_parts(models)
    shared = [c for c in parts[0].conditions if all(c in part.conditions for part in parts)]
    aligned, k = align(parts, shared), len(shared)
    sizes = conditions or sorted({max(min(k, 6), k // share) for share in (4, 2, 1)})
    if not 4 <= min(sizes) <= max(sizes) <= k or not np.isfinite(aligned.values).all():
        raise InputError(
            f"A simulated study needs from 4 to the {k} conditions that the models share, and a "
            "value for every pair. Change power.conditions."
        )
    comparison = Comparison(comparator) if isinstance(comparator, str) else comparator
    measure = comparison.measure(shared, np.ones(k * (k - 1) // 2, bool))
    Scorer(measure, aligned.values).refuse_flat(aligned.names)
    cells, rows = list(product(sizes, noise)), []
    progress = Progress("Simulated studies", len(cells) * n_studies)
    factors = list(map(_factor, aligned.square()))
    for (size, level), study in product(cells, range(n_studies)):
        rng, truth = stream(seed, "power", size, study), study % len(aligned)
        drawn = np.sort(rng.permutation(k)[:size])
        labels = [shared[i] for i in drawn]
        data = _measured(factors[truth][drawn], labels, max(subjects), level, estimator, rng)
        for n in subjects:
            tests = comparison, study, generalize, correction
            rows.append((n, size, level, *_recovered(data[:n], aligned, truth, *tests)))
        progress(1)
    names = ["subjects", "conditions", "noise"]
    table = pd.DataFrame(rows, columns=[*names, "recovered", "significant"])
    return table.groupby(names).mean().reset_index().assign(studies=n_studies)


def _factor(square: Array) -> Array:
    """Features (K, rank) of unit mean square, whose squared distances are nearest to an RDM."""
    features = classical_scaling(square)
    variances = np.mean(features**2, axis=0)
    return features[:, variances > 1e-9 * variances[-1]] / np.sqrt(variances.sum())


def _measured(
    features: Array,
    labels: list[str],
    n_subjects: int,
    noise: float,
    estimator: str,
    rng: np.random.Generator,
) -> RDMs:
    """The RDMs of simulated subjects."""
    k = len(labels)
    true = rng.standard_normal((n_subjects, CHANNELS, features.shape[1])) @ features.T
    true += INDIVIDUALITY * rng.standard_normal(true.shape)
    x = np.tile(true, RUNS) + noise * rng.standard_normal((n_subjects, CHANNELS, RUNS * k))
    design = Patterns(x[0].T, labels * RUNS, np.arange(RUNS * k) // k)
    formula = Estimation(design, estimator, "none").estimator
    x = np.array([formula.arrange(subject.T).T for subject in x])
    return RDMs(formula.distances(x, x, Gathered(np.full(n_subjects, CHANNELS))), labels)


def _recovered(
    data: RDMs,
    models: RDMs,
    truth: int,
    comparison: Comparison,
    seed: int,
    generalize: str | None,
    correction: str,
) -> tuple[bool, bool]:
    name = models.names[truth]
    try:
        region = Average([Group(data, models, comparison, seed)])
        result = evaluate_group(region, generalize, DRAWS, (), RELABELLINGS)
    except InputError:  # on these conditions, a model is constant
        return False, False
    result = result.corrected(correction)
    scores, pairs = result.models["score"].to_numpy(), result.pairs
    best = bool((np.delete(scores, truth) < scores[truth]).all())
    p = [*pairs["p_corrected"][(pairs["model_a"] == name) | (pairs["model_b"] == name)]]
    return best, best and bool(np.max([*p, result.models["p_chance_corrected"][truth]]) < ALPHA)
