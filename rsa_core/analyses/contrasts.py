"""Differences within subjects: between levels or regions, and between models across those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, check_choice, checked, counted, distinct, listing
from rsa_core.base.options import DISTANCE
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.inference.averages import Average, Weighted, aligned_parts
from rsa_core.inference.cells import Cells
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.evaluation import MOST_ASSIGNMENTS
from rsa_core.inference.group import Group
from rsa_core.inference.information import MeanDistance
from rsa_core.inference.models import Models
from rsa_core.inference.resampling import bootstrap, population
from rsa_core.inference.results import with_corrections
from rsa_core.inference.sample import common_sample
from rsa_core.inference.significance import p_different
from rsa_core.rdms import RDMs

COLUMNS = ["model", "value_a", "value_b", "ceiling_a", "ceiling_b", "difference", "se", "n", "p"]
Side = tuple[dict[str, RDMs], Any, Comparison]  # the regions to average, the models, the comparison


@checked
def contrast(
    a: RDMs,
    b: RDMs,
    models: Models | None = None,
    comparator: str = "whitened_pearson",
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
    *,
    pairs: Sequence[Sequence[str]] = (),
    cells: Cells | None = None,
) -> pd.DataFrame:
    """Test whether the same subjects' scores differ between two levels or regions.

    Subjects and conditions are drawn once for both sides, so a difference has its own variance.

    Parameters
    ----------
    a, b : RDMs
        Named by subject. Subjects who lack a side are left out.
    models : RDMs or list, optional
        As for `evaluate`. Cross-validated RDMs also get a row for their mean distance.
    comparator, generalize, n_bootstrap, seed, cells
        As for `evaluate`.
    pairs : list of [str, str]
        Pairs of models whose difference is contrasted too, as the model "x - y".

    Returns
    -------
    DataFrame
        Each side's value and lower noise ceiling, their `difference` a − b, its `se`, and a
        two-sided `p`, with Holm's correction. `attrs["notes"]` say what was left out.
    """
    comparison = Comparison(comparator, cells=cells)
    scored = comparison.expanded(models) if models is not None else []
    unbiased = all(rdms.info.get("estimator") in CROSSVALIDATED for rdms in (a, b))
    sides = [({"a": a}, scored, comparison), ({"b": b}, scored, comparison)]
    table, notes = contrast_sides(sides, unbiased, pairs, generalize, n_bootstrap, seed)
    table = with_corrections(table, "holm_fdr", "holm")
    table.attrs["notes"] = notes
    return table


def contrast_sides(
    sides: Sequence[Side],
    unbiased: bool,
    pairs: Sequence[Sequence[str]],
    generalize: str | None,
    n_bootstrap: int,
    seed: int,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of `contrast` without a correction, and notes."""
    data, notes = _paired([regions for regions, *_ in sides])
    test = _Test(data, sides[0][2], generalize, n_bootstrap, seed)
    rows = [test.distance([comparison for *_, comparison in sides])] if unbiased else []
    if sides[0][1]:
        averages = [
            Average([Group(part, models, comparison, seed) for part in parts])
            for parts, (_, models, comparison) in zip(data, sides, strict=True)
        ]
        names = averages[0].names
        for which in averages[0].sets():
            rows += test.models([side.only(which) for side in averages], is_pair=False)
        for pair in pairs:
            if len(set(pair)) != 2:
                raise InputError('Each of pairs needs two models, as in [["a", "b"]].')
            for name in pair:
                check_choice("model", name, names)
            rows += test.models(
                [side.only(list(map(names.index, pair))) for side in averages], True
            )
        notes += averages[0].notes + averages[1].notes
    if not rows:
        raise InputError("A contrast needs models, or cross-validated distances.")
    return pd.DataFrame(rows, columns=COLUMNS), distinct(notes)


def _paired(sides: list[dict[str, RDMs]]) -> tuple[list[list[RDMs]], list[str]]:
    """Each side's parts, of the subjects who have both sides."""
    data, notes = [], []
    for regions in sides:
        parts, about_parts = aligned_parts(regions)
        samples = list(map(common_sample, parts))
        data.append([rdms for rdms, _ in samples])
        notes += about_parts + samples[0][1]
    both, lacking = paired_subjects(*(parts[0].names for parts in data))
    return [[rdms[both] for rdms in parts] for parts in data], notes + lacking


def paired_subjects(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Those who have both sides, and a note on the others."""
    if not (both := [subject for subject in first if subject in second]):
        raise InputError("No subject has both sides. Contrasts are within subjects, by name.")
    lacking = sorted(set(first) ^ set(second))
    who = f"{counted(len(lacking), 'subject')} without both sides"
    return both, [f"Left out {who}: {listing(lacking, 50)}."] if lacking else []


class _Test:
    """The bootstrap of a difference. A condition that both sides have is drawn once for both."""

    def __init__(
        self, data: list[list[RDMs]], how: Comparison, generalize: str | None, n: int, seed: int
    ) -> None:
        self.data, self.n_draws, self.seed, self.n_subjects = data, n, seed, len(data[0][0])
        self.units = [how.units(parts[0].conditions) for parts in data]
        self.generalize = population(generalize, self.n_subjects, min(map(len, self.units)))

    def distance(self, comparisons: list[Comparison]) -> list[Any]:
        sides, values = [], []
        for parts, comparison in zip(self.data, comparisons, strict=True):
            statistics = [MeanDistance(rdms, comparison.cells) for rdms in parts]
            sides.append(Weighted(statistics, [1 / len(parts)] * len(parts)))
            values.append(np.mean([statistic.value for statistic in statistics]))
        se, dof = self._error(sides, np.array([0]), None)
        (p,) = p_different(np.array([values[0] - values[1]]), se, dof, rounding=0)
        return [DISTANCE, *values, np.nan, np.nan, values[0] - values[1], se[0], self.n_subjects, p]

    def models(self, sides: list[Average], is_pair: bool) -> list[list[Any]]:
        names = [" - ".join(sides[0].names)] if is_pair else sides[0].names
        values, ceilings, se, p = self._scores(sides, is_pair)
        if any(side.biased for side in sides):
            p = self._scores([side.without_bias() for side in sides], is_pair)[3]
        return [
            [name, a, b, *ceilings, a - b, se[i], self.n_subjects, p[i]]
            for i, (name, a, b) in enumerate(zip(names, *values, strict=True))
        ]

    def _scores(self, sides: list[Average], is_pair: bool) -> tuple[Any, list[float], Array, Array]:
        scorings = [side.scoring(min(self.n_draws, MOST_ASSIGNMENTS)) for side in sides]
        summaries = list(map(Average.summary, sides, scorings, strict=True))
        values = np.array([summary.scores.mean(axis=0) for summary in summaries])
        first, second = np.arange(values.shape[1]), None
        if is_pair:
            values, first, second = values[:, :1] - values[:, 1:], first[:1], first[1:]
        se, dof = self._error(scorings, first, second)
        ceilings = [summary.ceiling[0] for summary in summaries]
        return values, ceilings, se, p_different(values[0] - values[1], se, dof)

    def _error(
        self, sides: list[Weighted], first: Array, second: Array | None
    ) -> tuple[Array, int]:
        position = {unit: i for i, unit in enumerate(distinct([*self.units[0], *self.units[1]]))}
        columns = [np.array([position[unit] for unit in units]) for units in self.units]
        difference = Weighted(sides, [1, -1], columns)
        draws = bootstrap(difference, self.generalize, self.n_draws, self.seed)
        return draws.standard_error(first, second), draws.dof
