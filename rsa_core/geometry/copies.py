"""Patterns that stand in two runs. They share their noise, which cross-validation would keep."""

from hashlib import blake2b

import numpy as np

from rsa_core.base import InputError, counted, repeated
from rsa_core.patterns import Patterns, run_numbers

DISTINCT_VALUES = 8  # patterns with fewer, such as sparse counts, may be equal by chance


def refuse_copies(patterns: Patterns, simulated_runs: int = 2) -> None:
    """Raise `InputError` if a pattern equals one of another run.

    Parameters
    ----------
    patterns : Patterns
    simulated_runs : int
        So many runs or more that are all alike pass as a simulation without noise.
    """
    values, run = patterns.values, run_numbers(patterns)
    samples = [row.tobytes().hex() for row in values[:, :: patterns.n_channels // 32 + 1]]
    suspect = set(repeated(samples))
    rows = [i for i, sample in enumerate(samples) if sample in suspect]
    first: dict[bytes, int] = {}
    original = {i: first.setdefault(blake2b(values[i].tobytes()).digest(), i) for i in rows}
    copies = [i for i in rows if run[original[i]] != run[i]]
    copies = [i for i in copies if len(np.unique(values[i])) >= DISTINCT_VALUES]
    versions = {(label, original.get(i, i)) for i, label in enumerate(patterns.conditions)}
    without_noise = len(versions) == len(set(patterns.conditions))
    if copies and not (without_noise and run.max() + 1 >= simulated_runs):
        copy, source = copies[0], original[copies[0]]
        raise InputError(
            f'The pattern of "{patterns.conditions[copy]}" in run {patterns.runs[copy]} is a copy '
            f"of one in run {patterns.runs[source]} ({counted(len(copies), 'pattern')} in all), so "
            "these runs are not independent. Remove or replace what is stored twice."
        )
