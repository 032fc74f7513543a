"""Decoding over time, generalisation, latencies, Granger influence, fusion and epochs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.analyses.dynamics.fusion import commonalities
from rsa_core.analyses.dynamics.granger import log_ratio
from rsa_core.inference.latencies import onsets_and_peaks
from tests import peers
from tests.calibration import dynamics
from tests.calibration.designs import geometries
from tests.calibration.dynamics import TIMES, K, bump, movie, smooth
from tests.epochs import make_epochs
from tests.samples import labels


def two_codes(rng, k=4, n_runs=5, repeats=2, n_channels=20, noise=1.5, **more):
    """Nothing at the first two of six times, one code at the next two, and another at the last."""
    codes = rng.normal(size=(2, k, n_channels, 1))
    signal = codes[0] * [0, 0, 1, 1, 0, 0] + codes[1] * [0, 0, 0, 0, 1, 1]
    values = np.tile(signal, (n_runs * repeats, 1, 1))
    values += noise * rng.normal(size=values.shape)
    runs = np.arange(len(values)) // (k * repeats)
    return rsa.Patterns(values, labels(k) * n_runs * repeats, runs, times=np.arange(6) / 10, **more)


def at(patterns, t):
    n = patterns.n_channels // len(patterns.times)
    return patterns.select(slice(n * t, n * (t + 1)))


def test_each_time_is_decoded_as_a_region_is(rng):
    patterns = two_codes(rng, noise=3, factors={"side": np.arange(40) // 4 % 2})
    expected = [rsa.decode(at(patterns, t), n_permutations=1).accuracy for t in range(6)]
    assert_allclose(rsa.decode_over_time(patterns, n_permutations=9).subjects["accuracy"], expected)
    assert_allclose(np.diag(rsa.temporal_generalization(patterns)), expected)
    across = rsa.decode_over_time(patterns, across="side").subjects.query("time == 0.2")
    assert_allclose(across["accuracy"], rsa.cross_decode(at(patterns, 2), "side")["accuracy"])
    smoothed = rsa.decode_over_time(patterns, window_s=0.2, n_permutations=1).subjects
    mean = at(patterns, 2)
    mean.values = np.mean([at(patterns, t).values for t in (1, 2, 3)], axis=0)
    assert_allclose(smoothed["accuracy"][2], rsa.decode(mean, n_permutations=1).accuracy)


def test_generalisation_agrees_with_mne(rng):
    patterns = two_codes(rng, repeats=10, noise=2.5)
    ours = rsa.temporal_generalization(patterns)
    assert_allclose(ours, peers.mne_generalization(patterns), atol=0.06)
    assert ours.loc[0.2, 0.3] > 0.55 > ours.loc[0.2, 0.4] and ours.index.name == "train_time"


def test_rdms_generalise_by_their_geometry_and_not_by_lasting_noise(rng):
    values = 2 * np.repeat(rng.normal(size=(4 * 20, 60, 1)), 4, axis=2)
    features = rng.normal(size=(20, 2))
    for t in (2, 3):  # the same geometry, in other channels
        values[:, :, t] += np.tile(features @ rng.normal(size=(2, 60)), (4, 1))
    patterns = rsa.Patterns(
        values + rng.normal(size=values.shape), labels(20) * 4, np.arange(80) // 20
    )
    similarity = rsa.temporal_generalization(patterns, of="rdms").to_numpy()
    assert similarity[2, 3] > 0.5 and np.abs(similarity[:2]).max() < 0.3
    assert_allclose(similarity, similarity.T)


@pytest.mark.parametrize("n_subjects", [1, 7])
def test_decoding_is_significant_only_where_there_is_a_code(rng, n_subjects):
    result = rsa.decode_over_time([two_codes(rng) for _ in range(n_subjects)])
    assert (result.timecourses["p_fwe"] < 0.05).tolist() == [False] * 2 + [True] * 4
    assert 0.1 < result.latencies["time"][0] < 0.2


def test_spikes_are_at_chance_before_the_stimulus_and_peak_near_the_reference(real_data):
    sheet, times = (
        pd.read_csv(real_data / "spikes/patterns.tsv", sep="\t"),
        np.arange(35) / 50 - 0.19,
    )
    values = np.load(real_data / "spikes/counts.npy")[sheet["index"]]
    patterns = rsa.Patterns(values, sheet["condition"], sheet["run"], times=times)
    course = rsa.decode_over_time(patterns, n_permutations=19).timecourses.set_index("time")
    assert abs(course["score"][times < 0].mean() - 1 / 7) < 0.015
    assert abs(course["score"].idxmax() - 0.15) < 0.025 and course["score"].max() > 0.6 - 0.02


@given(st.floats(0.1, 0.2), st.floats(0.02, 0.05), st.floats(-9, 9))
def test_an_onset_is_at_half_height_whatever_the_size(peak, width, power):
    times = np.arange(-100, 400) / 1000
    found = onsets_and_peaks(10**power * bump(times, peak, width)[None], times)[0]
    assert_allclose(found, [peak - width * np.sqrt(2 * np.log(2)), peak], atol=6e-4)


def test_latencies_differ_between_models_and_noise_has_none(rng):
    models = rsa.RDMs(geometries(rng, 3, K) - 6, labels(K), ["early", "late", "absent"])
    models.values[2] -= (
        models.values[:2].T
        @ np.linalg.lstsq(
            (models.values[:2] - models.values[:2].mean(1, keepdims=True)).T, models.values[2]
        )[0]
    )
    signal = np.transpose([bump(TIMES, 0.08, 0.03), bump(TIMES, 0.2, 0.03)]) @ models.values[:2]
    movies = [movie(signal + 3 * smooth(rng, 66, 50).T) for _ in range(10)]
    result = rsa.evaluate_movies(movies, models, generalize="subjects", n_permutations=200)
    peaks = result.latencies.query("latency == 'peak'").set_index("model")["time"]
    assert_allclose(peaks[["early", "late", "absent"]], [0.08, 0.2, np.nan], atol=0.011)
    pair = result.differences.query("model_a == 'early' and model_b == 'late'")
    assert (pair["p_corrected"] < 0.05).all() and (pair["ci_high"] < -0.08).all()


def test_steps_are_matched_to_times_as_stated_or_by_cross_validation(rng):
    steps = rsa.RDMs(geometries(rng, 3, K), labels(K))
    times, truth = np.arange(6) / 10, [0, 0, 1, 1, 1, 2]
    movies = [movie(steps.values[truth] + 0.1 * geometries(rng, 6, K, 40), times) for _ in range(6)]
    models = [
        rsa.step_model(steps, [0.1, 0.2, 0.5], "stated"),
        rsa.step_model(steps, name="chosen"),
        steps,
    ]
    result = rsa.evaluate_movies(movies, models, "pearson", n_permutations=200)
    table = result.timecourses.query("test == 'model'")
    scores = table.pivot(index="time", columns="model", values="score")
    assert_allclose(scores["stated"], scores[["1", "2", "3"]].to_numpy()[range(6), truth])
    assert_allclose(scores["chosen"], scores["stated"], atol=0.05)
    assert (table.query("model == 'chosen'")["p_fwe"] < 0.05).all()
    assert result.weights.query("weight > 0")["component"].tolist() == list("112223")


def test_influence_is_the_log_ratio_of_two_regressions(rng):
    y, own, other = rng.normal(size=(1, 30)), *rng.normal(size=(2, 1, 3, 30))
    left = [np.linalg.lstsq(x[0].T, y[0])[1] for x in (own, np.hstack([own, other]))]
    assert_allclose(log_ratio(y, own, other), np.log(left[0] / left[1]))


def test_a_planted_influence_is_found_in_its_direction_only(rng):
    regions = {"A": [], "B": []}
    for _ in range(8):
        a = smooth(rng, K, 3, 50, kept=0.9) * (TIMES > 0)
        for roi, latent in (("A", a), ("B", np.roll(a, 5, -1) * (TIMES > 0))):
            signal = np.tile(np.einsum("kft,fc->kct", latent, rng.normal(size=(3, 10))), (4, 1, 1))
            values, runs = signal + smooth(rng, 4 * K, 10, 50), np.arange(4 * K) // K
            regions[roi].append(rsa.Patterns(values, labels(K) * 4, runs, times=TIMES))
    result = rsa.granger(regions, n_permutations=499)
    assert result.pairs["source"].tolist() == ["A", "B"]
    assert result.pairs["p_corrected"][0] < 0.05 < result.pairs["p_fwe"][1]
    assert result.courses.query("time < 0.05")["p_fwe"].min() > 0.05
    with pytest.raises(rsa.InputError, match="No sample lies from 20 to 120 s"):
        rsa.granger({roi: own[:1] for roi, own in regions.items()}, (20, 120))


@pytest.mark.slow
@pytest.mark.parametrize("name", dynamics.STUDIES)
def test_intervals_cover_and_tests_hold_their_level(name):
    for event, rate in dynamics.rates(20, name).items():
        wanted = "interval" in event or (name, event) == ("planted", "A → B")
        assert rate >= 0.75 if wanted else rate <= 0.2, event


def test_commonality_is_the_difference_of_semipartial_correlations(rng):
    x = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4))  # the data, the region, A and B
    r = np.corrcoef(x.T)

    def squared_semipartial(controls):
        design = np.column_stack([np.ones(200), x[:, controls]])
        return (
            np.corrcoef(x[:, 0], x[:, 1] - design @ np.linalg.lstsq(design, x[:, 1])[0])[0, 1] ** 2
        )

    expected = [squared_semipartial([other]) - squared_semipartial([2, 3]) for other in (3, 2)]
    assert_allclose(commonalities(r[1:, 1:], r[0, 1:], list("FAB")), expected)


def test_epochs_give_their_good_data_channels_and_blocks_of_repetitions(rng):
    values, events = 1e-6 * rng.normal(size=(40, 5, 7)), ["face/left", "house/left"] * 20
    extra = {"size": [1.0, 1, np.nan, 2] * 10}
    epochs = make_epochs(values, events, ["eeg"] * 3 + ["eog", "stim"], bads=["s01"], **extra)
    patterns = rsa.read_epochs(epochs, "tag1")
    assert_allclose(patterns.values.reshape(40, 7, 2), 1e6 * values[:, [0, 2]].mT, rtol=1e-6)
    assert patterns.conditions[:2] == ["face", "house"] and '"s01"' in patterns.notes[0]
    assert patterns.runs == [str(1 + i // 4) for i in range(40)] and patterns.times[0] == -0.1
    sized = rsa.read_epochs(epochs, ["tag1", "Size"], picks="s02")
    assert (
        set(sized.conditions) == {"face_1", "house_1", "house_2"} and "10 epochs" in sized.notes[-1]
    )
    with pytest.raises(rsa.InputError, match=r'no metadata "colour"\. It has "event", "tag1"'):
        rsa.read_epochs(epochs, "colour")


def test_sensor_types_count_alike_whatever_their_units(rng):
    values = rng.normal(size=(40, 8, 5)) * np.repeat([1e-13, 1e-5], 4)[:, None]
    patterns = rsa.read_epochs(make_epochs(values, labels(4) * 10, ["mag"] * 4 + ["eeg"] * 4))
    assert_allclose(patterns.values.reshape(200, 2, 4).std(axis=(0, 2)), 1, atol=0.05)
