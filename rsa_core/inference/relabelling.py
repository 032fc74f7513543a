"""A group's scores under thousands of relabellings of its models.

Relabelling the data in A ways and the models in B ways gives A × B relabellings, for the price of
A + B and one matrix product. Any two of those are independent, so their p value is as precise as
that of unrelated ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from math import factorial

import numpy as np

from rsa_core.base import Array, pair_indices, pair_position
from rsa_core.geometry.linear_forms import LinearForm
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.crossvalidation import CrossValidation
from rsa_core.inference.group import Group
from rsa_core.inference.permutation import Scheme, relabelled, relabellings
from rsa_core.rdms import RDMs

OF_MODELS = 125  # B. These also show how much subjects vary under relabelling
FOR_LENGTHS = 32
VALUES_AT_ONCE = 2**25
LEAST_REFITS, ASSIGNMENTS = 199, 2


class Moves:
    """Gives one RDM under some orders (orders, K), in batches (orders, pairs)."""

    def __init__(self, orders: Array) -> None:
        self.orders, self._pairs, n = orders, None, orders.shape[1]
        if len(orders) * n * n <= VALUES_AT_ONCE // 4:  # where each pair goes is then kept
            first, second = (orders.take(side, axis=1) for side in pair_indices(n))
            self._pairs = pair_position(first, second, n)

    def __call__(self, rdm: Array) -> Iterator[Array]:
        if self._pairs is None:
            return (batch[:, 0] for batch in relabelled(rdm[None], self.orders))
        return iter([rdm.take(self._pairs, mode="clip")])


@lru_cache(4)
def _moves(scheme: Scheme, count: int, seed: int, use: str) -> Moves:
    if scheme.is_free and (k := len(scheme.units)) < 12 and count == factorial(k):
        return Moves(relabellings(k, count, seed)[0])
    return Moves(scheme.orders(count, seed, use))


class Relabeller:
    """Relabels a group's models, alike for all subjects, and alike in all regions and times.

    Parameters
    ----------
    group : Group
    most : int
        The number of relabellings besides the given labels. If there are no more, all are taken.
    """

    def __init__(self, group: Group, most: int) -> None:
        self.group, self.form, conditions = group, LinearForm(group.measure), group.data.conditions
        k = len(conditions)
        n_models = min(OF_MODELS, most + 1)
        n_data = min(-(-(most + 1) // n_models), 1 + VALUES_AT_ONCE // len(self.form.present))
        self.scheme = group.scheme
        if self.scheme.is_free and k < 12 and factorial(k) <= most + 1:
            n_models, n_data = factorial(k), 1
        self._of_models = _moves(self.scheme, n_models, group.seed, "models")
        self._of_data = _moves(self.scheme, n_data, group.seed, "data")
        self.of_models, self.of_data = self._of_models.orders, self._of_data.orders
        self.n = min(most + 1, n_data * n_models)
        self.duals = self.form.data_duals(group.data.values)
        self._mean_duals = self._moved(self.duals.mean(axis=0))

    def scores(self, which: int) -> tuple[Array, Array]:
        """Of one model: each subject's under the B relabellings (B, S), and their means under all.

        All are less chance.
        """
        if which in self.group.models.flexible:
            return self._refitted(which)
        model = self.group.models.rdms.values[self.group.models.rows[which]]
        vectors, n = self.form.model_vectors(model), len(self.duals)
        if len(vectors) == 1:
            products = self._products(np.vstack([self.duals, self._mean_duals]), vectors)
            by_subject, means = np.split(products, [n])
        else:  # each subject has a model of their own
            by_subject, means = np.empty((n, len(self.of_models))), np.zeros(())
            for s, dual in enumerate(self.duals):
                products = self._products(self._moved(dual), vectors[[s]])
                by_subject[s], means = products[0], means + products / n
        scores, means = by_subject.T, means.ravel()[: self.n]
        others = relabelled(vectors[:8], self.of_models[1 : FOR_LENGTHS + 1])
        length = self.form.shortening(model[:8], others)
        scores[1:], means[1:] = scores[1:] / length, means[1:] / length
        if not self.scheme.is_free:  # what no such relabelling changes is not tested
            scores, means = scores - scores[1:].mean(axis=0), means - means.mean()
        return scores, means

    def _moved(self, dual: Array) -> Array:
        """One vector under each of the A relabellings."""
        return np.concatenate(list(self._of_data(dual)))

    def _products(self, duals: Array, vector: Array) -> Array:
        """Of duals (N, pairs) with one model's vector under each relabelling of the models."""
        return np.hstack([duals @ batch.T for batch in self._of_models(vector[0])])

    def _refitted(self, which: int) -> tuple[Array, Array]:
        """A flexible model is fitted anew under a tenth of the relabellings, in the same folds."""
        group, model = self.group, self.group.models.only([which])
        data, conditions = group.data.values, group.data.conditions
        steps = np.arange(min(self.n, max(self.n // 10, LEAST_REFITS + 1)))
        of_data, of_models = np.divmod(steps, len(self.of_models))
        orders = np.take_along_axis(self.of_models[of_models], np.argsort(self.of_data)[of_data], 1)
        parts = model.rdms.values
        parts = np.where(np.isnan(parts), np.nanmean(parts, axis=1, keepdims=True), parts)
        scores = []
        for values in (values for batch in relabelled(parts, orders) for values in batch):
            models = replace(model, rdms=RDMs(values, conditions, model.rdms.names))
            folds = CrossValidation(group.measure, data, models, ASSIGNMENTS, group.seed)
            scores.append(folds.scores())
        effects = np.array(scores)[..., 0] - np.mean(scores, axis=0)[:, 0]
        return effects, effects.mean(axis=1)


def as_column(scores: Array, means: Array) -> Relabelled:
    """From what `Relabeller.scores` gives."""
    variances = scores.var(axis=1, ddof=int(scores.shape[1] > 1))
    return Relabelled(scores[0][:, None], means[:, None], variances[:, None])
