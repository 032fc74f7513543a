import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.base import options
from rsa_core.geometry import comparators
from rsa_core.regions import routes, searchlight
from tests.samples import changed, labels, make_patterns

AFFINE = np.array([[0, -2.0, 0, 9], [2.5, 0, 0.4, -3], [0, 0, 3.5, 1], [0, 0, 0, 1]])
RADIUS = 5.5


def study(rng, n_conditions=7, n_times=60, shape=(7, 9, 5)):
    """Patterns and models in a ragged mask of oblique, anisotropic voxels."""
    mask = nib.Nifti1Image((rng.random(shape) < 0.8).astype("u1"), AFFINE)
    patterns = make_patterns(rng, n_conditions, 4, int(mask.get_fdata().sum()), n_times)
    values = rng.random((2, n_conditions * (n_conditions - 1) // 2))
    return patterns, mask, rsa.RDMs([values[0], values[1].round()], labels(n_conditions)[::-1])


def assert_centres_equal_regions(patterns, mask, models, every=7, **method):
    maps = rsa.run_searchlight(patterns, mask, models, RADIUS, **method)
    estimation = {key: method.pop(key) for key in ("estimator", "noise") if key in method}
    inside = mask.get_fdata() > 0
    scores = maps.get_fdata()
    assert np.isnan(scores[~inside]).all() and np.allclose(maps.affine, mask.affine)
    places = nib.affines.apply_affine(mask.affine, np.argwhere(inside))
    for centre in [*range(0, len(places), every), len(places) - 1]:
        sphere = np.flatnonzero(np.linalg.norm(places - places[centre], axis=1) <= RADIUS)
        rdms = rsa.estimate_rdms(patterns.select(sphere), **estimation)
        assert_allclose(scores[inside][centre], rsa.compare(rdms, models, **method)[0], atol=1e-4)
        distance = maps.extra["distance"].get_fdata()[inside][centre]
        assert_allclose(
            distance, np.nanmean(rdms.values), atol=1e-4 * np.nanmax(np.abs(rdms.values))
        )
    return maps


@pytest.mark.parametrize("n_times", [60, 0], ids=["residuals", "repeats"])
@pytest.mark.parametrize("noise", options.names(options.NoiseName))
@pytest.mark.parametrize(
    "estimator", ["crossnobis", "mahalanobis", "euclidean", "correlation", "ldt"]
)
def test_a_centre_equals_the_region_of_its_sphere(rng, estimator, noise, n_times):
    assert_centres_equal_regions(*study(rng, n_times=n_times), estimator=estimator, noise=noise)


@pytest.mark.parametrize("comparator", list(comparators.COMPARATORS))
def test_every_comparator_works_in_a_searchlight(rng, comparator):
    assert_centres_equal_regions(*study(rng), comparator=comparator)


@pytest.mark.parametrize("rows", [range(28), range(2, 27)], ids=["complete", "missing"])
@pytest.mark.parametrize("estimator", ["poisson", "crosspoisson", "ldt"])
def test_counts_work_in_a_searchlight(rng, estimator, rows):
    patterns, mask, models = study(rng)
    counts = changed(patterns, list(rows), rng.poisson(np.exp(2 + patterns.values / 4)))
    assert_centres_equal_regions(counts, mask, models, estimator=estimator)


@pytest.mark.parametrize("transform", options.names(options.TransformName))
def test_every_transform_works_in_a_searchlight(rng, transform):
    patterns, mask, models = study(rng, 12)
    assert_centres_equal_regions(patterns, mask, models[0], transform=transform)


@pytest.mark.parametrize("comparator", ["whitened_pearson", "rho_a", "tau_b"])
def test_controls_work_in_a_searchlight(rng, comparator):
    patterns, mask, models = study(rng)
    assert_centres_equal_regions(
        patterns, mask, models[0], comparator=comparator, control_for=models[1]
    )


def test_a_condition_covariance_works_in_a_searchlight(rng):
    assert_centres_equal_regions(*study(rng), sigma_k=np.cov(rng.normal(size=(7, 20))))


@pytest.mark.parametrize("noise", ["diagonal", "shrinkage"])
@given(st.integers(0, 2**32), st.integers(4, 50), st.sampled_from(["crossnobis", "correlation"]))
def test_any_number_of_conditions(noise, seed, n_conditions, estimator):
    inputs = study(np.random.default_rng(seed), n_conditions, shape=(4, 5, 3))
    assert_centres_equal_regions(*inputs, estimator=estimator, noise=noise)


@pytest.mark.parametrize("estimator", ["crossnobis", "correlation"])
def test_strongly_correlated_noise_costs_no_precision(rng, estimator):
    patterns, mask, models = study(rng, n_times=3000)
    patterns.residuals += 4 * rng.normal(size=(3000, 3)) @ rng.normal(size=(3, patterns.n_channels))
    assert_centres_equal_regions(patterns, mask, models, estimator=estimator, noise="shrinkage")


@pytest.mark.parametrize("n_times", [60, 0])
@pytest.mark.parametrize("noise", ["diagonal", "shrinkage"])
def test_conditions_may_be_missing_from_runs(rng, noise, n_times):
    patterns, mask, models = study(rng, n_times=n_times)
    patterns = changed(patterns, np.delete(range(28), [7, 14, 21, 9, 18]))
    maps = assert_centres_equal_regions(patterns, mask, models, noise=noise)
    assert maps.extra["pairs_left_out"] == 6


@pytest.mark.parametrize("offset", ["constant", "by voxel", "by condition"])
@pytest.mark.parametrize(
    ("estimator", "noise"),
    [("crossnobis", "diagonal"), ("correlation", "none")]
    + [(estimator, "shrinkage") for estimator in ("crossnobis", "correlation")],
)
def test_a_large_offset_costs_no_precision(rng, estimator, noise, offset):
    patterns, mask, models = study(rng)
    shape = {"constant": (), "by voxel": patterns.n_channels, "by condition": (28, 1)}[offset]
    patterns.values += 1e4 * (1 + 0.1 * rng.random(shape))
    assert_centres_equal_regions(patterns, mask, models, estimator=estimator, noise=noise)


@pytest.mark.parametrize("noise", ["none", "diagonal", "shrinkage"])
def test_bad_voxels_spoil_no_neighbour(rng, noise):
    patterns, mask, models = study(rng)
    patterns.values[:, 50], patterns.values[3, 51] = 0, np.nan
    patterns.values[:, 100] *= 1e5
    patterns.values[:, 150] = patterns.residuals[:, 150] = 7.3
    maps = assert_centres_equal_regions(patterns, mask, models, every=4, noise=noise)
    scores = maps.get_fdata()[mask.get_fdata() > 0]
    empty = [50, 51] if noise == "none" else [50, 51, 150]
    assert np.flatnonzero(np.isnan(scores).any(axis=1)).tolist() == empty
    assert maps.extra["channels_left_out"] == len(empty)


@pytest.mark.parametrize("noise", ["diagonal", "shrinkage"])
def test_threads_and_little_memory_change_nothing(rng, monkeypatch, noise):
    patterns, mask, models = study(rng, shape=(12, 9, 8))
    expected = rsa.run_searchlight(patterns, mask, models, RADIUS, noise=noise).get_fdata()
    monkeypatch.setattr(searchlight, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(routes, "TILE_BYTES", 500)
    ours = rsa.run_searchlight(patterns, mask, models, RADIUS, noise=noise, threads=3)
    assert_allclose(ours.get_fdata(), expected, atol=1e-4)


@pytest.mark.parametrize("comparator", ["whitened_cosine", "bures"])
def test_the_chance_map_is_the_mean_over_relabellings(rng, monkeypatch, comparator):
    monkeypatch.setattr("rsa_core.inference.map_scores.ORDERS_FOR_CHANCE", 1000)
    patterns, mask, models = study(rng, shape=(2, 2, 2))
    maps = rsa.run_searchlight(patterns, mask, models, 50, comparator=comparator)
    expected = rsa.evaluate(rsa.estimate_rdms(patterns), models, comparator, n_bootstrap=5).models
    chance = maps.extra["chance"].get_fdata()[mask.get_fdata() > 0][0]
    assert_allclose(chance, expected["chance"], atol=0.02 if comparator == "bures" else 1e-4)


def test_a_sphere_of_three_voxels_radius_holds_123(rng):
    mask = nib.Nifti1Image(np.ones((7, 7, 7), "u1"), np.diag([2.0, 2, 2, 1]))
    maps = rsa.run_searchlight(make_patterns(rng, 7, 4, 343), mask, study(rng)[2], 6)
    assert maps.extra["most_channels_in_a_region"] == 123


def test_bad_requests_get_a_reason(rng):
    patterns, mask, models = study(rng)
    with pytest.raises(rsa.InputError, match="Change radius_mm"):
        rsa.run_searchlight(patterns, mask, models, 0.006)
    with pytest.raises(rsa.InputError, match="mask that the patterns were taken from"):
        rsa.run_searchlight(patterns.select(slice(9)), mask, models)
