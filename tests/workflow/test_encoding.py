"""RSA, encoding, remixing and PCM from one config."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.io.tables import write_table
from rsa_core.simulate import Simulation, Truth, simulate_study
from tests.calibration.encoding import frame, subject
from tests.samples import labels
from tests.workflow.running import build_here, run, run_here, sidecar, table

K, QUICK = 24, {"n_bootstrap": 20, "n_permutations": 200}
MODELS = {name: {"features": f"{name}.tsv"} for name in ("shape", "colour")}


def write_features(folder, rng):
    spaces = {name: frame(rng.normal(size=(K, 3))) for name in MODELS}
    for name, features in spaces.items():
        features.add_prefix("f").to_csv(folder / f"{name}.tsv", sep="\t", index_label="condition")
    return spaces


@pytest.fixture
def sheet(rng, tmp_path):
    """Two regions of three subjects, in four runs. Returns the features and the patterns."""
    spaces, rows, regions = write_features(tmp_path, rng), [], {}
    for roi in ("left", "right"):
        regions[roi] = [subject(rng, spaces["shape"].to_numpy(), noise=2) for _ in range(3)]
        for s, patterns in enumerate(regions[roi], 1):
            np.save(tmp_path / f"{s}{roi}.npy", patterns.values)
            for i, condition in enumerate(patterns.conditions):
                task = "ab"[i // K // 2]
                rows.append(
                    (
                        s,
                        roi,
                        i // K,
                        condition,
                        f"{s}{roi}.npy",
                        i,
                        task,
                        i % K % 3,
                        f"word {i % K}",
                    )
                )
    header = ["subject", "roi", "run", "condition", "path", "index", "task", "part", "text"]
    write_table(tmp_path / "patterns.tsv", header, rows)
    return spaces, regions


def config(models=MODELS, **analysis):
    return {
        "data": {"patterns": "patterns.tsv"},
        "models": models,
        "analyses": {"main": QUICK | analysis},
    }


@pytest.mark.slow
def test_the_tables_are_those_of_python(sheet, tmp_path):
    (spaces, regions), both = sheet, {"both": ["left", "right"]}
    models = MODELS | {"sum": {"weighted": list(MODELS)}}
    asked = {
        "encoding": {"banded": True},
        "remixing": {},
        "pcm": {"family": True, "correlation": "task"},
    }
    run_here(tmp_path, config(models, combine=both, **asked), figures=True)

    encoded = [rsa.encode(patterns, spaces, banded=True) for patterns in regions["left"]]
    found = table(tmp_path, "encoding").set_index(["roi", "subject", "model"]).sort_index()
    for column in ("r", "r2"):
        expected = getattr(encoded[1], column).mean().sort_index()
        assert_allclose(found.loc["left", "2"][column], expected, atol=1e-5)
    assert_allclose(found.loc["left", "2"]["ceiling"], encoded[1].ceiling.mean(), atol=1e-5)
    assert_allclose(
        found.loc["both"]["r"], (found.loc["left"]["r"] + found.loc["right"]["r"]) / 2, atol=1e-6
    )
    group = table(tmp_path, "encodinggroup").query("roi == 'left'")
    assert_allclose(
        group["p"], rsa.evaluate_encoding(encoded, n_permutations=200)[0]["p"], atol=1e-4
    )

    fixed = [rsa.feature_model(x, x.index, name) for name, x in spaces.items()]
    fitted = rsa.fit_pcm(regions["left"], [*fixed, rsa.weighted_model(fixed, "sum")], family=True)
    pcm = table(tmp_path, "pcm")
    assert_allclose(
        pcm.query("roi == 'left'")["likelihood"],
        fitted.likelihoods["likelihood"],
        atol=0.02,
        rtol=0,
    )
    assert list(pcm) == ["subject", "roi", "model", "fit", "likelihood"] and "both" in set(
        pcm["roi"]
    )
    family = table(tmp_path, "pcmfamily").query("roi == 'left'")["log_bayes_factor"]
    assert_allclose(family, fitted.family["log_bayes_factor"], atol=0.01)
    assert (table(tmp_path, "pcmcorrelationgroup")["correlation"] > 0.9).all()

    remixed = rsa.remix(regions["left"], spaces, **QUICK).models
    assert_allclose(
        table(tmp_path, "remixinggroup").query("roi == 'left'")["score"],
        remixed["score"],
        atol=1e-5,
    )
    methods, report = (
        (tmp_path / "results" / n).read_text() for n in ("methods.md", "report.html")
    )
    for paper in ("Naselaris", "Dupré la Tour", "Allen", "Khaligh-Razavi", "Diedrichsen"):
        assert f"({paper} et al., 20" in methods
    assert (
        "the highest held-out r is that of" in report
        and "greatest gain in log likelihood" in report
    )
    for name in asked:
        assert (tmp_path / f"results/figures/desc-main_{name}.svg").exists()


def test_levels_given_folds_and_no_rdms(sheet, tmp_path):
    spaces, regions = sheet
    asked = {
        "encoding": {"models": "shape", "folds": "part"},
        "pcm": {"models": [], "fits": "individual"},
    }
    plan = run_here(tmp_path, config(by="task", rdms=False, **asked), figures=True)
    assert not {"estimate_rdms", "compare_models"} & {job.rule for job in plan.jobs.values()}
    first = regions["right"][0]
    folds = pd.Series(np.arange(K) % 3, labels(K))
    expected = rsa.encode(first.rows(np.arange(4 * K) >= 2 * K), spaces, folds).r["shape"].mean()
    found = table(tmp_path, "encoding").query("level == 'b' and roi == 'right' and subject == '1'")
    assert_allclose(found["r"], [expected], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "analysis", "cause"),
    [
        (lambda x: x.mask(x > 1), {"encoding": {}}, "shape.tsv.*missing for"),
        (lambda x: 0 * x, {"encoding": {}, "rdms": False}, "shape.tsv.*no variance"),
        (None, {"encoding": {"folds": 9}}, "Subject 1: There are too few conditions for the folds"),
        (None, {"encoding": {"models": "shap"}}, 'Did you mean "shape"'),
        (None, {"encoding": {"models": "shape", "banded": True}}, "two models or more"),
        (None, {"encoding": {"models": "shape", "maps": True}}, "Maps need images"),
        (None, {"pcm": {"models": "steep"}}, '"steep" has no second moment'),
        (None, {"pcm": {"correlation": "part"}}, "two levels"),
        (None, {"pcm": {}, "cells": {"between": "task"}}, "whole patterns"),
        (None, {"remixing": {"models": "shape"}, "by": "task"}, "four runs"),
        (None, {"regression": {}, "rdms": False}, "needs the RDMs"),
        (None, {"rdms": False}, "nothing to do"),
        (None, {"encoding": {}, "rdms": False, "noise": "diagonal"}, "would have no effect"),
    ],
)
def test_bad_input_is_refused_before_any_job(sheet, tmp_path, change, analysis, cause):
    shape = sheet[0]["shape"]
    rsa.write_rdms(
        rsa.RDMs(rsa.feature_model(shape, labels(K)).values ** 4, labels(K)), tmp_path / "steep.tsv"
    )
    if change:
        change(shape).add_prefix("f").to_csv(
            tmp_path / "shape.tsv", sep="\t", index_label="condition"
        )
    with pytest.raises(rsa.InputError, match=cause):
        build_here(tmp_path, config(MODELS | {"steep": {"rdm": "steep.tsv"}}, **analysis))


@pytest.mark.slow
def test_maps_find_each_model_where_it_was_planted(rng, tmp_path):
    spaces = write_features(tmp_path, rng)
    truths = {
        name: Truth(rsa.feature_model(x, labels(K)), (place, 0, 0), 7)
        for (name, x), place in zip(spaces.items(), (-11, 11), strict=True)
    }
    simulate_study(tmp_path / "bids", truths, Simulation(7, 4, shape=(16, 8, 7)))
    rois = {name: f"bids/derivatives/rois/{name}.nii.gz" for name in MODELS}
    analyses = {
        "main": QUICK | {"encoding": {"banded": True}, "pairs": [["shape", "colour"]]},
        "light": QUICK | {"rdms": False, "pcm": {}, "searchlight": {"radius_mm": 4}},
    }
    run(tmp_path, {"data": {"bids": "bids"}, "rois": rois, "models": MODELS, "analyses": analyses})

    def group_map(name):
        return nib.load(tmp_path / f"results/group/searchlight/{name}_statmap.nii.gz").get_fdata()

    for number, name in enumerate(MODELS, 1):
        here, there = (
            nib.load(tmp_path / rois[n]).get_fdata() > 0 for n in (name, *set(MODELS) - {name})
        )
        clear = group_map(f"model-{name}_measure-r_desc-main_stat-logpfwe") > 1.301
        winner = group_map("measure-winner_desc-main_stat-effect")
        assert np.array_equal(winner[here], number * clear[here])
        for test in ("r_desc-main", "gain_desc-light"):
            significant = group_map(f"model-{name}_measure-{test}_stat-logpfwe") > 1.3
            assert significant[here].mean() > 0.5 and significant[there].mean() < 0.05
        own = nib.load(
            tmp_path / f"results/sub-01/searchlight/sub-01_model-{name}_desc-main_r.nii.gz"
        )
        row = table(tmp_path, "encoding").query(
            "subject == '01' and roi == @name and model == @name"
        )
        assert_allclose(np.nanmean(own.get_fdata()[here]), row["r"], atol=1e-4)
    assert np.nanmax(group_map("pair-shape-vs-colour_measure-r_desc-main_stat-logpfwe")) > 1.3
    assert sidecar(tmp_path, "group/desc-light_pcm.json")["Settings"]["design_in_noise"] == [True]


@pytest.mark.networks
def test_a_language_model_gives_features(rng, tmp_path):
    network = "sentence-transformers/all-MiniLM-L6-v2"
    things = "dog cat horse cow sheep goat lion mouse car bus train truck boat plane tram bicycle"
    texts = pd.Series(
        [f"I saw a {word}" + ", then left" * (i % 3) for i, word in enumerate(things.split())],
        labels(16),
    )
    from transformers import pipeline

    tokens = pipeline("feature-extraction", network)(texts.tolist())
    features = np.array([np.mean(own[0], axis=0) for own in tokens])
    rdms = rsa.text_model(network, texts, ["output", 6, "encoder.layer.5", 0])
    expected = rsa.feature_model(features, labels(16)).values / 384
    assert_allclose(rdms.values[:3], np.repeat(expected, 3, axis=0), rtol=1e-3)
    with pytest.raises(rsa.InputError, match='"b" has 602 tokens'):
        rsa.text_model(network, {"a": "cat", "b": "dog " * 600})

    rows = []
    for s in (1, 2):
        np.save(tmp_path / f"{s}.npy", subject(rng, 4 * features).values)
        rows += [
            (s, i // 16, texts.index[i % 16], f"{s}.npy", i, texts.iloc[i % 16]) for i in range(64)
        ]
    write_table(
        tmp_path / "patterns.tsv",
        ["subject", "run", "condition", "path", "index", "sentence"],
        rows,
    )
    texts.rename("text").to_csv(tmp_path / "texts.csv", index_label="condition")
    models = {
        "whole": {"network": network, "column": "sentence"},
        "lm": {"network": network, "stimuli": "texts.csv", "layers": [0, 6], "metric": "cosine"},
        "table": {"features": "features.npy", "order": labels(16)},
    }
    np.save(tmp_path / "features.npy", features)
    run(tmp_path, config(models, encoding={}, remixing={"models": "lm"}, pcm={}))
    r = table(tmp_path, "encodinggroup").set_index("model")["r"]
    assert_allclose(r[["whole", "lm.6"]], r["table"], atol=2e-3)
    assert r["table"] > r["lm.0"] - 0.05 > 0 and len(table(tmp_path, "remixinggroup")) == 6

    before = set(build_here(tmp_path, config(models)).jobs)
    typed = texts.str.replace(" ", "\N{NO-BREAK SPACE}")
    typed.rename("text").to_csv(tmp_path / "texts.csv", index_label="condition")
    assert set(build_here(tmp_path, config(models)).jobs) == before
