"""The subjects, runs and conditions that the settings choose."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from rsa_core.base import InputError, counted, distinct, find, listing, natural
from rsaflow.config.data import Data


def chosen_runs[Key](
    runs: Mapping[Key, Mapping[str, str]], data: Data
) -> tuple[set[Key], list[str]]:
    """Those that the settings keep of some runs, given with their entities; and notes."""
    bare = {key: {(k, plain(v)) for k, v in run.items() if v} for key, run in runs.items()}
    names = {key: "_".join(f"{k}-{v}" for k, v in run.items() if v) for key, run in runs.items()}
    subjects = {key: run["sub"] for key, run in runs.items()}
    kept, notes = set(runs), []
    for noun, entity, labels in (("subject", "sub", subjects), ("run", "run", names)):
        before = set(kept)
        for setting in (f"{noun}s", f"exclude_{noun}s"):
            found: set[Key] = set()
            for entry in getattr(data, setting):
                wanted = _entities(entry, entity)
                if not (named := {key for key in runs if wanted <= bare[key]}):
                    raise InputError(
                        f'data.{setting} names "{entry}", but the {noun}s are '
                        f"{listing(sorted(set(labels.values()), key=natural), 20)}. Correct it."
                    )
                found |= named
            if found:
                kept = kept - found if setting.startswith("exclude") else kept & found
            if runs and not kept:
                raise InputError(f"data.{setting} leaves no {noun}. Change it.")
        if gone := sorted({labels[key] for key in before - kept}, key=natural):
            notes.append(f"Left out {counted(len(gone), noun)} on request: {listing(gone, 50)}.")
    return kept, notes


def excluded_conditions(known: Sequence[str], data: Data) -> list[str]:
    chosen = _matching(data.conditions, known, "conditions") if data.conditions else set(known)
    chosen -= _matching(data.exclude_conditions, known, "exclude_conditions")
    return [condition for condition in known if condition not in chosen]


def _matching(entries: Collection[str], known: Sequence[str], setting: str) -> set[str]:
    """The conditions that entries name, as they stand or else as patterns with *."""
    found: set[str] = set()
    for entry, i in zip(entries := distinct(entries), find(entries, known), strict=True):
        named = [c for c in known if fnmatchcase(c, entry)] if i is None else [known[i]]
        if not named:
            raise InputError(
                f'data.{setting} names "{entry}", but the conditions are {listing(known, 20)}. '
                "Correct it."
            )
        found.update(named)
    return found


def _entities(entry: str, usual: str) -> set[tuple[str, str]]:
    """From "sub-01_run-3", or from a bare label of the `usual` entity."""
    entry = entry.strip()
    if usual == "sub" or "-" not in entry:
        return {(usual, plain(entry.removeprefix("sub-")))}
    return {(k.lower(), plain(v)) for k, _, v in (p.partition("-") for p in entry.split("_"))}


def plain(label: str) -> str:
    return str(int(label)) if label.isdecimal() else label.casefold()
