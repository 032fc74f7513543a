"""The tests of designs: python -m tests.calibration.designs [N_STUDIES].

Each study takes a generator, the numbers of subjects and conditions, and the size of an effect. It
gives a p, whose null holds if that size is 0.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import pdist
from scipy.stats import ttest_1samp
from threadpoolctl import threadpool_limits

import rsa_core as rsa
from rsa_core.glm.design import build_design
from rsa_core.glm.events import Events
from rsa_core.glm.fit import fit
from tests.samples import labels

QUICK = {"n_bootstrap": 2, "n_permutations": 999}


def geometries(rng, n, k, n_features=3):
    return np.array([pdist(rng.normal(size=(k, n_features)), "sqeuclidean") for _ in range(n)])


def group(rng, truth, n, k):
    return rsa.RDMs(truth + 0.3 * geometries(rng, n, k, 40), labels(k))


def correlated_model(rng, n, k, effect, comparator="whitened_pearson", families=None):
    """The beta of a model that only correlates with the true one."""
    true, own, other, shared = geometries(rng, 4, k)
    data = group(rng, rng.uniform(0.5, 1.5, (n, 1)) * true + 0.5 * shared + effect * own, n, k)
    models = rsa.RDMs([true, other, true + own], labels(k), ["true", "other", "correlated"])
    seed = int(rng.integers(2**31))
    result = rsa.partition_variance(data, models, comparator, seed=seed, families=families, **QUICK)
    return result.models["p"].iloc[-1]


def correlated_ranks(rng, n, k, effect):
    return correlated_model(rng, n, k, effect, "spearman")


def correlated_family(rng, n, k, effect):
    return correlated_model(rng, n, k, effect, families={"both": ["other", "correlated"]})


def two_levels(rng, n, k, effect, row=0):
    """Levels with geometries of their own, which two models explain equally."""
    a, b, first, second = geometries(rng, 4, k)
    weights = rng.uniform(0.3, 1, (2, n, 1))
    truths = (
        weights * (a + b)
        + 0.5 * np.array([first + 3 * effect * a, second + 3 * effect * b])[:, None]
    )
    sides = [group(rng, truth, n, k) for truth in truths]
    models, seed = rsa.RDMs([a, b], labels(k), ["a", "b"]), int(rng.integers(2**31))
    return rsa.contrast(*sides, models, n_bootstrap=300, seed=seed, pairs=[("a", "b")])["p"].iloc[
        row
    ]


def interaction(rng, n, k, effect):
    return two_levels(rng, n, k, effect, -1)


def measured(rng, truth, n_runs, noise=None):
    k, n_channels = truth.shape
    noise = rng.normal(size=(n_runs * k, n_channels)) if noise is None else noise
    return rsa.Patterns(
        np.tile(truth, (n_runs, 1)) + noise, labels(k) * n_runs, np.arange(n_runs * k) // k
    )


def mean_distances(rng, n, k, effect):
    """Two levels whose distances are equal on average, of which one has twice the noise."""
    sides = []
    for size, noise in ((1 + effect, 1), (1, 2)):
        truths = size * rng.uniform(0.5, 1.5, (n, 1, 1)) * rng.normal(size=(n, k, 30))
        each = (measured(rng, truth, 2, noise * rng.normal(size=(2 * k, 30))) for truth in truths)
        sides.append(rsa.RDMs.concatenate([rsa.estimate_rdms(p, noise="none") for p in each]))
    return rsa.contrast(*sides, n_bootstrap=300, seed=int(rng.integers(2**31)))["p"][0]


def independent_codes(rng, n, k, effect):
    """Cross-decoding between two sessions, in each of which the conditions are distinct."""
    gains = []
    for shared, *own in rng.normal(size=(n, 3, k, 20)):
        values = np.vstack([np.tile(code + effect * shared, (2, 1)) for code in own])
        rows = np.arange(4 * k)
        patterns = rsa.Patterns(
            values + rng.normal(size=values.shape),
            labels(k) * 4,
            rows // k,
            sessions=rows // (2 * k),
        )
        table = rsa.cross_decode(patterns, "session", n_permutations=1)
        gains.append(table["accuracy"][1] - table["chance"][1])
    return ttest_1samp(gains, 0, alternative="greater").pvalue


def new_items(rng, n, k, effect):
    """Categories of distinct items, which have nothing in common."""
    categories, gains = dict(zip(labels(k), np.arange(k) % 2, strict=True)), []
    for truth in rng.normal(size=(n, k, 20)):
        truth[::2] += effect * rng.normal(size=20)
        decoded = rsa.decode(measured(rng, truth, 2), categories, 1)
        gains.append(decoded.accuracy - decoded.chance)
    return ttest_1samp(gains, 0, alternative="greater").pvalue


def unique_trials(rng, n, k, effect):
    """Three runs of AR(1) noise, in a fixed order. The model is the block within the run."""
    names, block = np.reshape(labels(3 * k), (3, k)), np.arange(k) // 4
    times, rdms = 2.0 * np.arange(28 + 3 * k), []
    designs = [
        build_design(Events(10 + 6.0 * np.arange(k), np.full(k, 2.0), list(run)), times)
        for run in names
    ]
    for noise in lfilter([1], [1, -0.3], rng.normal(size=(n, 3, 64, len(times)))):
        runs, code = (
            list(map(fit, np.float32(noise), designs, strict=True)),
            rng.normal(size=(k, 64)),
        )
        for run in runs:
            run.values = run.values + effect * code[block]
        rdms.append(
            rsa.estimate_rdms(rsa.Patterns.concatenate(runs), "correlation", between_runs=True)
        )
    model = rsa.category_model(np.tile(block, 3), names.ravel())
    return rsa.evaluate(rdms, model, seed=int(rng.integers(2**31)), **QUICK).models["p_chance"][0]


def shared_noise(rng, n, k, effect):
    """Two regions with nearly the same noise in each run."""
    regions = [[], []]
    for shared, *own in rng.normal(size=(n, 3, k, 20)):
        noise = 2 * rng.normal(size=(4 * k, 20))
        for region, code in zip(regions, own, strict=True):
            its_noise = noise + 0.5 * rng.normal(size=noise.shape)
            region.append(measured(rng, 0.5 * code + 2 * effect * shared, 4, its_noise))
    result = rsa.connectivity(*regions, n_bootstrap=2, seed=int(rng.integers(2**31)))
    return result.models["p_chance"][0]


def traits(rng, n, k, effect):
    """Inter-subject RSA, where subjects differ in their noise."""
    shared, tied = geometries(rng, 2, k)
    trait = rng.uniform(size=(n, 1))
    noise = rng.uniform(0.05, 0.2, (n, 1)) * geometries(rng, n, k, 40)
    data = rsa.RDMs(shared + effect * (3 * trait - 1) * tied + noise, labels(k))
    frame, seed = pd.DataFrame(trait, data.names), int(rng.integers(2**31))
    return rsa.intersubject({"roi": data}, frame, n_permutations=499, seed=seed)["p"][0]


def trait_maps(rng, n, k, effect):
    """The family-wise error of its searchlight."""
    mask, trait = nib.Nifti1Image(np.ones((3, 3, 2)), np.eye(4)), rng.uniform(size=n)
    (low, high), subjects = 3 * rng.normal(size=(2, k, 18)), {}
    for name, value in enumerate(effect * trait):
        truth = (1 - value) * low + value * high
        subjects[name] = measured(rng, truth, 2, rng.uniform(0.5, 2) * rng.normal(size=(2 * k, 18)))
    options = {"noise": "none", "n_permutations": 199, "seed": int(rng.integers(2**31))}
    result = rsa.intersubject_searchlight(subjects, mask, pd.Series(trait), 1.5, **options)
    return result.peaks["p_fwe"].min() if result.peaks["size"][0] else 1


def two_phases(rng, n, k, effect, reinstated=False):
    """Items at two levels, which share a geometry that is unrelated to the model."""
    items, (features, predicted) = labels(k), rng.normal(size=(2, k, 3))
    names = [f"{item}_{level}" for level in "ab" for item in items]
    cells = rsa.Cells({c: c[-1] for c in names}, items=dict(zip(names, items * 2, strict=True)))
    codes = np.tile(np.hstack([features, effect * predicted]), (2, 1))
    if reinstated:
        codes = np.vstack([features, effect * features + (1 - effect) * predicted])
    data = rsa.RDMs(pdist(codes, "sqeuclidean") + 0.3 * geometries(rng, n, 2 * k, 40), names)
    model = cells.reinstatement() if reinstated else rsa.feature_model(predicted, items)
    result = rsa.evaluate(data, model, cells=cells, seed=int(rng.integers(2**31)), **QUICK)
    return result.models["p_chance"][0]


def reinstatement(rng, n, k, effect):
    return two_phases(rng, n, k, effect, reinstated=True)


def own_conditions(rng, n, k, effect):
    """Each subject saw half of twice as many conditions."""
    model, shared = geometries(rng, 2, 2 * k)
    whole = group(rng, shared + effect * model, n, 2 * k)
    data = [whole[s].reindex(rng.permutation(labels(2 * k))[:k]) for s in range(n)]
    seed = int(rng.integers(2**31))
    return rsa.evaluate(data, rsa.RDMs(model, labels(2 * k)), seed=seed, **QUICK).models[
        "p_chance"
    ][0]


NULLS = [correlated_model, correlated_ranks, correlated_family, two_levels, interaction]
NULLS += [mean_distances, independent_codes, new_items, unique_trials, shared_noise, traits]
NULLS += [trait_maps, two_phases, reinstatement, own_conditions]
SIZES = [(6, 12), (20, 16)]


def p_value(study, n, k, effect, number):
    return study(np.random.default_rng([5, number]), n, k, effect)


def row(n_studies, study):
    with threadpool_limits(1):
        p = [[p_value(study, *size, 0, number) for number in range(n_studies)] for size in SIZES]
    rates = " | ".join(f"{rate:.3f}" for rate in np.mean(np.less_equal(p, 0.05), axis=1))
    return f"| {study.__name__} | {rates} |"


if __name__ == "__main__":
    print(f"| Study | {' | '.join(f'{n} × {k}' for n, k in SIZES)} |\n|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(row, int(sys.argv[1]) if sys.argv[1:] else 1000), NULLS):
            print(line, flush=True)
