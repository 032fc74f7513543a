"""The condition means that one fit is trained and tested on, and the scores of its predictions."""

from typing import Any, NamedTuple

import numpy as np

from rsa_core.analyses.encoding.splits import LEAST_CONDITIONS, Split
from rsa_core.base import Array
from rsa_core.geometry.folds import Folds


def averaging(design: Folds, conditions: Array, rows: Array) -> tuple[Any, Array]:
    """The sparse matrix that gives each condition's mean over some rows, and their numbers."""
    from scipy.sparse import csr_array

    place = np.full(design.n_conditions, -1)
    place[conditions] = np.arange(len(conditions))
    columns = np.flatnonzero(rows & (place[design.condition_of_row] >= 0))
    of_row = place[design.condition_of_row[columns]]
    counts = np.bincount(of_row, minlength=len(conditions))
    weights = (1 / counts[of_row]).astype(np.float32)
    return csr_array((weights, (of_row, columns)), (len(conditions), len(rows))), counts


def squares(values: Array) -> Array:
    return np.einsum("kp,kp->p", values, values)


def inverse(values: Array) -> Array:
    """1 / values, and 0 where there is nothing to divide."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


class Responses(NamedTuple):
    """Some channels' condition means. Training alone sets their origin and their unit."""

    train: Array  # (train, P): centred, and of length 1
    mean: Array  # (P,)
    unit: Array  # (P,)
    test: Array  # (shown, P): centred
    variation: Array  # (P,): the sum of squares of the test conditions' means over all runs


class Turn:
    """One fit of a fold: trained on some rows, and tested on the rows of other runs."""

    def __init__(self, design: Folds, split: Split, training: Array, testing: Array) -> None:
        self._train, _ = averaging(design, split.train, training)
        self.shown = np.flatnonzero(averaging(design, split.test, testing)[1])  # among the test
        self._inside, n_inside = averaging(design, split.test[self.shown], testing)
        self._outside, n_outside = averaging(design, split.test[self.shown], ~testing)
        self._share = (n_inside / (n_inside + n_outside)).astype(np.float32)[:, None]
        self.n_rows = int(n_inside.sum()) if len(self.shown) >= LEAST_CONDITIONS else 0

    def responses(self, values: Array) -> Responses:
        """From patterns (rows, P)."""
        train = self._train @ values
        origin = train[0].copy()
        train -= origin  # exact, so that a constant channel has no variance at all
        train -= (mean := train.mean(axis=0))
        unit = np.sqrt(squares(train))
        gain = inverse(unit)
        train *= gain
        test = self._inside @ values
        test -= test[0].copy()
        test -= test.mean(axis=0)
        test *= gain
        train, test = train.astype(np.float32, copy=False), test.astype(np.float32, copy=False)
        return Responses(train, origin + mean, unit, test, self._variation(values, test, gain))

    def _variation(self, values: Array, test: Array, gain: Array) -> Array:
        """The means over all runs are a + b, where a is the test runs' part.

        Of |a + b|² and |a − b|² it takes the greater. Under any signal that is the first. On noise
        it does not depend on the sign of a, so that a score's mean is exactly 0.
        """
        if not self._outside.nnz:
            return squares(test)
        outside, rest = self._outside @ values, 1 - self._share
        outside -= rest.T @ outside / rest.sum()
        a, b = self._share * test, (rest * outside * gain).astype(np.float32)
        return squares(a) + squares(b) + 2 * np.abs(np.einsum("kp,kp->p", a, b))
