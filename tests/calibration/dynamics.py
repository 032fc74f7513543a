"""Latencies, Granger influence and other tests over time: python -m tests.calibration.dynamics [N].

Each study takes a generator, and says whether each of its events happened.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import rsa_core as rsa
from rsa_core.analyses.dynamics.granger import Granger
from rsa_core.analyses.dynamics.strengths import strengths
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.latencies import latency_tables
from rsa_core.inference.timecourses import Frames
from tests.calibration.designs import geometries
from tests.samples import labels

TIMES = (np.arange(50) - 20) / 100
K = 12


def smooth(rng, *shape, kept=0.7):
    """AR(1) along the last axis, with a variance of 1."""
    return lfilter(
        [np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=(*shape[:-1], shape[-1] + 10))
    )[..., 10:]


def movie(values, times=TIMES):
    return rsa.RDMs(values, labels(K), times.round(6), {"estimator": "crossnobis"})


def bump(times, peak, width=0.04):
    return np.exp(-0.5 * ((times - peak) / width) ** 2)


def latencies(rng, n=12, noise=1.0):
    """Subjects' peaks scatter by 15 ms around 150. The second region has half as much signal."""
    (model,), units = geometries(rng, 1, K), {}
    peaks = 0.15 + 0.015 * rng.normal(size=n) * (n > 1)
    for roi, gain in (("clean", 1), ("noisy", 0.5)):
        signals = (gain * bump(TIMES, peak)[:, None] * model / model.std() for peak in peaks)
        movies = {
            str(i): movie(own + noise * smooth(rng, len(model), 50).T)
            for i, own in enumerate(signals)
        }
        frames = Frames([movies], rsa.RDMs(model, labels(K), "m"), Comparison("pearson"), None, 0)
        units[roi, "m"] = strengths(frames)["m"]
    table, pairs = latency_tables(units, 1000, int(rng.integers(2**31)))
    truth = np.tile([0.15 - np.hypot(0.04, 0.015 * (n > 1)) * np.sqrt(2 * np.log(2)), 0.15], 2)
    covered = ((table["ci_low"] <= truth) & (truth <= table["ci_high"])).tolist()
    names = [f"{row.latency} is in its interval, {row.roi}" for row in table.itertuples()]
    differ = {
        f"{kind}s differ": (pairs["p"][pairs["latency"] == kind] <= 0.05).any()
        for kind in ("onset", "peak")
    }
    return dict(zip(names, covered, strict=True)) | differ


def halves(signal, noise):
    """Crossnobis movies of two pairs of runs, from patterns (K, P, times) and noise (4, K, P,
    times)."""
    first, second = np.triu_indices(K, 1)
    gaps = (signal + noise)[:, first] - (signal + noise)[:, second]
    return [movie(np.einsum("pct,pct->tp", *gaps[i : i + 2]) / signal.shape[1]) for i in (0, 2)]


def regions(rng, kind, n=10):
    """Geometries that wander after the stimulus, in two regions of 10 channels."""
    after, found = np.clip(TIMES / 0.05, 0, 1), {"A": {}, "B": {}}
    of_stimuli = smooth(rng, 2, K, 3, 50, kept=0.9) * after
    for subject in map(str, range(n)):
        a, own = (
            of_stimuli if kind != "shared noise" else smooth(rng, 2, K, 3, 50, kept=0.9) * after
        )
        b = {
            "planted": 0.5 * own + np.roll(a, 5, -1) * (TIMES > 0),
            "common drive": a,
            "unequal noise": 0.7 * a,
        }
        noises = smooth(rng, 2, 4, K, 10, 50)
        noises[1] = (
            noises[0]
            if kind == "shared noise"
            else noises[1] * (2 if kind == "unequal noise" else 1)
        )
        for roi, latent, noise in zip("AB", (a, b.get(kind, own)), noises, strict=True):
            signal = np.einsum("kft,fc->kct", latent, rng.normal(size=(3, 10))) / 3**0.5
            found[roi][subject] = halves(signal, noise)
    return found


def influence(rng, kind):
    test = Granger((0.02, 0.12), None, 499, int(rng.integers(2**31)), rsa.Cells())
    p = test(regions(rng, kind)).pairs["p_fwe"]
    return {"A → B": p[0] <= 0.05, "B → A": p[1] <= 0.05}


def fitted_model(rng):
    """Three random components, where all subjects share another geometry at all of five times."""
    shared, *parts = geometries(rng, 4, K)
    movies = [movie(shared + 0.3 * geometries(rng, 5, K, 40), TIMES[:5]) for _ in range(6)]
    model = rsa.weighted_model(rsa.RDMs(parts, labels(K)))
    result = rsa.evaluate_movies(movies, model, n_permutations=499, seed=int(rng.integers(2**31)))
    return {"significant": result.timecourses.query("test == 'model'")["p_fwe"].min() <= 0.05}


def fusion(rng):
    """Movies of noise, and a region that is much like a model."""
    own, model, other = geometries(rng, 3, K)
    movies = [halves(np.zeros((K, 10, 50)), smooth(rng, 4, K, 10, 50))[0] for _ in range(8)]
    models = rsa.RDMs([model, other], labels(K), ["a", "b"])
    result = rsa.fuse(
        movies, rsa.RDMs(own + model, labels(K), "IT"), models, seed=int(rng.integers(2**31))
    )
    return {"significant": result.timecourses.query("model == 'IT: a'")["p_fwe"].min() <= 0.05}


STUDIES = {f"latencies, {n} subjects": partial(latencies, n=n) for n in (6, 20)}
STUDIES["latencies, 1 subject"] = partial(latencies, n=1, noise=0.4)
KINDS = ["planted", "shared noise", "common drive", "unequal noise", "unrelated geometries"]
STUDIES |= {kind: partial(influence, kind=kind) for kind in KINDS}
STUDIES |= {"fitted model": fitted_model, "commonality": fusion}


def rates(n_studies, name):
    with threadpool_limits(1):
        each = [STUDIES[name](np.random.default_rng([11, i])) for i in range(n_studies)]
    return {event: np.mean([own[event] for own in each]) for event in each[0]}


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(rates, int(sys.argv[1]) if sys.argv[1:] else 1000), STUDIES)
        for name, own in zip(STUDIES, found, strict=True):
            print(
                f"| {name} | {'; '.join(f'{event}: {rate:.3f}' for event, rate in own.items())} |",
                flush=True,
            )
