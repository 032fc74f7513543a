"""The demo through SLURM. .ci/run starts one, and installs rsaflow with its extra for it."""

import os
import subprocess

import pytest

from tests.workflow.running import command
from tests.workflow.test_interruptions import tables


@pytest.mark.cluster
def test_slurm_gives_the_tables_of_a_local_run(tmp_path):
    command(tmp_path, "rsaflow", "demo", "local")
    words = [os.environ["RSAFLOW_WITH_SLURM"], "demo", "a cluster's", "--profile", "slurm"]
    words += ["--verbose"]
    words += [
        "--seconds-between-status-checks",
        "1",
        "--slurm-init-seconds-before-status-checks",
        "1",
    ]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-4000:]
    ours, local = (tables(tmp_path / name / "results") for name in ("a cluster's", "local"))
    assert len(ours) > 20 and ours == local
    n_jobs = len(list(tmp_path.glob("a*/results/cache/*/*/.contents.json")))
    assert 0 < done.stderr.count("has been submitted with SLURM jobid") < n_jobs - 6
