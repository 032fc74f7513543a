"""Each statistical option gives from a config what it gives from Python."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from tests.samples import labels
from tests.workflow.running import run_here, table

CONDITIONS = labels(12)
INFERENCE = {"n_bootstrap": 50, "tests": ["permutation", "signed_rank"], "n_permutations": 20}
FIXED = {"models": ["a", "b"]}
ANALYSES = {
    "main": {"estimator": "crosspoisson", "folds": "sessions"} | INFERENCE,
    "partial": {
        "estimator": "ldt",
        "control_for": "b",
        "transform": {"name": "geodesic", "upper": 0.8},
    }
    | FIXED,
    "given": {"estimator": "ldt", "model_scale": "ratio", "sigma_k": "sigma.tsv"} | FIXED,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("counts"), np.random.default_rng(0)
    features = {name: rng.normal(size=(12, 2)) for name in "abcd"}
    for name, values in features.items():
        pd.DataFrame(values, CONDITIONS, ["x", "y"]).to_csv(folder / f"{name}.csv")
    sigma_k = pd.DataFrame(np.cov(rng.normal(size=(12, 50))), CONDITIONS, CONDITIONS)
    sigma_k[::-1].to_csv(folder / "sigma.tsv", sep="\t")
    patterns, rows = [], []
    runs, sessions = np.tile(np.repeat([1, 2], 12), 2), np.repeat([1, 2], 24)
    for subject in range(1, 4):
        counts = rng.poisson(
            np.tile(np.exp(2 + features["a"] @ rng.normal(0, 0.2, (2, 30))), (4, 1))
        )
        np.save(folder / f"{subject}.npy", counts)
        patterns.append(rsa.Patterns(counts, CONDITIONS * 4, runs, sessions=sessions))
        rows += [
            (subject, sessions[i], runs[i], CONDITIONS[i % 12], f"{subject}.npy", i)
            for i in range(48)
        ]
    columns = ["subject", "session", "run", "condition", "path", "index"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "patterns.csv", index=False)
    models = {name: {"features": f"{name}.csv"} for name in features}
    models |= {"mix": {"weighted": ["a", "b"]}, "one": {"select": ["b", "a"]}}
    models |= {"grid": {"manifold": [["a", "b"], ["c", "d"]]}}
    models |= {"columns": {"features": "a.csv", "weighted": True}}
    run_here(
        folder,
        {"data": {"patterns": "patterns.csv"}, "models": models, "analyses": ANALYSES},
        figures=True,
    )
    return folder, patterns, features, sigma_k


def group(patterns, **method):
    return rsa.RDMs.concatenate([rsa.estimate_rdms(own, **method) for own in patterns])


def test_flexible_models_and_further_tests(study):
    folder, patterns, features, _ = study
    a, b, c, d = (rsa.feature_model(values, CONDITIONS, name) for name, values in features.items())
    models = [a, b, c, d, rsa.weighted_model([a, b], "mix"), rsa.select_model([b, a], "one")]
    models.append(rsa.manifold_model([a, b, c, d], "grid", columns=2))
    models.append(
        rsa.weighted_model(rsa.single_features(features["a"], CONDITIONS, ["x", "y"]), "columns")
    )
    rdms = group(patterns, estimator="crosspoisson", folds="sessions")
    expected = rsa.evaluate(rdms, models, **INFERENCE)
    for name in ("models", "pairs", "weights"):
        pd.testing.assert_frame_equal(
            table(folder, name).drop(columns="roi"), getattr(expected, name)
        )
    information = rsa.information_test(rdms, n_bootstrap=50)
    assert table(folder, "information")["p"][0] == pytest.approx(information["p"])
    assert "Table of weights" in (folder / "results/report.html").read_text()


def test_controls_transforms_and_a_condition_covariance(study):
    folder, patterns, features, sigma_k = study
    a, b = (rsa.feature_model(features[name], CONDITIONS, name) for name in "ab")
    rdms = group(patterns, estimator="ldt")
    expected = rsa.compare(rdms, a, control_for=b, transform=rsa.Transform("geodesic", upper=0.8))
    assert_allclose(table(folder, "subjects", "partial")["score"], expected.ravel())
    expected = rsa.compare(rdms, [a, b], "whitened_cosine", sigma_k=sigma_k)
    assert_allclose(table(folder, "subjects", "given")["score"], expected.ravel())
    assert len(list(folder.glob("results/cache/estimate_rdms/*"))) == 6
