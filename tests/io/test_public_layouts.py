"""The real names and tables of public datasets, with simulated images."""

import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from bids import BIDSLayout
from nilearn.glm.first_level import compute_regressor

from rsa_core import InputError
from rsa_core.io.events import Labelling
from rsaflow.calls import Workspace
from rsaflow.plan.planner import make_plan
from rsaflow.steps import glm
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.study.template import first_config

SPACE = "MNI152NLin2009cAsym"
# The task, the column of conditions, and the numbers of subjects and runs.
DATASETS = {
    "openneuro/ds000105": ("objectviewing", "trial_type", 6, 71),
    "openneuro/ds001246": ("perception", "stimulus_id", 1, 59),
    "openneuro/ds001499": ("5000scenes", "stim_file", 1, 30),
    "openneuro/ds003965": ("face", "trial_type", 1, 12),
    "openneuro/ds004192": ("things", "file_path", 1, 120),
    "bids-examples/ds000117": ("facerecognition", "stim_type", 2, 18),
    "bids-examples/ds002": ("mixedeventrelatedprobe", "trial_type", 1, 2),
    "bids-examples/ds007": ("stopsignalwithmanualresponse", "trial_type", 1, 2),
    "bids-examples/ds107": ("onebacktask", "trial_type", 2, 4),
    "bids-examples/synthetic": ("nback", "trial_type", 5, 20),
}


def read(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, na_values="n/a")


def save(values, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.Nifti1Image(np.float32(values), np.eye(4)).to_filename(path)


def complete(root, task):
    """Add the images. Returns what pybids finds for each: events, and frame times."""
    for events in root.glob(f"sub-*/**/func/*task-{task}_*events.tsv"):
        events.with_name(events.name.replace("events.tsv", "bold.nii.gz")).touch()
    derived, expected = root / "derivatives/fmriprep", {}
    for path in derived.glob("**/*.nii"):
        save(np.ones((2, 2, 2)), path)
    peer = BIDSLayout(root, validate=False)
    for bold in peer.get(task=task, suffix="bold", extension=["nii", "nii.gz"]):
        name = bold.filename.partition("_bold")[0]
        folder = derived / bold.relpath.rpartition("/")[0]
        events = peer.get_nearest(
            bold.path,
            suffix="events",
            extension="tsv",
            strict=True,
            ignore_strict_entities=["suffix", "extension", "datatype"],
        )
        t_r = bold.get_metadata()["RepetitionTime"]
        tables = [p for p in folder.glob(f"{name}_*confounds*.tsv") if p.stat().st_size]
        n = (
            len(read(tables[0]))
            if tables
            else int(read(events)["onset"].astype(float).max() / t_r) + 12
        )
        for stale in folder.glob(f"{name}_timeseries.tsv"):
            stale.unlink()  # its length is that of the example's own images
        path = next(folder.glob(f"{name}_space-{SPACE}_desc-preproc_bold.nii"), None)
        old = "CSI" in name  # that dataset's fMRIPrep is of 2018
        ending = f"bold_space-{SPACE}_preproc" if old else f"space-{SPACE}_desc-preproc_bold"
        path = path or folder / f"{name}_{ending}.nii.gz"
        save(np.zeros((2, 2, 2, n)), path)
        expected[name] = path, events, t_r * np.arange(n), tables
    return expected


@pytest.mark.parametrize("name", DATASETS)
@pytest.mark.slow
def test_runs_conditions_and_frame_times(rng, real_data, tmp_path, name):
    task, column, n_subjects, n_runs = DATASETS[name]
    root = tmp_path / "bids"
    shutil.copytree(real_data / "formats" / name, root, copy_function=shutil.copyfile)
    for folder in [root, *root.rglob("*/")]:
        folder.chmod(0o755)
    expected = complete(root, task)

    config = yaml.safe_load(first_config(root)) | {"output": tmp_path / "results"}
    assert config["data"]["task"] == task and config["data"]["space"] == SPACE
    assert "estimator" not in config["analyses"]["main"]
    if "No condition is repeated" in first_config(root):
        with pytest.raises(InputError, match="not repeated across runs"):
            make_plan(config, "init")
    else:
        assert make_plan(config, "init").jobs
    config["data"].pop("exclude_subjects", None)
    config["data"]["condition"], config["analyses"]["main"]["estimator"] = column, "correlation"
    config["data"].pop("exclude_runs", None)
    config["glm"] = {"confounds": [], "high_pass_s": None}
    plan = make_plan(config, "test")
    assert (len(plan.study.subjects), len(plan.study.runs)) == (n_subjects, n_runs)
    for run in plan.study.runs:
        bold, events, times, tables = expected[run.name]
        assert (run.bold, str(run.events), run.t_r) == ([bold], events, times[1])
        assert [run.confounds] == (tables or [None])
        rows = read(events).dropna(subset=["onset", column])
        labels = rows.drop_duplicates(["onset", "duration", column])[column]
        assert plan.study.shown[run.subject][run.name] == labels.tolist()

    # Responses made by nilearn at the true frame times come back as their amplitudes.
    run = min(plan.study.runs, key=lambda run: (not run.confounds, "sub-43" not in run.name))
    bold, events, times, _ = expected[run.name]
    rows = read(events).dropna(subset=["onset", column])
    groups = rows.drop_duplicates(["onset", "duration", column]).groupby(column)
    timing = {c: [own["onset"], own["duration"], [1] * len(own)] for c, own in groups}
    design = [
        compute_regressor(np.float64(own), "spm", times, oversampling=200)[0]
        for own in timing.values()
    ]
    truth = pd.DataFrame(rng.normal(size=(len(timing), 8)), list(timing))
    series = 100 + np.hstack(design) @ truth.to_numpy() + rng.normal(0, 1e-3, (len(times), 8))
    save(series.T.reshape(2, 2, 2, -1), bold)
    glm.run(Workspace(tmp_path, 1), {"run.npy": run}, Labelling([column]), plan.settings.glm, False)
    patterns = StoredPatterns([tmp_path / "run.npy"]).select(slice(None))
    assert sorted(patterns.conditions) == sorted(timing)
    assert (
        np.corrcoef(patterns.values.ravel(), truth.loc[patterns.conditions].to_numpy().ravel())[
            0, 1
        ]
        > 0.999
    )


def test_real_fmriprep_names_give_each_space(real_data, tmp_path):
    from rsaflow.config.data import Data
    from rsaflow.study.bids import BidsStudy
    from rsaflow.study.problems import Problems

    task, derived = "balloonanalogrisktask", real_data / "formats/bids-examples/ds000001-fmriprep"
    (tmp_path / f"task-{task}_events.tsv").touch()
    peer = BIDSLayout(derived, validate=False, is_derivative=True)
    for space, n_files in ((SPACE, 1), ("fsaverage5", 2)):
        runs = BidsStudy(Data(bids=tmp_path, derivatives=derived, space=space)).runs(Problems())
        found = peer.get("file", space=space, suffix="bold", extension=["nii.gz", "func.gii"])
        assert sorted(str(path) for run in runs for path in run.bold) == found
        assert all(len(run.bold) == n_files and run.confounds and run.t_r == 2 for run in runs)
        assert all((run.mask is not None) == (space == SPACE) for run in runs)

    # This version corrected slice timing without saying to which time.
    (tmp_path / f"task-{task}_bold.json").write_text(json.dumps({"SliceTiming": [0, 1]}))
    BidsStudy(Data(bids=tmp_path, derivatives=derived, space=SPACE)).runs(problems := Problems())
    (message,) = problems.messages()
    assert "data.start_time_s" in message and "11 more files" in message
