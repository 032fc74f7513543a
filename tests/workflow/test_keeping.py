"""A run loses nothing. Only `rsaflow clean --yes` removes files."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import yaml

import rsa_core as rsa
from rsaflow import cli
from tests.workflow.running import command, dates, due, results, run, run_here, table
from tests.workflow.studies import SHEET, changed, write_arrays

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parent / "released/results"  # as 0.1.0 left them for BOTH, less its cache
MAIN = SHEET["analyses"]["main"]
BOTH = SHEET | {"analyses": {"main": MAIN, "old": MAIN | {"estimator": "euclidean"}}}


@pytest.fixture
def folder(tmp_path):
    return write_arrays(tmp_path)


def contents(folder):
    return {path.read_bytes() for path in dates(folder) if "cache" not in path.parts}


def clean(folder, config, *words, name="study.yaml"):
    (folder / name).write_text(yaml.safe_dump(config))
    return command(folder, "rsaflow", "clean", name, *words)


def test_files_that_the_user_wrote_or_changed_are_kept_and_named(folder):
    run_here(folder, SHEET)
    (folder / "results/methods.md").write_text("A draft")
    (folder / "results/group/desc-main_models.tsv").write_text("Edited")
    (folder / "results/report.html").mkdir()
    (folder / "results/report.html/notes.txt").write_text("Notes")
    printed = run(folder, SHEET)
    assert "results/kept/yours" in printed and '"methods.md"' in printed
    (folder / "results/methods.md").write_text("Another draft")
    run_here(folder, SHEET, figures=True)
    assert contents(folder / "results/kept") == {b"A draft", b"Edited", b"Notes", b"Another draft"}
    assert table(folder)["model"][0] == "a"


def test_two_configs_share_the_default_output(folder):
    two = changed(SHEET, noise="none")
    run(folder, SHEET | {"analyses": {"main": MAIN, "first": MAIN}}, "tables", name="one.yaml")
    first = results(folder / "results")
    printed = run(folder, two, "tables", name="two.yaml")
    assert "kept/one.yaml" in printed and "no longer gives" not in printed
    assert set(first.values()) <= contents(folder / "results")
    assert all(
        results(folder / "results")[name] == first[name] for name in first if "first" in name
    )
    assert "nothing to remove" in clean(folder, two, "--yes", name="two.yaml")
    jobs = command(folder, "rsaflow", "run", "one.yaml", "tables", "--dry-run")
    assert jobs.count("rule ") == 2 and "rule publish" in jobs
    command(folder, "rsaflow", "run", "one.yaml", "tables")
    assert results(folder / "results") == first


def test_results_may_be_inputs_unless_they_would_be_replaced(folder):
    run_here(folder, SHEET)
    (rdm,) = folder.glob("results/sub-01/rdm/*.tsv")
    before, config = rdm.read_bytes(), SHEET | {"data": {"rdms": "rdms.tsv"}}
    (folder / "rdms.tsv").write_text(f"subject\tpath\n01\t{rdm.relative_to(folder)}\n")
    assert "a result would replace it" in run(folder, config, succeeds=False)
    run(folder, config := config | {"analyses": {"second": MAIN}}, "tables")
    clean(folder, config, "--yes")
    assert rdm.read_bytes() == before and not list(folder.glob("results/group/*main*"))


def test_a_failed_run_leaves_the_results_as_they_were(folder):
    run_here(folder, SHEET, figures=True)
    before = results(folder / "results")
    for name in ("1.npy", "2.npy"):
        np.save(folder / name, np.ones((24, 64)))
    printed = run(folder, SHEET, succeeds=False)
    assert "No subject has an RDM" in printed and results(folder / "results") == before


def test_what_a_config_no_longer_gives_is_named_and_waits_for_clean(folder):
    run_here(folder, BOTH, figures=True)
    (folder / "results/group/mine.txt").write_text("Mine")
    (folder / "results/group/desc-old_pairs.tsv").write_text("Edited")
    for _ in range(2):  # also when there is nothing to do
        assert "no longer gives" in (printed := run(folder, SHEET)) and "desc-old" in printed
    assert "Analysis: old" not in (folder / "results/report.html").read_text()
    before = dates(folder / "results")
    printed = clean(folder, SHEET)
    assert "desc-old_models.tsv" in printed and "cache/estimate_rdms: 2 items" in printed
    assert dates(folder / "results") == before

    clean(folder, SHEET, "--yes")
    run_here(write_arrays(folder / "fresh"), SHEET, figures=True)
    users = {"group/mine.txt": b"Mine", "group/desc-old_pairs.tsv": b"Edited"}
    assert results(folder / "results") == results(folder / "fresh/results") | users
    assert not due(folder, SHEET) and "nothing to remove" in clean(folder, SHEET)


def test_a_smaller_target_names_the_results_that_it_leaves_behind(folder):
    run_here(folder, SHEET)
    before = table(folder)
    printed = run(folder, changed(SHEET, noise="none"), "rdms")
    assert "group/desc-main_models.tsv" in printed and table(folder).equals(before)


def test_results_of_the_first_release_open_and_survive_a_run(folder):
    shutil.copytree(RELEASED, folder / "results")
    released, before = contents(folder / "results"), table(folder)
    stored = rsa.read_rdms(folder / "results/sub-01/rdm/sub-01_roi-all_desc-main_rdm.tsv")
    printed = run(folder, SHEET, "tables")
    assert released <= contents(folder / "results")
    assert "desc-old_models.tsv" in printed and "kept/rsaflow-0.1.0" in printed
    np.testing.assert_allclose(table(folder)[["score", "se"]], before[["score", "se"]])
    (ours,) = map(rsa.read_rdms, folder.glob("results/sub-01/rdm/*main*.tsv"))
    np.testing.assert_allclose(ours.values, stored.values)
    archive = rsa.read_rdms(RELEASED.parent / "rdms.npz")
    np.testing.assert_allclose(archive.values, stored.values)


def test_clean_keeps_the_first_releases_results_since_it_cannot_tell_edits(folder):
    shutil.copytree(RELEASED, folder / "results")
    (folder / "results/group/desc-old_models.tsv").write_text("Edited")
    released = contents(folder / "results")
    assert "kept/rsaflow-0.1.0" in clean(folder, SHEET, "--yes")
    assert released <= contents(folder / "results")
    assert not list(folder.glob("results/group/*old*")) + list(folder.glob("results/cache/rec*"))


def test_clean_spares_what_no_job_wrote(folder):
    run_here(folder, changed(config := SHEET | {"output": "."}, noise="none"))
    run_here(folder, config)
    mine = ["logs/scanner/01.log", "logs/glm/notes.log", "cache/mine/a.npy", "cache/jobs/a.txt"]
    for path in (folder / name for name in mine):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Mine")
    assert "cache/estimate_rdms: 2 items" in clean(folder, config, "--yes")
    assert all((folder / name).exists() for name in mine)


def test_clean_spares_results_that_a_run_would_renew(folder):
    """Such as those of the BIDS App, which differ in the paths of their sources."""
    run_here(folder, SHEET)
    before = results(folder / "results")
    clean(folder, changed(SHEET, noise="none"), "--yes")
    assert results(folder / "results") == before


def test_power_keeps_what_is_in_its_way(folder):
    (folder / "results/power").mkdir(parents=True)
    (folder / "results/power/desc-main_power.tsv").write_text("Mine")
    (folder / "plan.yaml").write_text(yaml.safe_dump(changed(SHEET, power={"studies": 1})))
    with chdir(folder):
        assert cli.main(["power", "plan.yaml"]) == 0
    assert contents(folder / "results/kept") == {b"Mine"}
