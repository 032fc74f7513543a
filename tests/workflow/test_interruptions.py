"""Kills, full disks and runs side by side change no number."""

import os
import resource
import signal
import subprocess
import time

import pytest
import yaml

from tests.workflow.running import BIN, command, dates, run_here
from tests.workflow.studies import CONFIG, write_study

pytestmark = pytest.mark.slow

FULL = CONFIG | {"analyses": {"main": {"n_bootstrap": 20, "searchlight": {"radius_mm": 4}}}}


def tables(results):
    return {path.name: path.read_bytes() for path in results.glob("[gsq]*/**/*.tsv")}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("undisturbed"), 2, 2)
    run_here(folder, FULL, figures=True)
    return tables(folder / "results")


def start(folder, *words, **options):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        [BIN / "rsaflow", *words], cwd=folder, start_new_session=True, **output, **options
    )


def wait_for(folder, pattern, process):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)


def test_a_run_that_is_killed_in_each_stage_goes_on(tmp_path, expected):
    write_study(tmp_path, 2, 2)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(FULL))
    cache, done = tmp_path / "results/cache", {}
    for rule in (
        "glm",
        "estimate_rdms",
        "compare_models",
        "searchlight",
        "draw_rdms",
        "write_report",
    ):
        process = start(tmp_path, "run", "study.yaml", "-c1", "--quiet", "all")
        wait_for(cache, f"{rule}/.partial-*", process)
        os.killpg(process.pid, signal.SIGSTOP)
        if rule == "glm":
            printed = command(tmp_path, "rsaflow", "run", "study.yaml", succeeds=False)
            assert "Another run is writing" in printed
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        done = dates(cache / "glm") if rule == "compare_models" else done
    command(tmp_path, "rsaflow", "run", "study.yaml", "-c1")
    assert tables(tmp_path / "results") == expected and (tmp_path / "results/report.html").exists()
    assert sum(path.suffix == ".npy" for path in done) == 4 and dates(cache / "glm") == done
    assert not list(tmp_path.rglob(".partial-*"))


def test_a_full_disk_leaves_nothing_that_looks_whole(tmp_path):
    write_study(tmp_path, 1, 2)
    limit = resource.RLIMIT_FSIZE, (15_000, 15_000)
    process = start(
        tmp_path,
        "run",
        "study.yaml",
        "--quiet",
        "all",
        preexec_fn=lambda: resource.setrlimit(*limit),
    )
    printed = process.communicate()[0]
    assert process.returncode and "File too large" in printed and "Traceback" not in printed
    assert not list(tmp_path.glob("results/cache/glm/*"))


def test_participants_run_side_by_side_and_the_group_uses_their_results(tmp_path, expected):
    write_study(tmp_path, 2, 2)
    (tmp_path / "app.yaml").write_text(
        yaml.safe_dump({k: v for k, v in FULL.items() if k != "data"})
    )
    app = ["bids", "bids", "results"]
    processes = [
        start(tmp_path, *app, "participant", "--config", "app.yaml", option, label, "-c1")
        for option, label in (("--participant-label", "01"), ("--participant_label", "sub-02"))
    ]
    for process in processes:
        printed = process.communicate()[0]
        assert process.returncode == 0, printed
    assert not (tmp_path / "results/group").exists()
    before = [dates(entry) for entry in tmp_path.glob("results/cache/*/sub-*/")]
    command(tmp_path, "rsaflow", *app, "group", "tables", "--config", "app.yaml")
    assert len(before) == 8
    assert before == [dates(entry) for entry in tmp_path.glob("results/cache/*/sub-*/")]
    assert tables(tmp_path / "results").items() < expected.items()
    assert "desc-main_models.tsv" in tables(tmp_path / "results")
    assert "no participant" in command(
        tmp_path, "rsaflow", *app, "participant", "--participant-label", "9", succeeds=False
    )
