"""Large jobs, each in a process of its own. Memory includes the inputs."""

import numpy as np

import rsa_core as rsa
from tests.benchmarks.timing import Cost, in_new_process, peak_gb, timed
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


def rows():
    name = "Bootstrap: 1,000 conditions, 30 subjects, 10 models"
    yield Cost(name, *in_new_process(many_conditions), "300 s, 4 GB")
    name = "Region of 20,000 channels, shrinkage from"
    yield Cost(f"{name} 2,400 residuals", *in_new_process(many_channels, 2400), "2 GB")
    yield Cost(f"{name} training runs", *in_new_process(many_channels, 0), "2 GB")
