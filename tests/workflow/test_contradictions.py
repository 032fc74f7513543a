"""Inputs that contradict each other are refused, unless the user confirms them."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import rsa_core as rsa
from rsa_core.io.events import read_events
from tests.workflow.running import build_here
from tests.workflow.studies import CONFIG, SHEET, betas, write_arrays, write_study


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path, 1, 3)


def refused_unless_confirmed(folder, config, kind, cause):
    with pytest.raises(rsa.InputError, match=f"{cause}.*add {kind} to data.confirm"):
        build_here(folder, config)
    assert build_here(folder, config | {"data": config["data"] | {"confirm": kind}}).jobs


def set_header(folder, step, unit, kind=nib.Nifti1Image):
    *_, path = sorted(folder.rglob("*preproc_bold.nii*"))
    old = nib.load(path)
    image = kind(old.get_fdata(dtype=np.float32), old.affine)
    image.header.set_xyzt_units("mm", unit)
    image.header["pixdim"][4] = step
    image.to_filename(path)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_the_tr_of_header_and_sidecar_must_agree(folder, kind):
    t_r = build_here(folder, CONFIG).plan.study.runs[0].t_r
    for step, unit in ((1e3 * t_r, "msec"), (1e3 * t_r, "sec"), (1, "sec"), (0, "sec"), (7, None)):
        set_header(folder, step, unit, kind)
        assert build_here(folder, CONFIG).jobs
    set_header(folder, 1500 * t_r, "msec", kind)
    refused_unless_confirmed(folder, CONFIG, "tr", "in its header")


@pytest.mark.parametrize(("in_volumes", "cause"), [(True, "end early"), (False, "after the last")])
def test_onsets_must_fit_most_runs(folder, in_volumes, cause):
    for i, run in enumerate(build_here(folder, CONFIG).plan.study.runs):
        events = pd.read_csv(folder / run.events, sep="\t")
        events[["onset", "duration"]] *= 1 / run.t_r if in_volumes else 1.6
        events.to_csv(folder / run.events, sep="\t", index=False)
        if i == 0:  # one run may have been aborted
            assert build_here(folder, CONFIG).jobs
    refused_unless_confirmed(folder, CONFIG, "onsets", cause)


def test_a_region_must_not_be_named_for_another_space(folder):
    shutil.copy(folder / CONFIG["rois"]["ball"], folder / "space-Other_mask.nii.gz")
    config = CONFIG | {"rois": {"ball": "space-Other_mask.nii.gz"}}
    refused_unless_confirmed(folder, config, "spaces", "the space Other")


def test_an_array_must_not_be_the_wrong_way_round(tmp_path):
    np.save(write_arrays(tmp_path) / "2.npy", betas(2).T)
    refused_unless_confirmed(tmp_path, SHEET, "rows", "2.npy has 64 rows")


def test_an_event_that_stands_twice_counts_once():
    table = pd.DataFrame({"onset": [1, 1, 1, 9], "duration": 2, "trial_type": [*"abaa"]})
    events = read_events(table)
    assert events.conditions == [*"aba"] and events.onsets.tolist() == [1, 1, 9]
    assert events.notes == ["Left out 1 event that the table repeats."]
