"""A group's scores and ceilings under any counts of its conditions and subjects."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.spaces import Points, Space
from rsa_core.inference.ceilings import Pools
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.resampling import Statistic


class Summary(NamedTuple):
    """The full sample's results."""

    scores: Array  # (S, models)
    chance: Array  # (S, models)
    ceiling: tuple[float, float]


class Scoring(Statistic):
    """The statistic of the bootstrap: mean scores, mean chance levels, and the lower ceiling."""

    def __init__(self, measure: Measure, data: Array, models: ModelSet) -> None:
        self.measure, self.n_subjects, self.n_conditions = measure, len(data), measure.n_conditions
        self.models = models
        self.prepared = measure.prepare(np.concatenate([data, models.fixed().values]))
        n_rdms, n_pairs = self.prepared.shape
        room = 2**25 // (n_pairs + n_rdms**2) if measure.linear else 2**19 // self.prepared.size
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
        space, data, models = self.embed(np.ones((1, self.n_conditions)))
        scores, chance = self.models.by_model(self.measure.scores(space, data, models))[:, 0]
        return Summary(scores, chance, self.ceiling(Pools(space, data), 1))

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        space, data, models = self.embed(conditions)
        scores = self.models.by_model(self.measure.scores(space, data, models))
        pools = Pools(space, data)
        return lambda subjects: self.means(scores, pools, subjects)[:, None]
