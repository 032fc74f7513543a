"""p values, and their correction for multiple tests."""

import numpy as np
from scipy.special import stdtr, stdtrit

from rsa_core.base import Array

ROUNDING = 1e-12  # an effect this small is none, whatever its standard error


def p_greater(effect: Array, se: Array, dof: float, rounding: float = ROUNDING) -> Array:
    """The one-sided p value of a t test for an effect above zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where((np.abs(effect) <= rounding) & ~np.isnan(se), 0, effect / se)
    return stdtr(dof, -t)


def p_different(effect: Array, se: Array, dof: float, rounding: float = ROUNDING) -> Array:
    return 2 * p_greater(np.abs(effect), se, dof, rounding)


def p_signed_rank(effects: Array, alternative: str) -> Array:
    """Wilcoxon's test over subjects, for each column of effects (S, tests)."""
    from scipy.stats import wilcoxon

    columns = np.where(np.abs(effects) > ROUNDING, effects, 0).T
    p = [wilcoxon(c[c != 0], alternative=alternative)[1] if c.any() else 1.0 for c in columns]
    return np.array(p)


def half_interval(se: Array, dof: float) -> Array:
    """Half the width of a 95% confidence interval."""
    return se * stdtrit(dof, 0.975)


def correct(p: Array, method: str) -> Array:
    """p values adjusted by "holm", "fdr" (Benjamini–Hochberg) or "bonferroni". NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    ordered, n = p[order], len(order)
    if method == "holm":
        ordered = np.maximum.accumulate(ordered * np.arange(n, 0, -1))
    elif method == "fdr":
        ordered = np.minimum.accumulate((ordered * n / np.arange(1, n + 1))[::-1])[::-1]
    else:
        ordered = ordered * n
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(ordered, 1)
    return adjusted
