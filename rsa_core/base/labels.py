"""Labels of conditions, runs and subjects, and how they are matched."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np

from rsa_core.base.errors import InputError, counted, listing

MISSING_IN_PYTHON = ("None", "nan", "<NA>", "np.float64(nan)", "np.float32(nan)")


def as_labels(items: Iterable[object]) -> list[str]:
    return [normalize("NFC", str(item)).strip() for item in items]


def given_labels(items: Any, name: str) -> list[str]:
    """A user's labels: a list, array or series of texts or numbers, of which none is missing."""
    if getattr(items, "ndim", 1) == 2 and items.shape[1] == 1:
        items = np.ravel(items)
    listed = isinstance(items, Iterable) and getattr(items, "ndim", 1) == 1
    if not listed or isinstance(items, set | bytes):
        raise InputError(f"The {name} must be a list of labels, not a {type(items).__name__}.")
    items = list(items)
    for item in (item for item in items if type(item) is not str):
        if not isinstance(item, Hashable) or repr(item) in MISSING_IN_PYTHON:
            raise InputError(f"The {name} hold {repr(item)[:40]}. Give a text or number for each.")
    return as_labels(items)


def distinct(labels: Iterable[str]) -> list[str]:
    """Each label once, in order of first appearance."""
    return list(dict.fromkeys(labels))


def repeated(labels: Iterable[str]) -> list[str]:
    return [label for label, count in Counter(labels).items() if count > 1]


def codes(labels: Sequence[str]) -> list[int]:
    """The position of each label among the distinct ones."""
    position = {label: i for i, label in enumerate(distinct(labels))}
    return [position[label] for label in labels]


@lru_cache(2**16)
def natural(label: str) -> tuple[list[object], str]:
    """A sort key under which "img2" comes before "img10"."""
    parts = re.split(r"(\d+)", label.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], label


def folded(label: str) -> str:
    """What the spellings of a label share: "Face_4.0" and "face_4" give the same."""
    return re.sub(r"(?<=\d)\.0+(?=_|$)", "", label.casefold()) if "." in label else label.casefold()


def find(wanted: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """The position of each wanted label. Its spelling counts only where it tells labels apart."""
    exact = {label: i for i, label in enumerate(available)}
    if exact.keys() >= set(wanted):
        return [exact[label] for label in wanted]
    alike = defaultdict(list)
    for i, label in enumerate(available):
        alike[folded(label)].append(i)
    spellings = Counter(map(folded, set(wanted)))

    def position(label: str) -> int | None:
        key = folded(label)
        unique = spellings[key] == len(alike[key]) == 1
        return exact.get(label, alike[key][0] if unique else None)

    return [position(label) for label in wanted]


def match(wanted: Sequence[str], available: Sequence[str], owner: str) -> list[int]:
    """The position of each of the data's conditions among those of `owner`, which needs all."""
    found = find(wanted, available)
    missing = [label for label, i in zip(wanted, found, strict=True) if i is None]
    if missing:
        taken = set(found)
        spare = [label for i, label in enumerate(available) if i not in taken]
        near = distinct(n for label in missing[:8] for n in get_close_matches(label, spare, n=1))
        raise InputError(
            f"{owner} lacks {counted(len(missing), 'condition')} of the data: {listing(missing)}. "
            + (f"It has {listing(near or spare)}. " if spare else "")
            + "Add or rename them, or leave them out with data.exclude_conditions."
        )
    return [i for i in found if i is not None]


def spellings(runs: Iterable[Iterable[str]]) -> dict[str, str]:
    """A map from spellings of a label to its shortest, or else commonest, as from "4.0" to "4".

    Spellings that occur together in one run are different labels, as "a" and "A" may be.
    """
    counts: Counter[str] = Counter()
    apart: set[str] = set()
    for labels in map(set, runs):
        counts.update(labels)
        apart.update(repeated(map(folded, labels)))
    usual = {folded(x): x for x in sorted(counts, key=lambda x: (-len(x), counts[x], x))}
    merged = {label: usual[folded(label)] for label in counts if folded(label) not in apart}
    return {rare: common for rare, common in sorted(merged.items()) if rare != common}


def respelt(usual: Mapping[str, str]) -> list[str]:
    """A note on each of the `spellings` of conditions."""
    return [f'Read the condition "{rare}" as "{label}".' for rare, label in usual.items()]


def rows_by_index(table: object, conditions: Iterable[object], what: str) -> list[int] | None:
    """The row of each condition in a pandas table. None if its index only numbers its rows."""
    index: Any = getattr(table, "axes", [None])[0]
    if index is None or (hasattr(conditions, "axes") and index.equals(conditions.axes[0])):
        return None
    labels, wanted = as_labels(index), as_labels(conditions)
    found = find(wanted, labels)
    numbered = index.dtype.kind in "iu"
    if labels == wanted:
        return list(range(len(labels)))
    if numbered and (None in found or hasattr(index, "step")):  # the latter is a RangeIndex
        return None
    if twice := repeated(labels):
        raise InputError(f"The index of {what} has {listing(twice)} twice. Keep one row for each.")
    if missing := [label for label, i in zip(wanted, found, strict=True) if i is None]:
        raise InputError(
            f"The index of {what} lacks the conditions {listing(missing)}. Label its rows by "
            "condition, or give .to_numpy() if they are in the conditions' order."
        )
    return [i for i in found if i is not None]
