"""Tests between pattern component models. A likelihood assumes independent channels, so its size
means little in smooth data, and only its differences across subjects are tested.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.pcm.hypotheses import EQUAL, FREE
from rsa_core.base import Array, options
from rsa_core.inference.significance import p_different, p_greater

FITS = options.names(options.PcmFit)
ROUNDING = 1e-3  # of a fitted log likelihood


def mean_and_error(values: Array) -> tuple[Any, Any, int]:
    """The arguments of a t test across subjects."""
    n = len(values)
    return values.mean(), values.std(ddof=1) / np.sqrt(n) if n > 1 else np.float64("nan"), n - 1


def t_tests(
    likelihoods: pd.DataFrame, flexible: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model against "equal" and the lower ceiling, and each pair.

    A `flexible` model is tested only on subjects who did not choose its weights.
    """
    found: dict[tuple[str, str], dict[str, float]] = {}
    for subject, model, fit, likelihood in likelihoods.to_numpy().tolist():
        found.setdefault((model, fit), {})[subject] = likelihood
    fit = next(fit for fit in reversed(FITS) if (EQUAL, fit) in found)
    equal = found[EQUAL, fit]

    def gain(model: str, fit: str) -> Array:
        own = found.get((model, fit), {})
        return np.array([own.get(subject, np.nan) - equal[subject] for subject in equal])

    names = [model for model, its in found if its == fit and model not in (EQUAL, FREE)]
    gains = {name: gain(name, fit) for name in names}
    unfair = set() if fit == "crossvalidated" else set(flexible)
    lower, upper = gain(FREE, "crossvalidated"), gain(FREE, "group")
    models, pairs = [], []
    for name in names:
        mean, se, dof = mean_and_error(gains[name])
        p = np.nan if name in unfair else p_greater(mean, se, dof, ROUNDING)
        below = p_greater(*mean_and_error(lower - gains[name]), ROUNDING)
        models.append((name, fit, mean, se, dof + 1, p, lower.mean(), upper.mean(), below))
    for a, b in combinations(names, 2):
        mean, se, dof = mean_and_error(gains[a] - gains[b])
        p = np.nan if {a, b} & unfair else p_different(mean, se, dof, ROUNDING)
        pairs.append((a, b, mean, se, p))
    by_model = [
        "model",
        "fit",
        "gain",
        "se",
        "n",
        "p",
        "ceiling_lower",
        "ceiling_upper",
        "p_ceiling",
    ]
    by_pair = ["model_a", "model_b", "difference", "se", "p"]
    return pd.DataFrame(models, columns=by_model), pd.DataFrame(pairs, columns=by_pair)
