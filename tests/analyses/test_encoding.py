"""Encoding models and remixing, against direct formulas, himalaya and known truths."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import rsa_core as rsa
from rsa_core.analyses.encoding import encode as encoding, ridge
from rsa_core.analyses.encoding.encoder import Encoder
from rsa_core.analyses.encoding.spaces import FeatureSpace
from rsa_core.analyses.encoding.splits import Splits
from tests.calibration.encoding import following_the_order, frame, subject
from tests.samples import changed, labels


def once(rng, x, n_channels=40, noise=1.0):
    y = x @ rng.normal(size=(x.shape[1], n_channels)) / x.shape[1] ** 0.5
    return rsa.Patterns(y + noise * rng.normal(size=y.shape), labels(len(x)))


def interleaved(k):
    return pd.Series(np.arange(k) % 5, labels(k))


def fold_r(predicted, measured, fold):
    pairs = ((predicted[fold == f], measured[fold == f]) for f in np.unique(fold))
    return np.mean([pd.DataFrame(p).corrwith(pd.DataFrame(y)) for p, y in pairs], axis=0)


def direct_ridge(x, y, new):
    """For one channel, under each of a fine grid of penalties: the prediction of the likeliest."""
    n, mean = len(x), x.mean(axis=0)
    x, contrasts = x - mean, np.linalg.svd(np.ones((1, n)))[2][1:]
    kernel, z = contrasts @ x @ x.T @ contrasts.T, contrasts @ y

    def deviance(penalty):
        covariance = np.eye(n - 1) + kernel / penalty
        return (n - 1) * np.log(z @ np.linalg.solve(covariance, z)) + np.linalg.slogdet(covariance)[
            1
        ]

    penalty = min(np.geomspace(1e-3, 1e5, 120), key=deviance)
    weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ (y - y.mean()))
    return (new - mean) @ weights + y.mean()


@pytest.mark.parametrize("n_features", [1, 6, 27, 80])
def test_predictions_are_those_of_the_likeliest_ridge(rng, n_features):
    x = rng.normal(size=(30, n_features)) * 0.8 ** np.arange(n_features) * n_features**0.5 + 5
    patterns, fold = once(rng, x, 4, 0.4), np.arange(30) % 5
    result, y = rsa.encode(patterns, {"x": frame(x)}, interleaved(30)), patterns.values
    predicted = result.predictions["x"].to_numpy()
    for channel in range(4):
        expected = direct_ridge(x[fold > 0], y[fold > 0, channel], x[fold == 0])
        assert_allclose(predicted[fold == 0, channel], expected, atol=0.15 * y[:, channel].std())
    assert_allclose(result.r["x"], fold_r(predicted, y, fold), atol=1e-5)
    within = [
        a - pd.DataFrame(a).groupby(fold).transform("mean").to_numpy() for a in (y, predicted)
    ]
    r2 = 1 - np.sum((within[0] - within[1]) ** 2, axis=0) / np.sum(within[0] ** 2, axis=0)
    assert_allclose(result.r2["x"], r2, atol=1e-4)
    assert_allclose(result.parts["x"].sum(), result.r["x"].mean(), atol=1e-5)


def test_the_kernel_and_primal_forms_agree(rng):
    spaces = [FeatureSpace(name, rng.normal(size=(30, 4)) + 3) for name in "ab"]
    how = spaces, [1, 3], np.arange(24), np.arange(24, 30)
    (s, u, reaches), (t, v, others) = ridge._primal_form(*how), ridge._kernel_form(*how)
    assert_allclose(s, t)
    for ours, theirs in zip(reaches, others, strict=True):
        assert_allclose(ours @ u.T, theirs @ v.T, atol=1e-10)


def test_digits_reach_the_reference(real_data):
    folder = real_data / "digits"
    patterns = rsa.Patterns(np.load(folder / "sub-01.npy"), labels(100))
    r = rsa.encode(patterns, {"x": frame(np.load(folder / "pixels.npy"))}, interleaved(100)).r["x"]
    assert r.mean() > 0.201 - 0.002 and r.quantile(0.95) > 0.648 - 0.002


def test_it_predicts_as_well_as_himalaya(rng):
    from tests.peers import himalaya_predictions

    x = rng.normal(size=(80, 8)) @ rng.normal(size=(8, 200)) / 2 + rng.normal(size=(80, 200))
    patterns, fold = once(rng, x, 300, 2), np.arange(80) % 5
    theirs = fold_r(himalaya_predictions([x], patterns.values, fold), patterns.values, fold)
    assert (
        rsa.encode(patterns, {"x": frame(x)}, interleaved(80)).r["x"].mean() > theirs.mean() - 0.005
    )


@given(st.integers(0, 2**31), st.floats(-12, 12), st.sampled_from([3, 60]))
def test_units_and_order_change_nothing(seed, power, n_features):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 20, n_features))
    patterns = subject(rng, a, 3)
    plain = rsa.encode(patterns, {"a": frame(a), "b": frame(b)}, banded=True)
    scaled = {"b": frame(b).iloc[::-1], "a": frame((a + 100) * 10**power)}
    other = changed(patterns, rng.permutation(60), (patterns.values + 50) * 10**-power)
    again = rsa.encode(other, scaled, banded=True)
    # Where two penalties are about as likely, rounding may choose between them.
    for table in ("r", "r2", "shares"):
        assert (getattr(plain, table) - getattr(again, table)).abs().quantile(0.9).max() < 1e-4


def test_a_fold_does_not_know_its_own_responses(rng):
    x = rng.normal(size=(30, 50))
    patterns = subject(rng, x, 3)
    spaces = {"a": frame(x[:, :5]), "b": frame(x)}
    plain = rsa.encode(patterns, spaces, banded=True)
    held_out = plain.folds[patterns.conditions].to_numpy() == 0
    values = patterns.values + 1e3 * held_out[:, None] * rng.normal(size=patterns.values.shape)
    again = rsa.encode(changed(patterns, values=values), spaces, banded=True)
    for name, predicted in plain.predictions.items():
        assert_allclose(
            again.predictions[name][plain.folds == 0], predicted[plain.folds == 0], atol=1e-5
        )


def sparse_repeats(rng, k, n_runs):
    """Each condition twice, in any runs."""
    conditions, runs = rng.permutation(labels(k) * 2), np.arange(2 * k) * n_runs // (2 * k)
    return rsa.Patterns(rng.normal(size=(2 * k, 5)), conditions, runs)


@given(st.integers(0, 2**31), st.integers(2, 20), st.sampled_from(["all", "once", "twice"]))
def test_training_and_test_share_no_run_and_no_condition(seed, n_runs, shown):
    rng = np.random.default_rng(seed)
    patterns = sparse_repeats(rng, 60, n_runs)
    if shown != "twice":
        patterns = subject(rng, np.ones((60, 1)), n_runs, repeated=shown == "all")
    splits, runs = Splits(patterns, 5), np.array(patterns.runs)
    assert sorted(i for split in splits for i in split.test) == list(range(60))
    for split in splits:
        assert not set(split.train) & set(split.test)
        for training, testing in split.turns:
            assert not set(runs[training]) & set(runs[testing])
            assert set(split.train) <= set(splits.design.condition_of_row[training])


@pytest.mark.parametrize(("n_runs", "repeated"), [(2, True), (6, True), (4, False)])
def test_r_is_zero_on_noise_with_drift_and_a_fixed_order(rng, n_runs, repeated):
    x = following_the_order(rng, 40, 1 if repeated else n_runs)
    each = [subject(rng, 0 * x, n_runs, 1, repeated).values for _ in range(600)]
    patterns = changed(subject(rng, x, n_runs, 1, repeated), values=np.hstack(each))
    r = rsa.encode(patterns, {"x": frame(x)}).r["x"]
    se = r.groupby(np.arange(len(r)) // 30).mean().sem()
    assert abs(r.mean()) < 3 * se < 0.025
    if not repeated:  # which is what the folds of runs prevent
        leaky = rsa.encode(patterns, {"x": frame(x)}, interleaved(40))
        assert "divide some runs" in leaky.notes[0]
    else:
        means = rsa.Patterns(patterns.values.reshape(n_runs, 40, -1).mean(axis=0), labels(40))
        assert rsa.encode(means, {"x": frame(x)}, interleaved(40)).r["x"].mean() > 0.2


def test_a_true_model_reaches_the_ceiling(rng):
    x, runs = rng.normal(size=(300, 3)), np.arange(1200) // 300
    signal = x @ rng.normal(size=(3, 200))
    signal /= signal.std(axis=0)
    values = np.tile(signal, (4, 1)) + 2 * rng.normal(size=(1200, 200)) + 9 * runs[:, None]
    result = rsa.encode(rsa.Patterns(values, labels(300) * 4, runs), {"x": frame(x)})
    assert_allclose(result.ceiling.mean(), 1 / (1 + 4 / 4), atol=0.01)
    assert_allclose(result.r["x"].mean(), 0.5**0.5, atol=0.02)
    assert_allclose(result.relative["x"].mean(), 1, atol=0.05)
    assert rsa.encode(once(rng, x), {"x": frame(x)}).ceiling.isna().all()


def test_banded_ridge_gives_each_space_its_share(rng):
    a, b, idle = (rng.normal(size=(300, n)) for n in (3, 10, 400))
    parts = [x @ rng.normal(size=(x.shape[1], 100)) for x in (a, b)]
    y = (
        2**0.5 * parts[0] / parts[0].std(0)
        + parts[1] / parts[1].std(0)
        + rng.normal(size=(300, 100))
    )
    spaces = {"a": frame(a), "b": frame(b), "idle": frame(idle)}
    result = rsa.encode(rsa.Patterns(y, labels(300)), spaces, banded=True)
    assert_allclose(result.shares.sum(axis=1), result.r2["joint"], atol=1e-5)
    assert_allclose(result.shares.mean(), [0.5, 0.25, 0], atol=0.025)


def test_an_rdm_stands_for_its_features(rng):
    x = rng.normal(size=(30, 4))
    result = rsa.encode(once(rng, x), {"x": frame(x), "rdm": rsa.feature_model(x, labels(30))})
    assert_allclose(result.r["rdm"], result.r["x"], atol=1e-4)


def test_large_predictions_are_made_again_and_threads_change_nothing(rng, monkeypatch):
    x = rng.normal(size=(20, 4))
    patterns, spaces = once(rng, x, 2100), {"a": frame(x), "b": frame(x**2)}
    kept = rsa.encode(patterns, spaces).predictions
    monkeypatch.setattr(encoding, "KEPT_BYTES", 0)
    monkeypatch.setattr(encoding, "Encoder", lambda *given: Encoder(*given, threads=2))
    again = rsa.encode(patterns, spaces).predictions
    for name in "aba":
        assert_allclose(again[name], kept[name], atol=1e-6)


def test_channels_without_data_are_counted(rng):
    x = rng.normal(size=(20, 4))
    patterns = subject(rng, x, 3)
    values = patterns.values.copy()
    values[0, 0], values[:, 1], values[:20, 2] = np.nan, 7, 0
    result = rsa.encode(changed(patterns, values=values), {"x": frame(x)})
    assert result.notes == ["Left out 3 channels without data."]
    assert result.r["x"][:3].isna().all() and result.predictions["x"].loc[:, :2].isna().all(
        axis=None
    )
    assert_allclose(result.r["x"][3:], rsa.encode(patterns, {"x": frame(x)}).r["x"][3:], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "folds", "cause"),
    [
        (lambda x: x.mask(x > 1), 5, "NaN or infinite for"),
        (lambda x: 0 * x + 0.1, 5, "no variance"),
        (lambda x: x[1:], 5, 'lacks 1 condition of the data: "c000"'),
        (lambda x: x.to_numpy(), 5, "need a data frame"),
        (lambda x: x, 7, "too few conditions for the folds: 20 conditions leave 2"),
        (lambda x: x, 1, "two folds or more"),
        (lambda x: x, interleaved(19), "list of folds lacks"),
        (lambda x: rsa.RDMs(pdist(x) ** 8, x.index), 5, "no second moment"),
    ],
)
def test_bad_input_has_its_cause_named(rng, change, folds, cause):
    x = rng.normal(size=(20, 4))
    with pytest.raises(rsa.InputError, match=cause):
        rsa.encode(once(rng, x), {"x": change(frame(x))}, folds)


def test_the_group_finds_the_true_model(rng):
    true, other = rng.normal(size=(2, 40, 4))
    spaces = {"true": frame(true), "other": frame(other)}
    results = [rsa.encode(subject(rng, true, 2, noise=2), spaces) for _ in range(6)]
    models, pairs = rsa.evaluate_encoding(results, n_permutations=999)
    r = np.array([result.r.mean() for result in results])
    assert_allclose(models["r"], r.mean(axis=0), atol=1e-5)
    assert models["p_corrected"][0] < 0.01 < 0.05 < models["p"][1] and pairs["p"][0] < 0.05
    from scipy.stats import ttest_1samp

    models, pairs = rsa.evaluate_encoding(results, "subjects")
    assert_allclose(models["p"], ttest_1samp(r, 0, alternative="greater").pvalue, rtol=1e-3)
    assert_allclose(pairs["p"], ttest_1samp(r[:, 0] - r[:, 1], 0).pvalue, rtol=1e-3)


@pytest.mark.parametrize("repeated", [True, False])
def test_remixing_finds_a_mix_and_reweighting_a_component(rng, repeated):
    x = np.linalg.qr(rng.normal(size=(64, 12)))[0] * 8 * 0.85 ** np.arange(12)
    truths = {"mix": x @ (rng.normal(size=(12, 1)) / 0.85 ** np.arange(12)[:, None]) / 3}
    truths["component"] = x[:, [8]] * 4
    for kind, truth in truths.items():
        subjects = [subject(rng, truth, 8, repeated=repeated) for _ in range(2)]
        result = rsa.remix(subjects, {"x": frame(x)}, "pearson", n_bootstrap=20, n_permutations=20)
        fixed, reweighted, remixed = result.models["score"]
        assert remixed > fixed + 0.3 and remixed > reweighted - 0.05
        assert (reweighted > fixed + 0.2) if kind == "component" else (remixed > reweighted + 0.1)


def test_remixed_weights_do_not_see_the_runs_that_they_are_scored_on(rng):
    from rsa_core.analyses.encoding.remixing import remixed_rdms
    from rsa_core.geometry.estimation import Estimation

    x = rng.normal(size=(16, 3))
    how = (lambda _: [FeatureSpace("x", x)]), (lambda p: Estimation(p, "crossnobis", "none")), 0
    patterns = subject(rng, x, 4)
    odd = np.isin(patterns.runs, ["0", "2"])[:, None]
    noisy = changed(patterns, values=patterns.values + odd * rng.normal(size=(64, 30)))
    (first, second), (same, other) = remixed_rdms(patterns, *how), remixed_rdms(noisy, *how)
    assert_allclose(same.values[1:], first.values[1:])
    assert_allclose(other.values[0], second.values[0])
    with pytest.raises(rsa.InputError, match="four runs"):
        rsa.remix([subject(rng, x, 3)], {"x": frame(x)})
