"""Representational dissimilarity matrices with their labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from rsa_core.base import Array, InputError, as_numbers, check_choice, given_labels, listing
from rsa_core.base.arguments import converted
from rsa_core.base.arrays import pair_indices, pair_position, to_square
from rsa_core.base.labels import as_labels, codes, distinct, find, repeated, rows_by_index

ASYMMETRY_TOLERANCE = 1e-4  # of the largest value: room for rounding in a saved table


class RDMs:
    """A stack of RDMs over the same conditions.

    `values` may be (n, pairs), (n, K, K) or one square, and is kept as (n, pairs) in SciPy's
    condensed order. A square data frame is matched to `conditions` by its labels.
    NaN marks a pair without a value. `names` says whose each RDM is: a subject, region or model.
    `info` says how the RDMs were made, and `notes` what was left out.
    """

    def __init__(
        self,
        values: ArrayLike,
        conditions: Iterable[object],
        names: Iterable[object] | None = None,
        info: Mapping[str, Any] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.conditions = given_labels(conditions, "conditions")
        if len(self.conditions) < 2:
            raise InputError(f"An RDM needs two conditions or more, not {len(self.conditions)}.")
        if twice := repeated(self.conditions):
            raise InputError(f"Conditions must differ, but {listing(twice)} stands twice or more.")
        names = [names] if isinstance(names, str) else names
        given = None if names is None else given_labels(names, "names")
        array = _in_order(values, self.conditions)
        if array.shape == (3, 3) and len(self.conditions) == 3 and _is_one_square(array, given):
            array = array[None]
        self.values = np.ascontiguousarray(_condense(array, self.conditions))
        self.names = as_labels(range(1, len(self) + 1)) if given is None else given
        if len(self.names) != len(self):
            raise InputError(f"There are {len(self.names)} names for {len(self)} RDMs.")
        self.info = converted(info, Mapping[str, Any] | None, "info") or {}
        self.notes = converted(notes, Sequence[str], "notes")
        self.bias: Array | None = None  # like `values`: the part that a GLM's design explains

    def without_bias(self) -> RDMs:
        """These RDMs less what the design explains, where that is known."""
        if self.bias is None:
            return self
        return RDMs(self.values - self.bias, self.conditions, self.names, self.info, self.notes)

    def _derived(self, change: Callable[[Array], Any], conditions: Any, names: Any) -> RDMs:
        """Other RDMs, by a linear change that applies to the values and their bias alike."""
        rdms = RDMs(change(self.values), conditions, names, self.info, self.notes)
        rdms.bias = None if self.bias is None else np.array(change(self.bias))
        return rdms

    @classmethod
    def accept(cls, given: Any) -> RDMs | None:
        """For public functions: from a labelled square data frame, or a list or dict of either."""
        if hasattr(given, "columns"):
            return cls(given, given.index) if given.shape[0] == given.shape[1] else None
        if not isinstance(given, list | tuple | Mapping) or not given:
            return None
        items = given.values() if isinstance(given, Mapping) else given
        parts = [converted(item, cls, "Each item") for item in items]
        if isinstance(given, Mapping):
            names = [name for name, part in zip(given, parts, strict=True) for _ in part.names]
            return cls.concatenate(parts, names)
        stack = cls.concatenate(parts)
        if len(parts) > 1 and len(set(stack.names)) == 1:
            raise InputError(
                f'All these RDMs are named "{stack.names[0]}", so they may be subjects or the '
                "sessions of one. Give a dict by subject, or join sessions with RDMs.concatenate."
            )
        return stack

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[RDMs]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, which: str | int | slice | Sequence[int] | Sequence[str] | Array) -> RDMs:
        """Some of the RDMs, by name or position."""
        if isinstance(which, str):
            check_choice("RDM", which, self.names)
            which = [i for i, name in enumerate(self.names) if name == which]
        elif isinstance(which, list) and which and all(isinstance(name, str) for name in which):
            return RDMs.concatenate([self[str(name)] for name in which])
        rows = np.atleast_1d(np.arange(len(self))[cast(Any, which)]).astype(int)
        names = [self.names[i] for i in rows]
        return self._derived(lambda values: values[rows], self.conditions, names)

    def square(self) -> Array:
        """The RDMs as (n, K, K)."""
        return to_square(self.values, len(self.conditions))

    def reindex(self, conditions: Sequence[str]) -> RDMs:
        """The RDMs over these conditions, in this order. Pairs with an unknown one are NaN."""
        conditions = given_labels(conditions, "conditions")
        if conditions == self.conditions:
            return self
        found = np.array([-1 if i is None else i for i in find(conditions, self.conditions)], int)
        i, j = (found[side] for side in pair_indices(len(found)))
        known = (i >= 0) & (j >= 0)
        pairs = np.where(known, pair_position(i, j, len(self.conditions)), 0)
        return self._derived(lambda v: np.where(known, v[:, pairs], np.nan), conditions, self.names)

    def mean_by_name(self) -> RDMs:
        """One RDM for each name: the mean of the values that its RDMs have."""
        names, group = distinct(self.names), np.array(codes(self.names))
        if len(names) == len(self):
            return self
        rows = [group == i for i in range(len(names))]
        return self._derived(lambda v: [mean_rdm(v[r]) for r in rows], self.conditions, names)

    @classmethod
    def concatenate(cls, parts: Sequence[RDMs], names: Iterable[object] | None = None) -> RDMs:
        """Stack RDMs by label, over every condition that any of them has."""
        if not (parts := converted(parts, Sequence[RDMs], "parts")):
            raise InputError("There are no RDMs to join. Give a list of one or more.")
        estimator, *others = {part.info.get("estimator") for part in parts}
        conditions: list[str] = []
        for part in parts:
            found = find(part.conditions, conditions)
            conditions += [c for c, i in zip(part.conditions, found, strict=True) if i is None]
        unnamed = (part.names == as_labels(range(1, len(part) + 1)) for part in parts)
        if names is None and all(unnamed):
            names = range(1, sum(map(len, parts)) + 1)  # unnamed RDMs stay apart
        parts = [part.reindex(conditions) for part in parts]
        stack = cls(
            np.concatenate([part.values for part in parts]),
            conditions,
            [name for part in parts for name in part.names] if names is None else names,
            info={"estimator": estimator} if estimator and not others else None,
            notes=distinct(note for part in parts for note in part.notes),
        )
        if any(part.bias is not None for part in parts):
            stack.bias = np.concatenate([0 * p.values if p.bias is None else p.bias for p in parts])
        return stack

    def __repr__(self) -> str:
        return f"<RDMs: {listing(self.names, 4)} over {len(self.conditions)} conditions>"


def mean_rdm(values: Array) -> Array:
    """The mean (pairs,) of RDMs (n, pairs), over those that have each pair."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def _in_order(values: Any, conditions: list[str]) -> Array:
    """A square data frame is matched to the conditions by its labels, on both sides."""
    array, n = np.array(as_numbers(values, "distances"), float), len(conditions)
    if not hasattr(values, "columns") or array.shape != (n, n):
        return array
    if n == 3 and None in find(conditions, as_labels(values.columns)):  # they may be the pairs
        return array
    rows = rows_by_index(values, conditions, "the RDM")
    columns = rows_by_index(values.T, conditions, "the RDM's columns")
    return array[rows or columns or slice(None)][:, columns or rows or slice(None)]


def _is_one_square(array: Array, names: list[str] | None) -> bool:
    """Three conditions have three pairs, so (3, 3) may also be three RDMs."""
    if names is not None:
        return len(names) == 1
    symmetric = np.allclose(array, array.T, ASYMMETRY_TOLERANCE, 0, equal_nan=True)
    sizes = np.abs(np.nan_to_num(array))
    return symmetric and sizes.diagonal().max() <= ASYMMETRY_TOLERANCE * sizes.max()


def _condense(values: Array, conditions: list[str]) -> Array:
    n = len(conditions)
    n_pairs = n * (n - 1) // 2
    if np.isinf(values).any():
        raise InputError("An RDM holds an infinite value. Mark a pair without a value as n/a.")
    if values.ndim in (1, 2) and values.shape[-1] == n_pairs:
        return np.atleast_2d(values)
    if values.ndim not in (2, 3) or values.shape[-2:] != (n, n):
        shapes = f"(n, {n_pairs}) or (n, {n}, {n})"
        raise InputError(f"RDMs over {n} conditions need the shape {shapes}, not {values.shape}.")
    first, second = pair_indices(n)
    values = values.reshape(-1, n, n)
    upper, lower = values[:, first, second], values[:, second, first]
    largest = np.nanmax(np.abs(upper), axis=1, keepdims=True, initial=0)
    differs = np.abs(upper - lower) > ASYMMETRY_TOLERANCE * largest
    if differs.any():
        rdm, pair = np.argwhere(differs)[0]
        raise InputError(
            f'The RDM is not symmetric: "{conditions[first[pair]]}" to '
            f'"{conditions[second[pair]]}" is {upper[rdm, pair]:g} one way and '
            f"{lower[rdm, pair]:g} the other. Correct it, or average the two halves."
        )
    halves = np.fmin(upper, lower), np.fmax(upper, lower)  # an empty half takes the other's values
    return np.ascontiguousarray((halves[0] + halves[1]) / 2)
