"""Which patterns train an encoding model, and which test it.

Conditions of one run share noise and drift, so features that follow the order of the trials would
predict that noise. A test is therefore of new conditions in other runs, wherever there are any.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, codes, counted, match, natural, stream
from rsa_core.geometry.folds import Folds, fold_labels
from rsa_core.patterns import PatternSource, run_labels

LEAST_CONDITIONS = 3  # in a fold: a correlation over two is always ±1
REMIXING_FOLDS = 8  # two are held out at a time, so 28 fits each train on three quarters
MOST_RUN_GROUPS = 8  # each takes a fit of its own
ONE_RUN = (
    "All patterns are of one run, so training and test share any drift. Features that follow the "
    "order of the trials can gain from that. Label the runs, if there are several."
)


class Split(NamedTuple):
    """Conditions by their number, and rows by whether they count."""

    train: Array
    test: Array
    # For each fit, the rows that train and those that test. They are of different runs.
    turns: list[tuple[Array, Array]]


class Splits:
    """The folds of one subject's conditions.

    Parameters
    ----------
    patterns : PatternSource
    folds : int or mapping
        Their number, or each condition's fold.
    runs : {"runs", "sessions", "repetitions"}
        What has noise of its own.
    seed : int
    """

    def __init__(
        self,
        patterns: PatternSource,
        folds: int | Mapping[str, str],
        runs: str = "runs",
        seed: int = 0,
    ) -> None:
        if not patterns.conditions:
            raise InputError("The patterns have no rows. Give some values.")
        self.design = design = Folds(patterns.conditions, fold_labels(patterns, runs))
        self.conditions, self.notes = design.conditions, list[str]()
        group = design.run_of_row % MOST_RUN_GROUPS
        shown = np.zeros((design.n_conditions, group.max() + 1), bool)
        shown[design.condition_of_row, group] = True
        repeated = shown.sum(axis=1) > 1
        # Whether most runs show most conditions, so that runs and conditions are held out in turn.
        self.crossed = bool(repeated.mean() >= 0.9 and shown.mean() >= 0.5)
        self.trains = repeated if self.crossed else np.ones(design.n_conditions, bool)
        self._tested_in: Array | None = None  # each row's fold, where folds are made of runs
        if isinstance(folds, Mapping):
            found = match(self.conditions, list(folds), "The list of folds")
            self.fold = np.array(codes(np.array(list(folds.values()))[found].tolist()))
            self.n_folds = int(self.fold.max()) + 1
        else:
            self.n_folds = folds
            self.fold = self._dealt(seed) if self.crossed else self._by_runs(seed)
        self._check()
        kind = "as given" if isinstance(folds, Mapping) else "neighbours"
        kind = kind if self._tested_in is None else "whole runs"
        self.held_out = "runs in turn" if self.crossed else kind
        self._turns = [(group != g, group == g) for g in range(shown.shape[1])]

    def __iter__(self) -> Iterator[Split]:
        return (self.holding_out([fold]) for fold in range(self.n_folds))

    def holding_out(self, folds: Sequence[int]) -> Split:
        held_out = np.isin(self.fold, folds)
        if self.crossed:
            turns = self._turns
        elif self._tested_in is not None:
            turns = [(~(rows := np.isin(self._tested_in, folds)), rows)]
        else:
            turns = [(~(rows := held_out[self.design.condition_of_row]), rows)]
        return Split(np.flatnonzero(~held_out & self.trains), np.flatnonzero(held_out), turns)

    def _shuffled(self, seed: int) -> Array:
        """The conditions in a random order that their labels alone decide."""
        by_label = sorted(range(len(self.conditions)), key=lambda i: natural(self.conditions[i]))
        return stream(seed, "encoding folds").permutation(by_label)

    def _dealt(self, seed: int) -> Array:
        return np.argsort(self._shuffled(seed)) % self.n_folds

    def _by_runs(self, seed: int) -> Array:
        """A fold is some whole runs. A condition is tested in one of the folds that show it."""
        design, k = self.design, self.design.n_conditions
        if design.n_runs == 1:
            return np.arange(k) * self.n_folds // k  # neighbours stay together
        if design.n_runs < self.n_folds:
            self.notes.append(f"Folds are whole runs, so there are only {design.n_runs}.")
            self.n_folds = design.n_runs
        self._tested_in = design.run_of_row % self.n_folds
        shown = np.zeros((k, self.n_folds), bool)
        shown[design.condition_of_row, self._tested_in] = True
        fold, sizes = np.zeros(k, int), np.zeros(self.n_folds)
        for i in sorted(self._shuffled(seed), key=lambda i: shown[i].sum()):
            fold[i] = np.where(shown[i], sizes, np.inf).argmin()
            sizes[fold[i]] += 1
        return fold

    def _check(self) -> None:
        design, sizes = self.design, np.bincount(self.fold, minlength=self.n_folds)
        if self.n_folds < 2:
            raise InputError("Held-out conditions need two folds or more. Give more folds.")
        if sizes.min() < LEAST_CONDITIONS:
            most = design.n_conditions // LEAST_CONDITIONS
            raise InputError(
                "There are too few conditions for the folds: "
                f"{counted(len(self.fold), 'condition')}"
                f" leave {sizes.min()} in the smallest of {self.n_folds} folds, and each needs "
                f"{LEAST_CONDITIONS}. "
                + ("Take fewer or more even folds." if most > 1 else "Encoding needs six in all.")
            )
        folds_in_runs = set(zip(design.run, self.fold[design.condition], strict=True))
        if design.n_runs == 1:
            self.notes.append(ONE_RUN)
        elif not self.crossed and self._tested_in is None and len(folds_in_runs) > design.n_runs:
            self.notes.append(
                "The given folds divide some runs, so training and test share their noise. "
                "Features that follow the order of the trials can gain from that."
            )


def remixing_splits(patterns: PatternSource, seed: int, unbiased: bool | None = None) -> Splits:
    """Folds of which two can be held out. With `unbiased`, which says whether the distances are
    cross-validated, it refuses a design that cannot keep the weights' noise out of those."""
    n_conditions, n_runs = len(set(patterns.conditions)), len(set(run_labels(patterns)))
    if n_conditions < 4 * LEAST_CONDITIONS:
        raise InputError(
            f"There are too few conditions for the folds: remixing needs {4 * LEAST_CONDITIONS}, "
            f"and there are {n_conditions}. Compare the models as they are."
        )
    splits = Splits(patterns, min(REMIXING_FOLDS, n_conditions // LEAST_CONDITIONS), seed=seed)
    if unbiased is None:
        return splits
    if splits.crossed and (n_runs < 4 or not unbiased):
        raise InputError(
            "Remixing fits weights on half of the runs, and needs cross-validated distances from "
            "the other half, or it would gain from their shared noise. Give four runs or more and "
            "such an estimator, or use encoding."
        )
    if splits.n_folds < 3:
        raise InputError("Remixing holds out two runs at a time, and needs three. Use encoding.")
    return splits
