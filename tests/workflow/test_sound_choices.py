"""Runs are independent, `init` writes nothing unsound, and a setting applies or is refused."""

import shutil
from contextlib import chdir

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsaflow import cli
from rsaflow.study.template import first_config
from tests.workflow.running import build_here, run_here, table
from tests.workflow.studies import CONFIG, MODEL, SHEET, betas, changed, write_arrays, write_study

K, RUNS = MODEL.conditions * 4, np.arange(24) // 6


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), 3, 2)


@pytest.fixture
def study(simulated, tmp_path):
    return shutil.copytree(simulated, tmp_path / "copy")


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def test_a_scan_that_is_stored_twice_is_refused(study):
    first, second = (only(study, f"**/sub-02*run-0{i}*bold.nii.gz") for i in (1, 2))
    second.unlink()
    nib.load(first).to_filename(second.with_suffix(""))
    with pytest.raises(rsa.InputError, match=r"run-02.*is a copy of.*run-01.*copies to data.conf"):
        run_here(study, CONFIG)
    run_here(study, CONFIG | {"data": {"bids": "bids", "confirm": "copies"}})
    run = rsa.fit_glm(first, only(study, "**/sub-02*run-01*events.tsv"), 2)
    with pytest.raises(rsa.InputError, match="one scan"):
        rsa.Patterns.concatenate([run, run])


def test_patterns_that_are_stored_twice_are_refused(tmp_path):
    x = betas(1)
    x[20] = x[2]
    np.save(write_arrays(tmp_path) / "2.npy", x)
    with pytest.raises(rsa.InputError, match=r'2.npy.*"c002" in run 3 is a copy of one in run 0'):
        run_here(tmp_path, SHEET)
    for function in (rsa.estimate_rdms, rsa.decode, rsa.split_half):
        with pytest.raises(rsa.InputError, match="not independent"):
            function(rsa.Patterns(x, K, RUNS))
    without_noise = rsa.Patterns(np.tile(x[:6], (4, 1)), K, RUNS)
    expected = rsa.feature_model(x[:6], K[:6]).values / 64
    assert_allclose(rsa.estimate_rdms(without_noise, noise="none").values, expected)


def test_a_mask_must_be_binary_wherever_it_is_given(study):
    path = only(study, "**/sub-02*run-01*brain_mask.nii.gz")
    image = nib.load(path)
    inside, bold = image.get_fdata(), only(study, "**/sub-02*run-01*bold.nii.gz")
    events = only(study, "**/sub-02*run-01*events.tsv")
    rounded = nib.Nifti1Image(
        inside * 255 + 1e-9 * np.random.default_rng(0).random(inside.shape), image.affine
    )
    patterns = rsa.fit_glm(bold, events, 2, rounded)
    assert patterns.n_channels == inside.sum()
    nib.Nifti1Image(0.98 * inside + 0.01, image.affine).to_filename(path)
    for use in (
        lambda: rsa.fit_glm(bold, events, 2, path),
        lambda: rsa.run_searchlight(patterns, path, MODEL, estimator="correlation"),
        lambda: run_here(study, CONFIG),
    ):
        with pytest.raises(rsa.InputError, match=r"brain_mask\.nii\.gz holds 2 different values"):
            use()


@pytest.mark.parametrize(("unit", "size"), [("meter", 3e-3), ("micron", 3e3), ("meter", 3)])
def test_a_radius_is_in_millimetres_whatever_the_headers_unit(unit, size):
    masks = [nib.Nifti1Image(np.ones((4, 4, 4)), np.diag([s, s, s, 1])) for s in (3, size)]
    masks[1].header.set_xyzt_units(unit)
    patterns = rsa.Patterns(betas(1), K, RUNS)
    assert_allclose(*(rsa.run_searchlight(patterns, mask, MODEL, 4).get_fdata() for mask in masks))


def add_task(study, name, change):
    for path in list(study.glob("bids/**/*task-objects*")):
        copy = shutil.copy(path, path.with_name(path.name.replace("objects", name)))
        if path.name.endswith("events.tsv"):
            change(pd.read_csv(path, sep="\t"), path).to_csv(copy, sep="\t", index=False)


def test_init_takes_the_task_that_can_be_analysed(study):
    add_task(study, "block", lambda events, _: events.assign(trial_type="task"))
    add_task(
        study,
        "memory",
        lambda events, path: events.assign(trial_type=events.trial_type + path.name),
    )
    assert yaml.safe_load(first_config(study / "bids"))["data"]["task"] == "objects"
    with pytest.raises(rsa.InputError, match=r"Task block.*conditions apart"):
        first_config(study / "bids", task="block")
    with chdir(study):
        assert cli.main(["init", "bids", "--task", "memory", "-o", "first.yaml"]) == 0
    memory = yaml.safe_load((study / "first.yaml").read_text())
    assert "only pairs from different runs" in build_here(study, memory).plan.choices[1]
    with pytest.raises(rsa.InputError, match="not repeated across runs"):
        build_here(study, memory | {"data": memory["data"] | {"runs": ["run-01"]}})
    pooled = build_here(study, {"data": {"bids": "bids", "task": ["objects", "block"]}})
    assert 'The tasks "block", "objects" are pooled' in pooled.plan.study.notes[0]


def test_a_subject_with_one_run_costs_the_others_nothing(study):
    for path in list(study.glob("**/sub-03*run-02*")):
        path.unlink()
    plan = build_here(study, yaml.safe_load(first_config(study / "bids"))).plan
    assert plan.study.subjects == ["01", "02"] and "crossnobis" in plan.choices[1]
    assert '"03"' in plan.study.notes[0]


def test_the_bids_app_takes_the_usual_flags(monkeypatch, study):
    given = []
    monkeypatch.setattr(cli, "_snakemake", lambda config, words: given.extend(words))
    flags = ["--n_cpus", "3", "--mem_mb", "4000", "--skip_bids_validator"]
    with chdir(study):
        assert cli.main(["bids", "bids", "out", "participant", *flags]) == 0
    assert given == ["--cores", "3", "--resources", "mem_mb=4000"]


def test_decoding_and_split_halves_hold_out_sessions(tmp_path):
    """The second subject's patterns replicate within a session, and not between the two."""
    np.save(write_arrays(tmp_path) / "2.npy", np.vstack([betas(1)[:12], betas(2)[12:]]))
    sheet = pd.read_csv(tmp_path / "patterns.tsv", sep="\t", dtype={"subject": str})
    sheet.assign(session=sheet["run"] // 2).to_csv(tmp_path / "patterns.tsv", sep="\t", index=False)
    config = changed(SHEET, decoding={}, split_half={}, n_permutations=19)
    run_here(tmp_path, config)
    assert table(tmp_path, "decoding")["accuracy"].min() > 0.6
    assert_allclose(table(tmp_path, "decoding")["p"], 0.05)
    run_here(tmp_path, changed(config, folds="sessions"))
    assert (table(tmp_path, "decoding")["accuracy"] > 0.4).tolist() == [True, False]
    assert (table(tmp_path, "splithalf")["difference"] > 0.2).tolist() == [True, False]
    patterns = rsa.Patterns(np.load(tmp_path / "2.npy"), K, RUNS, sessions=RUNS // 2)
    mask = nib.Nifti1Image(np.ones((4, 4, 4)), np.eye(4))
    everywhere = rsa.decoding_searchlight(patterns, mask, folds="sessions").get_fdata()
    assert_allclose(everywhere, table(tmp_path, "decoding")["accuracy"][1], atol=1e-6)


def test_bonferroni_applies_to_every_table_of_tests(tmp_path):
    sheet = pd.read_csv(write_arrays(tmp_path) / "patterns.tsv", sep="\t", dtype={"subject": str})
    other = sheet.assign(roi="IT", path=sheet["path"].map({"1.npy": "3.npy", "2.npy": "4.npy"}))
    pd.concat([sheet.assign(roi="V1"), other]).to_csv(
        tmp_path / "patterns.tsv", sep="\t", index=False
    )
    for i in (3, 4):
        np.save(tmp_path / f"{i}.npy", betas(i))
    further = {"split_half": {}, "decoding": {}, "between_regions": {}, "n_permutations": 20}
    run_here(tmp_path, changed(SHEET, correction="bonferroni", **further))
    for name in ("splithalfgroup", "decodinggroup", "betweenregions"):
        tests = table(tmp_path, name).dropna(subset="p")
        assert_allclose(tests["p_corrected"], (tests["p"] * len(tests)).clip(0, 1))


RDM_SHEET = SHEET | {"data": {"rdms": "rdms.tsv"}}
WITHOUT_EFFECT = [
    ("glm sets", SHEET | {"glm": {"hrf": "glover"}}),
    ("data.surfaces", SHEET | {"data": SHEET["data"] | {"surfaces": "fsaverage5"}}),
    ('"folds"', changed(SHEET, estimator="correlation", folds="repetitions")),
    ('"folds"', changed(RDM_SHEET, estimator="crossnobis", folds="sessions")),
    ('"noise"', changed(RDM_SHEET, noise="diagonal")),
    ('"transform"', changed(SHEET | {"models": {}}, transform="rank")),
    ('"tests"', changed(SHEET | {"models": {}}, tests="signed_rank", decoding={})),
    ('"generalize"', changed(SHEET | {"models": {}}, generalize="both", decoding={})),
    ('"key"', SHEET | {"models": {"a": {"rdm": "a.tsv", "key": "Sheet1"}}}),
    ("poisson", changed(SHEET, estimator="poisson", power={})),
]


@pytest.mark.parametrize(("name", "config"), WITHOUT_EFFECT)
def test_a_setting_without_effect_is_refused(tmp_path, name, config):
    (write_arrays(tmp_path) / "rdms.tsv").write_text("subject\tpath\n01\ta.tsv\n")
    with pytest.raises(rsa.InputError, match=name):
        build_here(tmp_path, config)


def test_a_high_pass_that_cosines_would_replace_is_refused(study):
    for path in study.glob("**/*timeseries.tsv"):
        pd.read_csv(path, sep="\t").assign(cosine00=0.1).to_csv(path, sep="\t", index=False)
    with pytest.raises(rsa.InputError, match="high_pass_s cannot apply"):
        build_here(study, CONFIG | {"glm": {"confounds": "cosine*", "high_pass_s": 100}})
