"""The design of a regression over subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, counted, listing, natural


@dataclass(frozen=True)
class Terms:
    """A design without its constant, for the subjects that have every covariate."""

    subjects: list[str]
    names: list[str]
    values: list[list[float]]  # (subjects, terms)

    @classmethod
    def of(cls, subjects: Sequence[str], columns: Mapping[str, Sequence[Any]]) -> Terms:
        """A column of numbers is a term. Of text, each level is one against the first."""
        import pandas as pd

        rows = [i for i in range(len(subjects)) if not any(pd.isna(c[i]) for c in columns.values())]
        terms: dict[str, list[float]] = {}
        for name, column in columns.items():
            values = [column[i] for i in rows]
            if len(set(values)) < 2:
                raise InputError(
                    f'"{name}" does not vary over the subjects that have all covariates.'
                )
            if not any(isinstance(value, str) for value in values):
                terms[name] = list(map(float, values))
                continue
            first, *levels = sorted(set(map(str, values)), key=natural)
            terms |= {f"{name}: {x} − {first}": [float(v == x) for v in values] for x in levels}
        design = np.column_stack([np.ones(len(rows)), *terms.values()])
        if not estimable(design):
            raise InputError(
                f"{counted(len(rows), 'subject')} cannot tell the terms {listing(terms)} apart. "
                "Each group needs two subjects, and no covariate may follow from the others. Use "
                "fewer."
            )
        return cls([subjects[i] for i in rows], list(terms), design[:, 1:].tolist())

    @property
    def design(self) -> Array:
        return np.column_stack([self.values, np.ones(len(self.subjects))])


def estimable(design: Array) -> bool:
    if len(design) < design.shape[1] + 2 or np.linalg.matrix_rank(design) < design.shape[1]:
        return False
    return bool(np.vecdot(design, np.linalg.pinv(design).T).max() < 1 - 1e-9)
