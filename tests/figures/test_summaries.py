"""Peaks, chance levels and quality control say what the data hold."""

import json
import re
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import rsa_core as rsa
from rsa_core.figures.maps import map_values, scene_of
from rsa_core.figures.viewer import viewer_data
from rsa_core.figures.views import Shown
from rsa_core.inference.signflips import sign_flip_test
from rsaflow.study.bids import find_anatomy
from tests.workflow.running import run_here
from tests.workflow.studies import MODEL, SHEET, betas, changed, write_sheet

K, RUNS, AFFINE = MODEL.conditions * 4, np.arange(24) // 6, np.diag([3.0, 3, 3, 1])


def test_a_time_courses_peak_is_its_largest_effect():
    course, spread = np.array([0, 0, 0.3, 0.5, 0.8, 0.5, 0.3, 0]), np.full(8, 0.05)
    spread[2] = 0.005
    effects = course + np.outer(np.linspace(-1, 1, 8), spread)
    test = sign_flip_test(effects, np.column_stack([range(7), range(1, 8)]))
    assert np.argmax(test.t) == 2 and test.peaks.tolist() == [4]


def test_table_figure_and_viewer_share_the_strongest_clusters_peak(rng):
    truth, noise = np.zeros((9, 5, 5)), np.full((9, 5, 5), 0.1)
    truth[:3, :3, :3], truth[2, 1, 0] = 0.5, 0.8
    truth[7, 4, 4], noise[7, 4, 4] = 1, 0.05  # one voxel has the largest effect and t
    maps = [
        nib.Nifti1Image(truth + noise * rng.normal(size=truth.shape), AFFINE) for _ in range(10)
    ]
    group = rsa.group_map(maps, chance=0)
    assert group.peaks[["x", "y", "z"]][:2].to_numpy().tolist() == [[6, 3, 0], [21, 12, 12]]
    titles = [label.get_text() for label in rsa.figures.plot_map(group).get_xticklabels()]
    assert titles == ["x = 6", "y = 3", "z = 0"]
    effect = map_values(group.maps["effect"])
    scene = scene_of(effect.holding(np.isfinite(effect.data)), None, None)
    data = viewer_data(scene, {"m": Shown(effect.data, None, scene.site_at(group.peaks.iloc[0]))})
    assert_allclose(
        data["origin"] + data["step"] * np.array(data["maps"][0]["peak"][1:]), [6, 3, 0]
    )


def test_a_saved_map_carries_its_chance_level(rng, tmp_path):
    mask, paths = nib.Nifti1Image(np.ones((4, 4, 4)), AFFINE), []
    subjects = [rsa.Patterns(x, K, RUNS) for x in rng.normal(size=(8, 24, 64))]
    accuracies = [rsa.decoding_searchlight(patterns, mask) for patterns in subjects]
    models = rsa.RDMs(rng.random((2, 15)), MODEL.conditions, ["a", "b"])
    cosines = [
        rsa.run_searchlight(p, mask, models, 6, "euclidean", None, "cosine") for p in subjects
    ]
    for maps, model in ((cosines, "b"), (accuracies, None)):
        paths = [tmp_path / f"{i}.nii.gz" for i in range(8)]
        for image, path in zip(maps, paths, strict=True):
            image.to_filename(path)
        group = rsa.group_map(paths, model)
        effects = [m.get_fdata()[..., -1] - m.extra["chance"].get_fdata()[..., -1] for m in maps]
        assert_allclose(group.maps["effect"].get_fdata(), np.mean(effects, axis=0), atol=1e-6)
    assert group.peaks["size"].tolist() == [0]

    scaled = [nib.Nifti1Image(100 * m.get_fdata(), AFFINE, m.header) for m in accuracies]
    with pytest.raises(rsa.InputError, match="chance="):
        rsa.group_map(scaled)
    assert_allclose(rsa.group_map(scaled, chance=100 / 6).peaks["t"], group.peaks["t"], rtol=1e-4)


def test_quality_control_shows_what_lies_outside_the_data(tmp_path):
    for i in (1, 2):
        nib.Nifti1Image(betas(i).T.reshape(4, 4, 4, 24), AFFINE).to_filename(tmp_path / f"{i}.nii")
    region = np.zeros((8, 4, 4))
    region[2:7] = 1
    nib.Nifti1Image(region, AFFINE).to_filename(tmp_path / "roi.nii")
    config = changed(
        SHEET | {"rois": {"edge": "roi.nii"}}, searchlight={}, decoding={"n_permutations": 5}
    )
    run_here(write_sheet(tmp_path, "1.nii", "2.nii"), config, figures=True)
    results = tmp_path / "results"
    quality = re.search(r'(?s)id="quality".*?<details', (results / "report.html").read_text())[0]
    assert "Left out 48 channels" in quality and "Nothing" not in quality
    assert "32 channels, and 48 outside" in (results / "figures/sub-01_quality.svg").read_text()
    assert (
        np.array(Image.open(results / "figures/sub-01_quality.png").convert("L")) == 0
    ).mean() > 0.02

    # Published maps carry their chance level too, and the viewer starts at the table's peak.
    again = rsa.group_map(sorted(results.glob("sub-*/searchlight/*_accuracy.nii.gz"))).peaks
    peaks = pd.read_csv(next(results.glob("group/searchlight/*accuracy*_peaks.tsv")), sep="\t")
    assert_allclose(again[["x", "y", "z", "effect"]], peaks[["x", "y", "z", "effect"]], atol=1e-6)
    viewer = json.loads(next(results.glob("cache/draw_maps/*/viewer.json")).read_text())
    start = viewer["origin"] + viewer["step"] * np.array(viewer["maps"][-1]["peak"][1:])
    assert_allclose(start, peaks[["x", "y", "z"]].iloc[0])


def test_maps_lie_on_the_studys_own_anatomy_in_their_space(tmp_path):
    def found(space):
        bold = tmp_path / f"sub-01/func/sub-01_task-a{space}_desc-preproc_bold.nii.gz"
        path = find_anatomy(tmp_path, SimpleNamespace(subject="01", bold=[bold]))
        return path and path.name

    names = ["anat/sub-01_desc-preproc_T1w.nii.gz", "func/sub-01_task-a_boldref.nii.gz"]
    for name in names:
        (tmp_path / "sub-01" / name).parent.mkdir(parents=True)
        (tmp_path / "sub-01" / name).touch()
    assert [found("_space-T1w"), found("")] == [name[5:] for name in names]
    assert found("_space-other") is None
