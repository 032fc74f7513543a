import os
import re
import shutil
from io import BytesIO

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import rsa_core as rsa
from rsa_core.simulate import Simulation, Truth, simulate_study
from rsaflow.report import findings, methods
from rsaflow.report.workbook import workbook
from tests.workflow.running import run_here

pytestmark = pytest.mark.slow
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


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield driver.chromium.launch(executable_path=chromium, chromium_sandbox=not root)


@pytest.fixture(params=[1280, 375], ids=["laptop", "phone"])
def page(request, browser, results):
    """The report, which must neither complain nor ask for any other file."""
    complaints, requests, address = [], [], (results / "report.html").as_uri()
    page = browser.new_page(viewport={"width": request.param, "height": 750})
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    page.wait_for_function("[...document.querySelectorAll('output')].every((o) => o.textContent)")
    yield page
    page.close()
    assert not complaints
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]


def test_the_page_shows_labels_as_they_are_and_keeps_its_navigation_in_view(page):
    text = page.inner_text("body")
    assert page.inner_text("h1") == "A simulated study" and re.search(r"Made on \d{4}-", text)
    assert 'In <i>, "<b>" scores highest' in text and all(label in text for label in CONDITIONS[:4])
    assert text.index("patterns differ significantly in 1 of 1") < text.index("Analysis: main")
    assert text.index("generalise to new subjects") < text.index("Analysis: main")
    assert "high-motion volume" in text[text.rindex("Quality control") :]
    assert "The standard error" in text and "Kriegeskorte, N., Mur, M." in text
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 300)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if page.viewport_size["width"] > 1000:
        assert page.evaluate(
            "document.querySelector('table').offsetWidth <= document.body.offsetWidth"
        )
    page.press("nav a[href='#methods']", "Enter")
    expect(page.locator("#methods")).to_be_in_viewport()
    expect(page.locator("nav")).to_be_in_viewport()
    page.emulate_media(media="print")
    expect(page.locator("nav")).to_be_hidden()


def test_figures_and_tables_download_as_they_are_stored(page, results):
    for name in ("figures/desc-main_models.svg", "group/desc-main_models.tsv", "tables.xlsx"):
        with page.expect_download() as download:
            page.click(f"[data-file='{(results / name).name}']")
        assert download.value.path().read_bytes() == (results / name).read_bytes()
    assert page.locator("img").count() == page.locator("[data-file$='.svg']").count()
    assert page.locator("table").count() == page.locator("[data-file$='.tsv']").count()


def test_the_explorer_gives_a_cells_labels_and_value(page, results):
    page.select_option(".explorer [name=subject]", "sub-02")
    canvas = page.locator(".explorer canvas")
    side = canvas.bounding_box()["width"] / 6
    canvas.click(position={"x": 0.5 * side, "y": 3.5 * side})
    rdm, seen = rsa.read_rdms(next(results.glob("sub-02/rdm/*_rdm.tsv"))), set()
    for _ in range(2):
        *pair, value = re.fullmatch(
            "(.*) and (.*): (.*)", page.inner_text(".explorer output")
        ).groups()
        assert float(value) == pytest.approx(rdm.reindex(pair).values.item(), rel=0.01, abs=1e-4)
        seen.add(tuple(pair))
        canvas.press("ArrowRight")
    assert len(seen) == 2


def test_the_viewer_goes_where_it_is_told_and_gives_the_maps_values(page, results):
    def shown():
        numbers = re.findall(r"-?[\d.]+(?:e-\d+)?", page.inner_text(".viewer output"))
        return list(map(float, numbers))

    def stored(statistic, place):
        image = nib.load(next(results.glob(f"group/searchlight/model-%3Cb*stat-{statistic}_*gz")))
        voxel = nib.affines.apply_affine(np.linalg.inv(image.affine), place).round().astype(int)
        return image.get_fdata()[*voxel]

    assert page.locator(".viewer [name=map] option").all_inner_texts()[:4] == CONDITIONS[:4]
    peak = shown()
    for axis, mm in zip("xyz", (-3, 0, 3), strict=True):
        page.fill(f".viewer [name={axis}]", str(mm))
        page.press(f".viewer [name={axis}]", "Enter")
    assert shown()[:3] == [-3, 0, 3]
    for *place, effect, t, p in (peak, shown()):
        assert effect == pytest.approx(stored("effect", place), abs=0.002)
        assert t == pytest.approx(stored("t", place), abs=0.051)
        assert p == pytest.approx(10 ** -stored("logpfwe", place), rel=0.05)
    before = page.inner_text(".viewer .bar")
    page.select_option(".viewer [name=statistic]", "t")
    assert page.inner_text(".viewer .bar") != before
    page.select_option(".viewer [name=map]", "mean distance")
    page.locator(".viewer canvas").last.press("ArrowRight")
    assert shown()[:3] == [0, 0, 3]
    page.check(".viewer [name=only]")
    page.click(".viewer canvas", position={"x": 2, "y": 2})
    assert page.inner_text(".viewer output").endswith("no data")
    page.click("summary:text('Table of peaks')")
    page.locator("[data-peak]").first.click()
    assert shown() == peak
    expect(page.locator(".viewer canvas").first).to_be_in_viewport()


def test_the_workbook_holds_labels_as_text():
    labels = ["=1+1", "01", "http://example.org", "-a", "{=A1}"]
    table = pd.DataFrame({"model": labels, "score": [0.25, np.nan, np.inf, -1, 0]})
    book = load_workbook(BytesIO(workbook({("a/b: [c]" * 9, "models"): table})))
    contents, sheet = book.worksheets
    assert [cell.value for cell in contents[2]] == [sheet.title, "a/b: [c]" * 9, "models"]
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(a, "s") for a in labels]
    assert [cell.value for cell in sheet["B"]] == ["score", 0.25, None, "inf", -1, 0]


def test_what_analyses_share_is_said_once():
    first = [("its RDMs", "One."), ("its models", "Two."), ("its maps", "Three.")]
    second = [("its RDMs", "One."), ("its models", "Four.")]
    assert methods.of_analyses({"a": first, "b": second}) == [
        'The analysis "a" was as follows. One. Two.',
        "Three.",
        'The analysis "b" followed "a" in its RDMs. Four.',
    ]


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
    best = result.models.iloc[0]
    assert f"{best.ci_low:.3f} to {best.ci_high:.3f}" in first and "corrected p = " in first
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
    assert f"numpy {np.__version__}" in text and "shrunk" not in text
    assert set(re.findall(r", (\d{4})\)", text)) == set(re.findall(r"year = \{(\d+)", bibtex))
    assert "Schaefer2005" not in bibtex and not {"{", "}"} & set(text)
    listed = re.findall(r"\((\d{4})\)\. ", text.partition("## References")[2])
    assert listed == re.findall(r"year = \{(\d+)", bibtex)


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
