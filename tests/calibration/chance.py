"""The test against chance in harder cases: python -m tests.calibration.chance [N_STUDIES].

A subject's RDM is b + weight × a + 0.3 × noise. The model a and the shared geometry b are the
squared distances of 3 random features, and the noise those of 40.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_limits

import rsa_core as rsa
from rsa_core.glm.design import build_design
from rsa_core.glm.events import Events
from rsa_core.glm.fit import fit
from tests.samples import labels

USUAL, SIZES = "whitened_pearson", [(6, 8), (6, 12), (20, 16)]
CASES = [(kind, *size, USUAL) for kind in ("shared", "varying", "effect") for size in SIZES]
CASES += [(kind, 6, 12, USUAL) for kind in ("noise", "controlled", "own models", "missing pairs")]
CASES += [("sigma_k", 6, 12, "whitened_cosine"), ("controlled", 6, 12, "spearman")]
CASES += [("shared", 6, 12, comparator) for comparator in ("tau_a", "bures")]
CASES += [("fixed order", n, 24, name) for n in (6, 20) for name in (USUAL, "spearman")]
CASES += [(f"100 regions, {kind}", 6, 12, USUAL) for kind in ("shared", "varying")]
CASES += [("100 regions, varying", 20, 16, USUAL), ("100 regions, noise", 6, 8, USUAL)]


def in_fixed_order(rng, n_subjects, k):
    """Correlation distances of one run of AR(1) noise, and a model of the order of its trials."""
    events = Events(10 + 6.0 * np.arange(k), np.full(k, 2.0), labels(k))
    design = build_design(events, 2.0 * np.arange(28 + 3 * k))
    noise = lfilter([1], [1, -0.3], rng.normal(size=(n_subjects, 64, 28 + 3 * k)))
    rdms = [rsa.estimate_rdms(fit(np.float32(series), design), "correlation") for series in noise]
    return rdms, rsa.category_model(np.arange(k) // 4, labels(k))


def p_chance(kind, n_subjects, k, comparator, number):
    """Of one study. Of 100 regions, the least corrected p."""
    rng, conditions = np.random.default_rng([4, number]), labels(k)
    options = {"comparator": comparator, "n_bootstrap": 2, "seed": number, "n_permutations": 999}

    def distances(n_features=3):
        return pdist(rng.normal(size=(k, n_features)), "sqeuclidean")

    if kind == "fixed order":
        return rsa.evaluate(*in_fixed_order(rng, n_subjects, k), **options).models["p_chance"][0]
    a, b = distances(), distances() * ("noise" not in kind)
    noise = 0.3 * np.array([distances(40) for _ in range(n_subjects)])
    weights = (0.8 if "varying" in kind else 0) * rng.normal(size=(n_subjects, 1))
    if kind == "effect":
        weights = 0.8 * (12 / k) ** 0.5 + 0.1 * rng.normal(size=(n_subjects, 1))
    data, model = b + weights * a + noise, rsa.RDMs(a, conditions)
    if "regions" in kind:  # each shares half of its variance with all others
        regions = {}
        for region in range(100):
            its_noise = 0.3 * np.array([distances(40) for _ in range(n_subjects)])
            its_weights = rng.permutation(weights) * rng.choice([-1, 1], weights.shape)
            values = data + distances() * ("noise" not in kind) + its_weights * a + its_noise
            regions[region] = rsa.evaluate(rsa.RDMs(values, conditions), model, **options)
        return rsa.Evaluation.combine(regions).models["p_chance_corrected"].min()
    if kind == "controlled":  # the model and the data both hold the control
        control = distances()
        data, model = data + control, rsa.RDMs(a + 2 * control, conditions)
        options["control_for"] = rsa.RDMs(control, conditions)
    elif kind == "own models":
        model = rsa.subject_model(rsa.RDMs([a + distances() for _ in data], conditions))
    elif kind == "missing pairs":
        data[:, rng.random(len(a)) < 0.15] = model.values[:, rng.random(len(a)) < 0.15] = np.nan
    elif kind == "sigma_k":
        options["sigma_k"] = 0.5 ** np.abs(np.subtract.outer(range(k), range(k)))
    result = rsa.evaluate(rsa.RDMs(data, conditions), model, generalize="both", **options)
    return result.models["p_chance"][0]


def row(n_studies, case):
    with threadpool_limits(1):
        n_studies //= 2 if "regions" in case[0] else 1
        p = np.array([p_chance(*case, number) for number in range(n_studies)])
    kind, n_subjects, k, comparator = case
    rates = f"{np.mean(p <= 0.05):.3f} | {np.mean(p <= 0.01):.3f}"
    return f"| {kind} | {n_subjects} × {k} | {comparator} | {rates} |"


if __name__ == "__main__":
    print("| Study | S × K | Comparator | α = .05 | α = .01 |\n|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(row, int(sys.argv[1]) if sys.argv[1:] else 1000), CASES):
            print(line, flush=True)
