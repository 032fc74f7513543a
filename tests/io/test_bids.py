import json

import pytest

from rsa_core import InputError
from rsaflow.config.data import Data
from rsaflow.study.bids import BidsStudy
from rsaflow.study.problems import Problems

FUNC = "derivatives/fmriprep/sub-01/ses-a/func/sub-01_ses-a_task-x"
FILES = {
    "task-x_bold.json": {"RepetitionTime": 2},
    "task-x_events.tsv": "",
    "sub-01/sub-01_task-x_run-2_bold.json": {"RepetitionTime": 3},
    "sub-01/ses-a/func/sub-01_ses-a_task-x_run-02_events.tsv": "",
    "sub-01/ses-a/func/sub-01_ses-a_task-x_run-03_bold.nii.gz": "",
    f"{FUNC}_run-1_space-T1w_desc-preproc_bold.nii.gz": "",
    f"{FUNC}_run-1_space-T1w_desc-preproc_bold.json": {"StartTime": 0.7},
    f"{FUNC}_run-1_echo-1_desc-preproc_bold.nii.gz": "",
    f"{FUNC}_run-1_space-MNI_desc-brain_mask.nii.gz": "",
    f"{FUNC}_run-1_space-T1w_desc-brain_mask.nii.gz": "",
    f"{FUNC}_run-2_space-T1w_desc-preproc_bold.nii.gz": "",
    f"{FUNC}_run-2_desc-confounds_regressors.tsv": "",
}


def dataset(root, changes=()):
    for name, content in (FILES | dict(changes)).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return Data(bids=root)


def find_runs(data):
    study, problems = BidsStudy(data), Problems()
    runs = study.runs(problems)
    problems.refuse()
    return runs, study.notes


def test_files_are_matched_by_entity_and_inheritance(tmp_path):
    (first, second), notes = find_runs(dataset(tmp_path))
    assert (first.t_r, first.start_time, second.t_r, second.start_time) == (2, 0.7, 3, 0)
    assert first.events.name == "task-x_events.tsv" and "run-02" in second.events.name
    assert "T1w" in first.mask.name and second.mask is None
    assert first.confounds is None and "run-2" in second.confounds.name
    assert notes == ['Left out 1 run without preprocessed BOLD: "sub-01_ses-a_task-x_run-03".']


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task-x_bold.json": "{"}, "task-x_bold.json cannot be read as JSON"),
        ({"task-x_bold.json": {}}, "RepetitionTime .* is missing"),
        ({f"{FUNC}_run-1_space-MNI_desc-preproc_bold.nii.gz": ""}, 'data.space to one of "MNI"'),
        (
            {f"{FUNC}_run-2_space-T1w_desc-preproc_bold.json": {"SliceTimingCorrected": True}},
            "no StartTime",
        ),
    ],
)
def test_an_unclear_dataset_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        find_runs(dataset(tmp_path, changes))
