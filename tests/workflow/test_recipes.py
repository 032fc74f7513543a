"""Each config of docs/recipes.md, on a study with a known truth."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from nibabel.affines import from_matvec
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.simulate import SPACE, Simulation, Truth, _write_run, simulate_study
from tests.samples import labels
from tests.test_docs import blocks
from tests.warps import write_random_warp
from tests.workflow.running import run, run_here, table

pytestmark = pytest.mark.slow
TWO_TASKS, MEMORY, PARTITION, NATIVE = map(yaml.safe_load, blocks("docs/recipes.md", "yaml"))


def write_models(folder, rng, k, *names):
    (folder / "models").mkdir()
    models = [rsa.feature_model(rng.normal(size=(k, 3)), labels(k), name) for name in names]
    for name, model in zip(names, models, strict=True):
        rsa.write_rdms(model, folder / f"models/{name}.tsv")
    return models


def methods(folder):
    return (folder / "results/methods.md").read_text()


def test_two_tasks(tmp_path, rng):
    shape, colour = write_models(tmp_path, rng, 8, "shape", "colour")
    for seed, (task, in_lo) in enumerate({"attend": shape, "ignore": colour}.items()):
        regions = {"V1": Truth(colour, (0, -6, 0), 5)}
        regions |= {f"{side}_LO": Truth(in_lo, (x, 3, 0), 5) for side, x in (("lh", -6), ("rh", 6))}
        design = Simulation(4, 2, shape=(8, 8, 6), task=task, signal=1)
        simulate_study(tmp_path / "study", regions, design, seed)
    (tmp_path / "masks").symlink_to(tmp_path / "study/derivatives/rois")
    run_here(tmp_path, TWO_TASKS, figures=True)

    scores = table(tmp_path, "subjects").set_index(["level", "roi", "model", "subject"])["score"]
    scores = scores.sort_index()
    assert_allclose(
        scores["attend", "LO"], (scores["attend", "lh_LO"] + scores["attend", "rh_LO"]) / 2
    )
    contrasts = (
        table(tmp_path, "contrasts")
        .fillna({"roi": "", "level": ""})
        .set_index(["factor", "roi", "level", "model"])
    )
    shift = scores["attend", "LO", "shape"] - scores["ignore", "LO", "shape"]
    assert_allclose(contrasts["difference"]["level", "LO", "", "shape"], shift.mean(), rtol=1e-5)
    assert contrasts["p"]["level", "LO", "", "shape - colour"] < 0.01
    assert contrasts["p"]["roi", "", "attend", "shape - colour"] < 0.01
    assert contrasts["p_corrected"]["level", "V1", "", "shape - colour"] > 0.05
    transfer = table(tmp_path, "crossdecoding", "transfer")
    accuracy = transfer.groupby(transfer["train"] == transfer["test"])["accuracy"].mean()
    assert accuracy[True] > 0.4 and accuracy[False] < 0.25
    assert all(words in methods(tmp_path) for words in ("each level of task", "both sides"))
    assert len(list(tmp_path.glob("results/cache/glm/*"))) == 4
    assert (tmp_path / "results/sub-01/rdm/sub-01_roi-V1_level-attend_desc-main_rdm.tsv").exists()


def test_a_memory_study(tmp_path, rng):
    root, design, items = tmp_path / "study", Simulation(repeats=1, shape=(6, 6, 5)), labels(24)
    (root / "derivatives/fmriprep").mkdir(parents=True)
    (tmp_path / "masks").mkdir()
    nib.save(
        nib.Nifti1Image(np.ones(design.shape), design.affine), tmp_path / "masks/hippocampus.nii.gz"
    )
    category = dict(zip(items, "uvw" * 8, strict=True))
    for subject in ("01", "02", "03", "04", "05"):
        codes = rng.normal(size=(24, *design.shape)) + np.tile(
            rng.normal(size=(3, *design.shape)), (8, 1, 1, 1)
        )
        for task in ("encode", "recall"):
            for number, shown in enumerate(rng.permutation(24).reshape(2, 12), 1):
                name = f"sub-{subject}/func/sub-{subject}_task-{task}_run-{number}"
                names = [items[i] for i in shown]
                _write_run(
                    root / name,
                    root / "derivatives/fmriprep" / name,
                    names,
                    codes[shown],
                    design,
                    rng,
                )
                events = pd.read_csv(path := root / f"{name}_events.tsv", sep="\t")
                events["item"], events["vividness"] = (
                    events.pop("trial_type"),
                    rng.integers(1, 5, 12),
                )
                events.assign(category=events["item"].map(category)).to_csv(
                    path, sep="\t", index=False
                )
    run_here(tmp_path, MEMORY, figures=True)

    assert (table(tmp_path, "models", "reinstatement")["p_chance_corrected"] < 0.01).all()
    phases = table(tmp_path, "models", "phases").set_index(["model", "level"])["p_chance_corrected"]
    assert phases["category"].max() < 0.01 and phases["vividness"].min() > 0.05
    name = "sub-01_roi-hippocampus_level-encode_desc-phases_rdm.tsv"
    assert np.isfinite(rsa.read_rdms(tmp_path / "results/sub-01/rdm" / name).values).sum() == 12**2
    assert "pairs of trials from different runs" in methods(tmp_path)


def test_a_variance_partition(tmp_path, rng):
    verb, noun = write_models(tmp_path, rng, 14, "verb", "noun")
    features = pd.DataFrame(rng.normal(size=(14, 3)), pd.Index(labels(14), name="condition"))
    features.add_prefix("f").to_csv(tmp_path / "models/pixels.tsv", sep="\t")
    pixels, empathy = rsa.feature_model(features, labels(14), "pixels"), np.linspace(0, 1, 10)
    values = pixels.values + 3 * empathy[:, None] * verb.values + rng.normal(size=(10, 91))
    data = rsa.RDMs(values, labels(14), [f"{s:02}" for s in range(10)])
    rsa.write_rdms(data, tmp_path / "all.npz")
    sheet = pd.DataFrame(
        {"subject": data.names, "roi": "STS", "path": "all.npz", "index": range(10)}
    )
    sheet.to_csv(tmp_path / "rdms.tsv", sep="\t", index=False)
    traits = pd.DataFrame({"participant_id": data.names, "empathy": empathy})
    traits.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    run_here(tmp_path, PARTITION, figures=True)

    families = {"semantic": ["verb", "noun"]}
    expected = rsa.partition_variance(data, [pixels, verb, noun], "spearman", families=families)
    for name, theirs in (("regression", expected.subjects), ("regressiongroup", expected.models)):
        ours = table(tmp_path, name).drop(columns="roi")
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-4)
    assert (expected.models["p_corrected"] < 0.05).tolist() == [True, True, False, True]
    assert set(table(tmp_path, "commonality")["part"]) == {
        "semantic",
        "pixels",
        "semantic & pixels",
    }
    assert table(tmp_path, "intersubject")["p_corrected"][0] < 0.01
    assert all(words in methods(tmp_path) for words in ("Seibold and McPhee", "Finn et al."))


def test_native_space(tmp_path, rng):
    """The same place in the template lies 9 mm away, in another direction, in each subject."""
    (shape,), place = write_models(tmp_path, rng, 8, "shape"), np.array([3.0, -3, 0])
    grid, root = from_matvec(np.eye(3) * 1.5, [-15] * 3), tmp_path / "study"
    (tmp_path / "masks").mkdir()
    for i, subject in enumerate(["01", "02", "03", "04", "05", "06"]):
        anat = root / f"derivatives/fmriprep/sub-{subject}/anat"
        anat.mkdir(parents=True)
        transform = anat / f"sub-{subject}_from-T1w_to-{SPACE}_mode-image_xfm.h5"
        centre = write_random_warp(transform, rng, (21, 21, 21), grid, 9)(place)
        own, design = tmp_path / subject, Simulation(1, 4, 1, shape=(14, 14, 14), signal=3)
        simulate_study(own, {"VT": Truth(shape, tuple(centre), 4.5)}, design, seed=i)
        (own / "derivatives/rois/VT.nii.gz").rename(tmp_path / f"masks/sub-{subject}_VT.nii.gz")
        for file in [path for path in own.rglob("*") if path.is_file()]:
            name = (
                str(file.relative_to(own)).replace("sub-01", f"sub-{subject}").replace(SPACE, "T1w")
            )
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            file.replace(root / name)
    run(tmp_path, NATIVE)

    for model in ("shape", "like_VT"):
        stem = tmp_path / f"results/group/searchlight/model-{model}_desc-main"
        peak = pd.read_csv(f"{stem}_peaks.tsv", sep="\t").iloc[0]
        assert peak["p_fwe"] < 0.05
        assert np.linalg.norm(peak[["x", "y", "z"]].to_numpy(float) - place) < 4.5
    maps = {path.name for path in tmp_path.glob("results/sub-01/searchlight/*shape*.nii.gz")}
    assert maps == {
        "sub-01_model-shape_desc-main_score.nii.gz",
        f"sub-01_model-shape_space-{SPACE}_desc-main_effect.nii.gz",
    }
    assert all(words in methods(tmp_path) for words in (f"into {SPACE}", "odd runs"))
