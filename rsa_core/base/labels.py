"""Labels of conditions, runs and subjects, and how they are matched."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from unicodedata import normalize

from rsa_core.base.errors import InputError, counted, listing


def as_labels(items: Iterable[object]) -> list[str]:
    return [normalize("NFC", str(item)).strip() for item in items]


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


def find(wanted: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """The position of each wanted label. Letter case counts only where it tells labels apart."""
    exact = {label: i for i, label in enumerate(available)}
    folded = defaultdict(list)
    for i, label in enumerate(available):
        folded[label.casefold()].append(i)
    spellings = Counter(label.casefold() for label in set(wanted))

    def position(label: str) -> int | None:
        key = label.casefold()
        unique = spellings[key] == len(folded[key]) == 1
        return exact.get(label, folded[key][0] if unique else None)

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
    """A map from rarer spellings of a label to its commonest, where they differ only in case.

    Spellings that occur together in one run are different labels, as "a" and "A" may be.
    """
    counts: Counter[str] = Counter()
    apart: set[str] = set()
    for labels in map(set, runs):
        counts.update(labels)
        apart.update(repeated(label.casefold() for label in labels))
    usual = {label.casefold(): label for label in sorted(counts, key=lambda x: (counts[x], x))}
    merged = {label: usual[label.casefold()] for label in counts if label.casefold() not in apart}
    return {rare: common for rare, common in sorted(merged.items()) if rare != common}
