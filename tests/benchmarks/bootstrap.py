"""The two-factor bootstrap with ceilings: 20 subjects, 92 conditions, 10 models, 1,000 draws."""

import warnings
from functools import partial

import numpy as np
import rsatoolbox
from scipy.spatial.distance import pdist

import rsa_core as rsa
from tests import peers
from tests.benchmarks.timing import Row, timed
from tests.samples import labels

# The comparator, how many draws the peer is timed on, and the target.
CASES = [
    ("whitened_pearson", 15, 2000),
    ("whitened_cosine", 15, 2000),
    ("pearson", 60, 200),
    ("cosine", 60, 200),
    ("rho_a", 15, 250),
    ("tau_a", 15, 50),
]


def make_group(n_subjects=20, n_conditions=92, n_models=10):
    rng, conditions = np.random.default_rng(0), labels(n_conditions)
    features = rng.normal(size=(n_models, n_conditions, 8))
    truth = np.hstack(features[:2])
    data = [pdist(truth + rng.normal(size=truth.shape), "sqeuclidean") for _ in range(n_subjects)]
    models = [pdist(f, "sqeuclidean") for f in features]
    return rsa.RDMs(data, conditions), rsa.RDMs(models, conditions)


def rows():
    warnings.simplefilter("ignore")
    np.random.seed(0)  # noqa: NPY002  rsatoolbox draws from the global state
    data, models = make_group()
    for comparator, n_draws, target in CASES:
        result, time = timed(partial(rsa.evaluate, data, models, comparator, "both", 1000))
        method = peers.COMPARATORS[comparator]
        scores = rsatoolbox.rdm.compare(data.values, models.values, method).mean(axis=0)
        ceiling = rsatoolbox.inference.boot_noise_ceiling(rsatoolbox.rdm.RDMs(data.values), method)
        theirs, peer_time = timed(partial(peers.bootstrap, data, models, comparator, n_draws), 1)
        error = np.abs(result.models["score"] - scores).max()
        gap = np.abs(result.models[["ceiling_lower", "ceiling_upper"]].iloc[0] - ceiling).max()
        ratio = np.sqrt(np.mean(theirs.model_var / result.models["se"] ** 2))
        yield Row(
            f"Bootstrap: {comparator}",
            time,
            "rsatoolbox",
            peer_time * 1000 / n_draws,
            target,
            f"scores within {error:.0e}, ceilings {gap:.0e}; SE × {ratio:.2f} ({n_draws} draws)",
            error < 1e-8 and gap < 1e-3 and abs(np.log(ratio)) < 1.2 / np.sqrt(n_draws),
        )

    result, time = timed(partial(rsa.evaluate, data, rsa.weighted_model(models), "cosine"))
    assert (result.info["condition_folds"], result.info["subject_folds"]) == (5, 4)
    theirs, peer_time = timed(
        partial(peers.crossvalidation, data, models, models[:0], 40, result.info), 1
    )
    error = abs(result.models["score"][0] - theirs.get_means()[0])
    yield Row(
        "Bootstrap: cosine, a cross-validated weighted model",
        time,
        "rsatoolbox",
        peer_time * 1000 / 40,
        40,
        f"score within {error:.0e} of its mean draw",
        error < 0.005,  # the peer reports no score of the full sample
    )
