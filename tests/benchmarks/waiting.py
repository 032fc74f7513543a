"""What a user waits for: the demo, a published study's sheet of RDMs, and one more model."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rsa_core as rsa
from rsa_core.io.tables import write_table
from tests.benchmarks.timing import BIN, Cells
from tests.samples import labels

HEADER = "Work", "Measured", "Target"
SUBJECTS, REGIONS, CONDITIONS, MODELS = 23, 18, 90, 9
SCRIPT = """
import sys
import pandas as pd
import rsa_core as rsa

order = "order.txt" if sys.argv[1] == "npy" else None
models = [rsa.read_rdms(f"m{i}.tsv") for i in range(9)]
results = {}
for roi, rows in pd.read_csv("rdms.tsv", sep="\\t", dtype=str).groupby("roi"):
    rdms = rsa.RDMs.concatenate([rsa.read_rdms(p, order) for p in rows["path"]], rows["subject"])
    results[roi] = rsa.evaluate(rdms, models)
result = rsa.Evaluation.combine(results)
for name in ("subjects", "models", "pairs"):
    getattr(result, name).to_csv(f"{name}.tsv", sep="\\t", index=False)
"""


def write_sheet(kind):
    rng, names, rows = np.random.default_rng(0), labels(CONDITIONS), []
    models = [rsa.feature_model(rng.normal(size=(CONDITIONS, 4)), names) for _ in range(MODELS + 1)]
    for i, model in enumerate(models):
        rsa.write_rdms(model, f"m{i}.tsv")
    for subject, region in np.ndindex(SUBJECTS, REGIONS):
        values = models[region % MODELS].values[0] + rng.normal(0, 20, models[0].values.shape[1])
        rows.append((subject, f"r{region}", f"{subject}_{region}.{kind}"))
        if kind == "npy":
            np.save(rows[-1][2], values)
        else:
            rsa.write_rdms(rsa.RDMs(values, names), rows[-1][2])
    write_table(Path("rdms.tsv"), ["subject", "roi", "path"], rows)
    Path("order.txt").write_text("\n".join(names))


def write_config(kind, n_models):
    data = {"rdms": "rdms.tsv"} | ({"order": "order.txt"} if kind == "npy" else {})
    models = {f"m{i}": {"rdm": f"m{i}.tsv"} for i in range(n_models)}
    Path("study.yaml").write_text(json.dumps({"data": data, "models": models}))


def waited(*words):
    """A command's wall time, CPU time and printed lines."""
    before, start = os.times(), time.perf_counter()
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return time.perf_counter() - start, cpu, (done.stderr + done.stdout).splitlines()


def n_jobs(lines):
    return max(int(n) for n in re.findall(r"of (\d+) jobs done", "\n".join(lines)))


def rows():
    run = BIN / "rsaflow", "run", "study.yaml"
    with TemporaryDirectory() as folder, chdir(folder):
        waited(BIN / "rsaflow", "demo", "warm")
        wall, _, lines = waited(BIN / "rsaflow", "demo", "demo", "--cores", "2")
        told = f"{wall:.1f} s, {n_jobs(lines)} jobs, {len(lines)} lines"
        yield Cells(HEADER, ["The demo", told, "15 s, one screen"])
        wall = waited(BIN / "rsaflow", "demo", "demo", "--cores", "2")[0]
        yield Cells(HEADER, ["The demo, with nothing to do", f"{wall:.1f} s", "3 s"])
    for kind in ("tsv", "npy"):
        with TemporaryDirectory() as folder, chdir(folder):
            write_sheet(kind)
            write_config(kind, MODELS)
            script = min(waited(sys.executable, "-c", SCRIPT, kind)[1] for _ in range(2))
            wall, _, lines = waited(*run, "--cores", "2")
            told = f"{n_jobs(lines)} jobs, {wall:.1f} s"
            yield Cells(HEADER, [f"A sheet of `.{kind}` files, to the report", told, "40 jobs"])
            shutil.rmtree("results")
            cpu = waited(*run, "tables", "--cores", "2")[1]
            told = f"{cpu:.1f} s over {script:.1f} s: {cpu / script:.1f}×"
            yield Cells(HEADER, ["To `tables`: CPU time over one script's", told, "2.5×"])
            write_config(kind, MODELS + 1)
            wall = waited(*run, "tables", "--cores", "2")[0]
            yield Cells(HEADER, ["One more model, to `tables`", f"{wall:.1f} s", "5 s"])
