"""Pattern component models, against PcmPy, the likelihood's definition and known truths."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

import rsa_core as rsa
from rsa_core.analyses.pcm import likelihoods
from rsa_core.analyses.pcm.reduction import reduce_all
from tests.analyses.test_patterns import fingers
from tests.peers import pcm_dataset
from tests.samples import changed, labels, make_patterns

ALONE = {"fits": ["individual"], "noise": "none"}


def study(rng, features, n_runs=5, n_channels=40, kept=1.0):
    """Patterns with run means, of which some are missing and some twice in a run if `kept` < 1."""
    k = len(features)
    rows = np.arange(k * n_runs)
    rows = rows if kept == 1 else rng.choice(rows, int(kept * len(rows)))
    signal = features @ rng.normal(size=(features.shape[1], n_channels)) * rng.uniform(0.3, 0.6)
    values = signal[rows % k] + 3 * rng.normal(size=(n_runs, n_channels))[rows // k]
    values += rng.uniform(0.7, 1.5) * rng.normal(size=values.shape)
    return rsa.Patterns(values, np.array(labels(k))[rows % k], rows // k)


def wide(result, fit="individual"):
    table = result.likelihoods[result.likelihoods["fit"] == fit]
    return table.pivot(index="subject", columns="model", values="likelihood")


def test_fingers_give_the_reference_values(real_data):
    files = sorted((real_data / "fingers/models").glob("*.tsv"))
    models = rsa.RDMs.concatenate(list(map(rsa.read_rdms, files)), [f.stem for f in files])
    result = rsa.fit_pcm(list(fingers(real_data)), models, noise="none", family=True)
    table, names = wide(result), ["muscle", "naturalstats", "somatotopy", "free"]
    first = [-42231.413, -41966.471, -41786.673, -41894.006, -41689.860]
    assert_allclose(table.loc["1", ["equal", *names]], first, atol=0.005, rtol=0)
    assert_allclose(
        table[names].mean() - table["equal"].mean(), [132.89, 214.55, 156.27, 312.42], atol=0.015
    )
    assert_allclose(
        result.models[["ceiling_lower", "ceiling_upper"]].iloc[0], [248.10, 266.68], atol=0.01
    )
    # PcmPy adds 1e-18 to each posterior, so none of its factors passes 41.4. One of these is 127.
    factors = result.family["log_bayes_factor"].clip(upper=-np.log(1e-18))
    assert_allclose(
        factors.groupby(result.family["component"]).mean(), [-0.80, 17.15, 12.25], atol=0.01
    )


def test_hands_give_the_reference_values(real_data):
    sheet, subjects = pd.read_csv(real_data / "hands/patterns.tsv", sep="\t"), {}
    for name, rows in sheet.groupby("subject"):
        values = np.load(real_data / "hands" / rows["path"].iloc[0])[rows["index"]]
        subjects[name] = rsa.Patterns(
            values, rows["condition"], rows["run"], factors=rows[["hand"]]
        )
    table = rsa.pcm_correlation(subjects, "hand", "none").subjects
    assert_allclose(table["correlation"], [1] * 8 + [0.882] + [1] * 3, atol=1e-3)
    assert_allclose((table["likelihood_1"] - table["likelihood_0"]).mean(), 63.18, atol=0.01)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kept", [1, 0.7])
def test_likelihoods_are_those_of_pcmpy(rng, kept):
    import PcmPy as pcm

    a, b = rng.normal(size=(2, 6, 2))
    subjects = [study(rng, np.hstack([a, 0.6 * b]), kept=kept) for _ in range(4)]
    parts = [rsa.feature_model(x, labels(6), name) for name, x in (("a", a), ("b", b))]
    result = rsa.fit_pcm(subjects, [parts[0], rsa.weighted_model(parts)], noise="none")
    data = [pcm_dataset(own, labels(6)) for own in subjects]
    models = {
        "equal": pcm.FixedModel("equal", np.eye(6)),
        "a": pcm.FixedModel("a", a @ a.T),
        "weighted": pcm.ComponentModel("weighted", [a @ a.T, b @ b.T]),
        "free": pcm.FreeModel("free", 6),
    }
    how = {"fit_scale": True, "verbose": False, "optim_param": {"max_iter": 500, "thres": 1e-6}}
    theirs = pcm.fit_model_individ(data, list(models.values()), **how)[0]["likelihood"]
    assert_allclose(wide(result)[list(models)], theirs, atol=0.05, rtol=0)
    theirs = pcm.fit_model_group(data, list(models.values()), **how)[0]["likelihood"]
    assert_allclose(wide(result, "group")[list(models)].sum(), theirs.sum(), atol=0.05, rtol=0)


def direct_likelihood(patterns, moment):
    """The definition, on all observations."""
    y, n = patterns.values, len(patterns.values)
    z = np.equal.outer(patterns.conditions, labels(len(moment))).astype(float)
    x = np.equal.outer(patterns.runs, np.unique(patterns.runs)).astype(float)

    def negative(theta):
        v = np.exp(theta[0]) * z @ moment @ z.T + np.exp(theta[1]) * np.eye(n)
        inverse = np.linalg.inv(v)
        restricted = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
        volume = np.linalg.slogdet(v)[1] + np.linalg.slogdet(x.T @ inverse @ x)[1]
        return y.shape[1] / 2 * volume + np.vdot(y @ y.T, restricted) / 2

    start = min(((s, n) for s in range(-8, 4) for n in (-1, 0, 1)), key=negative)
    simplex = start + 0.5 * np.eye(3, 2)
    options = {"fatol": 1e-6, "initial_simplex": simplex}
    return -minimize(negative, start, method="Nelder-Mead", options=options).fun


@given(st.integers(0, 2**31), st.sampled_from([1, 0.5, 1.5]), st.integers(1, 7))
def test_a_fixed_model_has_the_likelihood_of_the_definition(seed, kept, rank):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, rank))
    patterns, model = study(rng, x, kept=kept), rsa.feature_model(x, labels(6), "x")
    found = wide(rsa.fit_pcm([patterns], [model, rsa.weighted_model(model)], **ALONE)).iloc[0]
    assert_allclose(
        found[["x", "weighted"]], direct_likelihood(patterns, x @ x.T), atol=2e-3, rtol=0
    )
    assert found["free"] >= found.max() - 1e-6


def test_units_and_order_change_only_a_constant(rng):
    a, b = rng.normal(size=(2, 6, 2))
    subjects = [study(rng, a, kept=0.9) for _ in range(3)]
    parts = [rsa.feature_model(x, labels(6), name) for name, x in (("a", a), ("b", b))]
    plain = rsa.fit_pcm(subjects, [*parts, rsa.weighted_model(parts)], noise="none").models
    others = [
        changed(s, rng.permutation(27), s.values * 10.0**p)
        for s, p in zip(subjects, (-13, 0, 6), strict=True)
    ]
    parts = [
        rsa.RDMs(m.values * f, m.conditions, m.names).reindex(labels(6)[::-1])
        for m, f in zip(parts, (1e-9, 1e9), strict=True)
    ]
    again = rsa.fit_pcm(others, [*parts, rsa.weighted_model(parts)], noise="none").models
    columns = ["gain", "ceiling_lower", "ceiling_upper"]
    assert_allclose(again[columns], plain[columns], atol=0.02)


def test_flexible_models_and_those_of_each_subject(rng):
    features = rng.normal(size=(3, 8, 2))
    subjects = [study(rng, np.hstack([features[0], features[1] / 2]), 6, 300) for _ in range(3)]
    parts = [rsa.feature_model(x, labels(8), name) for name, x in zip("abc", features, strict=True)]
    own = rsa.subject_model(rsa.RDMs.concatenate(parts[::-1], ["3", "2", "1"]))
    result = rsa.fit_pcm(
        subjects, [*parts, own, rsa.select_model(parts), rsa.weighted_model(parts)], noise="none"
    )
    table = wide(result)
    assert_allclose(table["own"], table[list("abc")].to_numpy().diagonal())
    for fit in ("individual", "group", "crossvalidated"):
        assert_allclose(wide(result, fit)["select"], table["a"], atol=0.01, rtol=0)
    sums = [
        wide(result, fit)[["weighted", "free"]].sum()
        for fit in ("individual", "group", "crossvalidated")
    ]
    assert (np.diff(sums, axis=0) < 1e-3).all()
    weights = result.weights.query("model == 'weighted'").groupby("component")["weight"].mean()
    sizes = [part.values.mean() for part in parts]
    assert_allclose(weights / weights["a"], [1, sizes[1] / sizes[0] / 4, 0], atol=0.06)
    assert rsa.fit_pcm(subjects, rsa.weighted_model(parts), **ALONE).models["p"].isna().all()


@pytest.mark.parametrize("noise", ["diagonal", "shrinkage", "ledoit_wolf"])
@pytest.mark.parametrize("n_times", [0, 60])
def test_normalising_noise_makes_no_signal(rng, noise, n_times):
    subjects = {i: make_patterns(rng, 6, 4, 60, n_times, signal=0) for i in range(60)}
    reduced = reduce_all(subjects, noise)[0].values()
    ratios = [own.products.trace() / 5 / (own.rest / own.dof) for own in reduced]
    assert_allclose(np.mean(ratios), 1, atol=0.05)


def test_noise_from_residuals_is_that_of_crossnobis(rng):
    patterns = make_patterns(rng)
    own = reduce_all({"1": patterns}, None)[0]["1"]
    to_means = np.linalg.pinv(own.loadings)
    moment = to_means.T @ (own.products - own.rest / own.dof * np.eye(5)) @ to_means
    distances = (moment.diagonal()[:, None] + moment.diagonal() - 2 * moment)[np.triu_indices(6, 1)]
    assert_allclose(distances.mean(), rsa.estimate_rdms(patterns).values.mean())


def test_a_correlation_is_not_shrunk_by_noise(rng):
    subjects = []
    for _ in range(8):
        left, other = rng.normal(size=(2, 6, 300))
        truth = np.vstack([left, 2 * (0.6 * left + 0.8 * other) + rng.normal(size=300)])
        values = np.tile(truth, (6, 1)) + 3 * rng.normal(size=(72, 300))
        hands = {"hand": np.arange(72) // 6 % 2}
        subjects.append(rsa.Patterns(values, labels(6) * 12, np.arange(72) // 12, factors=hands))
    group = rsa.pcm_correlation(subjects, "hand", "none").group.iloc[0]
    assert_allclose(group[["correlation", "mean"]], 0.6, atol=0.05)
    assert group["p"] < 1e-4


@pytest.mark.parametrize(
    ("noise", "n_times"), [("none", 0), ("diagonal", 0), ("diagonal", 50), (None, 0), (None, 50)]
)
def test_a_searchlight_gives_what_each_sphere_does(rng, noise, n_times):
    patterns = make_patterns(rng, 6, 4, 60, n_times, signal=0.6)
    patterns = changed(patterns, slice(1, None), patterns.values + 1000)
    mask = nib.Nifti1Image(np.ones((5, 4, 3), "u1"), np.eye(4))
    models = [rsa.feature_model(rng.normal(size=(6, n)), labels(6), str(n)) for n in (2, 9)]
    gains = rsa.pcm_searchlight(patterns, mask, models, 1.5, noise).get_fdata().reshape(60, 2)
    places = np.argwhere(mask.get_fdata())
    for centre in (0, 28, 59):
        sphere = patterns.select(
            np.flatnonzero(np.linalg.norm(places - places[centre], axis=1) < 1.5)
        )
        expected = rsa.fit_pcm([sphere], models, ["individual"], noise).models["gain"]
        assert_allclose(gains[centre], expected, atol=2e-3, rtol=1e-4)


def test_bad_input_has_its_cause_named(rng, monkeypatch):
    x = rng.normal(size=(6, 3))
    patterns, model = study(rng, x), rsa.feature_model(x, labels(6))
    steep = rsa.RDMs(model.values**4, labels(6), "steep")
    with pytest.raises(rsa.InputError, match=r'"steep" has no second moment.* differs by \d+%'):
        rsa.fit_pcm([patterns], steep)
    assert "is not Euclidean" in rsa.fit_pcm([patterns], steep, project=True).notes[0]
    for values, cause in (
        (np.r_[np.nan, pdist(x)[1:]], "lacks 1 pair"),
        (-pdist(x), "not above 0"),
    ):
        with pytest.raises(rsa.InputError, match=cause):
            rsa.fit_pcm([patterns], rsa.RDMs(values, labels(6)))
    with pytest.raises(rsa.InputError, match='called "free"'):
        rsa.fit_pcm([patterns], rsa.RDMs(model.values, labels(6), "free"))
    with pytest.raises(rsa.InputError, match="no run has two"):
        rsa.fit_pcm([rsa.Patterns(patterns.values, patterns.conditions, range(30))], model)
    clean = np.tile(patterns.values[:6], (5, 1)) + np.arange(30)[:, None] // 6
    with pytest.raises(rsa.InputError, match="cannot converge, because the patterns have no noise"):
        rsa.fit_pcm([changed(patterns, values=clean)], model, **ALONE)
    monkeypatch.setattr(likelihoods, "MOST_ITERATIONS", 1)
    with pytest.raises(rsa.InputError, match='"weighted": The fit does not converge'):
        rsa.fit_pcm([patterns], rsa.weighted_model(model))
    with pytest.raises(rsa.InputError, match='"free": The fit does not converge'):
        rsa.fit_pcm([patterns, study(rng, x**2)], model)


def test_conditions_that_are_shown_once_have_no_ceiling(rng):
    x = rng.normal(size=(20, 2))
    subjects = [study(rng, x, 1) for _ in range(4)]
    result = rsa.fit_pcm(subjects, rsa.feature_model(x, labels(20)))
    assert result.models["p"][0] < 0.05 and wide(result)["free"].isna().all()
    assert "no ceiling" in result.notes[-1]


def test_the_tested_correlation_changes_sign_with_one_level_and_ignores_its_mean(rng):
    values = np.tile(rng.normal(size=(2, 6, 30)), (4, 1, 1, 1)) + rng.normal(size=(4, 2, 6, 30))
    changed, hands = values.copy(), {"hand": np.arange(48) // 6 % 2}
    changed[:, 1] = (
        2 * values[:, 1].mean(axis=1, keepdims=True) - values[:, 1] + rng.normal(size=30)
    )
    subjects = [
        rsa.Patterns(own.reshape(48, 30), labels(6) * 8, np.arange(48) // 12, factors=hands)
        for own in (values, changed)
    ]
    first, second = rsa.pcm_correlation(subjects, "hand", "none").subjects["centred"]
    assert abs(first) > 0.01
    assert_allclose(first, -second, atol=1e-3)
