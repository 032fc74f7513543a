from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import rsatoolbox
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist

import rsa_core as rsa
from rsa_core.geometry import comparators
from rsa_core.geometry.comparators import Measure
from tests import peers, reference
from tests.samples import labels, make_group

COMPARATORS = list(comparators.COMPARATORS)


@pytest.mark.parametrize("comparator", peers.COMPARATORS)
def test_scores_match_rsatoolbox(rng, comparator):
    data, models = make_group(rng)
    data.values[0] = data.values[0].round()
    expected = rsatoolbox.rdm.compare(data.values, models.values, peers.COMPARATORS[comparator])
    assert_allclose(rsa.compare(data, models, comparator), expected, atol=1e-10)


@pytest.mark.parametrize("comparator", [name for name in COMPARATORS if name != "bures"])
def test_pairs_without_a_value_take_no_part(rng, comparator):
    data, models = make_group(rng)
    data.values[1, [3, 17]] = data.values[2, :9] = models.values[:, 30] = np.nan
    expected = [[reference.score(d, m, comparator) for m in models.values] for d in data.values]
    assert_allclose(rsa.compare(data, models, comparator), expected, atol=1e-10)


@given(st.integers(0, 2**32), st.sampled_from(COMPARATORS))
def test_models_are_matched_by_label(seed, comparator):
    rng = np.random.default_rng(seed)
    data, models = make_group(rng)
    data = data.reindex(labels(8))
    shuffled = models.reindex(rng.permutation(models.conditions).tolist())
    loud = rsa.RDMs(shuffled.values * 7, [f" {c.upper()}" for c in shuffled.conditions])
    expected = rsa.compare(data, models.reindex(labels(8)), comparator)
    assert_allclose(rsa.compare(data, loud, comparator), expected, atol=1e-10)


@pytest.mark.parametrize("comparator", COMPARATORS[:5])
def test_chance_is_the_mean_over_all_relabellings(rng, comparator):
    data, models = make_group(rng, 2, 5)
    square = models.square()[0]
    relabelled = rsa.RDMs([square[np.ix_(p, p)] for p in permutations(range(5))], labels(5))
    chance = rsa.evaluate(data, models[0], comparator, n_bootstrap=2).subjects["chance"]
    assert_allclose(chance, rsa.compare(data, relabelled, comparator).mean(axis=1), atol=1e-10)


def test_a_model_that_lacks_a_condition_is_refused(rng):
    data, models = make_group(rng)
    renamed = rsa.RDMs(models.values, ["c0000", *models.conditions[1:]])
    with pytest.raises(rsa.InputError, match=r'lacks 1 condition .*"c000"\. It has "c0000"'):
        rsa.compare(data, renamed)


def test_a_constant_model_gets_an_answer_or_a_reason(rng):
    data, _ = make_group(rng)
    flat = rsa.RDMs(np.full(45, 0.1), data.conditions, "flat")
    assert (rsa.compare(data, flat, "rho_a") == 0).all()
    assert (rsa.compare(data, flat, "cosine") > 0.8).all()
    with pytest.raises(rsa.InputError, match='"flat" is the same for every pair'):
        rsa.compare(data, flat, "whitened_pearson")


def test_bures_matches_rsatoolbox_and_procrustes(rng):
    a, b = rng.normal(size=(2, 9, 4))
    data, model = (rsa.feature_model(points, labels(9)) for points in (a, b))
    ours = rsa.compare(data, model, "bures")
    assert_allclose(ours, rsatoolbox.rdm.compare(data.values, model.values, "bures"), atol=1e-6)
    assert_allclose(ours, np.sqrt(1 - procrustes(a, b)[2]))


def test_bures_under_weights_equals_copies(rng):
    points, counts = rng.normal(size=(3, 7, 4)), np.array([2, 0, 1, 3, 0, 1, 1])
    measure = Measure("bures", np.ones(21, bool))
    space = measure.space(np.array([counts, np.ones(7)]))
    embedded = space.embed(np.array([pdist(p, "sqeuclidean") for p in points]))
    copies = points.repeat(counts, axis=1)
    expected = [[np.sqrt(1 - procrustes(a, b)[2]) for b in copies] for a in copies]
    assert_allclose(space.scores(embedded, embedded)[0], expected, atol=1e-7)


@pytest.mark.parametrize("comparator", ["whitened_cosine", "whitened_pearson"])
def test_a_condition_covariance_matches_rsatoolbox(rng, comparator):
    data, models = make_group(rng)
    sigma_k = np.cov(rng.normal(size=(10, 30)))
    method = peers.COMPARATORS[comparator]
    both = (rsatoolbox.rdm.RDMs(rdms.values) for rdms in (data, models))
    expected = rsatoolbox.rdm.compare(*both, method, sigma_k=sigma_k)
    assert_allclose(rsa.compare(data, models, comparator, sigma_k=sigma_k), expected, atol=1e-4)
    labelled = pd.DataFrame(sigma_k, labels(10), labels(10)).iloc[::-1, rng.permutation(10)]
    assert_allclose(rsa.compare(data, models, comparator, sigma_k=labelled), expected, atol=1e-4)
    diagonal = rsa.compare(data, models, comparator, sigma_k=np.diag(sigma_k.diagonal()))
    assert_allclose(rsa.compare(data, models, comparator, sigma_k=sigma_k.diagonal()), diagonal)


@pytest.mark.parametrize("comparator", ["pearson", "whitened_pearson", "spearman", "tau_b"])
def test_controls_give_the_partial_correlation(rng, comparator):
    data, models = make_group(rng)
    ours = rsa.compare(data[0], models[0], comparator, control_for=[models[1], models[2]])
    stack = [data.values[0], *models.values]
    inverse = np.linalg.inv([[reference.score(a, b, comparator) for b in stack] for a in stack])
    assert_allclose(ours, -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]))
    twice = rsa.compare(data[0], models[0], comparator, control_for=[models[1:], models[1]])
    assert_allclose(twice, ours)


@pytest.mark.parametrize("option", ["bures", "sigma_k"])
def test_chance_without_a_closed_form_is_the_mean_over_relabellings(rng, option):
    data, models = make_group(rng, 2, 5)
    method = {"comparator": "bures"}
    if option == "sigma_k":
        method = {"comparator": "whitened_cosine", "sigma_k": np.arange(1, 6)}
    square = models.square()[0]
    relabelled = rsa.RDMs([square[np.ix_(p, p)] for p in permutations(range(5))], labels(5))
    chance = rsa.evaluate(data, models[0], n_bootstrap=20, **method).subjects["chance"]
    assert_allclose(chance, rsa.compare(data, relabelled, **method).mean(axis=1), atol=1e-7)


def test_options_that_do_not_fit_get_a_reason(rng):
    data, models = make_group(rng)
    with pytest.raises(rsa.InputError, match="needs a correlation"):
        rsa.compare(data, models[0], "cosine", control_for=models[1])
    with pytest.raises(rsa.InputError, match="follows from control_for"):
        rsa.compare(data, models, control_for=models[1])
    with pytest.raises(rsa.InputError, match="positive definite"):
        rsa.compare(data, models, sigma_k=np.ones((10, 10)))
    data.values[0, 0] = np.nan
    with pytest.raises(rsa.InputError, match="bures needs a value for every pair"):
        rsa.compare(data, models, "bures")
