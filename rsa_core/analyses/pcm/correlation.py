"""The correlation between two levels' patterns of the same items, which noise does not shrink."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rsa_core.analyses.pcm.fits import all_conditions, on_conditions
from rsa_core.analyses.pcm.group_fits import Subjects
from rsa_core.analyses.pcm.reduction import Reduced, reduce_all
from rsa_core.analyses.pcm.significance import mean_and_error
from rsa_core.base import Array, InputError, checked, codes, distinct, listing
from rsa_core.geometry.copies import by_subject
from rsa_core.inference.significance import p_greater
from rsa_core.patterns import Patterns

type Cells = Mapping[str, Sequence[str]]  # the item and the level of each crossed condition
COLUMNS = ["correlation", "likelihood", "likelihood_0", "likelihood_1", "centred"]
VAST = 1e4  # a variance of the levels' means under which they count as fixed effects


class Correlation:
    """θ is each level's variance of its mean pattern, each one's deviation over items, and r."""

    def __init__(self, cells: Sequence[Sequence[str]], r: float | None = None) -> None:
        items, levels = zip(*cells, strict=True)
        if len(set(levels)) != 2:
            found = listing(distinct(levels))
            raise InputError(f"A correlation needs a factor with two levels, and it has {found}.")
        self.level = np.eye(2)[codes(levels)]  # (K, 2)
        self.same_item = np.equal.outer(codes(items), codes(items))
        if self.same_item.sum() < len(cells) + 4:
            raise InputError("A correlation needs two items or more that have both levels.")
        self.bounds: list[tuple[float, float | None]] = [(0, None)] * 4 + [
            (-1, 1) if r is None else (r, r)
        ]

    def moment(self, theta: Array) -> Array:
        a, b, r = theta[2:]
        of_items = self.level @ np.array([[a * a, r * a * b], [r * a * b, b * b]]) @ self.level.T
        return self.level * theta[:2] @ self.level.T + self.same_item * of_items

    def gradient(self, theta: Array, by_moment: Array) -> Array:
        a, b, r = theta[2:]
        means = np.diag(self.level.T @ by_moment @ self.level)
        (aa, ab), (_, bb) = 2 * self.level.T @ (self.same_item * by_moment) @ self.level
        return np.array([*means, a * aa + r * b * ab, b * bb + r * a * ab, a * b * ab])


def fit_correlation(subjects: Subjects, cells: Sequence[Sequence[str]]) -> list[float]:
    """The best r that they share; and their likelihood at that, at r = 0, and at r = 1."""
    free, fits = Correlation(cells), {}
    for r in (0, 1, -1):
        fits[r] = subjects.fit(Correlation(cells, r), np.array([0.5, 0.5, 1, 1, r]))
    starts = [np.array([0.5, 0.5, 1, 1, 0]), *fits.values()]
    thetas = [subjects.fit(free, start) for start in starts]
    likelihoods = [subjects.likelihoods(free.moment(t)).sum() for t in (*thetas, fits[0], fits[1])]
    best = thetas[int(np.argmax(likelihoods[:-2]))]
    # If either level has no patterns of its own items, r makes no difference.
    opposite = subjects.likelihoods(free.moment(np.append(best[:4], -np.sign(best[4] + 1e-9))))
    undefined = max(likelihoods) - opposite.sum() < 1e-3
    return [np.nan if undefined else best[4], max(likelihoods), *likelihoods[-2:]]


def centred_correlation(subjects: Subjects, cells: Sequence[Sequence[str]]) -> float:
    """The best r when the levels' mean patterns tell nothing. Its null is symmetric about 0.

    The usual fit cannot give those means a variance below 0, and raises r in its place.
    """
    model = Correlation(cells)
    model.bounds[:4] = [(VAST, VAST)] * 2 + [(0, 1)] * 2  # only their ratios count
    return float(subjects.fit(model, np.array([VAST, VAST, 1, 1, 0]))[4])


@dataclass(frozen=True)
class PcmCorrelation:
    """The result of `pcm_correlation`.

    Attributes
    ----------
    subjects : DataFrame
        Each `subject`'s `correlation`, NaN where a level has no signal; the `likelihood` at it; and
        `likelihood_0` and `likelihood_1`, at correlations of 0 and 1. `centred` is the
        correlation without each level's mean pattern.
    group : DataFrame
        The `correlation` that fits all subjects together, and the `mean` of their own, with its
        `se`. `p` is that of a one-sided t test of the centred correlations against 0.
    notes : list of str
    """

    subjects: pd.DataFrame
    group: pd.DataFrame
    notes: list[str]


def correlate(reduced: Mapping[str, Reduced], cells: Cells) -> PcmCorrelation:
    """In one region, from patterns that are crossed with the factor."""
    conditions = all_conditions(reduced)
    subjects = Subjects([on_conditions(subject, conditions) for subject in reduced.values()])
    listed = [cells[condition] for condition in conditions]
    each = (subjects.only([i]) for i in range(len(reduced)))
    rows = [[*fit_correlation(one, listed), centred_correlation(one, listed)] for one in each]
    table = pd.DataFrame(rows, pd.Index(reduced, name="subject"), COLUMNS).reset_index()
    return _tested(table, fit_correlation(subjects, listed)[0])


def mean_correlation(parts: Sequence[PcmCorrelation]) -> PcmCorrelation:
    """A region whose values are the means of its parts'."""
    table = pd.concat(part.subjects for part in parts).groupby("subject", sort=False).mean()
    return _tested(table.reset_index(), pd.concat(p.group for p in parts)["correlation"].mean())


def _tested(table: pd.DataFrame, shared: float) -> PcmCorrelation:
    own, notes = table["correlation"].dropna().to_numpy(), []
    if len(own) < len(table):
        who = listing(table["subject"][table["correlation"].isna()], 50)
        notes.append(f"No correlation for subject {who}, in whom a level's items do not differ.")
    mean, se, _ = mean_and_error(own) if len(own) else (np.nan, np.nan, 0)
    group = {"correlation": shared, "mean": mean, "se": se}
    centred = table["centred"][table["correlation"].notna()].to_numpy()
    mean, se, dof = mean_and_error(centred) if len(own) else (np.nan, np.nan, 0)
    group |= {"n": len(own), "p": float(p_greater(np.array(mean), np.array(se), dof))}
    return PcmCorrelation(table, pd.DataFrame([group]), notes)


@checked
def pcm_correlation(
    subjects: Sequence[Patterns] | Mapping[str, Patterns], factor: str, noise: str | None = None
) -> PcmCorrelation:
    """How alike the items' patterns are at two levels, such as the fingers of two hands.

    A correlation of measured patterns shrinks with noise. This one is that of the true patterns,
    by maximum likelihood. Each level also has a mean pattern of its own.

    Parameters
    ----------
    subjects : list or dict of Patterns
    factor : str
        One of the patterns' factors, with two levels.
    noise : str, optional
        As for `fit_pcm`.

    Returns
    -------
    PcmCorrelation

    References
    ----------
    Diedrichsen, Yokoi and Arbuckle (2018), NeuroImage 180:119.
    """
    crossed = {name: own.crossed(factor) for name, own in by_subject(subjects, "PCM").items()}
    reduced, notes = reduce_all(crossed, noise)
    cells: dict[str, tuple[str, str]] = {}
    for patterns in crossed.values():
        items, levels = patterns.levels("item"), patterns.levels(factor)
        cells |= {condition: (items[condition], levels[condition]) for condition in items}
    result = correlate(reduced, cells)
    return PcmCorrelation(result.subjects, result.group, notes + result.notes)
