"""Movies beside rsatoolbox, and temporal generalisation beside MNE."""

from functools import partial

import numpy as np

import rsa_core as rsa
from tests import peers
from tests.benchmarks.timing import Row, timed
from tests.samples import labels


def simulated(k, n_runs, repeats, n_channels, n_times, gain):
    rng, n = np.random.default_rng(0), k * n_runs * repeats
    code = rng.normal(size=(k, 5)) @ rng.normal(size=(5, n_channels))
    signal = gain * code[..., None] * np.sin(np.linspace(0, np.pi, n_times))
    white = rng.normal(size=(n, n_channels, n_times))
    values = np.tile(signal, (n // k, 1, 1)) + white + 0.7 * np.roll(white, 1, axis=1)
    return rsa.Patterns(values, labels(k) * (n // k), np.arange(n) // (k * repeats)), values


def movies(k, n_runs, n_channels, n_times, target):
    from rsatoolbox.data import TemporalDataset
    from rsatoolbox.rdm import calc_rdm_movie

    patterns, values = simulated(k, n_runs, 1, n_channels, n_times, 0.2)
    ours, time = timed(partial(rsa.estimate_movie, patterns))
    runs = values.reshape(n_runs, k, n_channels, n_times)
    residuals = (runs - runs.mean(axis=0))[..., :20].transpose(0, 1, 3, 2).reshape(-1, n_channels)
    precision = np.linalg.inv(np.cov(residuals.T) * n_runs / (n_runs - 1))
    middle = np.arange(10) + n_times // 2 - 5
    trials = {"condition": np.array(patterns.conditions), "run": np.array(patterns.runs)}
    data = TemporalDataset(values[..., middle], None, trials, time_descriptors={"time": middle})
    peer = partial(calc_rdm_movie, data, "crossnobis", "condition", precision, "run")
    theirs, slow = timed(peer, 2)
    r = np.corrcoef(ours.values[middle].ravel(), theirs.dissimilarities.ravel())[0, 1]
    name = f"Movie, a sample of {n_times}: {k} conditions, {n_runs} runs, {n_channels} channels"
    return Row(name, time / n_times, "rsatoolbox", slow / 10, target, f"r = {r:.3f}", r > 0.95)


def generalization(k, n_runs, repeats, n_channels, n_times, target):
    patterns, _ = simulated(k, n_runs, repeats, n_channels, n_times, 0.08)
    ours, time = timed(partial(rsa.temporal_generalization, patterns))
    theirs, slow = timed(partial(peers.mne_generalization, patterns), 1)
    name = f"Generalisation: {len(patterns.values)} trials, {k} classes, {n_channels} channels"
    name += f", {n_times} samples"
    agreement = f"mean accuracy {ours.to_numpy().mean():.3f} and {theirs.mean():.3f}"
    return Row(
        name, time, "MNE", slow, target, agreement, ours.to_numpy().mean() > theirs.mean() - 0.02
    )


def rows():
    for size in [(92, 10, 306, 20, 10), (92, 10, 306, 200, 10), (24, 6, 64, 300, None)]:
        yield movies(*size)
    for size in [(8, 5, 10, 306, 20, 15), (2, 10, 20, 64, 60, None)]:
        yield generalization(*size)
