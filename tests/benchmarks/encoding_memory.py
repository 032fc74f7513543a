"""Encoding of 10,000 conditions × 4,096 features × 100,000 voxels: each job, and from Python."""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import rsa_core as rsa
from rsa_core.base import chunks
from rsa_core.io.tables import write_table
from tests.benchmarks.timing import in_new_process, measured, peak_gb, timed
from tests.benchmarks.workflow import LAUNCH, Step
from tests.samples import labels
from tests.workflow.running import build_here

CONFIG = {
    "data": {"patterns": "patterns.tsv"},
    "models": {"network": {"features": "features.npy", "order": "order.txt"}},
    "analyses": {"main": {"rdms": False, "encoding": {}}},
}


def write_large_study(folder, k=10_000, n_features=4096, n_channels=100_000):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((k, n_features), "f4") / np.arange(1, n_features + 1, dtype="f4") ** 0.6
    np.save(folder / "features.npy", x)
    weights = rng.standard_normal((64, n_channels), "f4") / 3
    values = np.lib.format.open_memmap(folder / "sub.npy", "w+", "f4", (k, n_channels))
    for part in chunks(k, 500):
        values[part] = x[part, :64] @ weights + rng.standard_normal(values[part].shape, "f4")
    rows = [("01", i // 100, label, "sub.npy", i) for i, label in enumerate(labels(k))]
    write_table(folder / "patterns.tsv", ["subject", "run", "condition", "path", "index"], rows)
    (folder / "order.txt").write_text("\n".join(labels(k)))


def from_python(folder):
    values = np.load(folder / "sub.npy")
    conditions = labels(len(values))
    patterns = rsa.Patterns(values, conditions, np.arange(len(values)) // 100)
    features = {"network": pd.DataFrame(np.load(folder / "features.npy"), conditions)}
    return timed(lambda: rsa.encode(patterns, features), 1)[1], 1e3 * peak_gb()


def rows():
    with TemporaryDirectory() as name, chdir(folder := Path(name)):
        in_new_process(write_large_study, folder)
        (build := build_here(".", CONFIG)).save()
        for job in build.jobs.values():
            if job.rule in ("gather_patterns", "encoding_subject", "encoding"):
                threads, base, each, _ = job.cost.request()
                threads = min(threads, 2)
                cost = measured(sys.executable, *LAUNCH, build.entry(job), "log", str(threads))
                yield Step(job.rule, threads, *cost, base + each * threads)
        yield Step("rsa.encode, with its 4 GB of input", 1, *in_new_process(from_python, folder))
