"""Running the workflow as users do."""

import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import yaml
from rsaflow.plan.entry import checked_plan
from rsaflow.steps.__main__ import run_job

from rsaflow.plan import layout

BIN = Path(sys.executable).parent


def command(folder, *words, succeeds=True):
    """All that a command printed."""
    done = subprocess.run(
        [BIN / words[0], *words[1:]],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-3000:]
    assert "Traceback" not in done.stdout
    return done.stdout


def run(folder, config, *words, succeeds=True):
    plain = json.loads(json.dumps(config, default=str))
    (folder / "study.yaml").write_text(yaml.safe_dump(plain, sort_keys=False))
    return command(folder, "rsaflow", "run", "study.yaml", *words, succeeds=succeeds)


def run_here(folder, config, figures=False):
    """The same jobs in this process, one after the other: quick, but without Snakemake."""
    with chdir(folder):
        plan = checked_plan(json.loads(json.dumps(config, default=str)), "study.yaml")
        plan.save()
        for (rule, key), job in plan.jobs.items():
            if figures or rule not in ("draw", "report"):
                assert all(path.exists() for path in job.needs)
                run_job(plan.path(layout.JOB, rule=rule, key=key), threads=1)
    return plan


def table(folder, name="models", analysis="main"):
    path = folder / "results" / "group" / f"desc-{analysis}_{name}.tsv"
    return pd.read_csv(path, sep="\t", dtype={"subject": str})


def sidecar(folder, pattern):
    (path,) = (folder / "results").glob(pattern)
    return json.loads(path.read_text())


def dates(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
