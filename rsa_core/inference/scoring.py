"""A group's scores and ceilings under any counts of its conditions and subjects."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.linear_forms import linear_measure
from rsa_core.geometry.spaces import Points, Space
from rsa_core.inference.ceilings import Pools
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.resampling import Statistic

EXACT_CEILINGS = 20


class Summary(NamedTuple):
    """The full sample's results."""

    scores: Array  # (S, models)
    chance: Array  # (S, models)
    ceiling: tuple[float, float]


class Scoring(Statistic):
    """The statistic of the bootstrap: mean scores, mean chance levels, and the lower ceiling."""

    def __init__(self, measure: Measure, data: Array, models: ModelSet) -> None:
        self.measure, self.n_subjects, self.n_conditions = measure, len(data), measure.n_units
        self.models, self._data = models, data
        self.prepared = measure.prepare(np.concatenate([data, models.fixed().values]))
        n_rdms, n_pairs = self.prepared.shape
        self.width = n_rdms * (
            self.n_conditions + 2 * len(models.names)
        )  # of a draw's points and scores
        room = 2**23 // (n_pairs + self.width) if measure.linear else 2**19 // self.prepared.size
        self.draws_at_once = int(np.clip(room, 1, 256))

    def embed(self, conditions: Array) -> tuple[Space, Points, Points]:
        """The space under these counts, with the subjects and the models in it."""
        space = self.measure.space(conditions)
        points, n = space.embed(self.prepared), self.n_subjects
        return space, points.take(slice(n)), points.take(slice(n, None))

    def means(self, scores: Array, pools: Pools, subjects: Array) -> Array:
        lower = pools.lower(subjects) if self.n_subjects > 1 else np.zeros(len(subjects))
        return np.column_stack([*np.vecmat(subjects, scores) / self.n_subjects, lower])

    def ceiling(self, pools: Pools, n_draws: int) -> tuple[float, float]:
        if self.n_subjects == 1:
            return np.nan, np.nan
        everyone = np.ones((n_draws, self.n_subjects))
        return pools.lower(everyone).mean(), pools.upper(everyone).mean()

    def summary(self) -> Summary:
        (scores, chance), pools = self.scores_under(np.ones((1, self.n_conditions)))
        return Summary(scores[0], chance[0], self.ceiling(pools, 1))

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        scores, pools = self.scores_under(conditions)
        return lambda subjects: self.means(scores, pools, subjects)[:, None]

    def over_subjects(self, subjects: Array) -> Array:
        """A pool of ranks or roots costs a sort or an eigendecomposition for each subject.

        So that ceiling is found for the first draws alone. For all, it is predicted from the
        ceiling of the linear measure, which it follows closely.
        """
        if self.measure.linear or self.averaged or len(subjects) <= EXACT_CEILINGS:
            return super().over_subjects(subjects)
        linear = linear_measure(self.measure)
        space = linear.space()
        cheap = Pools(space, space.embed(linear.prepare(self._data))).lower(subjects)
        exact = super().over_subjects(subjects[:EXACT_CEILINGS])[:, 0, -1]
        known = cheap[:EXACT_CEILINGS]
        slope = np.cov(exact, known)[0, 1] / max(np.var(known, ddof=1), 1e-24)
        scores = self.scores_under(np.ones((1, self.n_conditions)))[0]
        means = np.vecmat(subjects, scores) / self.n_subjects
        return np.column_stack([*means, exact.mean() + slope * (cheap - known.mean())])[:, None]

    def scores_under(self, conditions: Array) -> tuple[Array, Pools]:
        """Scores and chance levels (2, draws, S, models) under these counts, and the pools."""
        space, data, models = self.embed(conditions)
        return self.models.scores(self.measure, space, data, models), Pools(space, data)
