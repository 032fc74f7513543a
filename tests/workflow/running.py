"""Running the workflow as users do."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import yaml

from rsaflow.plan.build import Build
from rsaflow.plan.planner import make_plan
from rsaflow.plan.schedule import with_needs
from rsaflow.runner import run_job
from rsaflow.store.manifest import config_name

BIN = Path(sys.executable).parent


def command(folder, *words, succeeds=True, **variables):
    """All that a command printed."""
    done = subprocess.run(
        [BIN / words[0], *words[1:]],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | variables,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-3000:]
    assert "Traceback" not in done.stdout, done.stdout[-3000:]
    return done.stdout


def plain(config):
    return json.loads(json.dumps(config, default=str))


def run(folder, config, *words, name="study.yaml", **options):
    (folder / name).write_text(yaml.safe_dump(plain(config), sort_keys=False))
    return command(folder, "rsaflow", "run", name, *words, **options)


def build_here(folder, config, name="study.yaml"):
    with chdir(folder):
        plan = make_plan(plain(config), name)
        return Build(plan, config_name(name, plan.output))


def run_here(folder, config, figures=False, name="study.yaml"):
    """The same jobs in this process, one after the other: quick, but without Snakemake."""
    build, targets = build_here(folder, config, name), ["rdms", "tables", "maps"]
    wanted = with_needs(build.publishers[target] for target in (["report"] if figures else targets))
    with chdir(folder):
        build.save()
        for job in build.jobs.values():
            if job in wanted and not build.is_current(job):
                shutil.rmtree(build.entry(job), ignore_errors=True)
                run_job(build.entry(job), threads=1)
    return build.plan


def due(folder, config, *words):
    """The rule and subject of each job that Snakemake would run."""
    printed = run(folder, config, *words, "--dry-run")
    return set(re.findall(r"output: \S*cache/(\w+)/([^/\s]+)_[0-9a-f]{16}", printed))


def results(output):
    """The content of each published result. Provenance names folders, so it is left out."""
    files = (path for path in output.rglob("*") if path.is_file())
    named = {str(path.relative_to(output)): path for path in files}
    others = ("cache/", "logs/", "kept/", "provenance/", ".snakemake/")
    return {name: path.read_bytes() for name, path in named.items() if not name.startswith(others)}


def table(folder, name="models", analysis="main"):
    path = folder / "results" / "group" / f"desc-{analysis}_{name}.tsv"
    return pd.read_csv(path, sep="\t", dtype={"subject": str})


def sidecar(folder, pattern):
    (path,) = (folder / "results").glob(pattern)
    return json.loads(path.read_text())


def dates(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
