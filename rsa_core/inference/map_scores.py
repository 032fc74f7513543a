"""The scores of a searchlight's RDMs: for the models, by chance, and for relabelled models."""

from collections.abc import Callable

import numpy as np

from rsa_core.base import Array
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.design_bias import DesignBias, unbiased_share
from rsa_core.geometry.linear_forms import LinearForm
from rsa_core.geometry.ranks import RankSpace
from rsa_core.geometry.spaces import Points
from rsa_core.inference.comparison import Scorer
from rsa_core.inference.permutation import relabelled, relabellings
from rsa_core.rdms import RDMs

ORDERS_FOR_CHANCE = 8  # relabellings, where chance has no closed form


class MapScorer:
    """From RDMs (N, pairs): each model's score, each model's chance level, and the mean distance.

    Parameters
    ----------
    measure : Measure
    models : RDMs
    seed : int
        For chance levels without a closed form.
    orders : array (relabellings, K), optional
        Adds each model's score less chance under each of these.
    bias : DesignBias, optional
    free : bool
        Whether any order could be among those. If not, their mean score need not be chance.
    """

    def __init__(
        self,
        measure: Measure,
        models: RDMs,
        seed: int,
        orders: Array | None,
        bias: DesignBias | None,
        free: bool,
    ) -> None:
        self.measure, self.n, self.bias = measure, len(models), bias
        self.scorer = Scorer(measure, models.values, np.float32).refuse_flat(models.names)
        self.mean = (measure.present / measure.present.sum()).astype(np.float32)
        if not measure.chance_in_closed_form:
            few, exhaustive = relabellings(measure.n_conditions, ORDERS_FOR_CHANCE, seed)
            others = np.concatenate(list(relabelled(models.values, few if exhaustive else few[1:])))
            self.scorer = Scorer(measure, np.concatenate([models.values, *others]), np.float32)
        self.duals = None
        if orders is not None:
            form = LinearForm(measure)
            self.linear = form.measure
            self.linear_space = self.linear.space(dtype=np.float32)
            self.duals = np.vstack(
                [_duals(form, model[None], orders, free) for model in models.values]
            )

    def __call__(self, rdms: Array) -> Array:
        points: list[Points] = []
        scores, chance = self._scores(rdms, points)
        kept = rdms if self.measure.present.all() else np.where(self.measure.present, rdms, 0)
        distance = kept @ self.mean
        if self.bias is not None:
            bias, points = self.bias(rdms), []
            share = unbiased_share(rdms, bias, self.measure.present, self.measure.zero_chance)
            rest, its_chance = self._scores(rdms := rdms - bias, points)
            chance = scores - share[:, None] * (rest - its_chance)
        columns = [scores, chance, distance[:, None]]
        if self.duals is not None:
            columns.append(self._relabelled(rdms, points))
        return np.hstack(columns, dtype=np.float32)

    def _scores(self, rdms: Array, points: list[Points]) -> tuple[Array, Array]:
        scores, chance = self.scorer.with_chance(rdms, None if self.duals is None else points)
        if not self.measure.chance_in_closed_form:
            chance = scores[:, self.n :].reshape(len(rdms), -1, self.n).mean(axis=1)
        return scores[:, : self.n], chance

    def _relabelled(self, rdms: Array, points: list[Points]) -> Array:
        """One product for all. The scores' `points` serve again, if they are those of the form."""
        assert self.duals is not None
        if not self.measure.linear and self.measure.comparator.kind is not RankSpace:
            points = [self.linear_space.embed(self.linear.prepare(np.nan_to_num(rdms)))]
        values = np.concatenate([part.values[0, :, : rdms.shape[1]] for part in points])
        lengths = np.sqrt(np.concatenate([part.squares[0] for part in points]))
        return values @ self.duals.T / lengths[:, None].astype(np.float32)


def side_by_side(scorers: list[MapScorer], sets: list[list[int]]) -> Callable[[Array], Array]:
    """One scorer of all models, from one for each set of them. The distance is the first's."""
    if len(scorers) == 1:
        return scorers[0]
    order = np.argsort(np.concatenate(sets))

    def score(rdms: Array) -> Array:
        parts = [np.split(s(rdms), [s.n, 2 * s.n, 2 * s.n + 1], axis=1) for s in scorers]

        def joined(i: int) -> Array:
            shapes = (
                (len(rdms), s.n, p[i].shape[1] // s.n) for s, p in zip(scorers, parts, strict=True)
            )
            by_model = np.hstack(
                [p[i].reshape(shape) for p, shape in zip(parts, shapes, strict=True)]
            )
            return by_model[:, order].reshape(len(rdms), -1)

        return np.hstack([joined(0), joined(1), parts[0][2], joined(3)])

    return score


def _duals(form: LinearForm, model: Array, orders: Array, free: bool) -> Array:
    vector = form.model_vectors(model)
    duals = np.vstack([form.model_duals(batch[:, 0]) for batch in relabelled(vector, orders)])
    duals[1:] /= form.shortening(model, relabelled(vector, orders[1:]))
    return (duals if free else duals - duals.mean(axis=0)).astype(np.float32)
