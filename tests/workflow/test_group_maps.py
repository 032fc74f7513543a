"""A planted effect is found on fsaverage5, in CIFTI and in time. The demo's is in a volume."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import rsa_core as rsa
from rsa_core.glm.design import task_regressors
from rsa_core.io.events import read_events
from rsa_core.io.images import Scan
from rsa_core.io.mesh_files import read_meshes
from rsa_core.simulate import Simulation, Truth, simulate_study
from tests.samples import labels
from tests.surfaces import ball, cifti, cifti_axis, gifti, mesh_image
from tests.workflow.running import run_here, table

CONDITIONS = labels(10)
FEATURES = dict(
    zip(["true", "other"], np.random.default_rng(5).normal(size=(2, 10, 3)), strict=True)
)
MODELS = {name: {"features": f"{name}.csv"} for name in FEATURES}


@pytest.fixture
def folder(tmp_path):
    for name, values in FEATURES.items():
        pd.DataFrame(values, CONDITIONS).add_prefix("f").to_csv(tmp_path / f"{name}.csv")
    return tmp_path


def planted(rng, where):
    """Patterns (K, ...) that carry the true model at some places."""
    patterns = FEATURES["true"] @ rng.normal(size=(3, where.size)) * where.ravel()
    return patterns.reshape(10, *where.shape)


def write_sheet(folder, rows):
    rows = [
        (*row[:2], condition, row[2], i) for row in rows for i, condition in enumerate(CONDITIONS)
    ]
    sheet = pd.DataFrame(rows, columns=["subject", "run", "condition", "path", "index"])
    sheet.to_csv(folder / "patterns.tsv", sep="\t", index=False)


def peaks(folder, name):
    return pd.read_csv(folder / f"results/group/searchlight/{name}_desc-main_peaks.tsv", sep="\t")


def test_on_fsaverage5(rng, folder):
    mesh = read_meshes("fsaverage5", Scan(gifti(np.ones(10242), "R")).whole)["R"]
    where, near = np.zeros((2, 2, 10242), bool)
    where[1, mesh.within(np.array([5000]), 12.0, 10_000)[1]] = True
    near[1, mesh.within(np.array([5000]), 20.0, 10_000)[1]] = True
    rows = []
    for subject in range(6):
        truth = planted(rng, where)
        for run_number in range(2):
            for side, values in zip(
                "LR", (truth + rng.normal(size=truth.shape)).swapaxes(0, 1), strict=True
            ):
                rows.append(
                    (
                        subject,
                        run_number,
                        f"{subject}_{run_number}_hemi-{side}_space-fsaverage5.func.gii",
                    )
                )
                gifti(values).to_filename(folder / rows[-1][2])
    write_sheet(folder, rows)
    gifti(where[1]).to_filename(folder / "rh.spot.label.gii")
    analyses = {"main": {"searchlight": {"radius_mm": 8}, "models": "true"}}
    data = {"patterns": "patterns.tsv"}
    run_here(
        folder,
        {
            "data": data,
            "rois": {"spot": "rh.spot.label.gii"},
            "models": MODELS,
            "analyses": analyses,
        },
    )

    path = "results/group/searchlight/model-true_desc-main_hemi-{}_stat-logpfwe_statmap.func.gii"
    found = np.array([nib.load(folder / path.format(side)).agg_data() for side in "LR"]) > 1.3
    assert found[where].mean() > 0.9 and found[~near].sum() < 0.1 * found.sum()
    top = peaks(folder, "model-true").iloc[0]
    assert top["part"] == "R" and near[1, top["vertex"]]
    assert table(folder)["score"][0] > 0.8


def test_in_cifti_from_bids(rng, folder):
    axis, mesh = cifti_axis(), ball()
    where = axis.volume_mask | ((axis.vertex >= 260) & np.char.endswith(axis.name, "LEFT"))
    derived = folder / "bids/derivatives/fmriprep"
    events = pd.DataFrame(
        {"onset": 8.0 * np.arange(20), "duration": 4, "trial_type": CONDITIONS * 2}
    )
    design = task_regressors(read_events(events), 2.0 * np.arange(90), "spm")[0]
    for subject in range(1, 7):
        stem, truth = derived / f"sub-{subject}", planted(rng, where)
        (stem / "func").mkdir(parents=True)
        (stem / "anat").mkdir()
        for side in "LR":
            name = f"anat/sub-{subject}_hemi-{side}_space-fsLR_den-32k_midthickness.surf.gii"
            mesh_image(mesh, side).to_filename(stem / name)
        for run_number in (1, 2):
            name = (
                f"func/sub-{subject}_task-x_run-{run_number}_space-fsLR_den-91k_bold.dtseries.nii"
            )
            cifti(100 + design @ truth + rng.normal(size=(90, len(axis))), axis).to_filename(
                stem / name
            )
    events.to_csv(folder / "bids/task-x_events.tsv", sep="\t", index=False)
    (folder / "bids/task-x_bold.json").write_text(json.dumps({"RepetitionTime": 2}))
    names = nib.cifti2.LabelAxis(
        ["atlas"], [{i: (n, (0, 0, 0, 1)) for i, n in enumerate(["???", "on", "off"])}]
    )
    nib.Cifti2Image(np.float32([2 - where]), (names, axis)).to_filename(folder / "a.dlabel.nii")
    config = {"data": {"bids": "bids"}, "glm": {"confounds": []}, "models": MODELS}
    config["analyses"] = {"main": {"searchlight": {"radius_mm": 8}, "pairs": [["other", "true"]]}}
    run_here(folder, config | {"rois": {"atlas": {"atlas": "a.dlabel.nii"}}}, figures=True)

    for name in ("model-true", "pair-other-vs-true", "measure-distance"):
        image = nib.load(
            folder / f"results/group/searchlight/{name}_desc-main_stat-logpfwe_statmap.dscalar.nii"
        )
        found = image.get_fdata()[0] > 1.3
        assert image.header.get_axis(1) == axis
        assert (
            found[where].mean() > 0.5
            and not found[np.char.endswith(axis.name, "CORTEX_RIGHT")].any()
        )
    assert (peaks(folder, "pair-other-vs-true")["t"] < 0).all()
    scores = table(folder).set_index(["roi", "model"])["score"]
    assert scores["on", "true"] > 0.8 > 0.2 > scores["off", "true"]


def test_in_time(rng, folder):
    times, rows = -0.1 + 0.01 * np.arange(40), []
    where = np.tile((times > 0.095) & (times < 0.205), (20, 1))
    for subject in range(7):
        truth = planted(rng, where)
        for run_number in range(3):
            rows.append((subject, run_number, f"{subject}_{run_number}.npy"))
            np.save(folder / rows[-1][2], truth + 2 * rng.normal(size=truth.shape))
    write_sheet(folder, rows)
    data = {"patterns": "patterns.tsv", "times": {"start_s": -0.1, "step_s": 0.01}}
    run_here(folder, {"data": data, "models": MODELS}, figures=True)

    courses = table(folder, "timecourses").set_index("model")
    for name in ("true", "mean distance"):
        assert ((courses.loc[name, "p_fwe"] <= 0.05) == where[0]).all()
    assert (courses.loc["true", "ceiling_lower"][where[0]] > 0.4).all()
    assert 0.1 <= table(folder, "peaks")["time"][0] <= 0.2
    movie = rsa.read_rdms(folder / "results/sub-0/rdm/sub-0_roi-all_desc-main_rdm.npz")
    np.testing.assert_allclose(np.array(movie.names, float), times, atol=1e-9)


def test_subjects_in_their_own_spaces_get_their_own_maps_and_a_reason(folder):
    truth = Truth(rsa.feature_model(FEATURES["true"], CONDITIONS), (0, 0, 0))
    simulate_study(folder / "bids", {"ball": truth}, Simulation(2, 2, shape=(8, 8, 8)))
    for path in list(folder.glob("bids/**/*_space-*")):
        path.rename(str(path).replace("MNI152NLin2009cAsym", "T1w"))
    config = {"data": {"bids": "bids"}, "models": MODELS, "analyses": {"main": {"searchlight": {}}}}
    reason = "There is no group map, because the subjects are in spaces of their own"
    assert reason in run_here(folder, config, figures=True).remarks[0]
    assert reason in (folder / "results/report.html").read_text()
    assert len(list(folder.glob("results/sub-*/searchlight/*.nii.gz"))) == 6
    assert not (folder / "results/group").exists()
