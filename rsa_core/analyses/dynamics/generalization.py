"""Temporal generalisation: of RDMs, and the group's test of any such matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, counted, distinct
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.comparison import Comparison, Scorer
from rsa_core.inference.permutation import relabelled
from rsa_core.inference.signflips import sign_flip_test
from rsa_core.rdms import RDMs, mean_rdm
from rsa_core.regions.windows import thinned, time_names


def shared_frames(movies: Sequence[RDMs]) -> tuple[list[RDMs], Array]:
    """Movies over the times and the conditions that all of them have; and those times."""
    names = [name for name in movies[0].names if all(name in movie.names for movie in movies)]
    conditions = [c for c in movies[0].conditions if all(c in m.conditions for m in movies)]
    if len(conditions) < 3 or not names:
        raise InputError("The movies share no time, or under three conditions.")
    shared = [m[list(map(m.names.index, names))].reindex(conditions) for m in movies]
    return shared, np.array(names, float)


def rdm_generalization(
    halves: Sequence[RDMs],
    comparison: Comparison,
    step: tuple[float | None, int | None],
    n_others: int = 0,
    seed: int = 0,
) -> dict[str, Any]:
    """How alike the RDM at each time is to that at each other, in the other half of the data.

    Noise lasts from one sample to the next, so within one half it alone would make them alike.
    Returns the `values` (1 + relabellings, times, times), which are symmetric, and their `chance`.
    """
    (first, second), times = shared_frames(halves)
    chosen, conditions = thinned(times, *step), first.conditions
    a, b = first.values[chosen], second.values[chosen]
    present = np.isfinite(a + b).any(axis=0)
    scorer = Scorer(comparison.measure(conditions, present), a)
    values, chance = scorer.with_chance(b)
    orders = comparison.scheme(conditions, np.where(present, 0, np.nan)[None]).orders(
        n_others + 1, seed, "models"
    )
    filled = np.where(present, b, mean_rdm(b.T)[:, None])
    others = [scorer(moved) for batch in relabelled(filled, orders[1:]) for moved in batch]
    values = np.array([values, *others])
    return {
        "times": times[chosen],
        "values": (values + values.mT) / 2,
        "chance": (chance + chance.T) / 2,
    }


def grid_pairs(n: int) -> Array:
    """The cells of an n × n matrix that share a side."""
    cells = np.arange(n * n).reshape(n, n)
    return np.vstack([np.column_stack([c[:-1].ravel(), c[1:].ravel()]) for c in (cells, cells.T)])


def generalization_table(
    subjects: Mapping[str, Mapping[str, Any]], n_permutations: int, seed: int
) -> tuple[pd.DataFrame, list[str]]:
    """The mean of the subjects' matrices, tested with TFCE and corrected over the whole matrix.

    Subjects' signs are flipped. One subject is tested by their own permutations.
    """
    each = {name: time_names(np.asarray(own["times"])) for name, own in subjects.items()}
    names = sorted(distinct(time for own in each.values() for time in own), key=float)
    values, chance = np.full((2, len(subjects), len(names), len(names)), np.nan)
    for i, (subject, own) in enumerate(subjects.items()):
        cells = np.ix_(*[list(map(names.index, each[subject]))] * 2)
        values[i][cells], chance[i][cells] = np.asarray(own["values"])[0], own["chance"]
    values, chance = values.reshape(len(subjects), -1), chance.reshape(len(subjects), -1)
    options: dict[str, Any] = {"n_permutations": n_permutations, "seed": seed}
    if len(subjects) == 1:
        draws = np.nan_to_num(np.reshape(own["values"], (-1, 1, values.shape[1])))
        options |= {"relabelled": Relabelled.of(draws), "generalize": "conditions"}
    test = sign_flip_test(values - chance, grid_pairs(len(names)), **options)
    seconds = np.array(names, float)
    columns = {"train_time": seconds.repeat(len(names)), "test_time": np.tile(seconds, len(names))}
    columns |= {"value": mean_rdm(values), "chance": mean_rdm(chance), "n": test.n}
    notes = list(test.notes)
    if lacking := int(np.isnan(values).any(axis=1).sum()):
        notes.append(f"Some times have no value in {counted(lacking, 'subject')}.")
    return pd.DataFrame(columns | {"t": test.t, "p_fwe": test.p}), notes
