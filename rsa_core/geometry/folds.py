"""Which conditions were measured in which runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

import numpy as np

from rsa_core.base import (
    Array,
    InputError,
    check_choice,
    codes,
    distinct,
    natural,
    options,
    pair_indices,
)
from rsa_core.patterns import PatternSource, factor_values, run_labels


class Folds:
    """The cells of a design: one for each condition in each run that shows it.

    Cells are ordered by run label, then condition. So a complete design reshapes to (runs, K).
    """

    def __init__(self, conditions: Sequence[str], runs: Sequence[str]) -> None:
        self.conditions = distinct(conditions)
        number = {run: i for i, run in enumerate(sorted(set(runs), key=natural))}
        self.condition_of_row = np.array(codes(conditions))
        self.run_of_row = np.array([number[run] for run in runs])
        self.n_conditions, self.n_runs = len(self.conditions), len(set(runs))
        cell_number = self.run_of_row * self.n_conditions + self.condition_of_row
        cells, self.cell_of_row = np.unique(cell_number, return_inverse=True)
        self.run, self.condition = np.divmod(cells, self.n_conditions)
        self.repeats = np.bincount(self.condition)
        self.complete = len(cells) == self.n_runs * self.n_conditions
        edges = np.searchsorted(self.run, np.arange(self.n_runs + 1)).tolist()
        self.cells_of_run = [slice(edges[r], edges[r + 1]) for r in range(self.n_runs)]

    @cached_property
    def cell_at(self) -> Array:
        """The cell (K, runs) of each condition in each run, or −1."""
        table = np.full((self.n_conditions, self.n_runs), -1)
        table[self.condition, self.run] = np.arange(len(self.run))
        return table

    @cached_property
    def shared(self) -> Array:
        """For each pair, the number of runs that show both conditions."""
        present = (self.cell_at >= 0).astype(np.float32)
        return (present @ present.T)[pair_indices(self.n_conditions)]

    @cached_property
    def partly_shared(self) -> Array:
        """The pairs whose conditions share two runs or more, but not all of their runs."""
        first, second = pair_indices(self.n_conditions)
        most = np.maximum(self.repeats[first], self.repeats[second])
        return np.flatnonzero((self.shared >= 2) & (self.shared < most))


def fold_labels(patterns: PatternSource, folds: str) -> list[str]:
    """For each row, its run, its session, or how often its condition has occurred so far."""
    check_choice("kind of fold", folds, options.names(options.FoldName))
    if folds == "runs":
        return run_labels(patterns)
    if folds == "sessions":
        if len(set(patterns.sessions)) < 2:
            raise InputError('Folds of sessions need two sessions or more. Set folds to "runs".')
        return patterns.sessions
    counters = defaultdict[str, Iterator[int]](count)
    return [str(next(counters[condition])) for condition in patterns.conditions]


def kept_pairs(patterns: PatternSource, pairs: Sequence[tuple[str, str]]) -> Array:
    """Whether each pair of conditions lies as all of `pairs` say, such as ("between", "run")."""
    kept = np.ones(len(pair_indices(len(set(patterns.conditions)))[0]), bool)
    for kind, factor in pairs:
        shared = Folds(patterns.conditions, factor_values(patterns, factor)).shared > 0
        kept &= shared == (kind == "within")
    return kept


def group_means(values: Array, group: Array) -> Array:
    """The mean (groups, channels) of the rows in each of the groups 0, 1, ..."""
    sizes = np.bincount(group)
    order, starts = np.argsort(group, kind="stable"), np.cumsum(sizes) - sizes
    means = values[order[starts]]
    for nth in range(1, sizes.max()):
        left = sizes > nth
        means[slice(None) if left.all() else left] += values[order[starts[left] + nth]]
    if sizes.max() > 1:
        means /= sizes[:, None].astype(means.dtype)
    return means
