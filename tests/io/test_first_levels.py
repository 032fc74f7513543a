import shutil

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

import rsa_core as rsa
from rsaflow.study.first_levels import read_feat, read_spm
from tests.workflow.running import run_here, sidecar


def save(values, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.Nifti1Image(np.float32(values).reshape(3, 3, 3), np.eye(4)).to_filename(path)


def result(folder, subject):
    return rsa.read_rdms(
        folder / f"results/sub-{subject}/rdm/sub-{subject}_roi-brain_desc-main_rdm.tsv"
    )


def test_a_real_spm_model_gives_crossnobis(rng, real_data, tmp_path):
    betas = rng.normal(size=(6, 27))
    betas[:, 0] = np.nan
    for i, beta in enumerate(betas, 1):
        save(beta, tmp_path / f"s07/beta_{i:04}.nii")
    shutil.copyfile(real_data / "formats/spm/two-runs/SPM.mat", tmp_path / "s07/SPM.mat")
    run_here(tmp_path, {"data": {"spm": "s{subject}/SPM.mat"}})
    assert result(tmp_path, "07").conditions == ["Con", "Inc"]
    expected = np.nanmean((betas[0] - betas[1]) * (betas[2] - betas[3]))
    assert_allclose(result(tmp_path, "07").values, [[expected]], rtol=1e-5)
    ((run, name, image),) = read_spm(real_data / "formats/spm/one-run", [])
    assert (run, name, image.name) == ("1", "tapping", "beta_0001.nii")


def test_spm_modulators_and_empty_conditions_give_no_pattern(rng, tmp_path):
    design = rng.normal(size=(30, 7))
    design[:, 4] = 0
    effects = [{"i": [1, 2, 3, 4], "name": "a"}, {"i": [5], "name": "b"}, {"i": [6], "name": "c"}]
    session = {"row": np.arange(1, 31), "col": np.arange(1, 8), "Fc": effects, "U": [{"x": 0}] * 3}
    model = {"xBF": {"name": "hrf (with time derivative)"}, "Sess": session, "xX": {"X": design}}
    model["Vbeta"] = [{"fname": f"C:\\old\\beta_{i}.nii"} for i in range(1, 8)]
    savemat(tmp_path / "SPM.mat", {"SPM": model})
    notes = []
    found = [(name, image.name) for _, name, image in read_spm(tmp_path, notes)]
    assert found == [("a", "beta_1.nii"), ("c", "beta_6.nii")] and '"b"' in notes[0]


def test_real_feat_copes_keep_their_numbers(real_data, tmp_path):
    folder = real_data / "formats/fsl/run1.feat"
    found = {name: image.name for _, name, image in read_feat(folder, [])}
    assert len(found) == 9 and found["situation_0002"] == "cope42.nii.gz"
    run_here(tmp_path, {"data": {"feat": folder}, "analyses": {"main": {"estimator": "euclidean"}}})
    a, b = (nib.load(folder / f"stats/cope{i}.nii.gz").get_fdata() for i in (1, 42))
    ours = result(tmp_path, "01").reindex(["actie_0001", "situation_0002"]).values
    assert_allclose(ours, [[np.mean((a - b)[a != 0] ** 2)]], rtol=1e-4)


def test_feat_runs_must_be_aligned(rng, tmp_path):
    names = "".join(
        f"/ContrastName{i}\t{name} \n" for i, name in enumerate(["a", "a>b", "b", "c"], 1)
    )
    for run in (1, 2):
        folder = tmp_path / f"sub-1/run{run}.feat"
        for i in range(1, 5):
            save(rng.normal(size=27) * (i < 4), folder / f"stats/cope{i}.nii.gz")
        (folder / "design.con").write_text(f"{names}/Matrix\n1 0 0\n1 -1 0\n0 1 0\n0 0 1\n")
    config = {"data": {"feat": "sub-{subject}/run{run}.feat"}}
    plan = run_here(tmp_path, config)
    assert result(tmp_path, "1").conditions == ["a", "b"] and '"a>b"' in plan.study.notes[0]
    notes = sidecar(tmp_path, "cache/gather_patterns/*/sub-*.json")["Notes"]
    assert "2 patterns without data" in notes[0]
    for run in (1, 2):
        (tmp_path / f"sub-1/run{run}.feat/reg").mkdir()
        np.savetxt(tmp_path / f"sub-1/run{run}.feat/reg/example_func2standard.mat", run * np.eye(4))
    with pytest.raises(rsa.InputError, match="featregapply"):
        run_here(tmp_path, config)
