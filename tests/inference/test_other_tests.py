from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import squareform

import rsa_core as rsa
from tests import reference
from tests.samples import labels, make_group, make_patterns


@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("comparator", ["whitened_cosine", "rho_a"])
def test_the_permutation_test_relabels_conditions(rng, comparator, gap):
    data, models = make_group(rng, 3, 5, noise=1.5)
    models.values[:, 3] = np.nan if gap else models.values[:, 3]
    result = rsa.evaluate(data, models, comparator, tests=["permutation"], n_bootstrap=20)
    for square, p in zip(models.square(), result.models["p_permutation"], strict=True):
        rdms = (squareform(square[np.ix_(o, o)], checks=False) for o in permutations(range(5)))
        null = [np.mean([reference.score(d, m, comparator) for d in data.values]) for m in rdms]
        assert p == np.mean(np.array(null) >= null[0] - 1e-9)


def test_a_sampled_permutation_test_counts_the_given_order(rng):
    data, models = make_group(rng, 5, 14)
    given = [rsa.weighted_model(models), models[0], rsa.RDMs(-models.values[0], labels(14))]
    table = rsa.evaluate(data, given, tests="permutation", n_permutations=39, n_bootstrap=5).models
    assert table["p_permutation"].tolist() == [1 / 40, 1 / 40, 1]
    assert table["p_permutation_corrected"][0] == pytest.approx(3 / 40)


def test_the_signed_rank_test_is_against_chance(rng):
    data, models = make_group(rng, 9, noise=2)
    result = rsa.evaluate(data, models, "cosine", tests=["signed_rank"], n_bootstrap=5)
    scores, chance = (result.subjects[c].to_numpy().reshape(9, 3) for c in ("score", "chance"))
    expected = stats.wilcoxon(scores, chance, alternative="greater").pvalue
    assert_allclose(result.models["p_signed_rank"], expected)
    assert result.pairs["p_signed_rank"][0] == stats.wilcoxon(*scores.T[:2]).pvalue


def test_information_is_a_mean_distance_above_zero(rng):
    rdms = rsa.RDMs(rng.normal(0.1, 1, (8, 15)), labels(6))
    ours = rsa.information_test(rdms, n_bootstrap=40_000)
    expected = stats.ttest_1samp(rdms.values.mean(axis=1), 0, alternative="greater").pvalue
    assert_allclose([ours["distance"], ours["p"]], [rdms.values.mean(), expected], rtol=0.05)
    assert rsa.information_test(rsa.estimate_rdms(make_patterns(rng)))["p"] < 0.01
    with pytest.raises(rsa.InputError, match="Noise alone"):
        rsa.information_test(rsa.estimate_rdms(make_patterns(rng), "euclidean"))
