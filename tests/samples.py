"""Small random inputs."""

import numpy as np
from scipy.spatial.distance import pdist

import rsa_core as rsa


def labels(n):
    return [f"c{i:03}" for i in range(n)]


def make_patterns(rng, n_conditions=6, n_runs=4, n_channels=20, n_times=60, signal=1.0):
    """Patterns with correlated noise of unequal variance. `n_times=0` gives no residuals."""
    scale = rng.uniform(0.5, 2, n_channels)

    def noise(n):
        white = rng.normal(size=(n, n_channels))
        return (white + 0.7 * np.roll(white, 1, axis=1)) * scale

    truth = signal * rng.normal(size=(n_conditions, n_channels))
    return rsa.Patterns(
        np.tile(truth, (n_runs, 1)) + noise(n_runs * n_conditions),
        labels(n_conditions) * n_runs,
        np.repeat(range(n_runs), n_conditions),
        noise(n_times) if n_times else None,
        n_times - 7 if n_times else None,
    )


def changed(patterns, rows=slice(None), values=None):
    """Some rows of the patterns, perhaps with other values."""
    return rsa.Patterns(
        (patterns.values if values is None else values)[rows],
        np.array(patterns.conditions)[rows],
        np.array(patterns.runs)[rows],
        patterns.residuals,
        patterns.dof,
        sessions=np.array(patterns.sessions)[rows],
    )


def make_group(rng, n_subjects=6, n_conditions=10, noise=0.7):
    """Subjects' RDMs, and three models: the true one, an unrelated one, and one with ties."""
    truth, other = rng.normal(size=(2, n_conditions, 5))
    data = [pdist(truth + noise * rng.normal(size=truth.shape)) for _ in range(n_subjects)]
    models = [pdist(truth), pdist(other), pdist(np.arange(n_conditions)[:, None] % 3, "hamming")]
    conditions = labels(n_conditions)
    return rsa.RDMs(data, conditions), rsa.RDMs(models, conditions, ["true", "other", "ties"])
