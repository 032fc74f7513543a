"""How alike the RDMs of regions are, compared across data that share no noise."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, checked, counted, natural
from rsa_core.inference.comparison import Comparison, Scorer
from rsa_core.inference.models import Fixed, align
from rsa_core.inference.permutation import relabelled, relabellings
from rsa_core.inference.significance import correct
from rsa_core.rdms import RDMs, mean_rdm


def by_subject_halves(regions: Mapping[str, RDMs]) -> tuple[RDMs, RDMs]:
    """Each region's mean RDM over the odd subjects, and over the even ones."""
    averaged = [rdms.mean_by_name() for rdms in regions.values()]
    subjects = sorted({name for rdms in averaged for name in rdms.names}, key=natural)
    if len(subjects) < 2:
        raise InputError('Regions are compared across two subjects or more. Set across to "runs".')
    halves = []
    for half in (subjects[::2], subjects[1::2]):
        means = [RDMs(mean_rdm(r.values[np.isin(r.names, half)]), r.conditions) for r in averaged]
        halves.append(RDMs.concatenate(means, regions))
    return halves[0], halves[1]


@checked
def between_regions(
    regions: Mapping[str, RDMs] | Sequence[Sequence[RDMs]],
    models: Fixed | None = None,
    comparator: str | Comparison = "whitened_pearson",
    n_permutations: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """The similarity of each pair of regions and models, with a permutation test of the conditions.

    Give each region's RDMs named by subject, and odd subjects are compared with even ones. Or give
    pairs of RDMs named by region, such as a subject's from odd and from even runs. A region's
    similarity with itself is its reliability. The table's `attrs["notes"]` say what was left out.
    """
    pairs = [by_subject_halves(regions)] if isinstance(regions, Mapping) else regions
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("Give a dict of each region's RDMs, or a list of pairs of RDMs.")
    stack = RDMs.concatenate([half for pair in pairs for half in pair])
    stack = stack.reindex(sorted(stack.conditions, key=natural))
    varies = np.fmax.reduce(stack.values, axis=1) > np.fmin.reduce(stack.values, axis=1)
    names = list(dict.fromkeys(stack.names))
    given = align(models, stack.conditions) if models else stack[:0]
    comparison = Comparison(comparator) if isinstance(comparator, str) else comparator
    present = np.isfinite(stack.values[varies].sum(axis=0) + given.values.sum(axis=0))
    if present.sum() < 3:
        raise InputError(
            "Regions need 3 pairs of conditions or more that all RDMs and models have."
        )
    n = len(names) + len(given)
    orders, _ = relabellings(len(stack.conditions), n_permutations, seed)
    # Where a pair has no value it takes the mean, so that any relabelling leaves a whole RDM.
    whole = comparison.measure(stack.conditions, np.ones_like(present))
    sides, start = [], 0
    for half in (half for pair in pairs for half in pair):
        values, rows = np.full((n, len(present)), np.nan), slice(start, start := start + len(half))
        values[[names.index(name) for name in half.names]] = stack.values[rows]
        values[len(names) :] = given.values
        values[:, ~present] = values[:, present].mean(axis=1, keepdims=True)
        sides.append(values)
    scorers = [Scorer(whole, side, np.float32) for side in sides[::2]]

    def similarities(order: Array) -> Array:
        """Relabelling one of two regions is the inverse relabelling of the other."""
        both, found = np.array([order, np.argsort(order)]), []
        for scorer, side in zip(scorers, sides[1::2], strict=True):
            both_ways = (rdms for batch in relabelled(side, both) for rdms in batch)
            forward, back = (scorer(rdms.astype(np.float32)) for rdms in both_ways)
            found.append(np.ravel(forward + back.T) / 2)
        return mean_rdm(np.array(found)).reshape(n, n)

    observed, total, reached = similarities(orders[0]), np.zeros((n, n)), np.ones((n, n))
    for order in orders[1:]:
        total += (null := similarities(order))
        reached += null >= observed - 1e-6
    a, b = np.triu_indices(n)
    labels = np.array([*names, *(f"Model: {name}" for name in given.names)])
    p = np.where(np.isnan(observed[a, b]) | (a >= len(names)), np.nan, reached[a, b] / len(orders))
    columns = {"roi_a": labels[a], "roi_b": labels[b], "similarity": observed[a, b]}
    columns |= {"chance": total[a, b] / (len(orders) - 1), "p": p, "p_corrected": correct(p, "fdr")}
    table = pd.DataFrame(columns)
    note = f"Left out {counted(int((~present).sum()), 'pair')} of conditions that some RDM lacks."
    table.attrs["notes"] = [] if present.all() else [note]
    return table
