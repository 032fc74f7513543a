"""Whole studies over time: from epochs, from movies, and with an fMRI study as the model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.io.tables import write_table
from tests.calibration.dynamics import bump
from tests.epochs import make_epochs
from tests.samples import labels
from tests.workflow.running import build_here, run, run_here, sidecar, table

K, TIMES = 12, np.arange(16) / 40 - 0.1
PEAKS, QUICK = {"shape": 0.075, "meaning": 0.2}, {"n_bootstrap": 100, "n_permutations": 200}
FEATURES = dict(zip(PEAKS, np.random.default_rng(3).normal(size=(2, K, 3)), strict=True))
RDMS = {name: rsa.feature_model(x, labels(K), name) for name, x in FEATURES.items()}
MODELS = {name: {"rdm": f"{name}.tsv"} for name in PEAKS}
EPOCHS = {"epochs": "sub-{subject}_epo.fif"}


def simulated(rng, repeats=4, **changes):
    """Shape is early and in the first eight sensors, and meaning late and in the other eight."""
    parts = [
        (x @ rng.normal(size=(3, 8)))[..., None] * bump(TIMES, PEAKS[name], 0.03)
        for name, x in FEATURES.items()
    ]
    values = np.tile(np.hstack(parts), (repeats, 1, 1)) + rng.normal(size=(K * repeats, 16, 16))
    metadata = {"side": np.arange(K * repeats) // K % 2, "picture": labels(K) * repeats} | changes
    return make_epochs(1e-6 * values, labels(K) * repeats, rate=40, **metadata)


def write_epochs(folder, subjects):
    for i, epochs in enumerate(subjects, 1):
        epochs.save(folder / f"sub-{i:02}_epo.fif", overwrite=True, verbose="error")
    for name, rdm in RDMS.items():
        rsa.write_rdms(rdm, folder / f"{name}.tsv")


def config(data=EPOCHS, models=MODELS, rois=None, **analysis):
    return {
        "data": data,
        "models": models,
        "rois": rois or {},
        "analyses": {"main": QUICK | analysis},
    }


def test_epochs_are_aligned_by_label_and_give_what_python_does(rng, tmp_path):
    subjects = [simulated(rng) for _ in range(3)]
    subjects[1].reorder_channels(subjects[1].ch_names[::-1]).crop(-0.05, None)
    subjects[2].drop_channels("s03").info["bads"] = ["s05"]
    write_epochs(tmp_path, subjects)
    rois = {"back": {"channels": [f"S{i:02}" for i in range(8)]}, "all": {"types": "eeg"}}
    plan = run_here(tmp_path, config(EPOCHS | {"condition": "Picture"}, rois=rois))
    for i, epochs in enumerate(subjects, 1):
        picks = [name for name in epochs.ch_names if name < "s08"]
        expected = rsa.estimate_movie(rsa.read_epochs(epochs.crop(-0.05, None), picks=picks))
        found = rsa.read_rdms(
            tmp_path / f"results/sub-{i:02}/rdm/sub-{i:02}_roi-back_desc-main_rdm.npz"
        )
        assert found.names == expected.names
        assert_allclose(found.values, expected.values, atol=1e-3)
    notes = " ".join(plan.study.notes)
    assert (
        'sub-03, back: Left out 2 channels that a file lacks or marks as bad: "S03", "s05"' in notes
    )
    assert "times outside -0.05 to 0.275 s" in notes and "4 consecutive blocks" in notes


def test_runs_and_split_files_are_found_by_name(rng, tmp_path):
    write_epochs(tmp_path, [])
    values = 1e-6 * rng.normal(size=(2, 2 * K, 40, 900))
    for run_number, own in enumerate(values, 1):
        name = tmp_path / f"sub-a_run-{run_number}_epo.fif"
        make_epochs(own, labels(K) * 2).save(name, "3MB", split_naming="bids", verbose="error")
    assert len(list(tmp_path.glob("*split*"))) > 2
    build = build_here(tmp_path, config({"epochs": "sub-{subject}_run-{run}_epo.fif"}))
    assert list(build.plan.study.shown["a"]) == ["/1", "/2"]
    assert {path.name for path in tmp_path.glob("*.fif")} <= set(build.versions)


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda e: e.resample(50), {}, "sub-02_epo.fif.*50 Hz.* are not those of"),
        (
            lambda e: setattr(e, "metadata", None),
            {"by": "side"},
            'sub-02_epo.fif has no metadata "side"',
        ),
        (
            None,
            {"data": EPOCHS | {"condition": "word"}},
            'no metadata "word". It has "event", "side"',
        ),
        (None, {"data": {"epochs": "none-{subject}.fif"}}, "No file fits"),
        (None, {"rois": {"x": {"types": "grad"}}}, 'no data type "grad"'),
        (None, {"rois": {"x": {"channels": "s99"}}}, 'no data channel "s99"'),
        (None, {"rois": {"x": "mask.nii"}}, 'needs "types" or "channels"'),
        (None, {"granger": {}}, "from 2 to 20 regions"),
        (None, {"fusion": {}}, 'a model from "rdms"'),
        (None, {"pcm": {}}, "does not apply to data with a time axis"),
        (None, {"searchlight": {"radius_mm": 5}}, "No sensor has another"),
    ],
)
def test_check_refuses_what_cannot_be_aligned(rng, tmp_path, change, settings, cause):
    subjects = [simulated(rng) for _ in range(2)]
    if change:
        change(subjects[1])
    write_epochs(tmp_path, subjects)
    with pytest.raises(rsa.InputError, match=cause):
        build_here(tmp_path, config(**settings))


def write_fmri(folder, rng):
    """A sheet in which each region has the geometry of one model."""
    rows = []
    for roi, rdm in zip(("EV", "IT"), RDMS.values(), strict=True):
        for subject in range(3):
            noisy = rsa.RDMs(rdm.values + 2 * rng.normal(size=66), labels(K))
            rsa.write_rdms(noisy, folder / f"{roi}{subject}.tsv")
            rows.append((subject, roi, f"{roi}{subject}.tsv"))
    write_table(folder / "fmri.tsv", ["subject", "roi", "path"], rows)


@pytest.mark.slow
def test_a_whole_study_of_dynamics_finds_what_was_planted(rng, tmp_path):
    write_epochs(tmp_path, [simulated(rng, 8) for _ in range(7)])
    write_fmri(tmp_path, rng)
    write_table(
        tmp_path / "participants.tsv", ["subject", "age"], [(f"0{i}", 20 + i) for i in range(1, 8)]
    )
    run_here(tmp_path, {"output": "other", "data": {"rdms": "fmri.tsv"}}, name="fmri.yaml")
    rois = {
        side: {"channels": [f"s{8 * i + j:02}" for j in range(8)]}
        for i, side in enumerate(("back", "front"))
    }
    models = MODELS | {
        "fmri": {"rdms": "other", "roi": ["EV", "IT"]},
        "both": {"weighted": list(PEAKS)},
    }
    asked = {"decoding": {}, "temporal_generalization": {}, "granger": {"lags_s": [0.025, 0.075]}}
    asked |= {"fusion": {}, "covariates": "age", "combine": {"whole": ["back", "front"]}}
    study = config(models=models, rois=rois, **asked)
    study["analyses"]["sides"] = QUICK | {"models": "shape", "decoding": {"across": "side"}}
    run(tmp_path, study)

    latencies = table(tmp_path, "latencies").query("latency == 'peak'").set_index(["roi", "model"])
    assert_allclose(
        latencies["time"][[("back", "fmri.EV"), ("front", "fmri.IT")]], list(PEAKS.values())
    )
    pairs = table(tmp_path, "latencypairs").query("model_a == model_b == 'mean distance'")
    assert (pairs.query("roi_a == 'back' and roi_b == 'front'")["p_corrected"] < 0.05).tolist() == [
        True
    ] * 2
    weights = (
        table(tmp_path, "weights").query("roi == 'front' and time == 0.2").set_index("component")
    )
    assert weights["weight"]["meaning"] > 0.9
    fused = (
        table(tmp_path, "fusionpeaks")
        .query("roi == 'whole' and size > 0")
        .set_index("model")["time"]
    )
    assert_allclose(fused[["fmri.EV: shape", "fmri.IT: meaning"]], list(PEAKS.values()), atol=0.03)
    peaks = table(tmp_path, "decodingpeaks").set_index("roi")["time"]
    assert_allclose(peaks[["back", "front"]], list(PEAKS.values()))
    cells = table(tmp_path, "generalization").query("roi == 'back' and p_fwe < 0.05")
    assert (
        set(cells["measure"]) == {"decoding", "rdms"} and cells["train_time"].between(0, 0.15).all()
    )
    assert table(tmp_path, "grangerpairs")["p_corrected"].min() > 0.05
    assert table(tmp_path, "covariatecourses")["measure"].nunique() == 6
    across = table(tmp_path, "crossdecoding", "sides").query("roi == 'back' and train != test")
    assert across.groupby("time")["accuracy"].mean().idxmax() == 0.075
    methods = (tmp_path / "results/methods.md").read_text()
    for paper in (
        "King and Dehaene",
        "Kietzmann et al.",
        "Hebart et al.",
        "Sassenhagen and Draschkow",
    ):
        assert f"({paper}, 20" in methods


def test_the_searchlight_of_sensors_is_the_movie_of_each_neighbourhood(rng, tmp_path):
    subjects = [simulated(rng) for _ in range(3)]
    subjects[2].drop_channels("s15")
    write_epochs(tmp_path, subjects)
    run_here(tmp_path, config(window_s=0.05, searchlight={"radius_mm": 21}), figures=True)
    found = table(tmp_path, "sensors").query("model == 'shape'").set_index(["sensor", "time"])
    near = (rsa.read_epochs(own, picks=["s00", "s01", "s04"]) for own in subjects)
    scores = [
        rsa.compare(rsa.estimate_movie(own, noise="diagonal", window_s=0.05), RDMS["shape"])
        for own in near
    ]
    assert_allclose(found.loc["s00", "effect"], np.mean(scores, axis=0)[:, 0], atol=1e-4)
    assert found.loc["s15", "n"].max() == 2
    peaks = table(tmp_path, "sensorpeaks").drop_duplicates("model").set_index("model")
    assert (peaks["size"] > 0).all() and peaks["sensor"]["shape"] < "s08" <= peaks["sensor"][
        "meaning"
    ]
    assert_allclose(peaks["time"], list(PEAKS.values()), atol=0.03)


@pytest.mark.parametrize("form", ["stack", "matlab", "rows", "own"])
def test_a_sheet_may_hold_movies(rng, tmp_path, form):
    from scipy.io import savemat

    write_epochs(tmp_path, [])
    movies = [rsa.RDMs(rng.normal(size=(4, 66)), labels(K), [-0.1, 0, 0.1, 0.2]) for _ in range(6)]
    rows, data = [], {"rdms": "movies.tsv", "order": labels(K)}
    for i, movie in enumerate(movies):
        name = f"{i}.{ {'own': 'npz', 'matlab': 'mat'}.get(form, 'npy') }"
        np.save(tmp_path / f"{i}.npy", movie.square())
        savemat(tmp_path / f"{i}.mat", {"rdms": movie.square().T})
        movie.info["window_s"] = 0
        rsa.write_rdms(movie, tmp_path / f"{i}.npz")
        frames = list(enumerate(movie.names))[::-1] if form == "rows" else [("", "")]
        rows += [(i // 2, i % 2, name, *frame) for frame in frames]
    write_table(tmp_path / "movies.tsv", ["subject", "session", "path", "index", "time"], rows)
    data |= {"times": {"start_s": -0.1, "step_s": 0.1}} if form in ("stack", "matlab") else {}
    run_here(tmp_path, config(data, temporal_generalization={}), figures=form == "rows")
    means = [
        rsa.RDMs((a.values + b.values) / 2, labels(K), a.names)
        for a, b in zip(movies[::2], movies[1::2], strict=True)
    ]
    expected = rsa.evaluate_movies(means, list(RDMS.values()), n_permutations=200).timecourses
    assert_allclose(
        table(tmp_path, "timecourses")[["time", "score", "p_fwe"]],
        expected[["time", "score", "p_fwe"]],
        atol=1e-6,
    )
    assert len(table(tmp_path, "generalization")) == 16


@pytest.mark.slow
def test_the_report_of_spikes_shows_the_movie_generalisation_and_latencies(real_data, tmp_path):
    data = {
        "patterns": real_data / "spikes/patterns.tsv",
        "times": {"start_s": -0.19, "step_s": 0.02},
    }
    run(
        tmp_path,
        {"data": data, "analyses": {"main": {"decoding": {}, "temporal_generalization": {}}}},
    )
    course = table(tmp_path, "decodingcourses").set_index("time")
    assert course["p_fwe"][course.index < 0].min() > 0.05 > course["p_fwe"][0.15]
    onset, peak = table(tmp_path, "decodinglatencies").itertuples()
    assert 0.05 < onset.ci_low < onset.time < peak.time and peak.ci_low < 0.15 < peak.ci_high
    assert sidecar(tmp_path, "group/desc-main_generalization.json")["Settings"]["of_subject"] == 200
    report = (tmp_path / "results/report.html").read_text()
    assert all(
        words in report for words in ("Temporal generalisation", "has its onset at", "Each region")
    )
