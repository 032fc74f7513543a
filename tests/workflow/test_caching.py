"""A change remakes what depends on it and nothing else, whatever happens to dates and records."""

import hashlib
import json
import os
import shutil
from contextlib import chdir

import pandas as pd
import pytest
from rsaflow.plan.entry import checked_plan

from rsaflow import bundle
from rsaflow.plan import jobs, layout
from tests.workflow.running import command, dates, run, run_here, table
from tests.workflow.studies import CONFIG, write_study

FULL = CONFIG | {"analyses": {"main": {"n_bootstrap": 20, "searchlight": {"radius_mm": 4}}}}
GROUP = {"group", "draw", "report"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("caching"), 3, 2)
    run_here(folder, FULL | {"data": {"bids": "bids", "subjects": ["01", "02"]}}, figures=True)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A copy, in which every input has another date and place."""
    return shutil.copytree(finished, tmp_path / 'l\'étude "2" $x')


def due(folder, **changes):
    """The jobs whose files the plan dates as new, which are those that Snakemake then runs."""
    config = FULL | {"data": {"bids": "bids", "subjects": ["01", "02"]}} | changes
    with chdir(folder):
        (plan := checked_plan(config, "")).save()
        files = {job: plan.path(layout.JOB, rule=job[0], key=job[1]) for job in plan.jobs}
        return {job for job, path in files.items() if path.stat().st_mtime != jobs.LONG_AGO[0]}


def rules(found):
    return {rule for rule, _ in found}


def test_moving_or_touching_reruns_nothing(folder):
    assert not due(folder)
    (folder / "a.tsv").touch()
    (folder / "results").rename(folder / "moved")
    assert not due(folder, output="moved")


def test_a_change_that_was_only_planned_costs_nothing(folder):
    assert "glm" in rules(due(folder, glm={"hrf": "glover"}))
    assert not due(folder)


def test_a_setting_reruns_just_what_depends_on_it(folder):
    def analysis(**settings):
        return rules(due(folder, analyses={"main": FULL["analyses"]["main"] | settings}))

    assert analysis(n_bootstrap=30) == GROUP
    assert analysis(searchlight={"radius_mm": 5}) == {"searchlight", "group_map", "draw", "report"}
    assert "estimate" in analysis(noise="none") and "glm" not in analysis(noise="none")
    assert rules(due(folder, figures={"format": "pdf"})) == {"draw", "report"}
    models = CONFIG["models"] | {"new": {"rdm": "a.tsv"}}
    assert rules(due(folder, models=models)) == GROUP | {"searchlight", "group_map"}


def test_a_new_subject_reruns_no_other(folder):
    keys = [key for _, key in due(folder, data={"bids": "bids"})]
    assert any("sub-03" in key for key in keys)
    assert not any("sub-01" in key or "sub-02" in key for key in keys)


def test_changed_content_is_seen_under_the_same_size_and_date(folder):
    due(folder)
    (path,) = folder.glob("bids/sub-02/func/*run-01_events.tsv")
    before = path.stat()
    path.write_text(path.read_text().replace("\t3.0\t", "\t2.0\t"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    found = due(folder)
    assert [key for rule, key in found if rule == "glm"] == ["sub-02_task-objects_run-01"]
    assert rules(found) > GROUP and not any("sub-01" in key for _, key in found)


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("report/page.html", {"report"}),
        ("figures/model_map.py", {"draw", "report"}),
        ("inference/permutation.py", GROUP | {"searchlight", "group_map"}),
    ],
)
def test_changed_code_reruns_the_jobs_that_use_it(folder, monkeypatch, request, module, expected):
    package = shutil.copytree(jobs.PACKAGE, folder / "code", ignore=shutil.ignore_patterns("__py*"))
    with (package / module).open("a") as file:
        file.write("\n")
    monkeypatch.setattr(jobs, "PACKAGE", package)
    jobs._code_digest.cache_clear()
    request.addfinalizer(jobs._code_digest.cache_clear)
    assert rules(due(folder)) == expected


def test_no_stale_result_survives(tmp_path):
    folder = write_study(tmp_path / 'l\'étude "2" $x', 2, 2)
    run(
        folder,
        CONFIG | {"analyses": {"main": {"n_bootstrap": 20}, "old": {"n_bootstrap": 9}}},
        "tables",
    )
    before, cached = table(folder), dates(folder / "results/cache/glm")
    (folder / "results/group/mine.txt").touch()
    (folder / "results/group/desc-old_models.tsv").stat()

    # Without Snakemake's records, in another place, with a change that is dated in the past.
    shutil.rmtree(folder / ".snakemake")
    shutil.copy(folder / "c.tsv", folder / "a.tsv")
    os.utime(folder / "a.tsv", (1e9, 1e9))
    folder = folder.rename(tmp_path / "elsewhere")
    run(folder, CONFIG, "tables")
    assert table(folder)["score"].tolist() == before["score"][[2, 1, 2]].tolist()
    assert sorted(dates(folder / "results/cache/glm").values()) == sorted(cached.values())
    assert list(folder.glob("results/group/*old*")) and (folder / "results/group/mine.txt").exists()

    inputs = pd.read_csv(folder / "results/provenance/inputs.tsv", sep="\t").set_index("path")
    assert inputs["sha256"]["a.tsv"] == hashlib.sha256((folder / "a.tsv").read_bytes()).hexdigest()
    assert inputs.index.str.contains("preproc_bold").sum() == 4
    stored = json.loads((folder / "results/provenance/config.json").read_text())
    assert stored["seed"] == 0 and stored["glm"]["hrf"] == "spm"
    assert "Nothing to be done" in run(folder, stored, "tables")

    # A smaller target neither remakes the tables nor deletes them.
    run(folder, CONFIG | {"seed": 1}, "rdms")
    assert list(folder.glob("results/group/*.tsv"))


def test_the_workflow_is_a_module_with_a_report(tmp_path):
    write_study(tmp_path, 1, 2)
    (tmp_path / "Snakefile").write_text(
        f"configfile: 'study.yaml'\n\nmodule rsaflow:\n    snakefile: {str(bundle.SNAKEFILE)!r}\n"
        "    config: config\n\nuse rule * from rsaflow as rsa_*\n"
    )
    command(tmp_path, "snakemake", "-c2", "rsa_tables")
    assert table(tmp_path)["model"].tolist() == ["a", "b", "c"]
    command(tmp_path, "snakemake", "rsa_tables", "--report", "own.html")
    assert "desc-main_models.tsv" in (tmp_path / "own.html").read_text()
