"""A run that succeeds leaves the numbers of its own config, whatever was done to the folder."""

import os
import shutil
import time
from contextlib import chdir

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.io.image_kinds import with_other_half
from rsaflow import runner
from rsaflow.store import checksums
from tests.workflow.running import build_here, command, dates, due, run, run_here, table
from tests.workflow.studies import (
    CONFIG,
    SHEET,
    betas,
    changed,
    score,
    write_arrays,
    write_sheet,
    write_study,
)

pytestmark = pytest.mark.slow

OTHER = changed(SHEET, estimator="correlation")
LARGE = 2000  # channels, for files that go by their stamps


def scores(folder):
    return table(folder, "subjects")["score"]


def right(n_channels=64, **method):
    return [score(betas(seed, n_channels), **method) for seed in (1, 2)]


@pytest.fixture
def folder(tmp_path):
    run_here(write_arrays(tmp_path), SHEET)
    return tmp_path


def test_a_restored_folder_gets_the_present_numbers(folder):
    shutil.copytree(folder / "results", folder / "backup")
    run(folder, OTHER, "tables")
    shutil.rmtree(folder / "results")
    (folder / "backup").rename(folder / "results")
    run(folder, OTHER, "tables")
    assert_allclose(scores(folder), right(estimator="correlation"))


def test_older_results_copied_over_newer_ones_are_replaced(folder):
    shutil.copytree(folder / "results", folder / "backup")
    run_here(folder, OTHER)
    shutil.copytree(folder / "backup/group", folder / "results/group", dirs_exist_ok=True)
    run(folder, OTHER, "tables")
    assert_allclose(scores(folder), right(estimator="correlation"))


def test_the_bids_app_and_another_working_directory_share_the_cache(tmp_path):
    config = {"data": {"bids": "bids"}, "analyses": {"main": {}}}
    run(write_study(tmp_path, 1, 2), config, "rdms")
    (rdm,), glm = tmp_path.glob("results/sub-01/rdm/*.tsv"), dates(tmp_path / "results/cache/glm")
    first = rdm.read_text()
    (tmp_path / "study.yaml").write_text("analyses: {main: {estimator: correlation}}")
    command(
        tmp_path, "rsaflow", "bids", "bids", "results", "group", "rdms", "--config", "study.yaml"
    )
    assert rdm.read_text() != first
    (tmp_path / "below").mkdir()
    config |= {"data": {"bids": "../bids"}, "output": "../results"}
    run(tmp_path / "below", config, "rdms", name="../study.yaml")
    assert rdm.read_text() == first and dates(tmp_path / "results/cache/glm") == glm
    assert not (tmp_path / "results/kept").exists()


@pytest.mark.parametrize("pattern", ["*.npy", "results/**/*"])
def test_files_dated_in_the_future_change_nothing(folder, pattern):
    for path in folder.glob(pattern):
        os.utime(path, (time.time() + 1e6,) * 2)
    np.save(folder / "2.npy", betas(3))
    run(folder, OTHER, "tables")
    assert_allclose(scores(folder), [score(betas(s), estimator="correlation") for s in (1, 3)])
    assert not due(folder, OTHER, "tables")


@pytest.mark.parametrize("skewed", [False, True])
def test_a_forced_early_job_does_not_hide_the_later_ones(folder, skewed):
    for path in folder.glob("results/cache/gather_patterns/**/*") if skewed else ():
        os.utime(path, (time.time() + 1e6,) * 2)
    run(folder, changed(SHEET, comparator="cosine"), "tables", "--forcerun", "gather_patterns")
    assert table(folder)["chance"][0] > 0


def test_touch_cannot_make_old_numbers_current(folder):
    run(folder, OTHER, "tables", "--touch")
    run(folder, OTHER, "tables")
    assert_allclose(scores(folder), right(estimator="correlation"))


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b.replace(b"0.", b"1.", 1), None]
)
def test_a_damaged_result_is_put_right(folder, damage):
    path = folder / "results/group/desc-main_models.tsv"
    before, date = path.read_bytes(), path.stat().st_mtime_ns
    if damage:
        path.write_bytes(damage(before))
        os.utime(path, ns=(date, date))
    else:
        path.unlink()
    run(folder, SHEET, "tables")
    assert path.read_bytes() == before


def test_a_damaged_cache_is_made_again(folder):
    for path in folder.glob("results/cache/estimate_rdms/*/*_rdm.npz"):
        path.write_bytes(path.read_bytes()[:-100])
    for path in folder.glob("results/cache/compare_models/*/subjects.tsv"):
        path.write_text(path.read_text().replace("0.", "1."))
    shutil.rmtree(folder / "results/group")
    run(folder, SHEET, "tables")
    assert_allclose(scores(folder), right())


@pytest.mark.parametrize("named", ["betas.hdr", "betas.img"])
def test_both_files_of_an_image_count(tmp_path, named):
    config = SHEET | {"rois": {"half": "mask.nii"}}
    mask = np.arange(64).reshape(4, 4, 4) < 32
    nib.Nifti1Image(np.uint8(mask), np.eye(4)).to_filename(tmp_path / "mask.nii")
    flipped = np.array([[-1.0, 0, 0, 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    for seed, affine, half in ((1, np.eye(4), 0), (2, np.eye(4), 0), (2, flipped, 1)):
        nib.Nifti1Pair(betas(seed).T.reshape(4, 4, 4, 24), affine).to_filename(tmp_path / named)
        run_here(write_sheet(tmp_path, named), config)
        assert_allclose(scores(tmp_path), score(np.hsplit(betas(seed), 2)[half]))


def test_afnis_two_files_go_together(tmp_path):
    files = [tmp_path / name for name in ("b+orig.HEAD", "b+orig.BRIK.gz", "b+orig.nii")]
    for path in files:
        path.touch()
    assert with_other_half(files[0]) == files[:2] and with_other_half(files[2]) == files[2:]


def test_a_large_file_is_not_read_to_plan_but_known_by_its_content(tmp_path, monkeypatch):
    folder, read, checksum = write_arrays(tmp_path / "a", LARGE), [], checksums.checksum
    monkeypatch.setattr(
        checksums, "checksum", lambda path: read.append(path.name) or checksum(path)
    )
    keys = set(build_here(folder, SHEET).jobs)
    run_here(folder, SHEET)
    assert read.count("1.npy") == 1 and set(build_here(folder, SHEET).jobs) == keys

    folder = shutil.copytree(folder, tmp_path / "b", copy_function=shutil.copy)
    assert set(build_here(folder, SHEET).jobs) == keys
    date = (folder / "1.npy").stat().st_mtime_ns
    np.save(folder / "1.npy", betas(3, LARGE))
    os.utime(folder / "1.npy", ns=(date, date))
    run_here(folder, SHEET)
    assert scores(folder)[0] == pytest.approx(score(betas(3, LARGE)))
    np.save(folder / "1.npy", betas(1, LARGE))
    assert set(build_here(folder, SHEET).jobs) == keys


@pytest.mark.parametrize("n_channels", [64, LARGE])
def test_an_input_that_changes_after_the_plan_fails_its_job(tmp_path, n_channels):
    build = build_here(write_arrays(tmp_path, n_channels), SHEET)
    np.save(tmp_path / "1.npy", betas(3, n_channels))
    with chdir(tmp_path), pytest.raises(rsa.InputError, match=r"1\.npy changed while"):
        build.save()
        runner.run_job(build.entry(next(iter(build.jobs.values()))), 1)
    assert not list(tmp_path.glob("results/cache/gather_patterns/*"))


def test_names_that_run_into_each_other_keep_their_jobs_apart(tmp_path):
    light = {"searchlight": {"radius_mm": 3}, "n_permutations": 9, "n_bootstrap": 9}
    analyses = {"main": light | {"decoding": {}}, "main_decoding": light | {"noise": "none"}}
    run_here(write_study(tmp_path, 1, 2), CONFIG | {"analyses": analyses})
    kinds = [path.name.split("_")[-1] for path in tmp_path.glob("results/sub-01/searchlight/*")]
    assert (kinds.count("score.nii.gz"), kinds.count("accuracy.nii.gz")) == (6, 1)
    rois = dict.fromkeys(["x", "x_desc-a"], CONFIG["rois"]["ball"])
    with pytest.raises(rsa.InputError, match="Two results would be"):
        build_here(tmp_path, CONFIG | {"rois": rois, "analyses": {"b": {}, "a_desc-b": {}}})


def test_an_unwritable_home_stops_nothing(tmp_path):
    (write_arrays(tmp_path) / "home").touch()  # a file in a folder's place stops even root
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], str(tmp_path / "home"))
    printed = run(tmp_path, SHEET, **home)
    assert (tmp_path / "results/report.html").exists() and "atplotlib" not in printed


def test_a_run_in_another_directory_with_braces_in_a_name(tmp_path):
    folder = write_arrays(tmp_path / "study")
    (folder / "a.tsv").rename(folder / "a{x}.tsv")
    config = SHEET | {"models": {"a": {"rdm": "a{x}.tsv"}}}
    assert "The results are in" in run(tmp_path, config, "tables", "--directory", "study")
    assert table(folder)["model"][0] == "a"
