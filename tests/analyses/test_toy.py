"""A new analysis is two files and one line in the list."""

import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from rsaflow import bundle
from rsaflow.store.pattern_store import StoredPatterns
from tests.workflow.running import dates, run, run_here, table
from tests.workflow.studies import CONFIG, changed, write_study

TOY = Path(__file__).parent / "toy"


@pytest.mark.slow
def test_a_toy_analysis_gets_a_table_a_map_a_figure_and_words(tmp_path):
    folder, code = write_study(tmp_path / "study", 2, 2), tmp_path / "code"
    run_here(folder, CONFIG)
    cached = dates(folder / "results/cache/glm") | dates(folder / "results/cache/estimate_rdms")

    for part in ("rsa_core", "workflow"):
        shutil.copytree(bundle.ROOT / part, code / part)
    shutil.copy(TOY / "mathematics.py", code / "rsa_core/analyses/strength.py")
    shutil.copy(TOY / "declaration.py", code / "workflow/rsaflow/analyses/strength.py")
    listed = code / "workflow/rsaflow/analyses/__init__.py"
    listed.write_text(listed.read_text().replace('"power",\n', '"power",\n    "strength",\n'))
    config = changed(CONFIG, strength={"power": 1}, searchlight={"radius_mm": 3})
    run(folder, config, PYTHONPATH=f"{code}:{code}/workflow")

    results = folder / "results"
    assert dates(results / "cache/glm") | dates(results / "cache/estimate_rdms") == cached
    stored = StoredPatterns(sorted(results.glob("cache/glm/sub-01*/*.npy")))
    sizes = stored.mask.spread(np.abs(stored.select(slice(None)).values).mean(axis=0))
    sizes, ball = sizes.data.reshape(8, 7, 6), nib.load(folder / CONFIG["rois"]["ball"]).get_fdata()
    assert table(folder, "strength")["strength"][0] == pytest.approx(sizes[ball > 0].mean())
    sphere = np.abs(np.indices(sizes.shape).T - (4, 3, 3)).sum(axis=-1).T <= 1
    strengths = nib.load(results / "sub-01/searchlight/sub-01_desc-main_strength.nii.gz")
    assert strengths.get_fdata()[4, 3, 3] == pytest.approx(sizes[sphere].mean(), rel=1e-5)
    assert (results / "group/searchlight/measure-strength_desc-main_peaks.tsv").exists()
    assert (results / "figures/desc-main_strength.svg").exists()
    assert "The mean strength is" in (results / "report.html").read_text()
    assert "to the power of 1 (Haxby et al., 2001)" in (results / "methods.md").read_text()


def test_the_docs_show_this_analysis():
    page = (bundle.ROOT / "docs/architecture.md").read_text()
    assert all(path.read_text() in page for path in TOY.glob("*.py"))
