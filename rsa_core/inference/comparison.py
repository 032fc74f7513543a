"""Scores of RDMs against fixed models."""

import numpy as np

from rsa_core.arrays import Array, chunks
from rsa_core.errors import InputError, listing
from rsa_core.geometry.comparators import LinearSpace, get_comparator
from rsa_core.geometry.weights import Weights
from rsa_core.inference.models import Models, align
from rsa_core.rdms import RDMs

VALUES_AT_ONCE = 2**17  # keeps a batch of RDMs in the processor's cache


class Scorer:
    """Models embedded once, to score any number of RDMs that have the `present` pairs."""

    def __init__(
        self, models: RDMs, comparator: str, present: Array, dtype: type = np.float64
    ) -> None:
        self.comparator = get_comparator(comparator)
        self.present = present & np.isfinite(models.values).all(axis=0)
        n_pairs = int(self.present.sum())
        if n_pairs < 3:
            raise InputError(
                f"Only {n_pairs} pairs of conditions have a value in the data and in every model. "
                "A comparison needs 3 or more."
            )
        self.space = self.comparator.space(
            Weights.once(len(models.conditions), self.present), dtype
        )
        prepared = self.comparator.prepare(models.values, self.present)
        self.models = self.space.embed(
            prepared.astype(dtype) if prepared.dtype == float else prepared
        )
        if (flat := np.isnan(self.models.squares[0])).any():
            raise InputError(
                f"Model {listing(np.array(models.names)[flat])} is the same for every pair of the "
                f"data's conditions, so {comparator} is undefined for it. Correct or remove it."
            )

    def __call__(self, values: Array) -> Array:
        """The scores (N, models) of RDMs (N, pairs). NaN where one is constant or lacks a pair."""
        scores = np.empty((len(values), self.models.squares.shape[1]))
        for part in chunks(len(values), VALUES_AT_ONCE // values.shape[1]):
            points = self.space.embed(self.comparator.prepare(values[part], self.present))
            scores[part] = self.space.scores(points, self.models)[0]
            if self.comparator.kind is not LinearSpace:  # sorting hides a NaN
                kept = values[part] if self.present.all() else values[part][:, self.present]
                scores[part][np.isnan(kept.max(axis=1))] = np.nan
        return scores


def compare(rdms: RDMs, models: Models, comparator: str = "whitened_pearson") -> Array:
    """The score of each RDM for each model: (RDMs, models), with conditions matched by label.

    An RDM is scored on the pairs that it and every model have.
    """
    aligned = align(models, rdms.conditions)
    finite = np.isfinite(rdms.values)
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(finite, axis=1)):
        alike.setdefault(pattern.tobytes(), []).append(row)
    scores = np.empty((len(rdms), len(aligned)))
    for rows in alike.values():
        scores[rows] = Scorer(aligned, comparator, finite[rows[0]])(rdms.values[rows])
    if (flat := np.isnan(scores).any(axis=1)).any():
        raise InputError(
            f"RDM {listing(np.array(rdms.names)[flat])} is the same for every pair of conditions, "
            f"so {comparator} is undefined for it. Leave it out."
        )
    return scores
