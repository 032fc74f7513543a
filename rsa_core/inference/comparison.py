"""Scores of RDMs against fixed models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_core.base import (
    Array,
    InputError,
    as_labels,
    as_numbers,
    checked,
    chunks,
    distinct,
    listing,
    match,
)
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.spaces import Points
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.cells import Cells
from rsa_core.inference.models import Fixed, align
from rsa_core.inference.permutation import Scheme
from rsa_core.rdms import RDMs

VALUES_AT_ONCE = 2**18  # keeps a batch of RDMs in the processor's cache


@dataclass(frozen=True)
class Comparison:
    """How RDMs are compared: the options of `compare`, with the conditions of `sigma_k`."""

    comparator: str
    transform: str | Transform | None = None
    control_for: Fixed | None = None
    sigma_k: Any = None
    conditions: Sequence[str] = ()  # of a sigma_k that has no labels of its own
    cells: Cells | None = None

    def expanded(self, models: Any) -> Any:
        """Models over the conditions, also where they were given over items."""
        return self.cells.expanded(models) if self.cells else models

    def units(self, conditions: Sequence[str]) -> list[str]:
        """What the bootstrap draws: the conditions, or their items."""
        items = self.cells and self.cells.items
        return distinct(items[c] for c in conditions) if items else list(conditions)

    def counts(self, conditions: Sequence[str]) -> Array:
        """Whether each pair counts."""
        return (self.cells or Cells()).present(conditions)

    def scheme(self, conditions: Sequence[str], models: Array) -> Scheme:
        return (self.cells or Cells()).scheme(conditions, np.asarray(np.isfinite(models).all(0)))

    def measure(self, conditions: Sequence[str], present: Array) -> Measure:
        transform = Transform(self.transform) if isinstance(self.transform, str) else self.transform
        cells, controls = self.cells or Cells(), None
        if self.control_for:
            controls = align(cells.expanded(self.control_for, same_item=0), conditions).values
        sigma_k = None if self.sigma_k is None else self._covariance(conditions)
        present, units = present & cells.present(conditions), cells.units(conditions)
        return Measure(self.comparator, present, transform, controls, sigma_k, units)

    def _covariance(self, conditions: Sequence[str]) -> Array:
        matrix = as_numbers(self.sigma_k, "entries of sigma_k").astype(float)
        matrix = np.diag(matrix) if matrix.ndim == 1 else matrix
        labelled = hasattr(self.sigma_k, "axes")  # a data frame or series
        axes = [as_labels(axis) for axis in self.sigma_k.axes] if labelled else [self.conditions]
        if matrix.shape != (len(axes[0]), len(axes[-1])):
            raise InputError(f"sigma_k has shape {matrix.shape} for {len(axes[0])} conditions.")
        return matrix[np.ix_(*(match(conditions, axes[i], "sigma_k") for i in (0, -1)))]


class Scorer:
    """RDMs embedded once, to score any number of others against."""

    def __init__(self, measure: Measure, against: Array, dtype: type = np.float64) -> None:
        self.measure, self.space = measure, measure.space(dtype=dtype)
        prepared = measure.prepare(against)
        self.against = self.space.embed(prepared.astype(dtype) if measure.linear else prepared)

    def refuse_flat(self, names: Sequence[str], what: str = "Model") -> Scorer:
        if (flat := np.isnan(self.against.squares[0])).any():
            cause = "is the same for every pair of the data's conditions"
            cause += " after the transform" if self.measure.transform else ""
            cause += "" if self.measure.controls is None else ", or follows from control_for"
            raise InputError(
                f"{what} {listing(np.array(names)[flat])} {cause}, so {self.measure.name} is "
                "undefined for it. Correct it, or leave it out."
            )
        return self

    def __call__(self, values: Array) -> Array:
        """The scores (N, against) of RDMs (N, pairs). NaN where one is constant or lacks a pair."""
        return self.with_chance(values)[0]

    def with_chance(self, values: Array, embedded: list[Points] | None = None) -> Array:
        """Those scores and their chance levels: (2, N, against). `embedded` collects the points."""
        present = self.measure.present
        results = np.empty((2, len(values), self.against.squares.shape[1]))
        for part in chunks(len(values), VALUES_AT_ONCE // values.shape[1]):
            points = self.space.embed(self.measure.prepare(values[part]))
            if embedded is not None:
                embedded.append(points)
            results[:, part] = self.measure.scores(self.space, points, self.against)[:, 0]
            if self.measure.transform or not self.measure.linear:  # sorting hides a NaN
                kept = values[part] if present.all() else values[part][:, present]
                results[:, part][:, np.isnan(kept.max(axis=1))] = np.nan
        return results


def by_pairs(known: Array) -> list[list[int]]:
    """The rows of (N, pairs) in sets that know the same pairs."""
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(known, axis=1)):
        alike.setdefault(pattern.tobytes(), []).append(row)
    return list(alike.values())


def score_each(values: Array, against: RDMs, comparison: Comparison) -> Array:
    """Score each of `values` (N, pairs) on the pairs that it and all of `against` have."""
    finite = np.isfinite(values) & np.isfinite(against.values.sum(axis=0))
    scores, alike = np.empty((len(values), len(against))), by_pairs(finite)
    for rows in alike:
        scorer = Scorer(comparison.measure(against.conditions, finite[rows[0]]), against.values)
        scorer.refuse_flat(against.names)
        scores[rows] = scorer(values if len(alike) == 1 else values[rows])
    return scores


@checked
def compare(
    rdms: RDMs,
    models: Fixed,
    comparator: str = "whitened_pearson",
    *,
    transform: str | Transform | None = None,
    control_for: Fixed | None = None,
    sigma_k: Any = None,
    cells: Cells | None = None,
) -> Array:
    """The score of each RDM for each model: (RDMs, models), with conditions matched by label.

    An RDM is scored on the pairs that it and the model have, and that count under `cells`.
    `transform` applies to data and
    models alike. The models `control_for` are partialled out of both. `sigma_k` is the covariance
    of the noise between conditions, for the whitened comparators: a labelled data frame, or an
    array in the order of `rdms.conditions`.
    """
    comparison = Comparison(comparator, transform, control_for, sigma_k, rdms.conditions, cells)
    aligned = align(comparison.expanded(models), rdms.conditions)
    scores = np.empty((len(rdms), len(aligned)))
    for which in by_pairs(np.isfinite(aligned.values)):
        scores[:, which] = score_each(rdms.values, aligned[which], comparison)
    if (flat := np.isnan(scores).any(axis=1)).any():
        raise InputError(
            f"RDM {listing(np.array(rdms.names)[flat])} is the same for every pair of conditions, "
            f"so {comparator} is undefined for it. Leave it out."
        )
    return scores
