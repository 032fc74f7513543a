"""Regressions over subjects, tested by permuting the residuals of the other terms.

t values use standard errors that allow for unequal variances (HC2); of two groups, that is Welch's.
"""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, as_numbers, checked, natural, stream
from rsa_core.inference.group_maps import peak_columns
from rsa_core.inference.permutation import shuffles
from rsa_core.inference.signflips import MapTest, Places, consecutive, enhanced_test
from rsa_core.inference.terms import Terms, estimable
from rsa_core.inference.timecourses import TimeCourses


class PermutedT:
    """One term's estimate and t for effects (S, columns), under any order of the subjects."""

    def __init__(self, effects: Array, design: Array, term: int) -> None:
        inverse, others = np.linalg.pinv(design), np.delete(design, term, axis=1)
        fitted = others @ (np.linalg.pinv(others) @ effects)
        self.residuals = (effects - fitted).astype(effects.dtype)
        left = np.eye(len(design)) - design @ inverse
        to_errors = left * (inverse[term] / left.diagonal() ** 0.5)[:, None]
        self.rows = np.vstack([inverse[term], to_errors])
        self.estimate = inverse[term] @ effects
        self.floor = 1e-6 * np.abs(effects).max(axis=0) * np.linalg.norm(inverse[term]) + 1e-30

    def __call__(self, orders: Array) -> Array:
        """t (orders, columns)."""
        t = np.empty((len(orders), self.residuals.shape[1]), self.residuals.dtype)
        for i, order in enumerate(orders):
            parts = self.rows[:, order].astype(t.dtype) @ self.residuals
            se = np.sqrt(np.einsum("sc,sc->c", parts[1:], parts[1:]))
            t[i] = parts[0] / np.maximum(se, self.floor)
        return t


def _orders(n_subjects: int, n_permutations: int, seed: int) -> Array:
    return shuffles(n_subjects, n_permutations, stream(seed, "covariates"))


@checked
def regress(
    effects: pd.DataFrame,
    covariates: pd.DataFrame | Terms,
    n_permutations: int = 5000,
    seed: int = 0,
) -> pd.DataFrame:
    """Regress each column of `effects` on all `covariates`. Their rows are named by subject.

    Tests are two-sided. `p_corrected` holds a term's family-wise error over the columns.
    """
    effects = effects.rename(index=str)
    for frame in (effects, covariates):
        if isinstance(frame, pd.DataFrame) and (
            frame.empty or not (frame.index.is_unique and frame.columns.is_unique)
        ):
            raise InputError(
                "Effects and covariates need one row for each subject, and named columns."
            )
    if isinstance(covariates, Terms):
        terms = covariates
    else:
        table = covariates.rename(index=str).reindex(sorted(effects.index, key=natural))
        terms = Terms.of(table.index.tolist(), {name: table[name].tolist() for name in table})
    values, tables = as_numbers(effects.reindex(terms.subjects), "effects").astype(float), []
    orders, design = _orders(len(values), n_permutations, seed), terms.design
    patterns, which = np.unique(np.isfinite(values), axis=1, return_inverse=True)
    for term, name in enumerate(terms.names):
        estimate, t, p = np.full((3, values.shape[1]), np.nan)
        greatest = np.zeros(len(orders))
        for i, known in enumerate(patterns.T):
            if estimable(design[known]):
                permuted = PermutedT(values[known][:, which == i], design[known], term)
                null = permuted(np.argsort(np.argsort(orders[:, known])))
                estimate[which == i], t[which == i] = permuted.estimate, null[0]
                p[which == i] = np.mean(np.abs(null) >= np.abs(null[0]) - 1e-9, axis=0)
                greatest = np.maximum(greatest, np.abs(null).max(axis=1))
        corrected = 1 - np.searchsorted(np.sort(greatest), np.abs(t) - 1e-9) / len(orders)
        columns = {"term": name, "n": np.isfinite(values).sum(axis=0), "estimate": estimate}
        columns |= {"t": t, "p": p, "p_corrected": np.where(np.isnan(t), np.nan, corrected)}
        tables.append(pd.DataFrame(columns, effects.columns))
    return pd.concat(tables).reset_index()


def covariate_test(
    effects: Array,
    touching: Array,
    terms: Terms,
    term: int,
    n_permutations: int = 5000,
    seed: int = 0,
    threads: int = 1,
    on_surface: Array | None = None,
) -> MapTest:
    """Test one term on effects (S, channels) with TFCE, where every subject has data."""
    n = np.isfinite(effects).sum(axis=0)
    if not (tested := n == len(effects)).any():
        raise InputError("No place has data of all subjects. Check that they are in one space.")
    permuted = PermutedT(effects[:, tested].astype(np.float32), terms.design, term)
    orders = _orders(len(effects), n_permutations, seed)
    (t,) = permuted(orders[:1])
    observed = permuted.estimate, np.abs(permuted.estimate) / np.maximum(np.abs(t), 1e-30), t
    places = Places(touching, tested, n, on_surface)
    test = enhanced_test(permuted, orders, observed, places, True, threads, "Permutations")
    test.info["permutations"] = len(orders)
    return test


def covariate_courses(
    effects: Mapping[str, pd.DataFrame], terms: Terms, n_permutations: int, seed: int
) -> TimeCourses:
    """Test each term on each named measure (subjects × times), with TFCE over time."""
    tables, peaks = [], []
    for (measure, own), (i, term) in product(effects.items(), enumerate(terms.names)):
        times, labels = (
            own.columns.to_numpy(float),
            {"test": "covariate", "model": f"{measure} on {term}"},
        )
        values = own.reindex(terms.subjects).to_numpy(float)
        test = covariate_test(values, consecutive(len(times)), terms, i, n_permutations, seed)
        columns = {
            "time": times,
            "effect": test.effect,
            "se": test.se,
            "t": test.t,
            "p_fwe": test.p,
        }
        tables.append(pd.DataFrame(labels | {"measure": measure, "term": term} | columns))
        peaks.append(pd.DataFrame(labels | {"time": times[test.peaks]} | peak_columns(test)))
    stacked = pd.concat(effects, names=["measure", "subject"]).rename_axis(columns="time").stack()
    by_subject = stacked.rename("value").reset_index()
    return TimeCourses(
        by_subject, pd.concat(tables), pd.concat(peaks), {"generalize": "subjects"}, []
    )
