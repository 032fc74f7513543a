"""A group of subjects and its models, ready to be scored."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, listing, pair_indices
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.design_bias import unbiased_share
from rsa_core.inference.comparison import Comparison, Scorer, by_pairs, score_each
from rsa_core.inference.crossvalidation import CONDITIONS_TO_FIT, CrossValidation
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import Flexible, Models, fixed_parts
from rsa_core.inference.permutation import Scheme, relabelled, relabellings
from rsa_core.inference.sample import common_sample, own_pairs
from rsa_core.inference.scoring import Scoring, Summary
from rsa_core.rdms import RDMs

ASSIGNMENTS_PER_ORDER = 4  # of folds, under each relabelling
ORDERS_FOR_CHANCE = 200


class Group:
    """Subjects and models on the conditions that all of them have."""

    def __init__(self, rdms: RDMs, models: Models, comparison: Comparison, seed: int) -> None:
        measured, self.notes = common_sample(rdms)
        self.data, self.is_part = own_pairs(measured), False
        self.as_measured = None if self.data is measured else measured
        if self.as_measured:
            self.notes.append("Subjects lack different pairs, so each is scored on their own.")
        self.comparison = comparison
        self.seed = seed
        conditions = self.data.conditions
        self.models = ModelSet.of(models, conditions, self.data.names)
        if self.models.flexible and len(conditions) < CONDITIONS_TO_FIT:
            reason = (
                f"{listing(self.models.names[i] for i in self.models.flexible)} needs "
                f"{CONDITIONS_TO_FIT} conditions or more, to be fitted on some and scored on others"
            )
            if not len(self.models.fixed()):
                raise InputError(f"Model {reason}. Compare its components as fixed models.")
            self.notes.append(f"Left out a model: {reason}.")
            assert isinstance(models, Sequence)
            others = [model for model in models if not isinstance(model, Flexible)]
            self.models = ModelSet.of(others, conditions, self.data.names)

    @cached_property
    def measure(self) -> Measure:
        """Over the pairs that the data and all of the models have."""
        counts = self.comparison.counts(self.data.conditions)
        present = np.isfinite(self.data.values.sum(axis=0)) & self.models.known().all(axis=0)
        measure = self.comparison.measure(self.data.conditions, present)
        if lacking := int((counts & ~measure.present).sum()):
            pairs = f"{lacking:,} of {counts.sum():,} pairs of conditions"
            whose = f" for {listing(self.models.names)}" if self.is_part else ""
            self.notes.append(
                f"Left out {pairs}{whose} that a subject or a model has no value for: "
                f"{_pair_names(self.data.conditions, counts & ~measure.present)}."
            )
        Scorer(measure, self.data.values).refuse_flat(self.data.names, "The RDM of subject")
        if len(fixed := self.models.fixed()):
            Scorer(measure, fixed.values).refuse_flat(fixed.names)
        return measure

    @property
    def scheme(self) -> Scheme:
        return self.comparison.scheme(self.data.conditions, self.models.rdms.values)

    @property
    def gain(self) -> float:
        """What makes up for the pairs that were filled in, which only weaken a correlation."""
        if not (self.as_measured and self.measure.zero_chance):
            return 1
        return float(np.isfinite(self.as_measured.values[:, self.measure.present]).mean() ** -0.5)

    def sets(self) -> list[list[int]]:
        """The models, in sets that have the same of the pairs that count."""
        counts = self.comparison.counts(self.data.conditions)
        return by_pairs(self.models.known() & counts & np.isfinite(self.data.values.sum(axis=0)))

    def only(self, which: Sequence[int]) -> Group:
        if list(which) == list(range(len(self.models.names))):
            return self
        return self._with(models=self.models.only(which), is_part=True)

    def controlled(self, which: Sequence[int]) -> Group:
        """With just these of the shared models, and the others partialled out."""
        others = [
            self.models.only([i]).rdms for i in range(len(self.models.names)) if i not in which
        ]
        controls = fixed_parts(self.comparison.control_for) if self.comparison.control_for else []
        comparison = replace(self.comparison, control_for=[*controls, *others])
        return self._with(models=self.models.only(which), comparison=comparison, notes=[])

    def each_subject(self) -> list[Group]:
        """A group for each, with the pairs that they have."""
        data, models = self.as_measured or self.data, range(len(self.models.names))
        if not self.as_measured:
            values = np.where(self.measure.present, data.values, np.nan)
            data = RDMs(values, data.conditions, data.names)
        return [
            self._with(data=data[s], models=self.models.only(models, s), as_measured=None, notes=[])
            for s in range(len(data))
        ]

    def without_bias(self) -> Group:
        """The group whose RDMs lack what the design explains. If there is none, this one."""
        if self.data.bias is None:
            return self
        as_measured = self.as_measured and self.as_measured.without_bias()
        return self._with(data=self.data.without_bias(), as_measured=as_measured, notes=[])

    def unbiased_share(self) -> Array:
        bias = 0 * self.data.values if self.data.bias is None else self.data.bias
        return unbiased_share(
            self.data.values, bias, self.measure.present, self.measure.zero_chance
        )

    def _with(self, **changes: Any) -> Group:
        group = copy(self)
        vars(group).pop("measure", None)
        vars(group).update(changes)
        return group

    def scoring(self, assignments: int) -> Scoring:
        if not self.models.flexible:
            return Scoring(self.measure, self.data.values, self.models)
        return CrossValidation(self.measure, self.data.values, self.models, assignments, self.seed)

    def summary(self, scoring: Scoring) -> Summary:
        summary = scoring.summary()
        if self.as_measured:
            scores, (lower, upper) = (
                self.gain * summary.scores,
                self.gain * np.array(summary.ceiling),
            )
            if not self.models.flexible:
                scores = np.vstack([one.scoring(0).summary().scores for one in self.each_subject()])
            summary = Summary(scores, summary.chance, (lower, np.minimum(upper, 1)))
        if self.measure.chance_in_closed_form:
            return summary
        scores, exhaustive = self.relabelled(ORDERS_FOR_CHANCE)
        return summary._replace(chance=(scores if exhaustive else scores[1:]).mean(axis=0))

    def relabelled(self, most: int) -> tuple[Array, bool]:
        """Scores (orders, S, models) with the models relabelled, and whether in all ways."""
        orders, exhaustive = relabellings(len(self.data.conditions), most, self.seed)
        if not self.scheme.is_free:
            orders, exhaustive = self.scheme.orders(most + 1, self.seed, "models"), False
        conditions, shared = self.data.conditions, np.isfinite(self.models.rdms.values.sum(axis=0))

        def fixed(batch: Array) -> Array:
            scores = score_each(batch.reshape(-1, batch.shape[2]), self.data, self.comparison)
            return self.models.by_model(scores.reshape(*batch.shape[:2], -1).mT)

        def refitted(values: Array) -> Array:
            relabelled = RDMs(values, conditions, range(len(values)))
            data, models = self.data.values, replace(self.models, rdms=relabelled)
            present = np.isfinite(data.sum(axis=0) + values.sum(axis=0))
            measure = self.comparison.measure(conditions, present)
            folds = CrossValidation(measure, data, models, ASSIGNMENTS_PER_ORDER, self.seed)
            return folds.summary().scores

        batches = relabelled(np.where(shared, self.models.rdms.values, np.nan), orders)
        if self.models.flexible:
            scores = np.stack([refitted(values) for batch in batches for values in batch])
        else:
            scores = np.concatenate([fixed(batch) for batch in batches])
        return np.nan_to_num(scores), exhaustive

    def mixed(self, scoring: CrossValidation) -> Group:
        """With its flexible models, which must be all, fixed at the weights of the whole sample."""
        parts = zip(scoring.weights(), self.models.rows, strict=True)
        mixtures = [weights @ self.models.rdms.values[rows] for weights, rows in parts]
        models = RDMs(mixtures, self.data.conditions, self.models.names)
        return self._with(models=ModelSet.of(models, self.data.conditions), notes=[])

    def weights(self, scoring: CrossValidation) -> list[tuple[str, str, float]]:
        rows: list[tuple[str, str, float]] = []
        for i, weights in zip(self.models.flexible, scoring.weights(), strict=True):
            name, components = self.models.names[i], self.models.rdms[self.models.rows[i]]
            rows += zip([name] * len(weights), components.names, weights, strict=True)
            if scoring.fitter.collinear(self.models.flexible.index(i)):
                self.notes.append(
                    f'The components of "{name}" are collinear or constant. Its scores hold, but '
                    "other weights may fit as well."
                )
        return rows


def _pair_names(conditions: list[str], chosen: Array) -> str:
    first, second = (side[chosen] for side in pair_indices(len(conditions)))
    return listing(f"{conditions[i]} – {conditions[j]}" for i, j in zip(first, second, strict=True))
