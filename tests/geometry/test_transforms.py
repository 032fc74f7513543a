import numpy as np
import pytest
import rsatoolbox
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csgraph
from scipy.spatial.distance import squareform

import rsa_core as rsa
from rsa_core.base import options
from tests.samples import labels, make_group


@pytest.mark.parametrize("name", ["rank", "sqrt"])
def test_rank_and_root_match_rsatoolbox(rng, name):
    data = rsa.RDMs(rng.normal(size=(3, 45)).round(1), labels(10))
    theirs = getattr(rsatoolbox.rdm, f"{name}_transform")(rsatoolbox.rdm.RDMs(data.values.copy()))
    assert_allclose(rsa.transform_rdms(data, name).values, theirs.dissimilarities)


@given(st.integers(0, 2**32), st.floats(0, 0.45), st.floats(0.5, 1))
def test_topological_transforms_match_their_definitions(seed, lower, upper):
    data, _ = make_group(np.random.default_rng(seed), 2)
    graphs = rsa.transform_rdms(data, rsa.Transform("geotopological", lower, upper)).values
    paths = rsa.transform_rdms(data, rsa.Transform("geodesic", lower, upper)).values
    for rdm, graph, path in zip(data.values, graphs, paths, strict=True):
        assert_allclose(graph, np.interp(rdm, np.quantile(rdm, [lower, upper]), [0, 1]), atol=1e-12)
        edges = csgraph.csgraph_from_dense(squareform(graph), null_value=1)
        expected = squareform(csgraph.shortest_path(edges), checks=False)
        expected[np.isinf(expected)] = expected[np.isfinite(expected)].max() + 1
        assert_allclose(path, expected)


def test_equal_thresholds_give_a_binary_matrix():
    rdms = rsa.RDMs([[1, 2, 3, 4, 5, 6], [0, 1, 1, 1, 1, 1]], "abcd")
    binary = rsa.transform_rdms(rdms, rsa.Transform("geotopological", 0.5, 0.5)).values
    assert binary.tolist() == [[0, 0, 0, 1, 1, 1], [0, 1, 1, 1, 1, 1]]


def test_a_disconnected_graph_stays_finite_and_keeps_its_edges_of_length_zero():
    model = rsa.category_model("xxyy", "abcd")
    assert (rsa.transform_rdms(model, "geodesic").values == model.values).all()


@pytest.mark.parametrize("name", options.names(options.TransformName))
def test_a_transform_applies_to_both_sides_and_changes_neither(rng, name):
    data, models = make_group(rng)
    data.values[:, 4] = models.values[:, 4] = np.nan
    before = data.values.copy()
    expected = rsa.compare(rsa.transform_rdms(data, name), rsa.transform_rdms(models, name))
    assert_allclose(rsa.compare(data, models, transform=name), expected)
    result = rsa.evaluate(data, models, transform=name, n_bootstrap=10)
    assert_allclose(result.models["score"], expected.mean(axis=0))
    np.testing.assert_equal(data.values, before)


def test_default_geodesics_keep_many_conditions_apart(rng):
    data = rsa.feature_model(rng.normal(size=(90, 5)), labels(90))
    assert np.mean(rsa.transform_rdms(data, "geodesic").values == 0) < 0.001
    assert np.mean(rsa.transform_rdms(data, rsa.Transform("geodesic", 0.1)).values == 0) > 0.5
