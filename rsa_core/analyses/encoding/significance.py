"""Tests of encoding models across subjects and conditions. docs/methods.md derives them.

A mean r is a sum of one part for each condition. Random signs on those parts, alike for all
subjects, show how far it strays by the choice of conditions and by noise. They take the place of
the relabellings in the test against chance, and need no new fit.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from rsa_core.analyses.encoding.encode import Encoding
from rsa_core.analyses.encoding.signs import condition_signs
from rsa_core.base import Array, InputError, checked, distinct, natural
from rsa_core.inference.chance import (
    ChanceTest,
    Relabelled,
    corrected_by_maximum,
    tests_together,
)
from rsa_core.inference.resampling import population
from rsa_core.inference.results import with_corrections


class EncodingTests:
    """The tests of one study, whose regions share their draws.

    Parameters
    ----------
    conditions : sequence of str
        Those of any subject.
    generalize : str or None
    n_draws, seed : int
    """

    def __init__(
        self, conditions: Sequence[str], generalize: str | None, n_draws: int, seed: int
    ) -> None:
        self.conditions, self.generalize = sorted(conditions, key=natural), generalize
        self.n_draws, self.seed = n_draws, seed
        self.signs = condition_signs(self.conditions, n_draws, seed)

    def of_region(self, parts: Mapping[str, pd.DataFrame]) -> tuple[list[dict], list[dict], list]:
        """From each subject's parts of r (conditions × models): rows for models and for pairs,
        and the draws of the former for `corrected_by_maximum`."""
        subjects, names = list(parts), distinct(name for own in parts.values() for name in own)
        n_conditions = min(map(len, parts.values()))
        generalize = population(self.generalize, len(subjects), n_conditions)
        each = [own.reindex(columns=names) for own in parts.values()]
        r = np.array([own.sum(skipna=False) for own in each])
        centred = [(own - own.mean()).reindex(self.conditions, fill_value=0) for own in each]
        draws = np.stack([self.signs @ own.to_numpy(np.float32) for own in centred], axis=1)
        scores = np.concatenate([r[None], draws])  # (1 + draws, S, models)
        models, pairs, null = [], [], []
        for i, name in enumerate(names):
            row, z = self._test(scores[:, :, i], subjects, generalize)
            models.append({"model": name} | row)
            null.append(z)
        for a, b in combinations(range(len(names)), 2):
            difference = scores[:, :, a] - scores[:, :, b]
            sides = [self._test(s * difference, subjects, generalize)[0] for s in (1, -1)]
            p = np.minimum(2 * np.minimum(sides[0]["p"], sides[1]["p"]), 1)
            row = {"difference": sides[0]["r"], "se": sides[0]["se"], "p": p}
            pairs.append({"model_a": names[a], "model_b": names[b]} | row)
        return models, pairs, null

    def _test(self, scores: Array, subjects: list[str], generalize: str) -> tuple[dict, Array]:
        """Of one column (1 + draws, S), over the subjects that have it."""
        known = np.isfinite(scores[0])
        scores, n = scores[:, known, None], int(known.sum())
        row = {"r": scores[0].mean() if n else np.nan, "n": n, "se": np.nan, "p": np.nan}
        row["generalize"] = generalize
        if n < (1 if generalize == "conditions" else 2):
            return row, np.full(self.n_draws + 1, -np.inf)
        column = Relabelled(scores[0], scores.mean(axis=1), scores.var(axis=1, ddof=int(n > 1)))
        column = Relabelled.unchanged(scores[0]) if generalize == "subjects" else column
        having = np.array(subjects)[known].tolist()
        (p,), (z,) = tests_together([column], having, generalize, self.n_draws, self.seed)
        true_variance = ChanceTest(column, generalize).true_variance[0]
        return row | {"se": np.sqrt(np.mean(column.means[1:] ** 2) + true_variance / n), "p": p}, z

    def tables(
        self, regions: Mapping[str, Mapping[str, pd.DataFrame]], correction: str
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The tests of each model and each pair, corrected over all regions."""
        by_model, by_pair, null = [], [], []
        for roi, parts in regions.items():
            models, pairs, draws = self.of_region(parts)
            by_model += [{"roi": roi} | row for row in models]
            by_pair += [{"roi": roi} | row for row in pairs]
            null += draws
        table = with_corrections(pd.DataFrame(by_model), correction, "holm")
        if correction == "max_fdr":
            table["p_corrected"] = corrected_by_maximum(table["p"].to_numpy(), null)
        columns = ["roi", "model_a", "model_b", "difference", "se", "p"]
        return table, with_corrections(pd.DataFrame(by_pair, columns=columns), correction, "fdr")


@checked
def evaluate_encoding(
    subjects: Sequence[Encoding],
    generalize: str | None = None,
    n_permutations: int = 5000,
    seed: int = 0,
    correction: str = "max_fdr",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test encoding models' mean r over channels, against 0 and against each other.

    Parameters
    ----------
    subjects : list of Encoding
        Each one's result of `encode`.
    generalize, n_permutations, seed, correction
        As for `evaluate`.

    Returns
    -------
    models, pairs : DataFrame
        Means with their standard errors and p values: one-sided for models, two-sided for pairs.
    """
    if not subjects:
        raise InputError("There are no subjects. Give a list of the results of encode.")
    parts = {str(i): subject.parts for i, subject in enumerate(subjects, 1)}
    conditions = distinct(condition for own in parts.values() for condition in own.index)
    tests = EncodingTests(conditions, generalize, n_permutations, seed)
    models, pairs = tests.tables({"": parts}, correction)
    return models.drop(columns="roi"), pairs.drop(columns="roi")
