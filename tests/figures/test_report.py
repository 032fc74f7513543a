import os
import re
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import rsa_core as rsa
from rsa_core.simulate import Simulation, Truth, simulate_study
from rsaflow.report import findings
from tests.workflow.running import run_here

ODD = ["<b>", "a$b$", "50%_&"]
CONDITIONS = [*ODD, "</script>", "é", "f"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    features = np.random.default_rng(0).normal(size=(4, 6, 3))
    truth = Truth(rsa.feature_model(features[0], CONDITIONS), (3, 0, 0), 6)
    simulate_study(folder / "bids", {"ball": truth}, Simulation(5, 2, shape=(10, 8, 7), signal=1))
    models = {}
    for i, name in enumerate(CONDITIONS[:4]):
        pd.DataFrame(features[i], CONDITIONS).add_prefix("f").to_csv(folder / f"{i}.csv")
        models[name] = {"features": f"{i}.csv"}
    config = {"data": {"bids": "bids"}, "rois": {"<i>": "bids/derivatives/rois/ball.nii.gz"}}
    config |= {"models": models, "glm": {"hrf": "glover", "censor_fd_mm": 0.17}}
    analysis = {"searchlight": {"radius_mm": 4}, "comparator": "rho_a", "noise": "diagonal"}
    run_here(folder, config | {"analyses": {"main": analysis | {"n_bootstrap": 77}}}, figures=True)
    return folder / "results"


def test_the_page_works_offline_and_shows_labels_as_they_are(results):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    complaints, requests = [], []
    with sync_playwright() as driver:
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        page = driver.chromium.launch(
            executable_path=chromium, chromium_sandbox=not root
        ).new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((results / "report.html").as_uri())
        page.wait_for_function("document.querySelector('output').textContent")
        peak, text = page.inner_text("output"), page.inner_text("body")
        assert page.locator("option").all_inner_texts()[:4] == CONDITIONS[:4]
        page.select_option("select", "mean distance")
        page.check("input")
        page.click("canvas", position={"x": 2, "y": 2})
        assert page.inner_text("output").endswith("no data")
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 300)")
    assert not complaints and [
        url for url in requests if not url.startswith(("data:", "blob:"))
    ] == [(results / "report.html").as_uri()]
    assert 'In <i>, "<b>" scores highest' in text and all(label in text for label in CONDITIONS[:4])
    assert text.index("generalise to new subjects") < text.index("Analysis: main")
    assert "high-motion volume" in text

    effect = nib.load(next(results.glob("group/searchlight/model-%3Cb*effect*gz")))
    *place, value = map(float, re.findall(r"-?[\d.]+", peak))
    voxel = nib.affines.apply_affine(np.linalg.inv(effect.affine), place).round().astype(int)
    assert effect.get_fdata()[*voxel] == pytest.approx(value, abs=0.002)


def test_no_model_is_called_best_in_a_region_of_noise(rng):
    models = [
        rsa.feature_model(rng.normal(size=(20, 3)), list("abcdefghijklmnopqrst"), n) for n in "xy"
    ]
    noise, regions = rng.normal(size=(10, 190)), {}
    for roi, signal in {"V1": models[0].values, "bone": 0}.items():
        rdms = rsa.RDMs(signal + noise - noise.mean(axis=0), models[0].conditions)
        regions[roi] = rsa.evaluate(rdms, models, n_bootstrap=100)
    result = rsa.Evaluation.combine(regions)
    first, second, _ = findings.of_models(result.models, result.pairs)
    assert first.startswith('In V1, "x" scores highest') and 'better than "y"' in first
    assert second == 'No model is significantly above chance in "bone".'


def test_plots_keep_labels_as_editable_text(results):
    svg = (results / "figures/desc-main_rdms.svg").read_text()
    assert all(f">{label}</text>" in svg for label in ("&lt;b&gt;", "a$b$", "50%_&amp;"))


def test_the_methods_say_what_ran_and_cite_just_that(results):
    text, bibtex = ((results / name).read_text() for name in ("methods.md", "references.bib"))
    for words in (
        "Glover",
        "above 0.17 mm",
        "77 bootstrap",
        "radius of 4 mm",
        "32 sign flips",
        r"\<b\>",
    ):
        assert words in text
    assert f"numpy {np.__version__}" in text and "shrunk" not in text and bibtex in text
    assert set(re.findall(r", (\d{4})\)", text)) == set(re.findall(r"year = \{(\d+)", bibtex))
    assert "Schaefer2005" not in bibtex and "}" not in text.partition("## References")[0]


def test_quality_equals_the_halves_and_the_others(rng, tmp_path):
    features, rows, subjects = rng.normal(size=(6, 3)), [], []
    for subject in range(3):
        values = np.tile(features @ rng.normal(size=(3, 20)), (4, 1)) + 2 * rng.normal(
            size=(24, 20)
        )
        np.save(tmp_path / f"{subject}.npy", values)
        rows += [(subject, i // 6, f"c{i % 6}", f"{subject}.npy", i) for i in range(24)]
        subjects.append(rsa.Patterns(values, [row[2] for row in rows[-24:]], np.arange(24) // 6))
    pd.DataFrame(rows, columns=["subject", "run", "condition", "path", "index"]).to_csv(
        tmp_path / "p.csv", index=False
    )
    (tmp_path / "icons").mkdir()
    for i in range(6):
        Image.new("RGBA", (9, 5), (40 * i, 0, 0, 200)).save(tmp_path / f"icons/C{i}.png")
    config = {"data": {"patterns": "p.csv"}, "figures": {"icons": "icons", "format": "pdf"}}
    run_here(tmp_path, config, figures=True)
    ours = pd.read_csv(tmp_path / "results/quality/desc-main_quality.tsv", sep="\t").iloc[0]
    runs = subjects[0].values.reshape(4, 6, 20)
    halves = [
        rsa.Patterns(np.vstack(runs[i::2]), [*"abcdef"] * 2, [1] * 6 + [2] * 6) for i in (0, 1)
    ]
    expected = np.corrcoef([rsa.estimate_rdms(half).values[0] for half in halves])[0, 1]
    own, *others = (rsa.estimate_rdms(patterns).values[0] for patterns in subjects)
    agreement = np.corrcoef(own, sum(other / other.std() for other in others))[0, 1]
    assert [ours.reliability, ours.agreement, ours.channels] == pytest.approx(
        [expected, agreement, 20]
    )
    assert b"FontFile2" in (tmp_path / "results/figures/desc-main_mds.pdf").read_bytes()
