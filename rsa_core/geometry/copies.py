"""Patterns that stand in two runs. They share their noise, which cross-validation would keep."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

import numpy as np

from rsa_core.base import InputError, counted, located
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
    values = patterns.values
    sample = values[:, :: patterns.n_channels // 32 + 1]
    bits = sample.view(f"u{sample.itemsize}").sum(axis=1)  # equal rows have equal sums
    _, alike, counts = np.unique(bits, return_inverse=True, return_counts=True)
    if not (rows := np.flatnonzero(counts[alike] > 1).tolist()):
        return
    run = run_numbers(patterns)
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


def check_plain(patterns: Patterns, analysis: str) -> None:
    """Refuse a Python user's patterns if they are empty, have a time axis, or hold copies."""
    if not (patterns.conditions and patterns.n_channels):
        raise InputError("The patterns have no rows or no channels. Give some values.")
    if patterns.times is not None:
        raise InputError(f"{analysis} needs patterns without a time axis. Pick a time.")
    refuse_copies(patterns)


def by_subject(
    subjects: Sequence[Patterns] | Mapping[str, Patterns], analysis: str
) -> dict[str, Patterns]:
    """Plain patterns by name. Those of a list are named "1", "2" and so on, as RDMs are."""
    named = subjects.items() if isinstance(subjects, Mapping) else enumerate(subjects, 1)
    patterns = {str(name): own for name, own in named}
    if not patterns:
        raise InputError("There are no subjects. Give a list with the patterns of each.")
    for name, own in patterns.items():
        with located(f"Subject {name}"):
            check_plain(own, analysis)
    return patterns
