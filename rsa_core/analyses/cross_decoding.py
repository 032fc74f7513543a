"""Cross-decoding: train on one level of a factor, and test on each."""

from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.classes import Categories
from rsa_core.analyses.decoding import Decoder
from rsa_core.base import Array, InputError, checked, distinct, natural, stream
from rsa_core.geometry.copies import refuse_copies
from rsa_core.inference.permutation import p_permutation, shuffles
from rsa_core.patterns import Patterns, PatternSource, factor_values


def decoders_by_level(
    patterns: PatternSource, across: str, categories: Categories, hold_out: str | None, folds: str
) -> dict[str, Decoder]:
    """A decoder that trains on each level."""
    levels = sorted(set(factor_values(patterns, across)) - {"n/a"}, key=natural)
    if len(levels) < 2:
        raise InputError(f'Cross-decoding needs two levels of "{across}" or more.')
    return {
        level: Decoder(patterns, categories, 0, 0, folds, hold_out, (across, level))
        for level in levels
    }


def transfer(
    patterns: Patterns,
    across: str,
    categories: Categories,
    n_permutations: int,
    seed: int,
    folds: str,
    hold_out: str | None,
) -> dict[str, Any]:
    """The columns of `cross_decode`, and `notes`."""
    if patterns.times is not None:
        raise InputError("These patterns have a time axis. Use decode_over_time, or pick a time.")
    decoders = decoders_by_level(patterns, across, categories, hold_out, folds)
    refuse_copies(patterns)
    rows, notes = [], list[str]()
    for train, decoder in decoders.items():
        predicted, more = decoder.predict(patterns)
        truth, n, notes = decoder.labellings[0], len(decoder.classes), notes + more
        # Two levels' codes may match by luck, and alike in all runs. So classes are relabelled.
        orders = shuffles(n, n_permutations, stream(seed, "cross-decoding"))
        for test in decoders:
            scored = decoder.tested & (decoder.level == test)
            shares = confusion(truth[scored], predicted[scored], n)
            accuracies = shares[np.arange(n), orders].mean(axis=1)
            p = p_permutation(accuracies) if scored.any() else np.nan
            rows.append((train, test, accuracies[0], 1 / n, p))
    columns = zip(
        ("train", "test", "accuracy", "chance", "p"), zip(*rows, strict=True), strict=True
    )
    return {name: list(values) for name, values in columns} | {"notes": distinct(notes)}


def confusion(truth: Array, predicted: Array, n: int) -> Array:
    """The share (true, predicted) of each class's rows."""
    counts = np.bincount(truth * n + predicted, minlength=n * n).reshape(n, n)
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)


@checked
def cross_decode(
    patterns: Patterns,
    across: str,
    categories: Categories = None,
    n_permutations: int = 200,
    seed: int = 0,
    folds: str = "runs",
    hold_out: str | None = None,
) -> pd.DataFrame:
    """Decode conditions or their categories from one level of a factor to each.

    The run under test is always held out, since levels that share a run share its noise.

    Parameters
    ----------
    patterns : Patterns
    across : str
        One of their `factors`, or "session".
    categories, n_permutations, seed, folds, hold_out
        As for `decode`.

    Returns
    -------
    DataFrame
        For each level to `train` on and to `test` on: the `accuracy`, `chance`, and a `p` from
        relabelling the classes. A level in one run has no accuracy with itself.
    """
    columns = transfer(patterns, across, categories, n_permutations, seed, folds, hold_out)
    notes = columns.pop("notes")
    table = pd.DataFrame(columns)
    table.attrs["notes"] = notes
    return table
