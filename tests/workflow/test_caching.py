"""A change remakes what depends on it and nothing else, whatever happens to dates and records."""

import hashlib
import json
import os
import re
import shutil

import pandas as pd
import pytest

from rsaflow.store import code
from tests.workflow.running import build_here, dates, due, run, run_here, table
from tests.workflow.studies import CONFIG, changed, write_study

FULL = changed(CONFIG, searchlight={"radius_mm": 4})
TWO = FULL | {"data": {"bids": "bids", "subjects": ["01", "02"]}}
REPORT = {"write_report", "publish"}
TABLES = {"compare_models", "draw_models"} | REPORT
MAPS = {"searchlight", "group_maps", "draw_maps"} | REPORT


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("caching"), 3, 2)
    run_here(folder, TWO, figures=True)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A copy, in which every input has another date and place."""
    return shutil.copytree(finished, tmp_path / 'l\'étude "2" $x', copy_function=shutil.copy)


def missing(folder, config):
    """The jobs whose entries are not in the cache."""
    build = build_here(folder, config)
    jobs = [job for job in build.jobs.values() if job.rule != "publish"]
    return {(job.rule, job.subject) for job in jobs if not (folder / build.entry(job)).exists()}


def rules(jobs):
    return {rule for rule, _ in jobs}


def test_moving_or_touching_reruns_nothing(folder):
    assert not due(folder, TWO)
    (folder / "results").rename(folder / "moved")
    (folder / "bids").rename(folder / "data")
    rois = {"ball": folder / "data/derivatives/rois/ball.nii.gz"}
    moved = {"output": "moved", "data": TWO["data"] | {"bids": "data"}, "rois": rois}
    assert rules(due(folder, TWO | moved)) == {"publish"}


def test_a_setting_reruns_just_what_depends_on_it(folder):
    def after(config):
        return rules(missing(folder, config)) | {"publish"}

    assert rules(due(folder, changed(TWO, n_bootstrap=30))) == TABLES
    assert after(changed(TWO, searchlight={"radius_mm": 5})) == MAPS
    assert after(changed(TWO, noise="none")) == TABLES | MAPS | {"estimate_rdms", "draw_rdms"}
    drawings = {f"draw_{what}" for what in ("subject", "rdms", "models", "maps")}
    assert after(TWO | {"figures": {"format": "pdf"}}) == drawings | REPORT
    models = CONFIG["models"] | {"new": {"rdm": "a.tsv"}}
    assert after(TWO | {"models": models}) == TABLES | MAPS | {"draw_rdms"}
    assert after(TWO | {"analyses": {"renamed": TWO["analyses"]["main"]}}) == REPORT


def test_changing_a_setting_back_costs_nothing(folder):
    before = table(folder)
    run_here(folder, TWO | {"glm": {"hrf": "glover"}})
    assert not table(folder).equals(before) and not missing(folder, TWO)
    run_here(folder, TWO)
    assert table(folder).equals(before)


def test_a_new_subject_reruns_no_other(folder):
    assert {subject for _, subject in missing(folder, FULL)} == {"03", None}


def test_changed_content_is_seen_under_the_same_size_and_date(folder):
    (path,) = folder.glob("bids/sub-02/func/*run-01_events.tsv")
    before = path.stat()
    path.write_text(path.read_text().replace("\t3.0\t", "\t2.0\t"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    found = due(folder, TWO)
    assert {subject for _, subject in found} == {"sub-02", "all"} and ("glm", "sub-02") in found


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("rsaflow/report/page.html", REPORT),
        ("rsa_core/figures/model_map.py", {"draw_models"} | REPORT),
        ("rsa_core/inference/permutation.py", TABLES | MAPS | {"draw_rdms"}),
        ("rsaflow/analyses/__init__.py", {"publish"}),
        ("rsaflow/analyses/decoding.py", {"publish"}),
        ("rsaflow/settings.py", {"publish"}),
        ("rsaflow/plan/analysis.py", {"publish"}),
    ],
)
def test_changed_code_reruns_just_the_jobs_that_use_it(folder, edit_code, file, expected):
    edit_code(file)
    assert rules(missing(folder, TWO)) | {"publish"} == expected


@pytest.mark.parametrize(
    ("file", "reruns"),
    [
        ("rsaflow/config/analysis.py", False),
        ("rsaflow/config/data.py", False),
        ("rsaflow/config/models.py", False),
        ("rsaflow/store/tables.py", False),
        ("rsa_core/base/options.py", False),
        ("rsa_core/geometry/estimators.py", False),
        ("rsa_core/base/labels.py", True),
        ("rsa_core/glm/fit.py", True),
        ("rsa_core/io/confounds.py", True),
    ],
)
def test_only_its_own_code_reruns_a_glm(folder, edit_code, file, reruns):
    edit_code(file)
    assert ("glm" in rules(missing(folder, TWO))) == reruns


@pytest.fixture
def edit_code(folder, monkeypatch):
    def forget():
        code._code_digest.cache_clear()
        code._read.cache_clear()

    def edit(file):
        package, _, name = file.partition("/")
        ignore = shutil.ignore_patterns("__pycache__")
        copy = shutil.copytree(code.PACKAGES[package], folder / package, ignore=ignore)
        (copy / name).write_text((copy / name).read_text() + "\n")
        monkeypatch.setitem(code.PACKAGES, package, copy)
        forget()

    yield edit
    forget()


def test_provenance_names_the_inputs_and_runs_as_a_config(folder):
    inputs = pd.read_csv(folder / "results/provenance/inputs.tsv", sep="\t").set_index("path")
    assert inputs["sha256"]["a.tsv"] == hashlib.sha256((folder / "a.tsv").read_bytes()).hexdigest()
    assert inputs.index.str.contains("preproc_bold").sum() == 4
    stored = json.loads((folder / "results/provenance/config.json").read_text())
    assert stored["seed"] == 0 and stored["glm"]["hrf"] == "spm"
    assert not due(folder, stored)
    for sidecar in folder.glob("results/[fgqs]*/**/*.json"):
        sources = json.loads(sidecar.read_text())["Sources"]
        assert sources and all(
            (folder / name).is_file() and "cache" not in name for name in sources
        )


def test_questions_are_answered_truly_and_disturb_nothing(folder):
    before, config = dates(folder / "results"), changed(TWO, n_bootstrap=30)
    rows = [line.split("\t") for line in run(folder, config, "--summary").splitlines()]
    assert {row[2] for row in rows if row[-1] == "update pending"} == TABLES
    graph = run(folder, config, "--dag")
    assert "glm" in graph and not re.search(r'label = "\w+_\d', graph)
    jobs = run(folder, config | {"glm": {"hrf": "glover"}}, "--dry-run")
    for name in ("preproc_bold.nii.gz", "_events.tsv", "_timeseries.tsv", "ball.nii.gz", "a.tsv"):
        assert name in jobs
    assert dates(folder / "results") == before and not due(folder, TWO)
