"""Inter-subject RSA (Finn et al. 2020): do people with like traits have like RDMs?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rsa_core.base import (
    Array,
    InputError,
    as_numbers,
    check_choice,
    checked,
    counted,
    distinct,
    listing,
    pair_indices,
    stream,
)
from rsa_core.base.options import SUBJECTS_TO_RELATE
from rsa_core.inference.comparison import Comparison, Scorer
from rsa_core.inference.permutation import relabelled, shuffles
from rsa_core.inference.sample import common_sample, own_pairs
from rsa_core.rdms import RDMs

KINDS = ("difference", "mean")
COLUMNS = ["roi", "column", "likeness", "n", "rho"]


@checked
def intersubject(
    regions: Mapping[str, RDMs],
    traits: pd.DataFrame,
    likeness: str = "difference",
    comparator: str | Comparison = "whitened_pearson",
    n_permutations: int = 5000,
    seed: int = 0,
) -> pd.DataFrame:
    """Relate how alike two subjects' RDMs are to how alike their traits are.

    Subjects are relabelled, never pairs.

    Parameters
    ----------
    regions : dict of RDMs
        Each region's, named by subject.
    traits : DataFrame
        A row for each subject, by name. Of text, two values are alike if they are equal.
    likeness : {"difference", "mean"}
        Whether subjects are alike if their traits differ little (a one-sided test), or if both
        are high or both low (their mean, two-sided).
    comparator : str
        How alike two RDMs are.
    n_permutations, seed : int

    Returns
    -------
    DataFrame
        For each region and column, Spearman's `rho` over pairs of subjects, its `p`, and
        `p_corrected` by the maximum over all rows. `attrs["notes"]` say who was left out.
    """
    traits = traits.rename(index=str)
    if traits.empty or not regions or not (traits.index.is_unique and traits.columns.is_unique):
        raise InputError("Give some regions, and traits with one row for each subject.")
    comparison = Comparison(comparator) if isinstance(comparator, str) else comparator
    everyone = sorted({name for rdms in regions.values() for name in rdms.names})
    # All rows share these, so that their maximum allows for how alike the rows are.
    shuffled = shuffles(len(everyone), n_permutations, stream(seed, "subjects"))
    orders = pd.DataFrame(shuffled, columns=everyone)
    rows, null, notes, reasons = [], [], [], []
    for roi, rdms in regions.items():
        try:
            alike = _similarities(rdms, comparison)
        except InputError as reason:
            reasons.append(f"{roi}: No inter-subject RSA. {reason}")
            continue
        for name in traits:
            trait = traits[name].reindex(alike.index).dropna()
            try:
                rho = _relabelled_rho(alike, trait, likeness, orders[trait.index])
            except InputError as reason:
                reasons.append(f"{roi}: No inter-subject RSA. {reason}")
                continue
            rows.append([roi, name, likeness, len(trait), rho[0]])
            null.append((np.abs(rho) if likeness == "mean" else rho) / max(rho.std(), 1e-12))
            if lacking := sorted(set(everyone) - set(trait.index)):
                who = f"{counted(len(lacking), 'subject')} without {name} or an RDM"
                notes.append(f"Left out {who}: {listing(lacking, 50)}.")
    if not rows:
        raise InputError(reasons[0])
    table, z = pd.DataFrame(rows, columns=COLUMNS), np.array(null)
    table["p"] = np.mean(z >= z[:, :1] - 1e-9, axis=1)
    table["p_corrected"] = np.mean(z.max(axis=0) >= z[:, :1] - 1e-9, axis=1)
    table.attrs["notes"] = distinct(reasons + notes)
    return table


def _similarities(rdms: RDMs, comparison: Comparison) -> pd.DataFrame:
    """The score of each subject's RDM for each other's."""
    data = own_pairs(common_sample(rdms)[0])
    measure = comparison.measure(data.conditions, np.isfinite(data.values.sum(axis=0)))
    scorer = Scorer(measure, data.values).refuse_flat(data.names, "Subject")
    return pd.DataFrame(scorer(data.values), data.names, data.names)


def _relabelled_rho(
    alike: pd.DataFrame, trait: pd.Series, likeness: str, places: pd.DataFrame
) -> Array:
    """Spearman's ρ as it is, and then under each further row of the subjects' shuffled `places`."""
    predicted, square = trait_likeness(trait, likeness), alike.loc[trait.index, trait.index]
    brains = unit_ranks(square.to_numpy()[pair_indices(len(trait))])
    orders = rankdata(places, "ordinal", axis=1).astype(int) - 1  # among just these subjects
    orders[0] = np.arange(len(trait))
    return np.concatenate([batch[:, 0] @ brains for batch in relabelled(predicted[None], orders)])


def trait_likeness(trait: pd.Series, kind: str) -> Array:
    """How alike each pair of subjects is, as `unit_ranks`."""
    check_choice("likeness", kind, KINDS)
    if len(trait) < SUBJECTS_TO_RELATE or trait.nunique() < 2:
        raise InputError(
            f'"{trait.name}" needs to vary over {SUBJECTS_TO_RELATE} subjects or more.'
        )
    first, second = (trait.to_numpy()[side] for side in pair_indices(len(trait)))
    if kind == "difference" and any(isinstance(value, str) for value in trait):
        return unit_ranks(first == second)
    first, second = (as_numbers(side, f'values of "{trait.name}"') for side in (first, second))
    return unit_ranks(first + second if kind == "mean" else -np.abs(first - second))


def unit_ranks(values: Array) -> Array:
    """Of each column: centred and of unit length, so that their product is Spearman's ρ."""
    ranks = rankdata(values, axis=0) - (len(values) + 1) / 2
    return ranks / np.linalg.norm(ranks, axis=0).clip(1e-12)
