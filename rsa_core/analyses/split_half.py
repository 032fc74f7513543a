"""Pattern correlations between halves of the runs (Haxby et al. 2001)."""

import numpy as np

from rsa_core.base import InputError, checked, natural
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.folds import group_means
from rsa_core.inference.permutation import p_permutation, relabellings
from rsa_core.inference.reliability import halves
from rsa_core.patterns import Patterns


@checked
def split_half(
    patterns: Patterns, n_permutations: int = 1000, seed: int = 0, folds: str = "runs"
) -> dict[str, float]:
    """The mean correlation `within` and `between` conditions, across odd and even `folds`.

    Each half loses its mean pattern first. `p` tests the `difference` by relabelling one half.
    """
    if patterns.times is not None:
        raise InputError("Split halves need patterns without a time axis. Pick a time.")
    parts = halves(patterns, folds)
    refuse_copies(patterns)
    shared = sorted(set(parts[0].conditions) & set(parts[1].conditions), key=natural)
    if len(shared) < 2:
        raise InputError(f"Split halves need two conditions that are in both odd and even {folds}.")
    values = patterns.values
    usable = np.isfinite(values).all(axis=0) & (values != values[0]).any(axis=0)
    if usable.sum() < 3:
        raise InputError("Correlations between patterns need three channels with data.")
    units, position = [], {condition: i for i, condition in enumerate(shared)}
    for part in parts:
        group = np.array([position.get(condition, -1) for condition in part.conditions])
        means = group_means(part.values[group >= 0][:, usable].astype(float), group[group >= 0])
        means -= means.mean(axis=0)
        means -= means.mean(axis=1, keepdims=True)
        units.append(means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-300))
    r, k = units[0] @ units[1].T, len(shared)
    within = r[np.arange(k), relabellings(k, n_permutations, seed)[0]].mean(axis=1)
    between = (r.sum() - r.trace()) / (k * k - k)
    return {
        "within": float(within[0]),
        "between": float(between),
        "difference": float(within[0] - between),
        "p": float(p_permutation(within)),
        "conditions": k,
        "channels": int(usable.sum()),
    }
