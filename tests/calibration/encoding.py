"""The tests of encoding, remixing and PCM: python -m tests.calibration.encoding [N_STUDIES].

Each study takes a generator, the numbers of subjects and conditions, and the size of an effect. It
gives a p, whose null holds if that size is 0.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import rsa_core as rsa
from rsa_core.glm.design import build_design
from rsa_core.glm.events import Events
from rsa_core.glm.fit import fit
from tests.samples import labels

CHANNELS = 30


def frame(features):
    return pd.DataFrame(features, labels(len(features)))


def drifting(rng, n, width):
    """A random walk on a slope."""
    slope = np.linspace(-2, 2, n)[:, None] * rng.normal(size=width)
    return 0.5 * np.cumsum(rng.normal(size=(n, width)), axis=0) + slope


def subject(rng, truth, n_runs=4, drift=0.0, repeated=True, noise=1.0):
    """Channels that mix the features `truth`. All runs and subjects have one order of trials."""
    k = len(truth)
    signal = truth @ rng.normal(size=(truth.shape[1], CHANNELS)) / truth.shape[1] ** 0.5
    n_rows = k * n_runs if repeated else k
    runs = np.arange(n_rows) * n_runs // n_rows
    drifts = np.vstack([drifting(rng, size, CHANNELS) for size in np.bincount(runs)])
    white = rng.normal(size=(n_rows, CHANNELS))
    values = np.tile(signal, (n_rows // k, 1)) + noise * white + drift * drifts
    return rsa.Patterns(values + 0.7 * np.roll(values, 1, 1), labels(k) * (n_rows // k), runs)


def following_the_order(rng, k, n_runs=1):
    """Features of which some drift with the trials of a run."""
    slow = np.tile(drifting(rng, k // n_runs, 3), (n_runs, 1)) / 2
    return np.hstack([slow, rng.normal(size=(k, 3))])


def encoding_tests(rng, subjects, **spaces):
    results = [rsa.encode(s, {n: frame(x) for n, x in spaces.items()}, 4) for s in subjects]
    return rsa.evaluate_encoding(results, n_permutations=999, seed=int(rng.integers(2**31)))


def shared_geometry(rng, n, k, effect, n_features=5):
    """All subjects have one geometry, to which the model is unrelated."""
    x, other = rng.normal(size=(k, n_features)), rng.normal(size=(k, 3))
    subjects = [subject(rng, np.hstack([other, effect * x]), 2) for _ in range(n)]
    return encoding_tests(rng, subjects, x=x)[0]["p"][0]


def one_feature(rng, n, k, effect):
    return shared_geometry(rng, n, k, effect, 1)


def many_features(rng, n, k, effect):
    return shared_geometry(rng, n, k, effect, 200)


def drift_and_repeats(rng, n, k, effect):
    x = following_the_order(rng, k)
    subjects = [subject(rng, effect * x, 3, drift=1) for _ in range(n)]
    return encoding_tests(rng, subjects, x=x)[0]["p"][0]


def drift_and_unique_trials(rng, n, k, effect):
    x = following_the_order(rng, k, 4)
    subjects = [subject(rng, effect * x, drift=1, repeated=False) for _ in range(n)]
    return encoding_tests(rng, subjects, x=x)[0]["p"][0]


def equal_models(rng, n, k, effect):
    """Two models that each hold half of the true features."""
    a, b = rng.normal(size=(2, k, 4))
    subjects = [subject(rng, np.hstack([a * (1 + effect), b]), 2) for _ in range(n)]
    return encoding_tests(rng, subjects, a=a, b=b)[1]["p"][0]


def remixed(rng, n, k, effect, drift=0):
    x, other = following_the_order(rng, k), rng.normal(size=(k, 3)) * (not drift)
    x = x if drift else rng.normal(size=x.shape)
    subjects = [subject(rng, np.hstack([other, effect * x]), drift=drift) for _ in range(n)]
    how = {"n_bootstrap": 2, "n_permutations": 499, "seed": int(rng.integers(2**31))}
    return rsa.remix(subjects, {"x": frame(x)}, **how).models["p_chance"][2]


def remixed_drift(rng, n, k, effect):
    return remixed(rng, n, k, effect, drift=1)


def pcm_on_noise(rng, n, k, effect):
    """Components that are fitted to other subjects, under noise from the training runs."""
    a, b = rng.normal(size=(2, k, 3))
    model = rsa.weighted_model([rsa.feature_model(x, labels(k)) for x in (a, b)])
    subjects = [subject(rng, effect * a) for _ in range(n)]
    return rsa.fit_pcm(subjects, model, ["crossvalidated"]).models["p"][0]


def pcm_fixed_order(rng, n, k, effect):
    """A GLM's betas under AR(1) noise. The model is the block of four trials in one order."""
    times, block, subjects = 2.0 * np.arange(20 + 2 * k), np.arange(k) // 4, []
    design = build_design(Events(10 + 4.0 * np.arange(k), np.full(k, 2.0), labels(k)), times)
    for noise in lfilter([1], [1, -0.3], rng.normal(size=(n, 3, CHANNELS, len(times)))):
        patterns = rsa.Patterns.concatenate([fit(np.float32(run), design) for run in noise])
        patterns.values += effect * np.tile(rng.normal(size=(k, CHANNELS))[block], (3, 1))
        subjects.append(patterns)
    return rsa.fit_pcm(subjects, rsa.category_model(block, labels(k)), ["individual"]).models["p"][
        0
    ]


def pcm_correlation(rng, n, k, effect):
    """Two levels with independent patterns of k / 2 items."""
    subjects = []
    for _ in range(n):
        truth = np.hstack([np.eye(k), 2 * effect * np.tile(np.eye(k // 2), (2, 1))]) * k**0.5
        values, level = subject(rng, truth).values, {"level": np.arange(4 * k) % k // (k // 2)}
        subjects.append(
            rsa.Patterns(values, labels(k // 2) * 8, np.arange(4 * k) // k, factors=level)
        )
    return rsa.pcm_correlation(subjects, "level", "diagonal").group["p"][0]


NULLS = [shared_geometry, one_feature, many_features, drift_and_repeats, drift_and_unique_trials]
NULLS += [equal_models, remixed, remixed_drift, pcm_on_noise, pcm_fixed_order, pcm_correlation]
SIZES = [(6, 20)]


def p_value(study, n, k, effect, number):
    return study(np.random.default_rng([7, number]), n, k, effect)


def row(n_studies, study):
    with threadpool_limits(1):
        p = [[p_value(study, *size, 0, number) for number in range(n_studies)] for size in SIZES]
    rates = " | ".join(f"{rate:.3f}" for rate in np.mean(np.less_equal(p, 0.05), axis=1))
    return f"| {study.__name__} | {rates} |"


if __name__ == "__main__":
    print(f"| Study | {' | '.join(f'{n} × {k}' for n, k in SIZES)} |\n|---|---|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(row, int(sys.argv[1]) if sys.argv[1:] else 1000), NULLS):
            print(line, flush=True)
