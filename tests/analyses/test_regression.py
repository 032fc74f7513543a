from itertools import combinations

import nibabel as nib
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import rankdata, zscore
from statsmodels.stats.outliers_influence import variance_inflation_factor

import rsa_core as rsa
from tests.samples import labels, make_patterns

QUICK = {"n_bootstrap": 20, "n_permutations": 99}


def study(rng, k=10, n_models=3):
    shared = pdist(rng.normal(size=(k, 2)))
    models = np.array([shared + pdist(rng.normal(size=(k, 3))).round(1) for _ in range(n_models)])
    data = rng.uniform(-0.3, 1, (4, n_models)) @ models + rng.normal(size=(4, len(shared)))
    return rsa.RDMs(data, labels(k)), rsa.RDMs(models, labels(k), list("abcd")[:n_models])


def least_squares(y, x):
    return sm.OLS(zscore(y), sm.add_constant(zscore(x, axis=1).T)).fit()


@pytest.mark.parametrize("comparator", ["pearson", "spearman", "rho_a"])
def test_betas_and_parts_are_those_of_statsmodels(rng, comparator):
    data, models = study(rng)
    shuffled = models.reindex(rng.permutation(models.conditions))
    result = rsa.partition_variance(data, shuffled, comparator, **QUICK)
    space = np.asarray if comparator == "pearson" else lambda values: rankdata(values, axis=-1)
    x = space(models.values)
    for subject, rows in result.subjects.groupby("subject"):
        y = space(data[subject].values[0])
        whole = least_squares(y, x)
        rest = [least_squares(y, np.delete(x, i, 0)).rsquared for i in range(3)]
        assert_allclose(rows["beta"], whole.params[1:], atol=1e-10)
        assert_allclose(rows["r2"], whole.rsquared)
        assert_allclose(rows["unique"], whole.rsquared - np.array(rest), atol=1e-10)
    inflation = [variance_inflation_factor(sm.add_constant(x.T), i) for i in (1, 2, 3)]
    assert_allclose(result.models["vif"], inflation)
    assert_allclose(result.models["beta"], result.subjects.groupby("model")["beta"].mean())


def test_whitened_betas_are_generalised_least_squares(rng):
    data, models = study(rng)
    first, second = np.triu_indices(10, 1)
    contrasts = np.eye(10)[first] - np.eye(10)[second]
    covariance = (contrasts @ contrasts.T) ** 2
    x = models.values.T - models.values.mean(axis=1)
    rows = rsa.partition_variance(data, models, **QUICK).subjects[:3]
    fitted = sm.GLS(data.values[0] - data.values[0].mean(), x, covariance).fit()
    lengths = np.linalg.norm(fitted.model.wexog, axis=0) / np.linalg.norm(fitted.model.wendog)
    assert_allclose(rows["beta"], fitted.params * lengths)
    assert_allclose(rows["r2"], fitted.rsquared)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_the_parts_that_a_set_of_models_is_in_sum_to_its_r2(seed, n_models):
    data, models = study(np.random.default_rng(seed), n_models=n_models)
    shared = rsa.partition_variance(data[0], models, "pearson", **QUICK).shared
    assert len(shared) == 2**n_models - 1
    for n in range(1, n_models + 1):
        for some in combinations(models.names, n):
            theirs = [bool({*part.split(" & ")} & {*some}) for part in shared["part"]]
            r2 = least_squares(data.values[0], models[list(some)].values).rsquared
            assert_allclose(shared["share"][theirs].sum(), r2, atol=1e-10)


def test_a_family_is_left_out_together(rng):
    data, models = study(rng)
    result = rsa.partition_variance(data, models, "pearson", families={"ab": ["a", "b"]}, **QUICK)
    whole, rest = (
        least_squares(data.values[0], x).rsquared for x in (models.values, models.values[2:])
    )
    assert_allclose(result.subjects.set_index("model")["unique"]["ab"].iloc[0], whole - rest)
    assert result.shared["part"][:3].tolist() == ["ab", "c", "ab & c"]


def test_collinear_models_are_named(rng):
    data, models = study(rng)
    near = rsa.RDMs(models.values[0] + 0.05 * rng.normal(size=45), labels(10), "near")
    (note,) = rsa.partition_variance(data, [models, near], "pearson", **QUICK).notes
    assert '"a" (' in note and '"near" (' in note and '"b"' not in note
    total = rsa.RDMs(models.values[:2].sum(axis=0), labels(10), "sum")
    with pytest.raises(rsa.InputError, match='"a", "b", "sum" are collinear'):
        rsa.partition_variance(data, [models, total], **QUICK)


@pytest.mark.parametrize("comparator", ["whitened_pearson", "rho_a"])
def test_a_sphere_and_a_time_give_what_a_region_does(rng, comparator):
    patterns, (_, models) = make_patterns(rng, 10, n_channels=8), study(rng)
    rdms = rsa.estimate_rdms(patterns)
    rows = rsa.partition_variance(rdms, models, comparator, **QUICK).subjects
    mask = nib.Nifti1Image(np.ones((2, 2, 2)), np.eye(4))
    maps = rsa.run_searchlight(patterns, mask, models, comparator=comparator, regression=True)
    expected = [*rows["beta"], *rows["unique"], rows["r2"][0]]
    assert_allclose(maps.get_fdata()[0, 0, 0], expected, atol=1e-4)
    movie = rsa.RDMs(np.tile(rdms.values, (2, 1)), rdms.conditions, ["0", "1"])
    courses = rsa.evaluate_movies(movie, models, comparator, n_permutations=9, regression=True)
    assert_allclose(courses.subjects[["beta", "unique", "r2"]][3:], rows[["beta", "unique", "r2"]])
