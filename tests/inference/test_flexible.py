import numpy as np
import pytest
import rsatoolbox
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.spatial.distance import pdist

import rsa_core as rsa
from rsa_core.geometry import comparators
from rsa_core.geometry.comparators import Measure
from rsa_core.inference.crossvalidation import CrossValidation
from rsa_core.inference.fitting import fit_weights
from rsa_core.inference.model_sets import ModelSet
from tests import peers, reference
from tests.samples import labels, make_group


def mixture(rng, weights, n_subjects=8, n_conditions=24, noise=0.5):
    """Subjects whose RDMs are a known sum of components, and those components."""
    features = rng.normal(size=(len(weights), n_conditions, 3))
    parts = np.array([pdist(f, "sqeuclidean") for f in features])
    data = weights @ parts + noise * rng.normal(size=(n_subjects, parts.shape[1]))
    return rsa.RDMs(data, labels(n_conditions)), rsa.RDMs(parts, labels(n_conditions))


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(3, 60))
def test_the_fit_is_non_negative_least_squares(seed, n_components, n_pairs):
    rng = np.random.default_rng(seed)
    parts = rng.normal(size=(n_components, n_pairs)) + rng.normal(size=n_pairs)
    parts[-1] = parts[:2].sum(axis=0)
    target = parts[0] + rng.normal(size=n_pairs) / 2
    gram, reach, lengths = parts @ parts.T, parts @ target, np.linalg.norm(parts, axis=1)
    weights = fit_weights(
        gram[None], reach[None, None], lengths[None], np.arange(n_components)[None]
    )
    ours, best = weights[0, 0] @ parts, nnls(parts.T, target)[0] @ parts
    assert (weights >= 0).all()
    assert_allclose(ours / np.linalg.norm(ours), best / np.linalg.norm(best), atol=1e-5)


@pytest.mark.parametrize("comparator", list(comparators.COMPARATORS))
def test_a_weighted_model_recovers_its_mixture(rng, comparator):
    data, parts = mixture(rng, np.array([0.6, 0.4, 0]))
    result = rsa.evaluate(data, [rsa.weighted_model(parts), parts], comparator, n_bootstrap=40)
    assert_allclose(result.weights["weight"], [0.6, 0.4, 0], atol=0.06)
    assert result.models["score"].idxmax() == 0 and result.models["se"].notna().all()
    assert result.models["score"][0] > result.models["ceiling_lower"][0] - 0.02


def test_weights_match_rsatoolbox(rng):
    data, parts = mixture(rng, np.array([0.5, 0.3, 0.2]))
    model = rsatoolbox.model.ModelWeighted("m", parts.values)
    theirs = rsatoolbox.model.fit_regress(model, rsatoolbox.rdm.RDMs(data.values), "cosine")
    ours = rsa.evaluate(data, rsa.weighted_model(parts), "cosine", n_bootstrap=2).weights["weight"]
    assert_allclose(ours, theirs / theirs.sum())


@pytest.mark.parametrize(
    ("build", "truth", "expected"),
    [
        (rsa.select_model, [0.2, 0.7, 0.1], [0, 1, 0]),
        (rsa.manifold_model, [0, 0.3, 0.7, 0], [0, 0.3, 0.7, 0]),
        (rsa.manifold_model, [0.7, 0, 0, 0.3], [1, 0, 0, 0]),
        (
            lambda p: rsa.manifold_model(p, columns=3),
            [0, 0.1, 0.2, 0, 0.3, 0.4],
            [0, 0.1, 0.2, 0, 0.3, 0.4],
        ),
    ],
    ids=["select", "line", "no jump along a line", "grid"],
)
def test_each_kind_keeps_to_its_weights(rng, build, truth, expected):
    data, parts = mixture(rng, np.array(truth), n_conditions=60)
    weights = rsa.evaluate(data, build(parts), n_bootstrap=2).weights["weight"]
    assert_allclose(weights, expected, atol=0.03)


def test_single_features_are_weighted(rng):
    features = rng.normal(size=(20, 3))
    truth = rsa.feature_model(features * [2, 1, 0], labels(20)).values
    data = rsa.RDMs(truth + rng.normal(size=(4, 190)) / 10, labels(20))
    model = rsa.weighted_model(rsa.single_features(features, labels(20), list("xyz")))
    weights = rsa.evaluate(data, model, n_bootstrap=2).weights.set_index("component")["weight"]
    assert_allclose(weights[list("xyz")], [0.8, 0.2, 0], atol=0.01)


@pytest.mark.parametrize("comparator", list(comparators.COMPARATORS)[:-1])
def test_small_folds_score_as_their_own_conditions_do(rng, comparator):
    data, models = make_group(rng, 3, 30)
    data.values[:, 1] = np.nan
    counts = np.zeros((2, 30), int)
    counts[0, :6], counts[1, 20:25] = [1, 2, 1, 1, 3, 1], 1
    measure = Measure(comparator, np.isfinite(data.values[0]))
    space = measure.space(counts)
    ours = space.scores(*(space.embed(measure.prepare(rdms.values)) for rdms in (data, models)))
    for draw in range(2):
        d, m = (reference.expand(rdms.values, counts[draw]) for rdms in (data, models))
        assert_allclose(
            ours[draw], [[reference.score(a, b, comparator) for b in m] for a in d], atol=1e-9
        )


@pytest.mark.parametrize("comparator", ["cosine", "whitened_pearson", "rho_a"])
def test_folds_equal_fitting_on_copies(rng, comparator):
    data, parts = mixture(rng, np.array([0.5, 0.3, 0.2]), 4, 12, noise=4)
    models = ModelSet.of(rsa.weighted_model(parts), data.conditions)
    folds = CrossValidation(Measure(comparator, np.ones(66, bool)), data.values, models, 1, 0)
    folds._assign = lambda counts, n: np.indices(counts.shape)[1] % n
    conditions, subjects = np.array([2, 1, 0, 1, 1, 3, 1, 0, 1, 1, 1, 0]), np.array([2, 1, 0, 1])
    ours = folds(conditions[None] * 1.0)(subjects[None] * 1.0)[0, 0, 0]

    fitted = rsa.transform_rdms(data, "rank") if comparator == "rho_a" else data
    scores = []
    for fold in range(2):
        test = np.arange(12) % 2 == fold
        x, y = (reference.expand(r.values, conditions * ~test) for r in (parts, fitted))
        kept = np.isfinite(x[0])
        root = np.linalg.cholesky(reference.metric(kept, comparator))
        x, y = (a[:, kept] - (comparator != "cosine") * a[:, kept].mean(1)[:, None] for a in (x, y))
        x, y = x @ root, y @ root
        for subject in np.repeat(range(4), subjects):
            others = subjects * (np.arange(4) % 2 != subject % 2)
            weights = nnls(x.T, others @ (y / np.linalg.norm(y, axis=1)[:, None]))[0]
            pair = reference.expand(
                [data.values[subject], weights @ parts.values], conditions * test
            )
            scores.append(reference.score(*pair, comparator))
    assert_allclose(ours, np.mean(scores), atol=1e-6)


@pytest.mark.slow
def test_cross_validated_errors_match_rsatoolbox(rng):
    data, parts = mixture(rng, np.array([0.5, 0.3, 0.2]), 6, 20, noise=2)
    ours = rsa.evaluate(data, [rsa.weighted_model(parts), parts[0]], "cosine", n_bootstrap=3000)
    np.random.seed(0)  # noqa: NPY002  rsatoolbox draws from the global state
    theirs = peers.crossvalidation(data, parts, parts[0], 500, ours.info)
    assert_allclose(ours.models["se"], np.sqrt(theirs.model_var), rtol=0.3)
    assert_allclose(ours.models["score"], theirs.get_means(), atol=0.015)


def test_many_random_components_predict_nothing(rng):
    data, _ = make_group(rng, 8, 16, noise=0.2)
    parts = rsa.single_features(rng.normal(size=(16, 100)), labels(16))
    result = rsa.evaluate(data, rsa.weighted_model(parts), "pearson", n_bootstrap=50)
    in_sample = rsa.RDMs(result.weights["weight"].to_numpy() @ parts.values, labels(16))
    assert rsa.compare(data, in_sample, "pearson").mean() > 0.6
    assert result.models["score"][0] < 0.2 and result.models["p_chance"][0] > 0.05


@pytest.mark.parametrize("comparator", ["whitened_cosine", "spearman"])
def test_collinear_components_score_as_one_and_are_named(rng, comparator):
    data, models = make_group(rng, 5, 14)
    twins = rsa.RDMs([models.values[0], 2 * models.values[0]], data.conditions)
    result = rsa.evaluate(data, [rsa.weighted_model(twins), models[0]], comparator, n_bootstrap=30)
    assert result.pairs["p"][0] == 1 and "collinear" in result.notes[0]


@pytest.mark.parametrize(("n_subjects", "n_conditions"), [(1, 8), (2, 6), (2, 12), (3, 9)])
def test_small_studies_are_cross_validated(rng, n_subjects, n_conditions):
    data, models = make_group(rng, n_subjects, n_conditions)
    result = rsa.evaluate(data, [rsa.weighted_model(models), models[2]], n_bootstrap=50)
    assert result.models[["score", "se", "p_chance"]].notna().all(axis=None)


def test_too_few_conditions_to_fit_get_a_reason(rng):
    data, models = make_group(rng, 4, 5)
    result = rsa.evaluate(data, [rsa.select_model(models), models[0]])
    assert list(result.models["model"]) == ["true"] and '"select" needs 6' in result.notes[0]
    with pytest.raises(rsa.InputError, match="needs 6 conditions"):
        rsa.evaluate(data, rsa.select_model(models))
    with pytest.raises(rsa.InputError, match="only fixed models"):
        rsa.compare(data, [rsa.select_model(models)])


@pytest.mark.parametrize("comparator", ["pearson", "rho_a"])
def test_controls_and_transforms_reach_flexible_models(rng, comparator):
    data, parts = mixture(rng, np.array([0.5, 0.5, 0]))
    models = [rsa.weighted_model(parts[1]), parts[1], rsa.select_model(parts[2])]
    options = {"control_for": parts[0], "transform": "sqrt", "n_bootstrap": 20}
    scores = rsa.evaluate(data, models, comparator, **options).models["score"]
    assert scores[0] == pytest.approx(scores[1]) and scores[0] > 0.8 > 0.2 > scores[2]
