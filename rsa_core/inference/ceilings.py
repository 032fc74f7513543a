"""Noise ceilings: how well a pool of the subjects' RDMs predicts each subject's."""

import numpy as np

from rsa_core.base import Array, nonzero_first
from rsa_core.geometry.spaces import CurvedSpace, Points, Space


def with_others(counts: Array) -> Array:
    """Counts to learn from. A draw of one subject has no others, so the whole sample stands in."""
    return np.where(np.count_nonzero(counts, axis=1, keepdims=True) == 1, 1.0, counts)


class Pools:
    """Pools of embedded subjects, each in its comparator's own normalisation.

    `counts` (draws, S) say how often each subject is drawn. The space has as many draws, or one.
    """

    def __init__(self, space: Space, subjects: Points) -> None:
        self.space, self.subjects = space, subjects
        if not isinstance(space, CurvedSpace):
            self.cosines = np.nan_to_num(space.scores(subjects, subjects))

    def lower(self, counts: Array) -> Array:
        """The mean score (draws,) against the pool of the others, without a subject's copies."""
        return self._mean_score(counts, with_others(counts), leave_out=True)

    def upper(self, counts: Array) -> Array:
        """The mean score (draws,) against the pool of all."""
        return self._mean_score(counts, counts, leave_out=False)

    def _mean_score(self, counts: Array, pooled: Array, leave_out: bool) -> Array:
        if isinstance(self.space, CurvedSpace):
            drawn = nonzero_first(counts)
            weights = pooled[:, None].repeat(drawn.shape[1], axis=1)  # a pool for each subject
            if leave_out:
                weights *= drawn[:, :, None] != np.arange(counts.shape[1])
            pools = self.space.pool(self.subjects, weights)
            scores = self.space.paired_scores(pools, self.subjects.pick(drawn))
            counts = np.take_along_axis(counts, drawn, axis=1)
        else:
            with_self = pooled * self.cosines.diagonal(axis1=1, axis2=2) if leave_out else 0
            with_all = np.matvec(self.cosines, pooled)
            squares = np.vecdot(with_all, pooled)[:, None] - 2 * with_self * with_all + with_self**2
            scores = (with_all - with_self) / np.sqrt(np.where(squares > 1e-12, squares, np.nan))
        # A pool whose members cancel predicts nothing.
        return np.vecdot(np.nan_to_num(scores), counts) / counts.sum(axis=1)
