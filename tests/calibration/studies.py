"""Simulated studies in which each null hypothesis holds for the population that is tested.

Conditions have two sets of features, a and b, that count equally on average. A subject weighs them
in their own way, adds features of their own, and is measured with noise in two runs.

With `subjects` the conditions are fixed, and a null has to hold on them: b is then a with the
conditions swapped in pairs, and signal that is unrelated to a model is each subject's own. With
`conditions` the subjects are fixed, and their weights are balanced.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

import rsa_core as rsa
from tests.samples import labels

N_FEATURES, N_CHANNELS, NOISE = 3, 40, 3.0
BLOCK = 100  # studies that share the factor that is not generalised over


@dataclass(frozen=True)
class Case:
    n_subjects: int
    n_conditions: int
    generalize: str
    comparator: str


def measure(features, rng):
    """Crossnobis RDMs of subjects' features (S, K, F), from two noisy runs."""
    # Orthonormal loadings, so that a subject weighs the features just as stated.
    loadings = np.linalg.qr(rng.normal(size=(len(features), N_CHANNELS, features.shape[2])))[0]
    patterns = features @ loadings.mT * N_CHANNELS**0.5
    first, second = patterns + NOISE * rng.normal(size=(2, *patterns.shape))
    moments = first @ second.mT / N_CHANNELS
    own = np.diagonal(moments, axis1=1, axis2=2)
    squares = own[:, :, None] + own[:, None] - moments - moments.mT
    return rsa.RDMs(squares, labels(features.shape[1]))


def simulate(case, number):
    """Data that a and b explain equally, data with unrelated signal, and the models' features."""
    rng, fixed = np.random.default_rng([1, number]), np.random.default_rng([2, number // BLOCK])
    shape = case.n_subjects, case.n_conditions, N_FEATURES
    a, b = rng.normal(size=(2, *shape[1:]))
    tilt = rng.uniform(-0.7, 0.7, case.n_subjects)
    if case.generalize == "subjects":
        a = fixed.normal(size=shape[1:])
        b = a[np.arange(case.n_conditions) ^ 1]
    elif case.generalize == "conditions":
        tilt = np.linspace(-0.7, 0.7, case.n_subjects + 2)[1:-1]
    own, tilt = rng.normal(size=shape), tilt[:, None, None]
    related = measure(np.concatenate([(1 + tilt) ** 0.5 * a, (1 - tilt) ** 0.5 * b, own], 2), rng)
    unrelated = measure(2**0.5 * own, rng) if case.generalize == "subjects" else related
    return related, unrelated, a, b, rng


def fixed_models(case, number, n_bootstrap=500):
    related, unrelated, a, b, rng = simulate(case, number)
    a, b, other = (pdist(f, "sqeuclidean") for f in (a, b, rng.normal(size=a.shape)))
    # The subjects' own features add the same to every distance, on average.
    binary = pdist(rng.permutation(case.n_conditions)[:, None] % 2)
    models = rsa.RDMs([a, b, a + b + 2 * N_FEATURES, other], related.conditions)
    nulls = rsa.RDMs([other, binary], related.conditions)
    method = case.comparator, case.generalize
    result = rsa.evaluate(related, models, *method, n_bootstrap, number, n_permutations=999)
    draws = n_bootstrap if case.generalize == "subjects" else 2  # other tests of chance need none
    chance = rsa.evaluate(unrelated, nulls, *method, draws, number, n_permutations=999).models
    return {
        "equal": result.pairs["p"][0] < 0.05,
        "unrelated": chance["p_chance"][0] <= 0.05,
        "unrelated_01": chance["p_chance"][0] <= 0.01,
        "binary": chance["p_chance"][1] <= 0.05,
        "ceiling": result.models["p_ceiling"][2] < 0.05,
        "power_chance": result.models["p_chance"][0] < 0.05,
        "power_pair": result.pairs["p"][1] < 0.05 and result.pairs["difference"][1] < 0,
        **result.models.loc[0, ["score", "ci_low", "ci_high"]],
    }


def weighted_model(case, number, n_bootstrap=100):
    _, unrelated, a, _, rng = simulate(case, number)
    parts = [pdist(f, "sqeuclidean") for f in rng.normal(size=(30, *a.shape))]
    model = rsa.weighted_model(rsa.RDMs(parts, unrelated.conditions))
    draws = n_bootstrap if case.generalize == "subjects" else 2
    method = case.comparator, case.generalize, draws, number
    result = rsa.evaluate(unrelated, model, *method, n_permutations=39)
    return {"weighted": result.models["p_chance"][0] <= 0.05}


def rates(study, case, n_studies, **options):
    """The share of studies with each outcome."""
    outcomes = [study(case, number, **options) for number in range(n_studies)]
    columns = {key: np.array([outcome[key] for outcome in outcomes]) for key in outcomes[0]}
    if "score" in columns:
        size = min(BLOCK, n_studies) if case.generalize == "subjects" else n_studies
        truth = columns.pop("score").reshape(-1, size).mean(axis=1).repeat(size)
        columns["coverage"] = (columns.pop("ci_low") <= truth) & (truth <= columns.pop("ci_high"))
    return {key: values.mean() for key, values in columns.items()}
