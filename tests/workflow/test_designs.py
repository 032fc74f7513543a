"""Levels, cells, contrasts and regression through the workflow, and what `check` refuses."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from tests.samples import labels
from tests.workflow.running import build_here, run_here, sidecar, table

K = labels(6)
MODELS = rsa.RDMs(np.random.default_rng(1).random((2, 15)), K, ["a", "b"])
BASE = {"data": {"patterns": "patterns.tsv"}, "models": {m: {"rdm": f"{m}.tsv"} for m in "ab"}}
QUICK = {"n_bootstrap": 20, "n_permutations": 40}


def write(folder, shape=(20,), keep=lambda sheet: sheet, images=False):
    """3 subjects × 4 runs × 2 hands × 6 conditions. Returns the sheet and the values."""
    rng = np.random.default_rng(0)
    names = ["subject", "run", "hand", "condition"]
    rows = pd.MultiIndex.from_product(
        [["01", "02", "03"], range(1, 5), ["left", "right"], K], names=names
    )
    sheet = rows.to_frame(index=False).assign(index=np.arange(144) % 48)
    sheet["path"] = sheet["subject"] + (".nii" if images else ".npy")
    sheet["block"], sheet["trial"] = (
        "b" + sheet["run"].astype(str),
        "t" + sheet["index"].astype(str),
    )
    values = {}
    for subject, path in zip(sheet["subject"].unique(), sheet["path"].unique(), strict=True):
        values[subject] = np.concatenate([rng.normal(size=(12, *shape))] * 4) + rng.normal(
            size=(48, *shape)
        )
        if images:
            nib.save(nib.Nifti1Image(np.moveaxis(values[subject], 0, -1), np.eye(4)), folder / path)
        else:
            np.save(folder / path, values[subject])
    keep(sheet).to_csv(folder / "patterns.tsv", sep="\t", index=False)
    for name in "ab":
        rsa.write_rdms(MODELS[name], folder / f"{name}.tsv")
    return sheet, values


def config(further=None, **analysis):
    return BASE | {
        "models": BASE["models"] | (further or {}),
        "analyses": {"main": QUICK | analysis},
    }


def patterns_of(values):
    rows = np.arange(48)
    values = values.reshape(48, -1) if values.ndim == 4 else values
    return rsa.Patterns(
        values, K * 8, rows // 12, factors={"hand": np.array(["left", "right"])[rows // 6 % 2]}
    )


def test_a_level_that_a_subject_lacks_is_named(tmp_path):
    def keep(sheet):
        sheet.loc[sheet["index"] == 0, "hand"] = "n/a"
        return sheet.query("subject != '02' or hand != 'right'")

    _, values = write(tmp_path, keep=keep)
    run_here(tmp_path, config(by="hand", contrasts={"levels": ["Right", "left"]}), figures=True)
    scores = table(tmp_path, "subjects").query("level == 'right'")
    rdms = [rsa.estimate_rdms(patterns_of(values[s]).where("hand", "right")) for s in ("01", "03")]
    assert_allclose(scores["score"], rsa.compare(rdms, MODELS).ravel(), atol=1e-6)
    assert (table(tmp_path, "contrasts")[["a", "n"]] == ["right", 2]).all(axis=None)
    page = (tmp_path / "results/report.html").read_text().replace("&#34;", "")
    assert "at the level right of hand: 02" in page and "without both sides: 02" in page
    assert "3 trials without a level of hand" in page
    notes = sidecar(tmp_path, "group/desc-main_models.json")["Notes"]
    assert any('"02"' in note for note in notes)


@pytest.mark.parametrize("kind", ["between", "within"])
def test_cells_cross_the_conditions_with_a_factor(tmp_path, kind):
    _, values = write(tmp_path)
    run_here(tmp_path, config(cells={kind: "hand"}, comparator="pearson", regression={}))
    crossed = patterns_of(values["01"]).crossed("hand")
    square, other = rsa.estimate_rdms(crossed).square()[0], ~np.eye(6, dtype=bool)
    blocks = [square[:6, 6:]] if kind == "between" else [square[:6, :6], square[6:, 6:]]
    data, model = np.concatenate([b[other] for b in blocks]), MODELS.square()[0][other]
    expected = np.corrcoef(data, np.tile(model, len(blocks)))[0, 1]
    assert_allclose(table(tmp_path, "subjects")["score"][0], expected, atol=1e-6)


def test_rdms_of_a_sheet_have_levels_of_rows_and_of_conditions(tmp_path, rng):
    write(tmp_path)
    data = rsa.RDMs(rng.random((6, 15)), K)
    rsa.write_rdms(data, tmp_path / "all.npz")
    sheet = {"subject": [1, 2, 3] * 2, "task": list("xxxyyy"), "path": "all.npz", "index": range(6)}
    pd.DataFrame(sheet).to_csv(tmp_path / "rdms.csv", index=False)
    pd.DataFrame({"condition": K, "size": list("sssLLL")}).to_csv(
        tmp_path / "factors.csv", index=False
    )
    rsa.write_rdms(rsa.RDMs(np.arange(15) < 9, K), tmp_path / "mask.tsv")
    analyses = {"main": {"by": "task", "cells": {"mask": "mask.tsv"}}, "sizes": {"by": "size"}}
    analyses = {name: QUICK | {"comparator": "pearson"} | each for name, each in analyses.items()}
    run_here(
        tmp_path,
        BASE | {"data": {"rdms": "rdms.csv", "factors": "factors.csv"}, "analyses": analyses},
    )
    expected = np.corrcoef(data.values[:, :9], MODELS.values[:, :9])[:6, 6:]
    assert_allclose(table(tmp_path, "subjects")["score"], expected.ravel(), atol=1e-6)
    mean = rsa.RDMs((data.values[:3] + data.values[3:]) / 2, K).reindex(K[:3])
    small = table(tmp_path, "subjects", "sizes").query("level == 's'")
    assert_allclose(small["score"], rsa.compare(mean, MODELS, "pearson").ravel(), atol=1e-6)


def test_time_has_levels_contrasts_regression_and_seeds(tmp_path):
    def keep(sheet):
        np.save(tmp_path / "B.npy", np.random.default_rng(5).normal(size=(144, 9, 3)))
        return pd.concat(
            [sheet.assign(roi="A"), sheet.assign(roi="B", path="B.npy", index=range(144))]
        )

    _, values = write(tmp_path, (9, 3), keep)
    settings = {
        "by": "hand",
        "regression": {},
        "combine": {"AB": ["A", "B"]},
        "pairs": [["a", "b"]],
    }
    settings["contrasts"] = {"levels": [["left", "right"]], "rois": [["A", "B"]]}
    run_here(tmp_path, config({"seed": {"region": "B"}}, **settings), figures=True)
    left, right = (
        {s: rsa.estimate_movie(patterns_of(v).where("hand", hand)) for s, v in values.items()}
        for hand in ("left", "right")
    )
    expected = rsa.contrast_movies(left, right, MODELS, pairs=[("a", "b")], n_permutations=40)
    ours = table(tmp_path, "contrastcourses").query("roi == 'A'")
    assert_allclose(ours[["effect", "p_fwe"]], expected.timecourses[["effect", "p_fwe"]], atol=1e-5)
    betas = table(tmp_path, "regression").query("roi == 'A' and level == 'left'")["beta"]
    assert_allclose(
        betas, rsa.evaluate_movies(left, MODELS, regression=True).subjects["beta"], atol=1e-5
    )
    seeds = table(tmp_path, "subjects").query("model == 'seed'").groupby("roi")["score"].mean()
    assert_allclose(seeds["AB"], (seeds["A"] + seeds["B"]) / 2, atol=1e-6)


def test_maps_have_levels_contrasts_regression_and_cross_decoding(tmp_path):
    _, values = write(tmp_path, (3, 3, 2), images=True)
    spheres = {"searchlight": {"radius_mm": 1.5}}
    settings = config(
        by="hand", contrasts={}, regression={"families": {"ab": ["a", "b"]}}, **spheres
    )
    settings["analyses"]["cross"] = QUICK | spheres | {"decoding": {"across": "hand"}}
    plan = run_here(tmp_path, settings, figures=True)
    assert sum(job.rule == "searchlight" for job in plan.jobs.values()) == 3 * (2 + 1)

    def read(name):
        return nib.load(tmp_path / f"results/{name}.nii.gz").get_fdata().squeeze()

    mask, subjects = (
        nib.Nifti1Image(np.ones((3, 3, 2)), np.eye(4)),
        list(map(patterns_of, values.values())),
    )
    left, right = (
        [
            rsa.run_searchlight(p.where("hand", hand), mask, MODELS, 1.5, regression=True)
            for p in subjects
        ]
        for hand in ("left", "right")
    )
    stem = "sub-01/searchlight/sub-01"
    assert_allclose(
        read(f"{stem}_model-b_level-left_desc-main_beta"), left[0].dataobj[..., 1], atol=1e-4
    )
    r2 = np.mean([image.dataobj[..., -1] for image in left], axis=0)
    for name in ("measure-r2", "model-ab_measure-unique"):
        assert_allclose(
            read(f"group/searchlight/{name}_level-left_desc-main_stat-effect_statmap"),
            r2,
            atol=1e-4,
        )
    expected = rsa.group_map(left, "a", less=right).maps["t"].get_fdata().squeeze()
    name = "group/searchlight/model-a_measure-beta_contrast-left-vs-right_desc-main_stat-t_statmap"
    assert_allclose(read(name), expected, rtol=1e-2, atol=1e-2)
    transfer = rsa.decoding_searchlight(subjects[0], mask, radius_mm=1.5, across="hand")
    assert_allclose(read(f"{stem}_desc-cross_accuracy"), transfer.get_fdata().squeeze())


REFUSED = [
    ({"by": "foot"}, 'no factor "foot".*"hand"'),
    ({"by": "block"}, "confounded with runs"),
    ({"by": "hand", "cells": {"within": "hand"}}, "cannot be by"),
    ({"cells": {"mask": "zeros.tsv"}}, "The cells select none"),
    ({"cells": {"mask": "a.tsv"}}, "only 0 and 1"),
    ({"cells": {"between": "run"}}, "several levels"),
    ({"contrasts": {}}, "name a factor as by"),
    ({"contrasts": {"levels": [["left", "right"]]}}, "Name it as by"),
    ({"by": "hand", "contrasts": {"levels": [["left", "up"]]}}, '"up"'),
    ({"contrasts": {"rois": [["all", "V1"]]}}, '"V1"'),
    ({"combine": {"both": ["all", "V1"]}}, 'combine.both.*"V1"'),
    ({"regression": {"families": {"f": ["z"]}}}, '"z"'),
    ({"regression": {}, "models_": {"again": {"rdm": "a.tsv"}}}, '"a", "again" are collinear'),
    ({"models_": {"same": {"reinstatement": True}}}, "Reinstatement needs"),
    ({"models_": {"seed": {"region": "V1"}}}, 'models.seed.*"V1"'),
    ({"models_": {"when": {"column": "block"}}}, "one text for each condition"),
    ({"decoding": {"hold_out": "conditions"}}, "Give categories"),
    ({"by": "hand", "decoding": {"across": "hand"}}, "needs from 2"),
    ({"cells": {"within": "hand"}, "identification": {}}, "whole RDMs"),
    ({"cells": {"within": "hand"}, "power": {}}, "Power is simulated for whole RDMs"),
]


@pytest.mark.parametrize(("settings", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_check_refuses(tmp_path, settings, cause):
    write(tmp_path)
    rsa.write_rdms(rsa.RDMs(np.zeros(15), K), tmp_path / "zeros.tsv")
    settings = dict(settings)
    with pytest.raises(rsa.InputError, match=cause):
        build_here(tmp_path, config(settings.pop("models_", None), **settings))


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ("run == 1", {}, "one run.*folds: repetitions"),
        ("run > 0", {"cells": {"within": "run"}}, "only pairs from different runs"),
        ("run > 0", {"models": ["when"]}, '"block" of model "when" is confounded with runs'),
    ],
)
def test_check_refuses_of_trials_that_do_not_repeat(tmp_path, rows, settings, cause):
    write(tmp_path, keep=lambda sheet: sheet.assign(condition=sheet["trial"]).query(rows))
    models = {"side": {"column": "hand"}, "when": {"column": "block"}}
    with pytest.raises(rsa.InputError, match=cause):
        build_here(tmp_path, config(**{"models": ["side"]} | settings) | {"models": models})


def test_a_seed_needs_four_runs(tmp_path):
    write(tmp_path, keep=lambda sheet: sheet.query("run < 4"))
    with pytest.raises(rsa.InputError, match="need four"):
        build_here(tmp_path, config({"seed": {"region": "all"}}))


def test_traits_get_a_map_through_a_given_affine(tmp_path):
    def keep(sheet):
        nib.save(
            nib.Nifti1Image(np.random.default_rng(9).normal(size=(3, 3, 2, 48)), np.eye(4)),
            tmp_path / "04.nii",
        )
        return pd.concat([sheet, sheet[:48].assign(subject="04", path="04.nii")])

    _, values = write(tmp_path, (3, 3, 2), keep, images=True)
    values["04"] = np.moveaxis(nib.load(tmp_path / "04.nii").get_fdata(), -1, 0)
    trait = pd.Series([3, 1, 4, 9], pd.Index(values, name="participant_id"), name="age")
    trait.to_csv(tmp_path / "participants.tsv", sep="\t")
    for subject in values:  # ITK's z points up too, so this takes the template's z + 1
        (tmp_path / f"{subject}.txt").write_text(
            "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
            "Parameters: 1 0 0 0 1 0 0 0 1 0 0 1\nFixedParameters: 0 0 0\n"
        )
    nib.save(nib.Nifti1Image(np.ones((3, 3, 2)), np.eye(4)), tmp_path / "template.nii")
    spheres = {"radius_mm": 1.5, "group_space": "mine", "transforms": "{subject}.txt"}
    settings = config(intersubject=["age"], searchlight=spheres | {"template": "template.nii"})
    run_here(tmp_path, settings | {"models": {}}, figures=True)
    mask, subjects = (
        nib.Nifti1Image(np.ones((3, 3, 2)), np.eye(4)),
        {s: patterns_of(v) for s, v in values.items()},
    )
    expected = rsa.intersubject_searchlight(subjects, mask, trait, 1.5).maps["effect"].get_fdata()
    name = "measure-intersubject_column-age_desc-main_stat-effect_statmap.nii.gz"
    ours = nib.load(tmp_path / "results/group/searchlight" / name).get_fdata()
    assert_allclose(ours[:, :, 0], expected[:, :, 1], atol=1e-5)


@pytest.mark.parametrize("typed", ["left.", "lef", "ｌｅｆｔ"])
def test_a_misspelt_level_does_not_change_the_cells(tmp_path, typed):
    def keep(sheet):
        sheet.loc[0, "hand"] = typed
        return sheet

    write(tmp_path, keep=keep)
    settings = config(cells={"between": "hand"})
    with pytest.raises(rsa.InputError, match=r'means "left".*add levels to data.confirm'):
        build_here(tmp_path, settings)
    build_here(tmp_path, settings | {"data": BASE["data"] | {"confirm": "levels"}})
