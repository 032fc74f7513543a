import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import rsa_core as rsa
from rsa_core.geometry import comparators
from rsa_core.geometry.comparators import Measure
from rsa_core.inference.ceilings import Pools
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.scoring import Scoring
from rsa_core.inference.significance import correct
from tests import peers, reference
from tests.samples import labels, make_group

COMPARATORS = [name for name in list(comparators.COMPARATORS) if name != "bures"]


@pytest.mark.parametrize("gaps", [[], [2, 11]], ids=["complete", "gaps"])
@pytest.mark.parametrize("comparator", COMPARATORS)
def test_weights_equal_copies(rng, comparator, gaps):
    data, models = make_group(rng, 5, 8)
    data.values[:, gaps] = np.nan
    conditions = np.array([[1] * 8, [2, 0, 1, 3, 0, 1, 1, 0], [5, 1, 1, 0, 0, 0, 0, 1]] * 4)
    subjects = np.array([[1] * 5, [2, 0, 1, 2, 0], [0, 0, 1, 1, 3]] * 4)
    measure = Measure(comparator, np.isfinite(data.values[0]))
    space, people, predictions = Scoring(
        measure, data.values, ModelSet.of(models, data.conditions)
    ).embed(conditions)
    scores, pools = space.scores(people, predictions), Pools(space, people)
    lower, upper = pools.lower(subjects * 1.0), pools.upper(subjects * 1.0)
    for draw in range(3):
        d, m = (reference.expand(rdms.values, conditions[draw]) for rdms in (data, models))
        expected = [[reference.score(a, b, comparator) for b in m] for a in d]
        assert_allclose(scores[draw], expected, atol=1e-6)
        expected = reference.ceilings(d, subjects[draw], comparator)
        assert_allclose([lower[draw], upper[draw]], expected, atol=1e-6)


@pytest.mark.parametrize("comparator", ["cosine", "pearson", "rho_a"])
def test_standard_errors_and_ceilings_match_rsatoolbox(rng, comparator):
    from rsatoolbox.inference import boot_noise_ceiling
    from rsatoolbox.rdm import RDMs

    data, models = make_group(rng, 6, 14)
    ours = rsa.evaluate(data, models, comparator, n_bootstrap=5000)
    np.random.seed(0)  # noqa: NPY002  rsatoolbox draws from the global state
    theirs = peers.bootstrap(data, models, comparator, 250)
    assert_allclose(ours.models["se"], np.sqrt(theirs.model_var), rtol=0.2)
    assert_allclose(ours.pairs["se"], np.sqrt(theirs.diff_var), rtol=0.2)
    ceiling = boot_noise_ceiling(RDMs(data.values), peers.COMPARATORS[comparator])
    assert_allclose(ours.models.loc[0, ["ceiling_lower", "ceiling_upper"]].tolist(), ceiling)


def test_over_subjects_the_tests_are_t_tests(rng):
    data, models = make_group(rng, 8, noise=2)
    result = rsa.evaluate(data, models, "cosine", "subjects", n_bootstrap=40_000)
    scores, chance = (result.subjects[c].to_numpy().reshape(8, 3) for c in ("score", "chance"))
    assert_allclose(result.models["score"], rsa.compare(data, models, "cosine").mean(axis=0))
    assert_allclose(result.models["se"], stats.sem(scores), rtol=0.02)
    expected = stats.ttest_rel(scores, chance, alternative="greater").pvalue
    assert_allclose(result.models["p_chance"], expected, rtol=0.1)
    assert_allclose(result.pairs["p"][0], stats.ttest_rel(*scores.T[:2]).pvalue, rtol=0.1)
    low = stats.ttest_1samp(scores, 0).confidence_interval().low
    assert_allclose(result.models["ci_low"], low, rtol=0.001)


@pytest.mark.parametrize(
    ("n_subjects", "n_conditions", "generalize", "dof"),
    [(20, 12, "both", 11), (5, 12, "both", 4), (20, 11, "subjects", 19), (1, 9, "conditions", 8)],
)
def test_the_default_population(rng, n_subjects, n_conditions, generalize, dof):
    table = rsa.evaluate(*make_group(rng, n_subjects, n_conditions), n_bootstrap=50).models
    assert (table["generalize"][0], table["dof"][0]) == (generalize, dof)
    assert table["ceiling_lower"].isna().all() == (n_subjects == 1)


@given(st.integers(0, 2**32), st.sampled_from(["whitened_cosine", "rho_a"]))
def test_no_order_matters(seed, comparator):
    rng = np.random.default_rng(seed)
    data, models = make_group(rng, 4, 12)
    shuffled = data[rng.permutation(4)].reindex(rng.permutation(data.conditions).tolist())
    a = rsa.evaluate(data, models, comparator, n_bootstrap=30).models
    b = rsa.evaluate(shuffled, models[::-1], comparator, n_bootstrap=30).models
    pd.testing.assert_frame_equal(a, b[::-1].reset_index(drop=True))


def test_sessions_are_one_subject(rng):
    data, models = make_group(rng)
    result = rsa.evaluate(rsa.RDMs(data.values, data.conditions, list("aabbcc")), models)
    means = rsa.RDMs(data.values.reshape(3, 2, -1).mean(axis=1), data.conditions)
    assert_allclose(result.subjects["score"], rsa.compare(means, models).ravel())
    assert result.models["dof"][0] == 2


def test_what_a_subject_lacks_is_left_out_and_named(rng):
    data, models = make_group(rng)
    expected = rsa.evaluate(data[:5].reindex(labels(10)[1:]), models)
    data.values[0, :9] = data.values[5] = np.nan
    result = rsa.evaluate(data, models)
    pd.testing.assert_frame_equal(result.models, expected.models)
    assert '"6"' in result.notes[0] and '"c000"' in result.notes[1]


@pytest.mark.parametrize("comparator", ["whitened_pearson", "cosine", "rho_a"])
def test_identical_models_do_not_differ(rng, comparator):
    data, models = make_group(rng, 5, 12)
    twins = rsa.RDMs([models.values[0], 3 * models.values[0]], data.conditions)
    assert rsa.evaluate(data, twins, comparator).pairs["p"][0] == 1


def test_three_conditions_of_one_subject_get_scores_and_a_reason(rng):
    data, models = make_group(rng, 1, 3)
    result = rsa.evaluate(data, models[:2])
    assert result.models["score"].notna().all() and result.models["se"].isna().all()
    assert set((6 * result.models["p_chance"]).round(9)) <= {1, 2, 3, 4, 5, 6}
    assert "cannot be resampled" in result.notes[-1]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_corrections_follow_their_definitions(values):
    p = np.array(values)
    assert_allclose(correct(np.append(p, np.nan), "fdr")[:-1], stats.false_discovery_control(p))
    holm = [min(1, max(q * (p >= q).sum() for q in p[p <= own])) for own in p]
    assert_allclose(correct(p, "holm"), holm)
    assert_allclose(correct(p, "bonferroni"), np.minimum(p * len(p), 1))


def test_corrections_span_regions(rng):
    regions = {name: rsa.evaluate(*make_group(rng)) for name in "ab"}
    group = rsa.Evaluation.combine(regions, "bonferroni")
    assert_allclose(group.pairs["p_corrected"], np.minimum(6 * group.pairs["p"], 1))
    assert list(group.subjects.columns) == ["subject", "roi", "model", "score", "chance"]
