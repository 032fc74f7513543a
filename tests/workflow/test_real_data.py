import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import rsa_core as rsa
from tests import peers
from tests.workflow.running import run_here, table


def models_in(folder):
    return {path.stem: {"rdm": path} for path in sorted((folder / "models").glob("*.tsv"))}


def test_haxby_matches_nilearn_with_rsatoolbox(real_data, tmp_path):
    root = real_data / "haxby"
    mask = root / "derivatives/rois/slice_mask.nii.gz"
    categories = root / "code/conditions.tsv"
    config = {
        "data": {"bids": root, "derivatives": root / "derivatives/preproc", "task": "objects"},
        "rois": {"slice": mask},
        "models": {
            name: {"categories": categories, "column": name} for name in ("animacy", "kind")
        },
        "analyses": {"main": {"searchlight": {"radius_mm": 8}}},
    }
    run_here(tmp_path, config, figures=True)
    assert (
        "new conditions, for these subjects only" in (tmp_path / "results/report.html").read_text()
    )

    ours = rsa.read_rdms(tmp_path / "results/sub-01/rdm/sub-01_roi-slice_desc-main_rdm.tsv")
    conditions, func, runs = sorted(ours.conditions), root / "derivatives/preproc/sub-01/func", []
    for i in range(1, 13):
        name = f"sub-01_task-objects_run-{i:02}"
        model = peers.fit_glm(
            func / f"{name}_space-T1w_desc-preproc_bold.nii.gz",
            pd.read_csv(root / f"sub-01/func/{name}_events.tsv", sep="\t"),
            2.5,
            mask,
            pd.read_csv(func / f"{name}_desc-confounds_timeseries.tsv", sep="\t"),
        )
        betas, residuals, dof = peers.glm_results(model, conditions)
        runs.append(rsa.Patterns(betas, conditions, [i] * 8, residuals, dof))
    theirs = peers.rdm(rsa.Patterns.concatenate(runs), "crossnobis", "shrinkage").dissimilarities
    values = ours.reindex(conditions).values
    assert np.corrcoef(values, theirs)[0, 1] > 0.99
    assert_allclose(values.mean(), theirs.mean(), rtol=0.03)


def test_fingers_gives_the_reference_values(real_data, tmp_path):
    config = {
        "data": {"patterns": real_data / "fingers/patterns.tsv"},
        "models": models_in(real_data / "fingers"),
        "analyses": {"main": {"noise": "none", "comparator": "pearson"}},
    }
    run_here(tmp_path, config, figures=True)
    rdms = [rsa.read_rdms(path) for path in tmp_path.glob("results/sub-*/rdm/*_roi-M1_*.tsv")]
    rdms = rsa.RDMs.concatenate(rdms).reindex(["thumb", "index", "middle", "ring", "little"])
    expected = [0.2132, 0.3102, 0.3371, 0.2663, 0.1056, 0.2112, 0.2409, 0.0612, 0.1364, 0.0586]
    assert_allclose(rdms.values.mean(axis=0), expected, atol=5e-5)
    scores = table(tmp_path).set_index("model").score[["naturalstats", "muscle", "somatotopy"]]
    assert_allclose(scores, [0.8478, 0.7708, 0.6383], atol=5e-5)


def test_objects92_gives_the_reference_values(real_data, tmp_path):
    config = {
        "data": {"rdms": real_data / "objects92/rdms.tsv"},
        "models": models_in(real_data / "objects92"),
        "analyses": {"main": {"model_scale": "ordinal"}},
    }
    run_here(tmp_path, config, figures=True)
    expected = {"animacy": 0.3345, "monkeyIT": 0.2963, "EVA": 0.2454, "HMAX": 0.1599}
    expected |= {
        "FaceBodyManmadeNatobj": 0.2053,
        "Silhouette": 0.0966,
        "RADON": 0.0381,
        "V1": 0.0265,
    }
    models = table(tmp_path).set_index("model")
    assert_allclose(models.score[list(expected)], list(expected.values()), atol=5e-5)
    assert_allclose(models[["ceiling_lower", "ceiling_upper"]].iloc[0], [0.3723, 0.6657], atol=5e-5)
    assert set(models.dof) == {3}


def test_spikes_transfer_between_positions_as_the_reference_does(real_data, tmp_path):
    centres = -190 + 20 * np.arange(35)
    counts = np.load(real_data / "spikes/counts.npy")[..., (centres > 100) & (centres < 500)]
    np.save(tmp_path / "counts.npy", counts.sum(axis=2, dtype=float))
    (tmp_path / "patterns.tsv").write_bytes((real_data / "spikes/patterns.tsv").read_bytes())
    analyses = {"main": {"decoding": {"across": "position"}}}
    run_here(tmp_path, {"data": {"patterns": "patterns.tsv"}, "analyses": analyses})
    square = table(tmp_path, "crossdecoding").pivot(
        index="train", columns="test", values="accuracy"
    )
    reference = np.array([[0.96, 0.90, 0.74], [0.87, 0.95, 0.67], [0.81, 0.74, 0.95]])
    assert (square.to_numpy() > reference - 0.06).all()


def test_the_contralateral_hand_has_the_larger_distances(real_data, tmp_path):
    analyses = {"main": {"by": "hand", "contrasts": {}}}
    run_here(
        tmp_path, {"data": {"patterns": real_data / "hands/patterns.tsv"}, "analyses": analyses}
    )
    (row,) = table(tmp_path, "contrasts").itertuples()
    assert (row.a, row.model, row.n) == ("contralateral", "mean distance", 12)
    assert row.difference > 0 and row.p_corrected < 0.01
