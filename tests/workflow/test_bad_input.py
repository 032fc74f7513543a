"""Each mistake ends in one message before any job starts. Order and orientation never matter."""

import re
import shutil
from contextlib import chdir

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsaflow import cli
from tests.workflow.running import command, dates, run, run_here, table
from tests.workflow.studies import CONFIG, MODEL, SHEET, write_arrays, write_study


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study"), 3, 3)
    run_here(folder, CONFIG)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def edit(pattern, change):
    def apply(folder):
        for path in folder.glob(pattern):
            path.write_bytes(change(path.read_bytes()))

    return apply


def edit_table(pattern, change):
    def apply(folder):
        for path in folder.glob(pattern):
            change(pd.read_csv(path, sep="\t")).to_csv(path, sep="\t", index=False)

    return apply


def elsewhere(folder):
    image = nib.Nifti1Image(np.ones((3, 3, 3)), nib.affines.from_matvec(np.eye(3), [90, 0, 0]))
    image.to_filename(folder / CONFIG["rois"]["ball"])


def without_tr(folder):
    edit("bids/**/*bold.json", lambda b: b.replace(b"RepetitionTime", b"TR"))(folder)


FIRST, SECOND = (label.encode() for label in MODEL.conditions[:2])
MISTAKES = {
    "a.tsv.*lacks 1 condition": edit("a.tsv", lambda b: b.replace(FIRST, b"cat")),
    "b.tsv.*not symmetric": edit("b.tsv", lambda b: b.replace(b"\t0.0\t", b"\t0.0\t9", 1)),
    "c.tsv.*stands twice": edit("c.tsv", lambda b: b.replace(FIRST, SECOND)),
    "ball.nii.gz does not overlap": elsewhere,
    "run-01.*bold.nii.gz cannot be read": edit("**/sub-02*run-01*bold.nii.gz", lambda b: b[:-900]),
    "run-02.*bold.nii.gz .*empty": edit("**/sub-02*run-02*bold.nii.gz", lambda b: b""),
    "run-03.*json cannot be read": edit("**/sub-02*run-03*bold.json", lambda b: b[:-9]),
    "timeseries.tsv has .* rows": edit_table("**/sub-03*run-01*series.tsv", lambda t: t[1:]),
    "events.tsv.*milliseconds": edit_table(
        "**/*events.tsv", lambda t: t.assign(onset=1e3 * t.onset)
    ),
    'Did you mean "n_bootstrap"': edit("study.yaml", lambda b: b.replace(b"n_boot", b"nboot")),
    r"RepetitionTime .* missing.*8 more files": without_tr,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_one_message(folder, capsys, message):
    MISTAKES[message](folder)
    with chdir(folder):
        assert cli.main(["check", "study.yaml"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(message, line), line


@pytest.mark.parametrize("launcher", ["rsaflow", "snakemake"])
def test_a_run_reports_all_mistakes_at_once_and_keeps_its_results(folder, launcher):
    for mistake in list(MISTAKES.values())[:-1]:
        mistake(folder)
    before = dates(folder / "results")
    words = (
        ["run"] if launcher == "rsaflow" else ["-c1", "-s", cli.bundle.SNAKEFILE, "--configfile"]
    )
    printed = command(folder, launcher, *words, "study.yaml", succeeds=False)
    assert "There are 10 problems" in printed and dates(folder / "results") == before


def test_init_gives_a_config_that_runs_and_check_explains_it(folder, capsys):
    shutil.rmtree(folder / "results")
    with chdir(folder):
        assert cli.main(["init", "bids"]) == 1 and "exists" in capsys.readouterr().err
        assert cli.main(["init", "bids", "-o", "bids/new.yaml"]) == 1
        assert cli.main(["init", "bids", "-o", "new.yaml"]) == 0
        assert cli.main(["check", "new.yaml"]) == 0 and not (folder / "results").exists()
    printed = capsys.readouterr().out
    for words in (
        "Tasks found: objects (9 runs)",
        "3 subjects",
        "6 conditions",
        "crossnobis, because",
    ):
        assert words in printed
    run_here(folder, yaml.safe_load((folder / "new.yaml").read_text()))
    assert len(list(folder.glob("results/sub-*/rdm/*.tsv"))) == 3


def test_subjects_runs_and_conditions_can_be_chosen(folder):
    data = {"bids": "bids", "subjects": ["1", "sub-03"], "exclude_runs": "sub-03_run-2"}
    data |= {"ignore": MODEL.conditions[0], "exclude_conditions": "*5"}
    plan = run_here(folder, CONFIG | {"data": data})
    assert plan.study.conditions == MODEL.conditions[1:5] and len(plan.study.runs) == 5
    assert '"sub-03_task-objects_run-02"' in plan.study.notes[1]
    for key in ("exclude_runs", "subjects", "conditions", "nuisance"):
        with pytest.raises(rsa.InputError, match=f"data.{key}"):
            run_here(folder, CONFIG | {"data": {"bids": "bids", key: "x"}})


def test_each_subject_may_have_a_model_of_their_own(folder, finished):
    for subject, name in zip(("01", "02", "03"), "abc", strict=True):
        shutil.copy(folder / f"{name}.tsv", folder / f"own-{subject}.tsv")
    models = CONFIG["models"] | {"own": {"rdm": "own-{subject}.tsv"}}
    analysis = {"n_bootstrap": 20, "searchlight": {}, "tests": "permutation"}
    run_here(folder, CONFIG | {"models": models, "analyses": {"main": analysis}})
    scores = table(folder, "subjects").pivot(index="subject", columns="model", values="score")
    assert_allclose(scores["own"], np.diag(scores[["a", "b", "c"]]))
    maps = (folder.glob(f"results/sub-02/*/*model-{name}_*gz") for name in ("own", "b"))
    assert_allclose(*(nib.load(next(found)).get_fdata() for found in maps), atol=1e-6)


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_order_and_orientation_do_not_matter(finished, tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("shuffled") / "study"
    shutil.copytree(finished, folder, ignore=shutil.ignore_patterns("results"))

    def shuffled(frame):
        return frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]

    edit_table("**/*events.tsv", shuffled)(folder)
    edit_table("?.tsv", shuffled)(folder)
    for path in folder.glob("**/*.nii.gz"):
        turn = np.column_stack([rng.permutation(3), rng.choice([-1, 1], 3)])
        nib.load(path, mmap=False).as_reoriented(turn).to_filename(path.with_name("turned.nii.gz"))
        path.with_name("turned.nii.gz").replace(path)
    for path in list(folder.glob("bids/**/*run-01*")):
        path.rename(str(path).replace("run-01", f"run-{4 + seed % 9}"))
    run_here(folder, CONFIG)
    for name in ("subjects", "models", "pairs"):
        pd.testing.assert_frame_equal(table(folder, name), table(finished, name), atol=1e-4)


@pytest.mark.parametrize("shape", [(30_000, 30_000, 30_000, 9), (2, 2, 2, 30_000, 30_000)])
def test_an_absurd_image_is_refused_by_its_header(tmp_path, shape):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    (tmp_path / "big.nii").write_bytes(header.binaryblock + bytes(100))
    with pytest.raises(rsa.InputError, match=r"big.nii (has .* the limit|is not a 3-D or 4-D)"):
        rsa.fit_glm(tmp_path / "big.nii", "events.tsv", 2)


def test_too_many_conditions_are_refused_before_their_pairs_are_formed():
    conditions = np.arange(200_000)
    with pytest.raises(rsa.InputError, match="200,000 conditions, and the limit is 10,000"):
        rsa.estimate_rdms(rsa.Patterns(np.ones((200_000, 2)), conditions), "euclidean")
    with pytest.raises(rsa.InputError, match="the limit is 10,000"):
        rsa.category_model(conditions, conditions)


@pytest.mark.parametrize(
    ("words", "cause"), [(["--cores", "abc"], "number of cores"), (["-R", "bogus"], "bogus")]
)
def test_a_mistaken_option_is_named(tmp_path, words, cause):
    printed = run(write_arrays(tmp_path), SHEET, *words, succeeds=False)
    assert cause in printed and "The report is" not in printed


def test_an_output_folder_that_cannot_be_used_is_named(tmp_path):
    (write_arrays(tmp_path) / "results/provenance").mkdir(parents=True)
    (tmp_path / "results/provenance/manifest.json").write_text('{"FormatVersion": 2}')
    printed = run(tmp_path, SHEET, succeeds=False)
    assert "Upgrade rsaflow" in printed and "Traceback" not in printed
    (tmp_path / "results/cache").symlink_to("purged")
    assert "results/cache links to a folder that is gone" in run(tmp_path, SHEET, succeeds=False)
