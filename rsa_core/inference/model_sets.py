"""Models of all kinds, as one stack of RDMs over the data's conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Self

import numpy as np

from rsa_core.base import Array, InputError, listing, repeated
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.spaces import Points, Space
from rsa_core.inference.models import Flexible, Models, SubjectModel, align
from rsa_core.inference.sample import own_pairs
from rsa_core.rdms import RDMs


@dataclass(frozen=True)
class ModelSet:
    """Models over the data's conditions. Each is some `rows` of one stack of RDMs."""

    names: list[str]
    rdms: RDMs
    rows: list[slice]
    supports: list[Array | None]  # None for a fixed model, which has one row or one a subject

    @classmethod
    def of(cls, models: Models, conditions: Sequence[str], subjects: Sequence[str] = ()) -> Self:
        given = list(models) if isinstance(models, Sequence) else [models]
        fixed = [model for model in given if not isinstance(model, Flexible | SubjectModel)]
        aligned = align(fixed, conditions) if fixed or not given else None
        shared = count()
        names: list[str] = []
        stack: list[RDMs] = []
        supports: list[Array | None] = []
        for model in given:
            if isinstance(model, Flexible):
                stack.append(align(model.components, conditions))
                names.append(model.name)
                supports.append(model.supports)
            elif isinstance(model, SubjectModel):
                stack.append(own_pairs(align(model.of(subjects), conditions)))
                stack[-1].names = [f"{model.name}, {subject}" for subject in subjects]
                names.append(model.name)
                supports.append(None)
            else:
                assert aligned is not None
                for _ in range(len(model)):
                    stack.append(aligned[next(shared)])
                    names += stack[-1].names
                    supports.append(None)
        if twice := repeated(names):
            raise InputError(f"Several models are named {listing(twice)}. Give each its own name.")
        edges = np.cumsum([0, *map(len, stack)]).tolist()
        rdms = RDMs.concatenate(stack, [name for part in stack for name in part.names])
        return cls(names, rdms, [slice(a, b) for a, b in pairwise(edges)], supports)

    @property
    def flexible(self) -> list[int]:
        return [i for i, supports in enumerate(self.supports) if supports is not None]

    def only(self, which: Sequence[int], subject: int | None = None) -> ModelSet:
        """Some of the models; with the number of a `subject`, as that one has them."""
        parts = [self.rdms[self.rows[i]] for i in which]
        supports = [self.supports[i] for i in which]
        if subject is not None:
            parts = [
                p if s is not None else p[subject % len(p)]
                for p, s in zip(parts, supports, strict=True)
            ]
        rows = [slice(*edges) for edges in pairwise(np.cumsum([0, *map(len, parts)]).tolist())]
        rdms = RDMs.concatenate(parts, [name for part in parts for name in part.names])
        return ModelSet([self.names[i] for i in which], rdms, rows, supports)

    def known(self) -> Array:
        """Whether each model has each pair: (models, pairs)."""
        return np.array([np.isfinite(self.rdms.values[rows]).all(axis=0) for rows in self.rows])

    def scores(self, measure: Measure, space: Space, data: Points, fixed: Points) -> Array:
        """Each subject's scores and chance levels: (2, draws, S, fixed models)."""
        edges = list(pairwise(np.cumsum([0, *(r.stop - r.start for r in self._fixed_rows)])))
        if len(edges) == fixed.squares.shape[1]:
            return measure.scores(space, data, fixed)
        columns = []
        for model in (fixed.take(slice(*rows)) for rows in edges):
            if model.squares.shape[1] == 1:
                columns.append(measure.scores(space, data, model)[..., 0])
            else:
                columns.append(measure.paired_scores(space, data, model))
        return np.stack(columns, axis=-1)

    def fixed(self) -> RDMs:
        rows = np.arange(len(self.rdms))
        return self.rdms[[i for span in self._fixed_rows for i in rows[span]]]

    def by_model(self, scores: Array) -> Array:
        """From scores (..., S, rows of `fixed`), each subject's for each fixed model."""
        sizes = np.array([rows.stop - rows.start for rows in self._fixed_rows], int)
        if (sizes == 1).all():
            return scores
        subjects = np.arange(scores.shape[-2])[:, None]
        return scores[..., subjects, np.cumsum(sizes) - sizes + subjects % sizes]

    @property
    def _fixed_rows(self) -> list[slice]:
        return [rows for rows, s in zip(self.rows, self.supports, strict=True) if s is None]
