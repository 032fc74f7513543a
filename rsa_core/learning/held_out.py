"""The targets of distance learning, and its scores on held-out stimuli and subjects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, chunks, stream
from rsa_core.learning.networks import Activations, load_torch
from rsa_core.learning.training import correlation_distances, matched
from rsa_core.rdms import RDMs, mean_rdm


def stimulus_folds(conditions: Sequence[str], n_folds: int, seed: int) -> list[list[str]]:
    order = stream(seed, "held-out stimuli").permutation(len(conditions))
    return [[conditions[i] for i in np.sort(order[fold::n_folds])] for fold in range(n_folds)]


def step_edges(times: Array, n_steps: int, span_s: Sequence[float] | None) -> Array:
    """Equal stretches of a span of time, which by default is that after the stimulus."""
    start, end = span_s or (max(times.min(), 0), times.max())
    edges = np.linspace(start, end, n_steps + 1) - 1e-9
    edges[-1] += 2e-9
    if not np.histogram(times, np.sort(edges))[0].all() or end < start:
        raise InputError(
            f"Each of {n_steps} steps needs a sample of its own from {start:g} to {end:g}. Take "
            "fewer steps, or change span_s."
        )
    return edges


def by_step(movie: RDMs, n_steps: int, span_s: Sequence[float] | None) -> RDMs:
    """The mean of a movie over each step's stretch of time."""
    times = np.array(movie.names, float)
    step = np.digitize(times, step_edges(times, n_steps, span_s)) - 1
    return RDMs([mean_rdm(movie.values[step == i]) for i in range(n_steps)], movie.conditions)


def group_target(subjects: Sequence[RDMs], conditions: Sequence[str]) -> Array:
    """The mean (steps, pairs) over these conditions, with every subject at the same spread."""
    each = [own.reindex(conditions).values for own in subjects]
    return mean_rdm(np.array([own / (np.nanstd(own) or 1) for own in each]))


def predicted(module: Any, pictures: Any, targets: Mapping[str, Array]) -> dict[str, Array]:
    """Each layer's RDMs (steps, pairs) of some pictures, standardised, so that folds are alike."""
    torch, run = load_torch(), Activations(module.eval(), list(targets))
    with torch.inference_mode():
        batches = [matched(run(pictures[part]), targets) for part in chunks(len(pictures), 64)]
        found = {}
        for layer in targets:
            steps = map(torch.cat, zip(*(batch[layer] for batch in batches), strict=True))
            rdms = np.array([correlation_distances(step.double()).numpy() for step in steps])
            found[layer] = (rdms - rdms.mean(1, keepdims=True)) / rdms.std(1, keepdims=True).clip(
                1e-12
            )
    return found


def joined(folds: Sequence[RDMs], conditions: Sequence[str]) -> RDMs:
    """Folds' RDMs as one over all conditions, with no value for pairs from different folds."""
    values = mean_rdm(np.array([fold.reindex(conditions).values for fold in folds]))
    return RDMs(values, conditions)
