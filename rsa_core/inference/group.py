"""A group of subjects and its models, ready to be scored."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from rsa_core.base import Array, InputError, listing
from rsa_core.geometry.design_bias import unbiased_share
from rsa_core.inference.comparison import Comparison, Scorer, score_each
from rsa_core.inference.crossvalidation import CONDITIONS_TO_FIT, CrossValidation
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import Flexible, Models
from rsa_core.inference.permutation import relabelled, relabellings
from rsa_core.inference.sample import common_sample
from rsa_core.inference.scoring import Scoring, Summary
from rsa_core.rdms import RDMs

ASSIGNMENTS_PER_ORDER = 4  # of folds, under each relabelling
ORDERS_FOR_CHANCE = 200


class Group:
    """Subjects and models on the conditions and pairs that all of them have."""

    def __init__(self, rdms: RDMs, models: Models, comparison: Comparison, seed: int) -> None:
        self.data, self.notes = common_sample(rdms)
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

        present = np.isfinite(self.data.values.sum(axis=0))
        present &= np.isfinite(self.models.rdms.values.sum(axis=0))
        self.measure = comparison.measure(conditions, present)
        if lacking := int((~self.measure.present).sum()):
            pairs = f"{lacking:,} of {len(present):,} pairs of conditions"
            self.notes.append(f"Left out {pairs} that a subject or a model has no value for.")
        Scorer(self.measure, self.data.values).refuse_flat(self.data.names, "The RDM of subject")
        if len(fixed := self.models.fixed()):
            Scorer(self.measure, fixed.values).refuse_flat(fixed.names)

    def without_bias(self) -> "Group":
        """The group whose RDMs lack what the design explains. If there is none, this one."""
        if self.data.bias is None:
            return self
        group = copy(self)
        group.data = self.data.without_bias()
        return group

    def with_design(self, summary: Summary, unbiased: Summary) -> Summary:
        """Chance levels that hold all of a score that the RDMs without their bias lack."""
        assert self.data.bias is not None
        present, centred = self.measure.present, self.measure.zero_chance
        share = unbiased_share(self.data.values, self.data.bias, present, centred)[:, None]
        return summary._replace(chance=summary.scores - share * (unbiased.scores - unbiased.chance))

    def scoring(self, assignments: int) -> Scoring:
        if not self.models.flexible:
            return Scoring(self.measure, self.data.values, self.models)
        return CrossValidation(self.measure, self.data.values, self.models, assignments, self.seed)

    def summary(self, scoring: Scoring) -> Summary:
        summary = scoring.summary()
        if self.measure.chance_in_closed_form:
            return summary
        scores, exhaustive = self.relabelled(ORDERS_FOR_CHANCE)
        return summary._replace(chance=(scores if exhaustive else scores[1:]).mean(axis=0))

    def relabelled(self, most: int) -> tuple[Array, bool]:
        """Scores (orders, S, models) with the models relabelled, and whether in all ways."""
        orders, exhaustive = relabellings(len(self.data.conditions), most, self.seed)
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
