from itertools import permutations

import numpy as np
import pytest
import rsatoolbox
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import rsa_core as rsa
from tests import peers, reference
from tests.samples import changed, labels, make_patterns

NOISES = ["none", "diagonal", "shrinkage", "ledoit_wolf"]
ESTIMATORS = ["crossnobis", "mahalanobis", "euclidean", "correlation"]
SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("n_channels", [20, 90], ids=["more times", "more channels"])
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("estimator", ["crossnobis", "mahalanobis"])
def test_distances_match_rsatoolbox(rng, estimator, noise, n_channels):
    patterns = make_patterns(rng, n_channels=n_channels)
    expected = peers.rdm(patterns, estimator, noise).dissimilarities
    assert_allclose(rsa.estimate_rdms(patterns, estimator, noise).values, expected, rtol=1e-8)


@pytest.mark.parametrize("estimator", ["euclidean", "correlation"])
def test_plain_distances_match_rsatoolbox(rng, estimator):
    patterns = make_patterns(rng)
    expected = peers.rdm(patterns, estimator, "none").dissimilarities
    assert_allclose(rsa.estimate_rdms(patterns, estimator).values, expected)


@pytest.mark.parametrize("n_channels", [20, 90])
@pytest.mark.parametrize("noise", NOISES[1:])
def test_correlation_under_noise_matches_its_definition(rng, noise, n_channels):
    patterns = make_patterns(rng, n_channels=n_channels)
    ours = rsa.estimate_rdms(patterns, "correlation", noise).values[0]
    assert_allclose(ours, reference.correlation(patterns, noise))


def test_mahalanobis_from_repeats_matches_rsatoolbox(rng):
    patterns = changed(make_patterns(rng, n_times=0), slice(-2))
    data = peers.dataset(patterns)
    conditions = np.array(patterns.conditions)
    means = np.array([patterns.values[conditions == label].mean(axis=0) for label in conditions])
    precisions = {
        "ledoit_wolf": rsatoolbox.data.noise.prec_from_unbalanced(
            data, "condition", method="shrinkage_eye"
        ),
        "shrinkage": np.linalg.inv(reference.towards_diagonal(patterns.values - means, 22 - 6)),
    }
    for noise, precision in precisions.items():
        expected = rsatoolbox.rdm.calc_rdm(data, "mahalanobis", "condition", noise=precision)
        ours = rsa.estimate_rdms(patterns, "mahalanobis", noise)
        assert_allclose(ours.values, expected.dissimilarities)


def test_with_all_degrees_of_freedom_shrinkage_is_rsatoolboxs(rng):
    patterns = make_patterns(rng)
    patterns.dof = len(patterns.residuals) - 1
    expected = peers.rdm(patterns, "crossnobis", "shrinkage").dissimilarities
    assert_allclose(rsa.estimate_rdms(patterns).values, expected)


@pytest.mark.parametrize("missing", [[], [8, 9, 15, 28]], ids=["complete", "missing"])
@pytest.mark.parametrize("n_times", [0, 60], ids=["training runs", "residuals"])
@pytest.mark.parametrize("noise", NOISES)
def test_crossnobis_matches_its_definition(rng, noise, n_times, missing):
    patterns = changed(make_patterns(rng, n_runs=5, n_times=n_times), np.delete(range(30), missing))
    ours = rsa.estimate_rdms(patterns, noise=noise).values[0]
    assert_allclose(ours, reference.crossnobis(patterns, noise), atol=1e-9)


def test_many_runs_are_held_out_in_blocks(rng):
    patterns = make_patterns(rng, n_runs=37, n_times=0)
    ours = rsa.estimate_rdms(changed(patterns, rng.permutation(6 * 37))).reindex(labels(6))
    assert_allclose(ours.values[0], reference.crossnobis(patterns, "shrinkage"), atol=1e-9)
    noise = (make_patterns(rng, 3, 37, 60, 0, signal=0) for _ in range(100))
    means = [rsa.estimate_rdms(own).values.mean() for own in noise]
    assert abs(np.mean(means)) < 3.5 * np.std(means) / 10 < 0.01


DESIGNS = {
    "complete": np.arange(36),
    "missing": np.delete(range(36), [7, 8, 14, 21, 28, 35]),
    "other stimuli in each run": [i for i in range(36) if (i // 6 + i % 6 // 3) % 2 == 0],
    "one shared run": [i for i in range(36) if i < 6 or (i // 6 + i % 6 // 3) % 2 == 0],
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n_times", [0, 60], ids=["training runs", "residuals"])
def test_crossnobis_is_zero_on_noise(rng, n_times, design):
    means = []
    for _ in range(300):
        patterns = make_patterns(rng, 6, 6, 30, n_times, signal=0)
        patterns.values += 20 * rng.normal(size=30)
        rdms = rsa.estimate_rdms(changed(patterns, DESIGNS[design]))
        means.append(rdms.values.mean())
    assert rdms.info["noise"] == "shrinkage"
    assert abs(np.mean(means)) < 3.5 * np.std(means) / np.sqrt(300) < 0.05


@pytest.mark.parametrize("design", DESIGNS)
def test_crossnobis_is_exact_without_noise(rng, design):
    truth = rng.normal(size=(6, 10))
    patterns = rsa.Patterns(np.tile(truth, (6, 1)), labels(6) * 6, np.repeat(range(6), 6))
    ours = rsa.estimate_rdms(changed(patterns, DESIGNS[design]), noise="none")
    assert_allclose(ours.values, rsa.feature_model(truth, labels(6)).values / 10)


@given(SEEDS, st.sampled_from(["complete", "missing"]), st.sampled_from([0, 40]))
def test_a_pattern_added_to_a_run_changes_nothing(seed, design, n_times):
    rng = np.random.default_rng(seed)
    patterns = make_patterns(rng, n_runs=6, n_times=n_times)
    shifted = patterns.values + np.repeat(50 * rng.normal(size=(6, 20)), 6, axis=0)
    before, after = (changed(patterns, DESIGNS[design], v) for v in (None, shifted))
    assert_allclose(rsa.estimate_rdms(after).values, rsa.estimate_rdms(before).values, atol=1e-8)


@given(SEEDS, st.sampled_from(ESTIMATORS), st.sampled_from(NOISES), st.sampled_from([0, 40]))
def test_the_order_of_rows_and_channels_does_not_matter(seed, estimator, noise, n_times):
    rng = np.random.default_rng(seed)
    patterns = make_patterns(rng, n_times=n_times)
    shuffled = changed(patterns, rng.permutation(24)).select(rng.permutation(20))
    ours = rsa.estimate_rdms(shuffled, estimator, noise).reindex(labels(6))
    assert_allclose(ours.values, rsa.estimate_rdms(patterns, estimator, noise).values, atol=1e-9)


@pytest.mark.parametrize("n_times", [0, 60])
def test_channels_without_data_are_left_out_and_counted(rng, n_times):
    patterns = make_patterns(rng, n_times=n_times)
    expected = rsa.estimate_rdms(patterns.select(slice(4, None)))
    patterns.values[:6, 0], patterns.values[9, 1], patterns.values[2, 2] = 0, np.nan, np.inf
    patterns.values[:, 3] = 0.1
    if n_times:
        patterns.residuals[:, 3] = 0.1
    ours = rsa.estimate_rdms(patterns)
    assert_allclose(ours.values, expected.values)
    assert (ours.info["channels"], ours.info["channels_left_out"]) == (16, 4)


def test_two_runs_without_residuals_are_not_normalised(rng):
    patterns = make_patterns(rng, n_runs=2, n_times=0)
    ours = rsa.estimate_rdms(patterns)
    assert_allclose(ours.values, peers.rdm(patterns, "crossnobis", "none").dissimilarities)
    assert ours.info["noise"] == "none" and "not normalised" in ours.notes[0]
    with pytest.raises(rsa.InputError, match="too few repeats"):
        rsa.estimate_rdms(patterns, noise="shrinkage")


def test_a_condition_in_one_run_has_no_distances(rng):
    ours = rsa.estimate_rdms(changed(make_patterns(rng), np.delete(range(24), [6, 12, 18])))
    assert np.isnan(ours.values[0, :5]).all() and np.isfinite(ours.values[0, 5:]).all()
    assert '"c000"' in ours.notes[0]


def test_bad_requests_get_a_reason(rng):
    with pytest.raises(rsa.InputError, match="two runs or more"):
        rsa.estimate_rdms(make_patterns(rng, n_runs=1))
    with pytest.raises(rsa.InputError, match='Did you mean "crossnobis"'):
        rsa.estimate_rdms(make_patterns(rng), "crosnobis")
    with pytest.raises(rsa.InputError, match="time × channels"):
        rsa.Patterns(np.ones((2, 5)), "ab", residuals=np.ones((5, 30)))


def make_counts(rng, n_runs=4):
    rates = np.tile(rng.gamma(4, 2, (6, 15)), (n_runs, 1))
    return rsa.Patterns(rng.poisson(rates), labels(6) * n_runs, np.repeat(range(n_runs), 6))


def test_poisson_distances_match_rsatoolbox(rng):
    patterns = make_counts(rng)
    data, rdm = peers.dataset(patterns), rsatoolbox.rdm
    expected = rdm.calc_rdm(data, "poisson", "condition").dissimilarities
    assert_allclose(rsa.estimate_rdms(patterns, "poisson").values, expected)
    expected = rdm.calc_rdm_unbalanced(data, "poisson_cv", "condition", cv_descriptor="run")
    assert_allclose(rsa.estimate_rdms(patterns, "crosspoisson").values, expected.dissimilarities)


def test_crosspoisson_uses_the_runs_that_a_pair_shares(rng):
    patterns = make_counts(rng)
    ours = rsa.estimate_rdms(changed(patterns, slice(-1)), "crosspoisson").square()[0]
    full, fewer = (rsa.estimate_rdms(changed(patterns, slice(n)), "crosspoisson") for n in (24, 18))
    assert_allclose(ours[:5, :5], full.square()[0, :5, :5])
    assert_allclose(ours[5], fewer.square()[0, 5])


def test_poisson_distances_refuse_what_is_no_count(rng):
    with pytest.raises(rsa.InputError, match="negative"):
        rsa.estimate_rdms(make_patterns(rng), "poisson")
    with pytest.raises(rsa.InputError, match="own noise model"):
        rsa.estimate_rdms(make_counts(rng), "crosspoisson", "shrinkage")


@pytest.mark.parametrize("n_times", [0, 60], ids=["training runs", "residuals"])
@pytest.mark.parametrize("noise", NOISES)
def test_ldt_matches_its_definition(rng, noise, n_times):
    patterns = make_patterns(rng, n_times=n_times)
    assert_allclose(
        rsa.estimate_rdms(patterns, "ldt", noise).values[0], reference.ldt(patterns, noise)
    )


def test_ldt_of_two_runs_is_a_t_value_on_noise(rng):
    values = [
        rsa.estimate_rdms(make_patterns(rng, 2, 2, 30, 2000, signal=0), "ldt").values[0, 0]
        for _ in range(600)
    ]
    assert stats.kstest(values, stats.t(29).cdf).pvalue > 0.01


def test_folds_can_be_sessions(rng):
    patterns = make_patterns(rng, n_runs=6)
    sessions = np.repeat(["a", "b", "c"], 12)
    parts = patterns.values, patterns.conditions
    noise = patterns.residuals, patterns.dof
    nested = rsa.Patterns(*parts, np.tile(np.repeat([1, 2], 6), 3), *noise, sessions=sessions)
    assert_allclose(rsa.estimate_rdms(nested).values, rsa.estimate_rdms(patterns).values)
    expected = reference.crossnobis(rsa.Patterns(*parts, sessions, *noise), "shrinkage")
    assert_allclose(rsa.estimate_rdms(nested, folds="sessions").values[0], expected)
    with pytest.raises(rsa.InputError, match="two sessions"):
        rsa.estimate_rdms(patterns, folds="sessions")


def test_runs_with_other_stimuli_use_products_between_runs(rng):
    patterns = changed(make_patterns(rng, n_runs=6), DESIGNS["other stimuli in each run"])
    a, b = (list(reference.cells(patterns)[c].values()) for c in ("c000", "c005"))
    own = [np.mean([x @ y for x, y in permutations(repeats, 2)]) for repeats in (a, b)]
    expected = (sum(own) - 2 * np.mean(a, axis=0) @ np.mean(b, axis=0)) / 20
    assert_allclose(rsa.estimate_rdms(patterns, noise="none").square()[0, 0, 5], expected)
