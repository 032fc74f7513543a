from itertools import permutations

import numpy as np
import pytest
import rsatoolbox
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core import options
from tests import peers, reference
from tests.samples import labels, make_group

COMPARATORS = options.names(options.ComparatorName)


@pytest.mark.parametrize("comparator", peers.COMPARATORS)
def test_scores_match_rsatoolbox(rng, comparator):
    data, models = make_group(rng)
    data.values[0] = data.values[0].round()
    expected = rsatoolbox.rdm.compare(data.values, models.values, peers.COMPARATORS[comparator])
    assert_allclose(rsa.compare(data, models, comparator), expected, atol=1e-10)


@pytest.mark.parametrize("comparator", COMPARATORS)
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
