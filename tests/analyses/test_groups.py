"""Regions against each other, identification, covariates, power and many features."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist

import rsa_core as rsa
from rsa_core.analyses import identification
from tests.samples import labels


def geometry(rng, k=10):
    return pdist(rng.normal(size=(k, 3)), "sqeuclidean")


def group(rng, truth, n=6, noise=2.0, shared=0):
    k = int((2 * len(truth)) ** 0.5) + 1
    return rsa.RDMs(truth + shared + noise * rng.normal(size=(n, len(truth))), labels(k))


def rare(p):
    return np.sum(np.array(p) <= 0.05) <= stats.binom.ppf(0.995, len(p), 0.05)


def test_regions_are_alike_by_their_signal_and_not_by_shared_noise(rng):
    a, b, p = geometry(rng, 16), geometry(rng, 16), []
    regions = {"a": group(rng, a), "twin": group(rng, a), "b": group(rng, b)}
    table = rsa.between_regions(regions, rsa.RDMs(b, labels(16), "m")).set_index(["roi_a", "roi_b"])
    assert table["p_corrected"]["a", "twin"] < 0.01 > table["p_corrected"]["b", "Model: m"]
    odd, even = ({r: own.values[i::2].mean(0) for r, own in regions.items()} for i in (0, 1))
    pairs = (odd["a"], even["b"]), (odd["b"], even["a"])
    expected = np.mean([rsa.compare(*(rsa.RDMs(v, labels(16)) for v in pair)) for pair in pairs])
    assert table["similarity"]["a", "b"] == pytest.approx(expected, abs=1e-5)
    for _ in range(100):
        shared = 9 * rng.normal(size=(6, 45))
        unrelated = {roi: group(rng, geometry(rng), shared=shared) for roi in "ab"}
        p.append(rsa.between_regions(unrelated, None, "pearson", 19)["p"][1])
    assert rare(p)


def test_plain_rdms_pair_shapes_and_geodesics_pair_topologies():
    t = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    x, y, apart = np.sin(t), np.sin(t) * np.cos(t), 0.17 * np.cos(t)
    flat = [np.column_stack([x, y, z]) for z in (0 * t, apart)]
    bent = [
        np.column_stack([(0.6 + z) * np.sin(2.2 * x), y, (0.6 + z) * np.cos(2.2 * x)])
        for z in (0 * t, apart)
    ]
    curves = rsa.RDMs([pdist(curve) for curve in flat + bent], labels(120))
    geodesic = rsa.transform_rdms(curves, rsa.Transform("geodesic", 0, 0.06))
    nearest = [
        (rsa.compare(own, own, "pearson") - np.eye(4)).argmax(axis=1).tolist()
        for own in (curves, geodesic)
    ]
    assert nearest == [[1, 0, 3, 2], [2, 3, 0, 1]]


def test_thresholds_are_chosen_without_the_held_out_subject(rng):
    points = rng.normal(size=(5, 3, 9))
    products = np.einsum("srp,tqp->srtq", points, points)

    def accuracy(own):
        others = (own.sum(axis=0) - own) / (len(own) - 1)
        return np.mean(
            np.linalg.norm(own[:, :, None] - others[:, None], axis=3).argmin(2) == range(3), axis=1
        )

    assert_allclose(identification._accuracies(products), accuracy(points))
    assert_allclose(
        identification._without_each(products),
        [accuracy(np.delete(points, s, 0)).mean() for s in range(5)],
    )


def test_regions_of_one_geometry_are_confused_with_each_other_alone(rng):
    shared, other = geometry(rng, 14), geometry(rng, 14)
    truths = {"a": shared, "b": other, "c": shared}
    result = rsa.identify({roi: group(rng, truth, 12, 0.5) for roi, truth in truths.items()}, 1, 9)
    shares = result.confusion.pivot(index="true", columns="predicted", values="share")
    assert shares.loc["b"].tolist() == [0, 1, 0] and shares.loc["a", "c"] > 0.15
    assert np.diag(shares).mean() == pytest.approx(result.summary["accuracy"][0])


def test_identification_finds_a_transform_that_helps_and_none_in_noise(rng):
    regions = {roi: group(rng, geometry(rng, 14), 12, 0.5) for roi in "abcd"}
    assert rsa.identify(regions, 2).summary.loc[
        0, ["accuracy", "p_chance"]
    ].tolist() == pytest.approx([1, 0], abs=0.002)
    for own in regions.values():
        own.values += 3000 * (rng.random(own.values.shape) < 0.05)
    wild = rsa.identify(regions, 4).summary.set_index("transform")
    assert wild["accuracy"]["geotopological"] > 0.9 and wild["p_corrected"]["geotopological"] < 0.05
    nulls = [
        rsa.identify({r: group(rng, np.zeros(28)) for r in "abc"}, 2, 39).summary for _ in range(80)
    ]
    assert rare([n["p_chance"][0] for n in nulls]) and rare([n["p_corrected"].min() for n in nulls])
    assert np.mean([n["accuracy"][1] for n in nulls]) == pytest.approx(1 / 3, abs=0.04)


def test_covariates_give_welchs_test_and_hold_under_unequal_variances(rng):
    people = pd.DataFrame(
        {"group": ["patient"] * 8 + ["control"] * 22, "age": rng.uniform(20, 70, 30)}
    )
    patient = (people[["group"]] == "patient").to_numpy()
    effects = pd.DataFrame(rng.normal(size=(30, 400)) * (1 + 2 * patient)).rename_axis(
        columns="roi"
    )
    ours = rsa.regress(effects[::-1], people[["group"]], 199)
    assert_allclose(ours["t"], stats.ttest_ind(effects[:8], effects[8:], equal_var=False)[0])
    assert ours["term"][0] == "group: patient − control" and rare(ours["p"])
    effects[0] += 0.3 * people["age"]
    effects.iloc[3, :5] = np.nan
    ours = rsa.regress(effects, people, 499).set_index(["term", "roi"]).loc["age"]
    assert ours.index[ours["p_corrected"] < 0.05].tolist() == [0] and ours["n"][0] == 29
    assert ours["estimate"][0] == pytest.approx(0.3, abs=0.06)


def test_covariate_maps_find_their_place_and_hold_their_error(rng):
    people = pd.DataFrame({"age": rng.normal(size=16), "sex": [*"fm"] * 8})
    where = np.zeros((5, 5, 4))
    where[:2, :2] = 1

    def tested(size):
        maps = [size * age * where + 1 + rng.normal(size=where.shape) for age in people["age"]]
        images = [nib.Nifti1Image(own, np.eye(4)) for own in maps]
        return rsa.group_map(images, covariates=people, n_permutations=99)

    assert ((tested(3).maps["logpfwe"].get_fdata() > 1.3) == where).mean() > 0.95
    assert rare([tested(0).peaks["p_fwe"].min() for _ in range(100)])


def test_power_grows_with_subjects_and_falls_with_noise(rng):
    models = rsa.RDMs([geometry(rng, 16), geometry(rng, 16)], labels(16))
    table = rsa.power(models, [3, 16], [16], [9, 1000], 20).set_index(["subjects", "noise"])
    assert table["significant"][16, 9] > 0.9 > table["significant"][3, 9]
    assert table["significant"][16, 1000] <= 0.1 and 0.2 < table["recovered"][16, 1000] < 0.8


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cosine", "correlation"])
def test_many_features_give_the_same_distances(rng, monkeypatch, metric):
    monkeypatch.setattr("rsa_core.inference.models.VALUES_AT_ONCE", 6000)
    features = np.float32(1000 + rng.normal(size=(6, 50, 100)))
    ours = rsa.feature_model(features, labels(6), metric=metric)
    assert_allclose(ours.values[0], pdist(features.reshape(6, -1).astype(float), metric), rtol=1e-6)
