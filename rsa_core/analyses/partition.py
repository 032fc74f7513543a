"""Least squares from correlations: betas, R², and the unique and shared parts of that."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from rsa_core.base import Array, InputError, check_choice, listing
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.geometry.spaces import BuresSpace, LinearSpace

MOST_SHARING = 4  # sets of models whose every shared part is given
HIGH_INFLATION = 5
Families = Mapping[str, Sequence[str]]


def regression_comparator(name: str) -> str:
    """The correlation that has a comparator's space. A regression always has an intercept."""
    check_choice("comparator", name, COMPARATORS)
    comparator = COMPARATORS[name]
    if comparator.whitened or comparator.kind is BuresSpace:
        return "whitened_pearson"
    return "pearson" if comparator.kind is LinearSpace else "spearman"


class Partition:
    """The sets of models whose parts are wanted: each model, and each family.

    Methods take the models' correlations with each other, `gram` (..., M, M), and with the data,
    `r` (..., M).
    """

    def __init__(self, names: Sequence[str], families: Families | None) -> None:
        self.models, families = list(names), families or {}
        self.sets = {name: [i] for i, name in enumerate(names)}
        for family, members in families.items():
            if family in names or not members:
                raise InputError(f'The family "{family}" needs members, and a name of its own.')
            for member in members:
                check_choice("fixed model", member, names)
            self.sets[family] = sorted({self.models.index(member) for member in members})
        grouped = {member for members in families.values() for member in members}
        self.sharing = [*families, *(name for name in names if name not in grouped)]

    def inflation(self, gram: Array) -> Array:
        """The factor by which the other models inflate the variance of each beta."""
        values, vectors = np.linalg.eigh(gram)
        if (dependent := values < 1e-8).any():
            involved = (np.abs(vectors * dependent[..., None, :]) > 1e-3).any(axis=-1)
            names = np.array(self.models)[involved.reshape(-1, len(self.models)).any(axis=0)]
            raise InputError(
                f"The models {listing(names)} are collinear: one follows from the others, so their "
                "variance inflation is infinite. Leave one out."
            )
        return np.linalg.inv(gram).diagonal(axis1=-2, axis2=-1)

    def notes(self, inflation: Array) -> list[str]:
        pairs = zip(self.models, inflation, strict=True)
        high = ", ".join(f'"{name}" ({vif:.1f})' for name, vif in pairs if vif > HIGH_INFLATION)
        return (
            [f"These models are collinear, with this variance inflation: {high}."] if high else []
        )

    def r2(self, gram: Array, r: Array, without: Sequence[int] = ()) -> Array:
        kept = [i for i in range(r.shape[-1]) if i not in without]
        inverse = np.linalg.inv(gram[..., kept, :][..., kept])
        return np.vecdot(r[..., kept], np.matvec(inverse, r[..., kept]))

    def unique(self, gram: Array, r: Array) -> Array:
        """R² less R² without each of the `sets`: (..., sets)."""
        whole = self.r2(gram, r)
        return np.stack([whole - self.r2(gram, r, rows) for rows in self.sets.values()], axis=-1)

    def shared(self, gram: Array, r: Array) -> dict[str, Array]:
        """Commonality analysis: the part of R² that just these sets have, and all of them have."""
        if not 1 < len(self.sharing) <= MOST_SHARING:
            return {}

        def subsets(names: Sequence[str]) -> list[tuple[str, ...]]:
            return [some for n in range(len(names) + 1) for some in combinations(names, n)]

        explained = {}
        for some in subsets(self.sharing):
            used = {i for name in some for i in self.sets[name]}
            explained[frozenset(some)] = self.r2(gram, r, list(set(range(r.shape[-1])) - used))
        parts = {}
        for these in subsets(self.sharing)[1:]:
            others = frozenset(self.sharing) - set(these)
            terms = [
                -((-1) ** len(some)) * explained[others.union(some)] for some in subsets(these)
            ]
            parts[" & ".join(these)] = np.sum(terms, axis=0)
        return parts
