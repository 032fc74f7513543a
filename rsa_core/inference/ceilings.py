"""Noise ceilings: how well a pool of the subjects' RDMs predicts each subject's."""

import numpy as np

from rsa_core.arrays import Array, nonzero_first
from rsa_core.geometry.comparators import Points, RankSpace, Space


class Pools:
    """Pools of embedded subjects, each in its comparator's own normalisation.

    `counts` (draws, S) say how often each subject is drawn. The space has as many draws, or one.
    """

    def __init__(self, space: Space, subjects: Points) -> None:
        self.space, self.subjects = space, subjects
        if not isinstance(space, RankSpace):
            self.cosines = space.scores(subjects, subjects)

    def lower(self, counts: Array) -> Array:
        """The mean score (draws,) against the pool of the others, without a subject's copies."""
        # A draw of one subject has no others, so there the rest of the sample stands in.
        alone = np.count_nonzero(counts, axis=1, keepdims=True) == 1
        return self._mean_score(counts, np.where(alone, 1.0, counts), leave_out=True)

    def upper(self, counts: Array) -> Array:
        """The mean score (draws,) against the pool of all."""
        return self._mean_score(counts, counts, leave_out=False)

    def _mean_score(self, counts: Array, pooled: Array, leave_out: bool) -> Array:
        own = pooled * leave_out
        if isinstance(self.space, RankSpace):
            drawn = nonzero_first(counts)
            scores = self._ranked(self.space, pooled, own, drawn)
            counts = np.take_along_axis(counts, drawn, axis=1)
        else:
            with_all = np.matvec(self.cosines, pooled)
            squares = np.vecdot(with_all, pooled)[:, None] - 2 * own * with_all + own**2
            scores = (with_all - own) / np.sqrt(np.where(squares > 1e-12, squares, np.nan))
        # A pool whose members cancel predicts nothing.
        return np.vecdot(np.nan_to_num(scores), counts) / counts.sum(axis=1)

    def _ranked(self, space: RankSpace, pooled: Array, own: Array, drawn: Array) -> Array:
        """A pool of ranks is ranked again, so it has to be formed."""
        ranks, lengths = self.subjects.values, np.sqrt(self.subjects.squares)
        scale = lengths.max(axis=1, keepdims=True) / lengths  # exactly 1 without ties
        draws = np.arange(len(ranks))[:, None]
        subjects = ranks[draws, drawn]
        everyone = (pooled * scale)[:, None].astype(ranks.dtype) @ ranks
        own = np.take_along_axis(own * scale, drawn, axis=1).astype(ranks.dtype)
        pools = space.embed_pools(everyone - own[:, :, None] * subjects)
        return space.paired(pools.values, subjects) / np.sqrt(pools.squares) / lengths[draws, drawn]
