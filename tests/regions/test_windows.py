from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.geometry.estimation import Estimation
from rsa_core.regions.windows import rdm_movie
from tests import reference
from tests.samples import labels

TIMES = -0.02 + 0.01 * np.arange(6)
DESIGN = labels(5) * 4, np.repeat(range(4), 5)


@pytest.mark.parametrize(
    "method",
    [("crossnobis", "diagonal"), ("crossnobis", "none"), ("correlation",), ("ldt", "none")],
)
def test_a_frame_equals_the_region_of_its_window(rng, method):
    values = rng.normal(size=(20, 8, 6))
    movie = rsa.estimate_movie(rsa.Patterns(values, *DESIGN, times=TIMES), *method, window_s=0.02)
    assert movie.names == ["-0.02", "-0.01", "0", "0.01", "0.02", "0.03"]
    for t in range(6):
        window = values[:, :, max(t - 1, 0) : t + 2].reshape(20, -1)
        assert_allclose(
            movie[t].values, rsa.estimate_rdms(rsa.Patterns(window, *DESIGN), *method).values
        )


def test_a_silent_moment_is_data_and_a_dead_channel_is_not(rng):
    counts = rng.poisson(0.2, (20, 30, 6))
    counts[:, :, 0] += 1
    counts[:5, 0] = 0
    movie = rsa.estimate_movie(rsa.Patterns(counts, *DESIGN), "euclidean")
    expected = rsa.feature_model(counts[:, 1:, 3].reshape(4, 5, 29).mean(axis=0), labels(5)).values
    assert_allclose(movie["3"].values, expected / 29)
    assert movie.info["channels_left_out"] == 1


def test_time_courses_have_the_scores_and_ceilings_of_each_frame(rng):
    movies = [rsa.RDMs(rng.random((6, 10)), labels(5), TIMES.round(2)) for _ in range(4)]
    models = rsa.RDMs(rng.random((2, 10)), labels(5), ["a", "b"])
    table = rsa.evaluate_movies(movies, models, "cosine", pairs=[("a", "b")]).timecourses
    frame = rsa.RDMs([movie.values[2] for movie in movies], labels(5))
    expected = rsa.evaluate(frame, models, "cosine")
    columns = ["score", "chance", "ceiling_lower", "ceiling_upper"]
    assert_allclose(table[table.time == 0][columns][:2], expected.models[columns])
    assert_allclose(table[table.time == 0]["effect"][2:], expected.pairs["difference"])
    alone = rsa.evaluate_movies(movies[:1], models)
    assert alone.timecourses["p_fwe"].notna().all() and "no ceiling" in alone.notes[-1]


@pytest.mark.parametrize("in_half_the_work", [True, False])
def test_full_noise_is_that_of_the_epoch_in_the_other_half_of_the_runs(rng, in_half_the_work):
    values = 1e-13 * np.einsum(
        "rct,cd->rdt", rng.normal(size=(20, 8, 6)) + 50, rng.normal(size=(8, 8))
    )
    patterns = rsa.Patterns(values, *DESIGN, times=TIMES)
    estimation = Estimation(patterns, "crossnobis", None)
    estimation.estimator.squares = in_half_the_work
    movie = rdm_movie(patterns, estimation, 0)
    runs, precisions = values.reshape(4, 5, 8, 6), []
    for training in (runs[2:], runs[:2]):
        left = training - training.mean(axis=0)
        residuals = (left - left.mean(axis=1, keepdims=True)).transpose(0, 1, 3, 2).reshape(-1, 8)
        precisions += [np.linalg.inv(reference.covariance(residuals, 4 * 6, "shrinkage"))] * 2
    first, second = np.triu_indices(5, 1)
    gaps = runs[:, first] - runs[:, second]
    products = [
        np.einsum("pct,cd,pdt->tp", gaps[a], precisions[a], gaps[b]) / 8
        for a, b in permutations(range(4), 2)
    ]
    assert_allclose(movie.values, np.mean(products, axis=0), atol=1e-4 * np.std(products))


@pytest.mark.parametrize("n_runs", [3, 8])
def test_a_movie_of_noise_is_zero_also_with_reduced_rank_and_mixed_units(rng, n_runs):
    mixing = rng.normal(size=(25, 60)) * np.repeat([1e-13, 1e-5], 30)
    values = np.einsum("rst,sc->rct", rng.normal(size=(6 * n_runs, 25, 400)), mixing).astype("f4")
    movie = rsa.estimate_movie(rsa.Patterns(values, labels(6) * n_runs, np.arange(6 * n_runs) // 6))
    means = movie.values.mean(axis=1)
    assert abs(means.mean()) < 3 * means.std() / 20 < 0.02
