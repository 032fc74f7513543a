import json
import shutil
from pathlib import Path
from unittest import mock

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.ndimage import binary_dilation, label

import rsa_core as rsa
from rsa_core.geometry.features import classical_scaling
from rsaflow import bundle
from rsaflow.demo import simulate_demo
from tests.workflow.running import command, dates, run, table
from tests.workflow.summaries import in_brief, result_files

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parent / "released"
REDEFINED = "_peaks.tsv|:p_chance|_pairs.tsv:p|(?:model|pair)-.*logpfwe"  # see CHANGELOG.md
TRUTH = {"ventral": "category", "dorsal": "shape"}


def simulate_alike_everywhere(root):
    """The demo's study as it was released, with axes that do not depend on how LAPACK orders equal
    eigenvalues."""

    def symmetric_root(distances):
        left, sizes, _ = np.linalg.svd(classical_scaling(distances))
        return left * sizes @ left.T

    root.parent.mkdir()
    released = {"CENTRES_MM": {"ventral": (-12, 12, -3), "dorsal": (12, -12, 3)}, "SIMULATION": {}}
    with (
        mock.patch("rsa_core.simulate.classical_scaling", symmetric_root),
        mock.patch.multiple("rsaflow.demo", **released),
    ):
        simulate_demo(root)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "it's a démo"
    simulate_alike_everywhere(folder / "demo-data")
    printed = command(folder.parent, "rsaflow", "demo", folder.name)
    assert f"The report is {folder / 'results' / 'report.html'}" in printed
    assert len(printed.splitlines()) < 20
    return folder


def test_the_files_and_numbers_are_those_of_the_release(demo):
    files = (RELEASED / "demo_files.txt").read_text().split()
    assert result_files(demo / "results") == sorted(
        [*files, "provenance/manifest.json", "tables.xlsx"]
    )
    numbers = pd.read_csv(RELEASED / "demo_numbers.tsv", sep="\t", index_col="result")
    ours, theirs = (
        t[~t.index.str.contains(REDEFINED)] for t in (in_brief(demo / "results"), numbers)
    )
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-3, atol=1e-4)


def test_the_true_model_wins_in_each_region(demo):
    models, pairs = table(demo), table(demo, "pairs")
    for roi, truth in TRUTH.items():
        rows = models[models.roi == roi].set_index("model")
        assert rows.score.idxmax() == truth and rows.p_chance_corrected[truth] < 0.001
        assert (rows.p_ceiling_corrected < 0.05).tolist() == [m != truth for m in rows.index]
        against = pairs[(pairs.roi == roi) & (pairs[["model_a", "model_b"]] == truth).any(axis=1)]
        assert (against.p_corrected < 0.05).all()


def test_each_searchlight_peaks_in_its_region(demo):
    for roi, truth in TRUTH.items():
        region = nib.load(demo / f"demo-data/derivatives/rois/{roi}.nii.gz").get_fdata()
        maps = list(demo.glob(f"results/sub-*/searchlight/*_model-{truth}_desc-main_score.nii.gz"))
        assert len(maps) == 6
        assert all(region.flat[np.nanargmax(nib.load(path).get_fdata())] for path in maps)


def test_the_group_map_finds_each_region(demo):
    for roi, truth in TRUTH.items():
        region = nib.load(demo / f"demo-data/derivatives/rois/{roi}.nii.gz").get_fdata() > 0
        path = f"results/group/searchlight/model-{truth}_desc-main_stat-{{}}_statmap.nii.gz"
        effect, logp = (nib.load(demo / path.format(s)).get_fdata() for s in ("effect", "logpfwe"))
        assert region.flat[np.nanargmax(effect)] and (logp[region] > 1.3).mean() > 0.9
        # TFCE lets a few places join a strong cluster at its edge, and none stands apart.
        assert label(logp > 1.3)[1] == 1
        assert (logp[~binary_dilation(region, iterations=4)] > 1.3).sum() < 0.02 * (
            logp > 1.3
        ).sum()


def test_the_tables_have_their_documented_columns(demo):
    assert " ".join(table(demo, "subjects")) == "subject roi model score chance"
    assert " ".join(table(demo, "pairs")) == "roi model_a model_b difference se p p_corrected"
    assert " ".join(table(demo)) == (
        "roi model score chance se ci_low ci_high dof p_chance p_chance_corrected ceiling_lower "
        "ceiling_upper p_ceiling p_ceiling_corrected generalize"
    )
    assert (demo / "results/report.html").read_text().count("data:image/png") == 15


def test_python_gives_the_workflows_numbers(demo):
    func = demo / "demo-data/derivatives/fmriprep/sub-02/func"
    runs = [
        rsa.fit_glm(
            *func.glob(f"*run-0{i}*_bold.nii.gz"),
            *demo.glob(f"demo-data/sub-02/func/*run-0{i}_events.tsv"),
            t_r=2,
            mask=demo / "demo-data/derivatives/rois/dorsal.nii.gz",
            confounds=next(func.glob(f"*run-0{i}*timeseries.tsv")),
            start_time=1,
        )
        for i in range(1, 5)
    ]
    stored = rsa.read_rdms(demo / "results/sub-02/rdm/sub-02_roi-dorsal_desc-main_rdm.tsv")
    ours = rsa.estimate_rdms(rsa.Patterns.concatenate(runs)).reindex(stored.conditions)
    np.testing.assert_allclose(stored.values, ours.values, atol=1e-4)


def test_the_cached_patterns_are_smaller_than_the_masked_bold(demo):
    bolds = [nib.load(path) for path in demo.glob("demo-data/**/*_bold.nii.gz")]
    masked = sum(4 * np.count_nonzero(bold.dataobj) for bold in bolds)
    assert sum(path.stat().st_size for path in dates(demo / "results/cache/glm")) < masked


def test_plain_snakemake_finds_the_demo_done(demo):
    shutil.copytree(bundle.ROOT / "workflow", demo / "workflow")
    before = dates(demo / "results")
    assert "Nothing to be done" in command(demo, "snakemake", "--cores", "2")
    assert all(
        date == before[p] for p, date in dates(demo / "results").items() if "cache" not in p.parts
    )


def test_the_tutorials_models_rerun_no_glm_and_no_rdm(demo):
    tutorial = (bundle.ROOT / "docs/tutorial.md").read_text()
    config = yaml.safe_load(tutorial.split("```yaml\n")[1].split("```")[0])
    jobs = run(demo, config, "--dry-run")
    assert "rule compare_models" in jobs and "rule searchlight" in jobs
    assert "rule glm" not in jobs and "rule estimate" not in jobs


def test_the_output_is_valid_bids(demo):
    (demo / "results/kept/yours").mkdir(parents=True)
    (demo / "results/kept/yours/notes.txt").write_text("Mine")
    printed = command(demo, "bids-validator-deno", "results", "--json")
    issues = json.loads(printed[printed.index("{") :])["issues"]["issues"]
    assert not [issue for issue in issues if issue["severity"] == "error"]


def test_a_subject_has_one_job_for_each_stage_and_tables_come_first(demo):
    for rule in ("glm", "estimate_rdms", "searchlight", "draw_subject"):
        assert len(list(demo.glob(f"results/cache/{rule}/*"))) == 6
    figures = dates(demo / "results/cache/draw_models") | dates(demo / "results/figures")
    assert max(dates(demo / "results/group")[p] for p in demo.glob("results/group/*.tsv")) < min(
        figures.values()
    )


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("mine")
    assert "not the demo's" in command(tmp_path, "rsaflow", "demo", ".", succeeds=False)
    assert (tmp_path / "config/config.yaml").read_text() == "mine"


def test_the_demo_as_users_get_it_has_a_real_studys_scores(tmp_path):
    command(tmp_path, "rsaflow", "demo", "demo")
    best = table(tmp_path / "demo").sort_values("score").groupby("roi").last()
    assert best["model"].to_dict() == TRUTH and best["score"].between(0.3, 0.7).all()
    peaks = tmp_path / "demo/results/group/searchlight/model-{}_desc-main_peaks.tsv"
    ventral, dorsal = (pd.read_csv(str(peaks).format(m), sep="\t").iloc[0] for m in TRUTH.values())
    assert ventral.z < -5 < 35 < dorsal.z and max(ventral.y, dorsal.y) < -40
