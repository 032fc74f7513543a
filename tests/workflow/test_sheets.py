"""A study of beta images, with an atlas, awkward names and a subject who lacks a mask."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsaflow import bundle
from tests.samples import labels, make_group, make_patterns
from tests.workflow.running import command, dates, run, run_here, sidecar, table

SHAPE, AFFINE = (6, 5, 4), np.diag([3.0, 3, 3, 1])
ATLAS = np.repeat([1, 1, 2, 2, 0, 7], 20).reshape(SHAPE).astype("i2")
MODEL = "<b>a$b$ 50%_&;'/"
CONFIG = {
    "data": {"patterns": "patterns.tsv"},
    "rois": {
        "own": "sub-{subject}_mask.nii",
        "atlas": {"atlas": "atlas.nii", "labels": "atlas.tsv"},
    },
    "models": {MODEL: {"rdm": "model.tsv"}},
    "analyses": {"main": {"searchlight": {"radius_mm": 4}}, "ranks": {"model_scale": "ordinal"}},
}


def save(values, path, turned=False):
    image = nib.Nifti1Image(values, AFFINE)
    (image.as_reoriented([[1, -1], [0, -1], [2, 1]]) if turned else image).to_filename(path)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sheet"), np.random.default_rng(0)
    patterns, rows = {}, []
    for subject in ("01", "02", "03"):
        patterns[subject] = own = make_patterns(rng, 6, 3, 120, 0)
        own.values[:6, 3] = np.nan
        for i, values in enumerate(own.values.reshape(3, 6, *SHAPE)):
            save(np.moveaxis(values, 0, -1), folder / f"{subject}_{i}.nii.gz", turned=i == 1)
            rows += [(subject, i, c, f"{subject}_{i}.nii.gz", k) for k, c in enumerate(labels(6))]
        if subject != "03":
            save((ATLAS == 2).astype("u1"), folder / f"sub-{subject}_mask.nii", turned=True)
    sheet = pd.DataFrame(rows, columns=["subject", "run", "condition", "path", "index"])
    sheet.sample(frac=1, random_state=0).to_csv(folder / "patterns.tsv", sep=";", index=False)
    save(ATLAS, folder / "atlas.nii", turned=True)
    (folder / "atlas.tsv").write_text("index\tname\n1\tfront\n2\tmiddle\n3\tabsent\n")
    rsa.write_rdms(make_group(rng, 1, 8)[1][0], folder / "model.tsv")
    run_here(folder, CONFIG, figures=True)
    return folder, patterns


def test_images_masks_and_atlases_are_matched_by_affine(study):
    folder, patterns = study
    atlas = rsa.read_rdms(folder / "results/sub-02/rdm/sub-02_roi-atlas_desc-main_rdm.npz")
    for number, name in enumerate(["front", "middle"], 1):
        expected = rsa.estimate_rdms(patterns["02"].select(ATLAS.ravel() == number))
        assert_allclose(atlas[name].values, expected.values)
    own = rsa.read_rdms(folder / "results/sub-02/rdm/sub-02_roi-own_desc-main_rdm.tsv")
    assert_allclose(own.values, atlas["middle"].values)
    assert table(folder).set_index("roi").dof.to_dict() == {"own": 1, "front": 2, "middle": 2}


def test_the_searchlight_from_the_cache_equals_pythons(study):
    folder, patterns = study
    mask, model = nib.Nifti1Image(np.ones(SHAPE), AFFINE), rsa.read_rdms(folder / "model.tsv")
    (path,) = folder.glob("results/sub-01/searchlight/*_score.nii.gz")
    expected = rsa.run_searchlight(patterns["01"], mask, model, 4).get_fdata()[..., 0]
    assert_allclose(nib.load(path).get_fdata(), expected, atol=1e-4)


def test_all_that_is_left_out_is_counted(study):
    folder, _ = study
    settings = sidecar(folder, "sub-01/rdm/*atlas_desc-main_rdm.json")["Settings"]
    assert settings["channels_left_out"] == {"front": 1, "middle": 0, "absent": 0}
    report = (folder / "results/report.html").read_text()
    for note in ("1 subject without", "1 channel", "1 parcel", "absent: No comparison"):
        assert note in report


def test_names_stay_text(study):
    folder, _ = study
    assert set(table(folder).model) == {MODEL}
    assert "&lt;b&gt;a$b$ 50%_&amp;" in (folder / "results/report.html").read_text()
    assert (
        "&lt;b&gt;a$b$ 50%_&amp;" in (folder / "results/figures/desc-main_models.svg").read_text()
    )


def test_analyses_share_their_rdms(study):
    assert len(list(study[0].glob("results/cache/estimate_rdms/*"))) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"analysis": {}}, 'Did you mean "analyses"?'),
        ({"rois": {"typo": "masks/{subject}.nii"}}, "Check the path of rois.typo"),
        ({"models": {"m": {"categories": "atlas.tsv"}}}, 'atlas.tsv: Model "m" lacks 6 conditions'),
    ],
)
def test_bad_input_gets_a_message_and_costs_no_result(study, change, message):
    folder, _ = study
    before = dates(folder / "results")
    assert message in run(folder, CONFIG | change, succeeds=False)
    assert dates(folder / "results") == before


def test_a_failed_job_has_the_last_word(study):
    folder, _ = study
    first, *_, last = sorted(path.name[4:] for path in folder.glob("results/sub-*"))
    for subject, shift in ((first, 0), (last, 500)):
        image = nib.Nifti1Image(ATLAS.clip(0, 1), AFFINE + shift * np.eye(4, k=3))
        image.to_filename(folder / f"{subject}far.nii")
    config = CONFIG | {"output": "other", "rois": {"far": "{subject}far.nii"}}
    printed = run(folder, config, "rdms", succeeds=False)
    assert "far.nii does not overlap the subject's data" in printed.splitlines()[-1]
    assert "Error in rule estimate_rdms" in (folder / "other/logs/snakemake.log").read_text()


@pytest.mark.slow
def test_the_demo_does_not_leak_into_a_users_run(study):
    folder, _ = study
    run(folder, {"data": CONFIG["data"], "output": "bare"}, "--dry-run")
    command(folder, "snakemake", "-s", bundle.SNAKEFILE, "-c2", "--configfile", "study.yaml")
    assert (folder / "bare/figures/desc-main_rdms.png").exists()
    assert len(list(folder.glob("bare/sub-*/rdm/*_roi-brain_*.tsv"))) == 3
    assert not (folder / "bare/group").exists() and not (folder / "demo-data").exists()
