"""Users' matrices over conditions: square, triangular or condensed, with labels or an order."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, distinct, find, limits, listing, repeated, spellings
from rsa_core.base.arrays import to_square
from rsa_core.base.labels import match
from rsa_core.io.array_files import ARRAYS, own_labels, read_arrays
from rsa_core.io.guesses import guess
from rsa_core.io.tables import Table, check_conditions, is_number, read_rows, read_table

LABEL_VARIABLES = ("stimuli", "conditions", "conds", "labels")  # in a MATLAB file
NEEDS_ORDER = (
    'must be square and labelled, or come with the order of its conditions. Give them as "order", '
    'or put them in its first row and first column, with "condition" in the corner.'
)


class Squares(NamedTuple):
    values: Array  # (matrices, K, K), with NaN where the file has no value
    conditions: list[str]
    names: list[str]


def read_squares(path: Path, order: Sequence[str] | None = None, key: str | None = None) -> Squares:
    _check_labels(path, list(order or ()))
    if path.suffix.lower() not in ARRAYS:
        check_conditions(path, key, matrix=True)
        if order is None or _names_some(path, order, key):
            conditions, values = _labelled(read_table(path, sheet=key))
            return Squares(values[None], conditions, [path.stem])
    arrays, texts = read_arrays(path, key)
    labels = {name: _labels_of(path, name, arrays[name], texts, order) for name in arrays}
    if not any(labels.values()):
        raise InputError(f'{path} has no labels. Give its conditions in order, as "order".')
    stacks = {n: s for n, x in labels.items() if x and (s := _stack(arrays[n], len(x))) is not None}
    if not stacks:
        k = len(order or ())
        raise InputError(
            f'{path} has shape {next(iter(arrays.values())).shape}, and "order" lists {k} '
            f"conditions, which need {k} × {k} values, or {k * (k - 1) // 2} pairs. Correct one."
        )
    conditions = labels[next(iter(stacks))]
    _check_labels(path, conditions)
    guess(path, "labels", 'from "order"' if conditions == order else "from the file")
    shape = np.squeeze(arrays[next(iter(stacks))]).shape
    form = "square" if shape.count(len(conditions)) > 1 else "condensed or triangular"
    guess(path, "layout", f"{form}, {' × '.join(map(str, shape))}")
    for name in (name for name in stacks if labels[name] != conditions):
        found = match(conditions, labels[name], f'"{name}" in {path}')
        stacks[name] = stacks[name][:, found][:, :, found]
    names = []
    for name, stack in stacks.items():
        names += [name] if len(stack) == 1 else [f"{name}-{i}" for i in range(len(stack))]
    return Squares(np.concatenate(list(stacks.values()), dtype=float), conditions, names)


def dissimilarities(values: Array, kind: str) -> Array:
    """Square matrices (n, K, K) of some kind, as dissimilarities."""
    if kind == "confusion":
        totals = values.sum(axis=2, keepdims=True)
        if not ((values >= 0).all() and (totals > 0).all()):
            raise InputError(
                "A confusion matrix needs every count, and some in each row. Add them."
            )
        return 1 - (values / totals + (values / totals).mT) / 2
    below = np.tri(values.shape[1], k=-1, dtype=bool)
    for square in values:  # a triangle that is all zeros is one that was not filled in
        if empty := [half for half in (below, below.T) if not square[half].any()]:
            square[empty[0]] = np.nan
    if kind == "similarity":
        return np.fmax.reduce(values, axis=(1, 2), keepdims=True) - values
    diagonal = values.diagonal(axis1=1, axis2=2)
    if len(below) > 1 and (diagonal > 0).all() and (diagonal >= np.fmax.reduce(values, 2)).all():
        raise InputError(
            "It is largest on its diagonal, so it holds similarities. For a model, set kind to "
            "similarity or confusion. Otherwise convert them, with 0 on the diagonal."
        )
    return values


def _names_some(path: Path, order: Sequence[str], sheet: str | None) -> bool:
    """Whether the top of a table has labels from `order`."""
    words = [c for row, _ in read_rows(path, sheet, most=5) for c in row if not is_number(c)]
    return len(order) - find(order, distinct(words)).count(None) >= 2


def _labels_of(
    path: Path, name: str, array: Array, texts: dict[str, list[str]], order: Sequence[str] | None
) -> list[str]:
    """An array's labels: from a list of texts beside it, or else the `order`."""
    fitting = {k: _stems(v, order) for k, v in texts.items() if _stack(array, len(v)) is not None}
    if (partner := name.replace("rdmutv", "stimuli")) in fitting:  # as Meadows pairs them
        return own_labels(path, fitting[partner], order)
    if order:
        lists = {tuple(v) for v in fitting.values() if None not in find(v, order)}
    else:
        lists = {tuple(v) for k, v in fitting.items() if k.lower() in LABEL_VARIABLES}
    if len(lists) > 1:
        raise InputError(f"{path} has several lists of labels: {listing(fitting)}. Keep one.")
    return list(lists.pop() if lists else order or ())


def _stems(labels: list[str], order: Sequence[str] | None) -> list[str]:
    """Stimuli go by their files' names without the type, unless `order` has it."""
    stems = [re.sub(r"\.[a-z][a-z0-9]{2,3}$", "", label, flags=re.IGNORECASE) for label in labels]
    return labels if repeated(stems) or set(labels) & set(order or ()) else stems


def _check_labels(path: Path, labels: list[str]) -> None:
    limits.check(len(labels), limits.CONDITIONS, f"{path} has {{}} conditions", "Leave some out.")
    if twice := repeated(labels):
        raise InputError(f"{path}: the label {listing(twice)} stands twice. Make each unique.")


def _stack(array: Array, k: int) -> Array | None:
    """An array as (n, K, K), if its shape allows."""
    array, n_pairs = np.squeeze(array), k * (k - 1) // 2
    if array.ndim in (2, 3) and array.shape[-2:] == (k, k):
        return array.reshape(-1, k, k)
    if array.ndim == 3 and array.shape[:2] == (k, k):
        return np.moveaxis(array, 2, 0)
    if array.ndim in (1, 2) and array.shape[-1] == n_pairs:
        squares = to_square(np.atleast_2d(array).astype(float), k)
        return np.where(np.eye(k, dtype=bool), np.nan, squares)
    if array.shape == (k - 1, k - 1) and np.isnan(array[np.triu_indices(k - 1, 1)]).all():
        return np.pad(array, [(1, 0), (0, 1)], constant_values=np.nan)[None]
    return None


def _labelled(table: Table) -> tuple[list[str], Array]:
    path, header = table.path, table.header
    # The labels' column is the one that names the others; as a rule it is the first.
    corner = next((i for i, name in enumerate(header) if name.lower() in ("", "condition")), 0)
    columns = [i for i in range(len(header)) if i != corner]
    across, down = [header[i] for i in columns], table.column(corner)
    if len(down) == len(header) and header[corner] and all(map(is_number, filter(None, down))):
        _check_labels(path, header)  # only the columns are labelled, as a data frame saves it
        guess(path, "labels", "in the header")
        guess(path, "layout", "square")
        return header, table.numbers(range(len(header)))
    three_columns = len(header) == 3 and not any(map(is_number, header))
    if three_columns and len(down) > 2 and not set(header[1:]) <= set(down):
        return _pairs(table)
    if len(header) == 1 or is_number(header[corner]):
        raise InputError(f"{path} {NEEDS_ORDER}")
    down = table.row_labels(corner)
    _check_labels(path, across)
    _check_labels(path, down)
    found = find(down, across)
    if None not in found and len(across) == len(down):
        guess(path, "layout", "square")
        return down, table.numbers([columns[i] for i in found if i is not None])
    if found.count(None) == len(down) and min(len(down), len(across)) > 1:
        guess(path, "layout", "rectangular, with other conditions in its rows than in its columns")
        whole = np.full((len(down) + len(across),) * 2, np.nan)
        whole[: len(down), len(down) :] = table.numbers(columns)
        return [*down, *across], np.fmax(whole, whole.T)
    values = table.numbers(columns) if len(across) == len(down) else np.zeros((2, 2))
    for first, second, lower in ((across, down, values), (down, across, values.T)):
        if first[1:] == second[:-1] and np.isnan(lower[np.triu_indices(len(lower), 1)]).all():
            guess(path, "layout", "a triangle without its diagonal")
            return [*first, second[-1]], np.pad(lower, [(1, 0), (0, 1)], constant_values=np.nan)
    raise InputError(
        f"{path} must be square, with the same labels in its first row and first column. "
        f"These are on one side only: {listing(sorted(set(across) ^ set(down)))}."
    )


def _pairs(table: Table) -> tuple[list[str], Array]:
    """From a row for each pair: two conditions, then their value."""
    *columns, value = table.pair_columns()
    sides = list(map(table.labels, columns))
    guess(table.path, "labels", f"in columns {columns[0] + 1} and {columns[1] + 1}")
    guess(table.path, "layout", "a row for each pair")
    usual = spellings(zip(*sides, strict=True))
    pairs = [(usual.get(a, a), usual.get(b, b)) for a, b in zip(*sides, strict=True)]
    conditions = distinct(label for pair in pairs for label in pair)
    _check_labels(table.path, conditions)
    if twice := repeated(f"{a} to {b}" for a, b in pairs):
        raise InputError(f"{table.path}: the pair {listing(twice)} stands twice. Keep one.")
    counts = Counter(label for pair in pairs for label in pair)
    if len(pairs) > 3 and (lone := [label for label, n in counts.items() if n == 1]):
        raise InputError(f"{table.path}: {listing(lone)} is in one pair only. Check its spelling.")
    position = {label: i for i, label in enumerate(conditions)}
    values = np.full((len(conditions), len(conditions)), np.nan)
    first, second = np.array([[position[a], position[b]] for a, b in pairs]).T
    values[first, second] = table.numbers([value])[:, 0]
    return conditions, values
