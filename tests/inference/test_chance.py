"""The test against chance, held to its definition."""

from collections import Counter
from itertools import permutations

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter

import rsa_core as rsa
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.linear_forms import LinearForm
from rsa_core.inference.permutation import orders_by_label
from rsa_core.regions.searchlight import STEP
from tests.samples import labels, make_group, make_patterns
from tests.surfaces import ball, gifti, mesh_image
from tests.workflow.running import run_here, sidecar, table
from tests.workflow.studies import CONFIG, changed, write_study


def relabel(model, order):
    return rsa.RDMs(model.square()[:, order][:, :, order], model.conditions)


def by_definition(data, model, orders, comparator, **options):
    scores = np.array([rsa.compare(data, relabel(model, o), comparator, **options) for o in orders])
    if len(model) > 1:  # one for each subject
        scores = scores.diagonal(axis1=1, axis2=2)[..., None]
    scores = scores - scores.mean(axis=0)  # chance
    means, variances = scores[..., 0].mean(axis=1), scores[..., 0].var(axis=1, ddof=1)
    e = max(variances[0] - variances[1:].mean(), 0) / len(data)
    if not e:
        return np.mean(means >= means[0] - 1e-12)
    return stats.t.sf((means[0] - means) / e**0.5, len(data) - 1).mean()


@pytest.mark.parametrize("spread", [0, 1.5])
@pytest.mark.parametrize("comparator", ["whitened_pearson", "whitened_cosine", "cosine", "rho_a"])
def test_p_follows_its_definition_under_all_relabellings(rng, comparator, spread):
    data, models = make_group(rng, 6, 5)
    data.values += spread * rng.normal(size=(6, 1)) * models.values[2]
    orders = list(map(list, permutations(range(5))))
    theirs = rsa.RDMs(models.values[1] + rng.random((6, 10)), data.conditions)
    found = rsa.evaluate(data, [models, rsa.subject_model(theirs)], comparator, "both", 2).models
    expected = [by_definition(data, model, orders, comparator) for model in (*models, theirs)]
    assert_allclose(found["p_chance"], expected, atol=1e-9)


@pytest.mark.parametrize("comparator", ["pearson", "tau_a", "bures"])
def test_relabelling_both_sides_is_like_relabelling_at_random(rng, comparator):
    data, models = make_group(rng, 5, 10, noise=4)
    orders = [np.arange(10), *(rng.permutation(10) for _ in range(600))]
    found = rsa.evaluate(data, models[:2], comparator, "both", 2).models["p_chance"]
    assert_allclose(
        found,
        [by_definition(data, m, orders, comparator) for m in models[:2]],
        atol=0.06 if comparator == "pearson" else 0.1,
    )


@pytest.mark.parametrize("option", ["controls", "sigma_k", "gaps"])
@pytest.mark.parametrize("comparator", ["whitened_pearson", "whitened_cosine", "spearman"])
def test_both_sides_of_the_linear_form_give_the_score(rng, comparator, option):
    data, models = make_group(rng, 3, 8)
    present, options = np.ones(28, bool), {}
    if option == "gaps" and comparator != "spearman":
        present[[3, 9]] = False
    elif option == "controls" and "cosine" not in comparator:
        options["controls"] = models.values[1:]
    elif option == "sigma_k" and "whitened" in comparator:
        options["sigma_k"] = np.cov(rng.normal(size=(8, 30)))
    measure = Measure(comparator, present, **options)
    space, form = measure.space(), LinearForm(measure)
    points, model = (space.embed(measure.prepare(rdms.values)) for rdms in (data, models[0]))
    vector, mean = form.model_vectors(models.values[:1]), models.values[0].mean()
    if "cosine" in comparator:  # the part that no relabelling changes
        vector += mean * vector.std() / models.values[0].std()
    expected = space.scores(points, model)[0]
    assert_allclose(form.data_duals(data.values) @ vector.T, expected, atol=1e-6)
    products = points.values[0, :, :28] @ form.model_duals(vector).T
    assert_allclose(products / np.sqrt(points.squares).T, expected, atol=1e-6)


def test_orders_are_uniform_and_go_by_label():
    counts = Counter(map(tuple, orders_by_label(list("abcd"), 6000, 0, "maps")[1:]))
    assert len(counts) == 24 and stats.chisquare(list(counts.values())).pvalue > 0.001
    everyone, others = np.array(labels(30)), np.array(labels(30)[:0:-1])
    moved = [x[orders_by_label(x.tolist(), 50, 0, "maps")] for x in (everyone, others)]
    assert ((moved[0][:, :0:-1] != moved[1]).sum(axis=1) <= 1).all()


def test_regions_that_are_alike_cost_no_correction(rng):
    data, models = make_group(rng, 8, 12, noise=3)
    one = rsa.evaluate(data, models[0], n_bootstrap=2)
    copies = rsa.Evaluation.combine(dict.fromkeys(range(400), one)).models
    assert_allclose(copies["p_chance_corrected"], one.models["p_chance"][0], atol=0.005)
    noise = {
        i: rsa.evaluate(make_group(rng, 8, 12)[0], models[0], n_bootstrap=2) for i in range(40)
    }
    strong = rsa.evaluate(rsa.RDMs(data.values + 3 * models.values[0], data.conditions), models[0])
    corrected = rsa.Evaluation.combine(noise | {"strong": strong}).models["p_chance_corrected"]
    assert corrected.iloc[-1] < 0.01 and corrected[:-1].min() > 0.05


def test_the_bootstraps_test_is_still_there(rng):
    result = rsa.evaluate(*make_group(rng, 6, 12), tests="bootstrap")
    models, pairs = result.models, result.pairs
    assert_allclose(models["p_bootstrap"], stats.t.sf(models["score"] / models["se"], 5))
    assert_allclose(pairs["p_bootstrap"], 2 * stats.t.sf(abs(pairs["difference"]) / pairs["se"], 5))
    assert result.info["jackknife"] and (pairs["p"] != pairs["p_bootstrap"]).all()


@pytest.mark.parametrize("comparator", ["whitened_pearson", "spearman"])
def test_a_searchlights_relabellings_are_scores_of_relabelled_models(rng, comparator):
    patterns, model = make_patterns(rng, 12, n_channels=8), make_group(rng, 1, 12)[1][0]
    mask = nib.Nifti1Image(np.ones((2, 2, 2)), np.eye(4))
    _, steps = rsa.run_searchlight(patterns, mask, model, comparator=comparator).extra["relabelled"]
    others = [relabel(model, order) for order in orders_by_label(labels(12), 128, 0, "maps")]
    expected = rsa.compare(rsa.estimate_rdms(patterns), others, comparator)
    assert_allclose(steps[0] * STEP, expected, atol=1e-4)


def test_surfaces_take_an_extent_of_one(rng):
    effects = 1 + 0.1 * rng.normal(size=(5, 1)) * np.ones(100)
    maps = [gifti(effect, "L") for effect in effects]
    group = rsa.group_map(maps, surfaces=mesh_image(ball(100), "L"), chance=0)
    t = stats.ttest_1samp(effects[:, 0], 0).statistic
    assert_allclose(group.maps["tfce"].agg_data(), 100 * t**3 / 3, rtol=1e-2)


@pytest.mark.parametrize(("trials", "noise"), [("pooled", "ar1"), ("lss", "ar1"), ("lsa", "ols")])
def test_the_covariance_of_betas_is_that_of_fitted_noise(rng, trials, noise):
    events = pd.DataFrame({"onset": 8 + 5.0 * np.arange(8), "duration": 2, "trial_type": labels(8)})
    series = lfilter([1], [1, -0.4], rng.normal(size=(20, 20, 10, 420)))[..., 20:]
    run = rsa.fit_glm(nib.Nifti1Image(series, np.eye(4)), events, 2, trials=trials, noise=noise)
    observed = np.cov(run.values)
    assert_allclose(run.covariances[0][1], observed, atol=0.08 * observed.max())


def test_what_the_design_gives_is_chance_and_a_true_effect_is_more(rng):
    k, mask = 24, nib.Nifti1Image(np.ones((4, 4, 4)), np.eye(4))
    events = pd.DataFrame(
        {"onset": 10 + 6.0 * np.arange(k), "duration": 2, "trial_type": labels(k)}
    )
    noise = lfilter([1], [1, -0.3], rng.normal(size=(6, 4, 4, 4, 100)))
    runs = [rsa.fit_glm(nib.Nifti1Image(series, np.eye(4)), events, 2) for series in noise]
    group = np.arange(k) // 4
    model = rsa.category_model(group, labels(k))
    rdms = [rsa.estimate_rdms(run, "correlation") for run in runs]
    found = rsa.evaluate(rdms, model, n_bootstrap=20).models.iloc[0]
    assert found["score"] > 0.3 and abs(found["score"] - found["chance"]) < 0.04
    maps = [rsa.run_searchlight(run, mask, model, estimator="correlation") for run in runs]
    tested = rsa.group_map(maps)
    assert_allclose(tested.maps["effect"].get_fdata(), found["score"] - found["chance"], atol=1e-4)
    assert found["p_chance"] > 0.05 and tested.peaks["p_fwe"].min() > 0.05
    for run in runs:
        run.values += 1.2 * rng.normal(size=(6, 64))[group].astype("f4")
    rdms = [rsa.estimate_rdms(run, "correlation") for run in runs]
    assert rsa.evaluate(rdms, model, n_bootstrap=20).models["p_chance"][0] < 0.01


def test_one_subjects_study_gets_corrected_maps_and_the_designs_chance(tmp_path):
    config = changed(CONFIG, searchlight={}, estimator="euclidean", models=["a"])
    run_here(write_study(tmp_path, 1, 3), config, figures=True)
    about = sidecar(tmp_path, "group/searchlight/model-a_*logpfwe*.json")["Settings"]
    assert (about["generalize"], about["relabellings"]) == ("conditions", 127)
    assert table(tmp_path)["chance"][0] != 0
    methods = (tmp_path / "results/methods.md").read_text()
    assert "with 127 relabellings" in methods and "share noise" in methods
