"""rsaflow as a module of another workflow."""

import json
import tomllib

import nibabel as nib
import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsaflow import bundle
from tests.workflow.running import command, dates, table
from tests.workflow.studies import MODEL, SHEET, betas, score, write_arrays, write_sheet

pytestmark = pytest.mark.slow

OTHER_MODEL = rsa.RDMs(MODEL.values[:, ::-1], MODEL.conditions)


def parent(folder, config, rules, after=""):
    snakefile = command(folder, "rsaflow", "snakefile").strip()
    (folder / "parent.yaml").write_text(yaml.safe_dump({"rsa": config}))
    (folder / "Snakefile").write_text(
        f"configfile: 'parent.yaml'\n{rules}\nmodule rsaflow:\n    snakefile: {snakefile!r}\n"
        "    config: config['rsa']\nuse rule * from rsaflow as rsa_*\n" + after
    )
    return lambda *words, **how: command(folder, "snakemake", *words, "--cores", "2", **how)


def copying(source, target, name="make"):
    files = f"    input: {source!r}\n    output: {target!r}\n"
    return f"rule {name}:\n{files}    shell: 'cp {{input}} {{output}}'\n"


def test_a_parents_rule_makes_a_model_and_another_uses_our_table(tmp_path):
    (write_arrays(tmp_path) / "a.tsv").rename(tmp_path / "draft.tsv")
    rules = copying("results/group/desc-main_subjects.tsv", "paper.tsv", "paper")
    snakemake = parent(tmp_path, SHEET, rules + copying("draft.tsv", "a.tsv"))
    for model in (MODEL, OTHER_MODEL):  # the second time, the model's file exists and is stale
        rsa.write_rdms(model, tmp_path / "draft.tsv")
        snakemake()
        assert_allclose(table(tmp_path, "subjects")["score"][0], score(betas(1), model))
        ours = tmp_path / "results/group/desc-main_subjects.tsv"
        assert (tmp_path / "paper.tsv").read_text() == ours.read_text()
    assert "Nothing to be done" in snakemake()
    snakemake("rsa_tables", "--report", "own.html")
    assert "desc-main_models.tsv" in (tmp_path / "own.html").read_text()


def test_a_change_of_config_reaches_the_rules_that_use_our_table(tmp_path):
    rules = copying("results/group/desc-main_subjects.tsv", "paper.tsv")
    for estimator in ("crossnobis", "correlation", "crossnobis"):
        config = SHEET | {
            "analyses": {"main": SHEET["analyses"]["main"] | {"estimator": estimator}}
        }
        parent(write_arrays(tmp_path), config, rules)("--rerun-triggers", "mtime")
        first_score = float((tmp_path / "paper.tsv").read_text().splitlines()[1].split("\t")[3])
        assert first_score == pytest.approx(score(betas(1), estimator=estimator))
    assert not (tmp_path / "results/kept").exists()


def test_a_parents_rule_makes_each_subjects_mask(tmp_path):
    nib.Nifti1Image(betas(1).T.reshape(4, 4, 4, 24), np.eye(4)).to_filename(tmp_path / "betas.nii")
    half = np.uint8(np.arange(64).reshape(4, 4, 4) < 32)
    nib.Nifti1Image(half, np.eye(4)).to_filename(tmp_path / "draft.nii")
    config = SHEET | {"rois": {"half": "masks/sub-{subject}.nii"}}
    rules = copying("draft.nii", "masks/sub-{label}.nii")
    parent(write_sheet(tmp_path, "betas.nii"), config, rules)("rsa_tables")
    assert_allclose(table(tmp_path, "subjects")["score"], score(betas(1)[:, :32]))


def test_a_parents_rules_make_a_sheet_and_the_rdms_in_it(tmp_path):
    rsa.write_rdms(MODEL, tmp_path / "a.tsv")
    rsa.write_rdms(OTHER_MODEL, tmp_path / "draft.tsv")
    (tmp_path / "list.tsv").write_text("subject\tpath\n01\trdms/01.tsv\n")
    rules = copying("draft.tsv", "rdms/{label}.tsv") + copying("list.tsv", "rdms.tsv", "sheet")
    parent(tmp_path, SHEET | {"data": {"rdms": "rdms.tsv"}}, rules)("rsa_tables")
    assert_allclose(table(tmp_path)["score"], np.corrcoef(MODEL.values, OTHER_MODEL.values)[0, 1])


def test_a_parent_keeps_its_default_target_and_needs_none_of_our_files(tmp_path):
    parent(tmp_path, SHEET, "rule first:\n    output: touch('results/group/own.txt')")()
    assert list(dates(tmp_path / "results")) == [tmp_path / "results/group/own.txt"]


def test_a_parent_may_change_a_rule_and_move_the_data(tmp_path):
    change = "use rule estimate_rdms from rsaflow as rsa_estimate_rdms with:\n    retries: 1\n"
    rules = "workdir: 'work'\n" + copying("any.tsv", "unused.tsv")
    for place in ("work/first", "work/second"):
        write_arrays(tmp_path / place)
        data, model = f"../{place}/patterns.tsv", f"../{place}/a.tsv"
        config = SHEET | {"data": {"patterns": data}, "models": {"a": {"rdm": model}}}
        printed = parent(tmp_path, config, rules, change)("rsa_tables")
        assert ("rule rsa_estimate_rdms" in printed) == (place == "work/first")
    assert_allclose(table(tmp_path / "work", "subjects")["score"][0], score(betas(1)))


def test_two_modules_cannot_share_an_output(tmp_path):
    second = f"module b:\n    snakefile: '{bundle.SNAKEFILE}'\n    config: config['rsa']\n"
    snakemake = parent(tmp_path, SHEET, "", second + "use rule * from b as b_*\n")
    assert "Give each its own" in snakemake("b_tables", succeeds=False)


@pytest.mark.parametrize(
    ("name", "extra"), [("rsaflow", None), ("networks", "networks"), ("meeg", "meeg")]
)
def test_the_conda_environments_hold_the_packages_dependencies(name, extra):
    project = tomllib.loads((bundle.ROOT / "pyproject.toml").read_text())["project"]
    environment = yaml.safe_load((bundle.ROOT / f"workflow/envs/{name}.yaml").read_text())
    wanted = project["dependencies"] + project["optional-dependencies"].get(extra, [])
    assert environment["dependencies"][-1]["pip"] == wanted


@pytest.mark.conda
def test_the_conda_environment_runs_the_jobs(tmp_path):
    (write_arrays(tmp_path) / "study.yaml").write_text(yaml.safe_dump(SHEET))
    printed = command(tmp_path, "rsaflow", "run", "study.yaml", "--sdm", "conda", "-p", "--verbose")
    assert "Activating conda environment" in printed and "command: python -P " in printed
    assert_allclose(table(tmp_path, "subjects")["score"][0], score(betas(1)))
    packages = json.loads((tmp_path / "results/provenance/software.json").read_text())["Packages"]
    assert "numba" in packages and "pytest" not in packages
