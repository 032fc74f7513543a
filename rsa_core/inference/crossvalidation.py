"""Scores of flexible models, on other subjects and other conditions than they were fitted on.

A fold is one more vector of counts: the draw's, with zeros outside it. So copies stay together.
"""

from collections.abc import Callable

import numpy as np

from rsa_core.base import Array, chunks, stream
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.ceilings import Pools, with_others
from rsa_core.inference.fitting import fit_weights
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.resampling import LEAST_CONDITIONS
from rsa_core.inference.scoring import Scoring, Summary

ASSIGNMENTS = 2  # of folds to each draw, which lets their noise be taken out of the variance
DISTINCT = 1 - 1 / np.e  # the share of a sample that a draw holds
CONDITIONS_TO_FIT = 2 * LEAST_CONDITIONS


class Fitter:
    """Fits in the comparator's inner product, or else in the nearest linear one.

    For ranks that is Pearson's, with the data ranked; for Bures, the whitened cosine's.
    """

    def __init__(self, measure: Measure, data: Array, models: ModelSet) -> None:
        self.components = [models.rdms.values[models.rows[i]] for i in models.flexible]
        self.supports = [s for s in models.supports if s is not None]
        parts = [data, *self.components]
        if not measure.linear:
            parts, controls = list(map(measure.inputs, parts)), measure.controls
            if measure.zero_chance:
                rank, present = Transform("rank"), measure.present
                unmixed = [True, *(s.shape[1] == 1 for s in self.supports)]
                parts = [rank(p, present) if u else p for p, u in zip(parts, unmixed, strict=True)]
                controls = None if controls is None else rank(measure.inputs(controls), present)
            name = "pearson" if measure.zero_chance else "whitened_cosine"
            measure = Measure(name, measure.present, controls=controls, units=measure.units)
        self.measure, self.prepared = measure, [measure.prepare(part) for part in parts]

    def __call__(self, conditions: Array) -> Callable[[Array], list[Array]]:
        """From counts of subjects (draws, N, S), each flexible model's weights (draws, N, C)."""
        space = self.measure.space(conditions)
        data, *models = map(space.embed, self.prepared)
        unit = np.nan_to_num(data.squares**-0.5)[:, :, None]
        products = [
            (space.inner(m, m), space.inner(data, m) * unit, m.squares**0.5) for m in models
        ]
        return lambda subjects: [
            fit_weights(gram, subjects @ cross, lengths, support)
            for (gram, cross, lengths), support in zip(products, self.supports, strict=True)
        ]

    def collinear(self, nth: int) -> bool:
        """Whether components that the nth flexible model may mix depend on each other."""
        space = self.measure.space()
        points = space.embed(self.prepared[1 + nth])
        cosines = np.nan_to_num(space.scores(points, points)[0])
        supports = self.supports[nth]
        eigenvalues = np.linalg.eigvalsh(cosines[supports[:, :, None], supports[:, None]])
        return bool(eigenvalues.min() < 1e-8)


class CrossValidation(Scoring):
    """Fixed models and ceilings go through the same folds, so that all scores compare."""

    def __init__(
        self, measure: Measure, data: Array, models: ModelSet, averaged: int, seed: int
    ) -> None:
        super().__init__(measure, data, models)
        self.averaged, self.rng = averaged, stream(seed, "folds")
        self.fitter = Fitter(measure, data, models)
        self.components = [measure.inputs(parts) for parts in self.fitter.components]
        self.condition_folds = 2 + int(np.searchsorted([12, 24, 40], DISTINCT * self.n_conditions))
        self.subject_folds = 2 + int(np.searchsorted([6, 12, 20], DISTINCT * self.n_subjects))
        self.least_conditions = LEAST_CONDITIONS * self.condition_folds
        each = (
            ASSIGNMENTS
            * self.condition_folds
            * (
                data.shape[1]
                + (len(data) + len(models.rdms)) * (len(models.rdms) + self.n_conditions // 4)
            )
        )
        room = 2**19 if measure.name == "bures" else 2**22
        self.draws_at_once = int(np.clip(room // each, 1, 64))
        fixed = [i for i in range(len(models.names)) if i not in models.flexible]
        self._order = np.argsort(fixed + models.flexible)

    def weights(self) -> list[Array]:
        """Each flexible model's weights, fitted on the whole sample."""
        fit = self.fitter(np.ones((1, self.n_conditions)))
        return [weights[0, 0] for weights in fit(np.ones((1, 1, self.n_subjects)))]

    def scores(self) -> Array:
        """Each subject's scores (S, models), without chance levels and ceilings."""
        scores, _ = self._folded(np.ones((self.averaged, self.n_conditions)))
        return scores(np.ones((self.averaged, self.n_subjects)))[0].mean(axis=0)

    def summary(self) -> Summary:
        totals, ceilings = np.zeros((2, self.n_subjects, len(self._order))), np.zeros(2)
        for part in chunks(self.averaged, ASSIGNMENTS * self.draws_at_once):
            n = part.stop - part.start
            scores, pools = self._folded(np.ones((n, self.n_conditions)))
            totals += n * scores(np.ones((n, self.n_subjects))).mean(axis=1)
            ceilings += n * np.array(self.ceiling(pools, n * self.condition_folds))
        lower, upper = ceilings / self.averaged
        return Summary(totals[0] / self.averaged, totals[1] / self.averaged, (lower, upper))

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        scores, pools = self._folded(conditions.repeat(ASSIGNMENTS, axis=0))

        def means(subjects: Array) -> Array:
            subjects = subjects.repeat(ASSIGNMENTS, axis=0)
            values = self.means(scores(subjects), pools, subjects.repeat(self.condition_folds, 0))
            return values.reshape(len(conditions), ASSIGNMENTS, self.condition_folds, -1).mean(2)

        return means

    def _folded(self, conditions: Array) -> tuple[Callable[[Array], Array], Pools]:
        """Split each draw's conditions into folds, and each fold becomes a draw of its own."""
        k = self.condition_folds
        held_out = self._assign(conditions, k)[:, None] == np.arange(k)[:, None]
        test = (conditions[:, None] * held_out).reshape(-1, self.n_conditions)
        train = (conditions[:, None] * ~held_out).reshape(-1, self.n_conditions)
        space, data, fixed = self.embed(test)
        fixed_scores = self.models.scores(self.measure, space, data, fixed)
        fit = self.fitter(train)

        def scores(subjects: Array) -> Array:
            known = with_others(subjects)
            fold = self._assign(known, self.subject_folds)
            training = known[:, None] * (fold[:, None] != np.arange(self.subject_folds)[:, None])
            if self.n_subjects == 1:
                training = known[:, None]
            test_fold = fold.repeat(k, axis=0)[None, :, :, None]
            columns = [fixed_scores]
            for parts, weights in zip(self.components, fit(training.repeat(k, 0)), strict=True):
                by_fold = self.measure.scores(space, data, space.mix(parts, weights))
                columns.append(np.take_along_axis(by_fold, test_fold, axis=3))
            # An RDM that is constant within a fold tells nothing there.
            return np.nan_to_num(np.concatenate(columns, axis=3)[..., self._order])

        return scores, Pools(space, data)

    def _assign(self, counts: Array, n_folds: int) -> Array:
        """Deal what each draw holds into folds of equal size, at random."""
        order = np.argsort(self.rng.random(counts.shape) + (counts == 0), axis=1)
        return np.argsort(order, axis=1) % n_folds
