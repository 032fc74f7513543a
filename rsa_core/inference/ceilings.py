"""Noise ceilings: how well a pool of the subjects' RDMs predicts each subject's."""

import numpy as np

from rsa_core.base import Array, nonzero_first
from rsa_core.geometry.spaces import CurvedSpace, LinearSpace, Points, Space


def with_others(counts: Array) -> Array:
    """Counts to learn from. A draw of one subject has no others, so the whole sample stands in."""
    return np.where(np.count_nonzero(counts, axis=1, keepdims=True) == 1, 1.0, counts)


class Pools:
    """Pools of embedded subjects, each in its comparator's own normalisation.

    `counts` (draws, S) say how often each subject is drawn. The space has as many draws, or one.
    """

    def __init__(self, space: Space, subjects: Points) -> None:
        self.space, self.subjects = space, subjects

    def lower(self, counts: Array) -> Array:
        """The mean score (draws,) against the pool of the others, without a subject's copies."""
        return self._mean_score(counts, with_others(counts), leave_out=True)

    def upper(self, counts: Array) -> Array:
        """The mean score (draws,) against the pool of all."""
        return self._mean_score(counts, counts, leave_out=False)

    def _mean_score(self, counts: Array, pooled: Array, leave_out: bool) -> Array:
        if isinstance(self.space, CurvedSpace):
            drawn = nonzero_first(counts)
            pools = self.space.pool(self.subjects, pooled, drawn if leave_out else None)
            pools = pools if leave_out else pools.pick(np.zeros_like(drawn))
            scores = self.space.paired_scores(pools, self.subjects.pick(drawn))
            counts = np.take_along_axis(counts, drawn, axis=1)
        else:
            assert isinstance(self.space, LinearSpace)
            unit = np.nan_to_num(self.subjects.squares**-0.5)
            with_self = pooled * (unit > 0) if leave_out else 0
            with_all = unit * self.space.with_sum(self.subjects, pooled * unit)
            squares = np.vecdot(with_all, pooled)[:, None] - 2 * with_self * with_all + with_self**2
            scores = (with_all - with_self) / np.sqrt(np.where(squares > 1e-12, squares, np.nan))
        # A pool whose members cancel predicts nothing.
        return np.vecdot(np.nan_to_num(scores), counts) / counts.sum(axis=1)
