"""Large jobs, each in a process of its own. Memory includes the inputs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rsa_core as rsa
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.io.images import Scan
from rsa_core.io.pattern_store import write_patterns
from rsa_core.settings import Model
from rsa_core.steps import searchlight
from tests.benchmarks.timing import BRAIN, Cost, ellipsoid, in_new_process, peak_gb, timed
from tests.samples import labels


def many_conditions():
    rng = np.random.default_rng(0)
    data, models = (rsa.RDMs(rng.random((n, 499_500)), labels(1000)) for n in (30, 10))
    return timed(lambda: rsa.evaluate(data, models), 1)[1], peak_gb()


def many_channels(n_times):
    rng = np.random.default_rng(0)
    values, residuals = rng.normal(size=(736, 20_000)), rng.normal(size=(n_times, 20_000))
    runs = np.repeat(range(8), 92)
    patterns = rsa.Patterns(values, labels(92) * 8, runs, residuals if n_times else None)
    return timed(lambda: rsa.estimate_rdms(patterns), 1)[1], peak_gb()


def write_brain(folder):
    """The cache of 8 runs of 300 volumes, as the GLM leaves it."""
    rng, mask = np.random.default_rng(0), Scan(ellipsoid(*BRAIN)).mask()
    for run in range(8):
        values = rng.standard_normal((np.count_nonzero(mask.data), 392), np.float32).T
        patterns = rsa.Patterns(values[:92], labels(92), [run] * 92, values[92:], 190)
        write_patterns(folder / f"{run}.npy", patterns, mask, {}, ["simulated"])
    rsa.write_rdms(rsa.RDMs(rng.random(4186), labels(92)), folder / "model.tsv")


def whole_brain(folder, noise):
    models = {name: Model(rdm=folder / "model.tsv") for name in "abc"}
    hypotheses = Hypotheses(list(models), [], models, "whitened_pearson", None, None)
    out = {name: [folder / f"{name}.nii.gz"] for name in models}
    inputs = sorted(folder.glob("*.npy")), hypotheses, 6, "crossnobis", noise, "runs", [], [], None
    job = lambda: searchlight.run(*inputs, out, [], folder / "maps.npz", threads=2)  # noqa: E731
    return timed(job, 1)[1], peak_gb()


def rows():
    with TemporaryDirectory() as folder:
        in_new_process(write_brain, Path(folder))
        for noise in ("diagonal", "shrinkage"):
            name = f"Searchlight job: 2 mm brain, 8 runs of 300 volumes, {noise} noise"
            yield Cost(name, *in_new_process(whole_brain, Path(folder), noise), "2 GB")
    name = "Bootstrap: 1,000 conditions, 30 subjects, 10 models"
    yield Cost(name, *in_new_process(many_conditions), "300 s, 4 GB")
    name = "Region of 20,000 channels, shrinkage from"
    yield Cost(f"{name} 2,400 residuals", *in_new_process(many_channels, 2400), "2 GB")
    yield Cost(f"{name} training runs", *in_new_process(many_channels, 0), "2 GB")
