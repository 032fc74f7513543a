"""Distances between conditions, from sums of products over channels.

An estimator first arranges observations into the columns that it needs, channel by channel. It
then gets those columns x (..., channels, columns) for some regions, and y such that xᵀy is their
product under the noise precision: y = Σ⁻¹x, or y is x where x has been whitened.
"""

from dataclasses import dataclass

import numpy as np

from rsa_core.base import Array, InputError
from rsa_core.geometry.crossnobis import Crossnobis, DiscriminantT
from rsa_core.geometry.folds import group_means
from rsa_core.geometry.means import Correlation, Cosine, Euclidean
from rsa_core.geometry.sums import ChannelSums

PRIOR_RATE, PRIOR_WEIGHT = 1.0, 0.1


class Poisson(Euclidean):
    """The symmetrised divergence Σ (λ_i − λ_j)(log λ_i − log λ_j) / P between firing rates."""

    takes_noise = False

    def arrange(self, values: Array) -> Array:
        """The rates, then their logarithms."""
        if (values < 0).any():
            raise InputError(
                "Poisson distances need counts or rates, and some values are negative. Give them "
                "without subtracting a baseline, or choose another estimator."
            )
        group = self.folds.cell_of_row if self.crossvalidated else self.folds.condition_of_row
        rates = (group_means(values, group) + PRIOR_RATE * PRIOR_WEIGHT) / (1 + PRIOR_WEIGHT)
        return np.concatenate([part - part.mean(axis=0) for part in (rates, np.log(rates))])

    def distances(self, x: Array, y: Array, sums: ChannelSums) -> Array:
        rates, logarithms = (np.ascontiguousarray(half) for half in np.split(x, 2, axis=-1))
        return super().distances(rates, logarithms, sums)


class CrossPoisson(Poisson, Crossnobis):
    """The same, with the rates and their logarithms from different runs."""


@dataclass(frozen=True)
class Estimator:
    """All that the settings, the mathematics and the methods section know of an estimator."""

    name: str
    formula: type[Euclidean]
    description: str
    default_noise: str = "none"
    citation: str | None = None  # a BibTeX key


_CROSSNOBIS = "crossnobis (cross-validated squared Mahalanobis) distances"
_OF_MEANS = "between condition means"
_DECLARED = [
    Estimator("crossnobis", Crossnobis, _CROSSNOBIS, "shrinkage", "Walther2016"),
    Estimator("mahalanobis", Euclidean, f"squared Mahalanobis distances {_OF_MEANS}", "shrinkage"),
    Estimator("euclidean", Euclidean, f"squared Euclidean distances {_OF_MEANS}"),
    Estimator("correlation", Correlation, f"correlation distances (1 − Pearson's r) {_OF_MEANS}"),
    Estimator("cosine", Cosine, f"cosine distances {_OF_MEANS}"),
    Estimator("ldt", DiscriminantT, "linear discriminant t values", "shrinkage", "Nili2014"),
    Estimator("poisson", Poisson, "symmetrised Poisson divergences between mean rates"),
    Estimator("crosspoisson", CrossPoisson, "cross-validated symmetrised Poisson divergences"),
]
ESTIMATORS = {estimator.name: estimator for estimator in _DECLARED}
CROSSVALIDATED = [estimator.name for estimator in _DECLARED if estimator.formula.crossvalidated]


def default_estimator(
    repeats: bool, iid_errors: bool, noise_known: bool, several_runs: bool
) -> str:
    """Without repeats and without `iid_errors`, it is sound only for pairs from different runs."""
    if repeats:
        return "crossnobis"
    if iid_errors:
        return "mahalanobis" if noise_known else "euclidean"
    if several_runs:
        return "correlation"
    raise InputError(
        "The conditions are not repeated across runs, and a subject has one run. Its patterns "
        "share noise by their order, so no estimator is sound by default. If conditions repeat "
        "within the run, set folds: repetitions (from BOLD, with glm.trials: lsa). If errors are "
        "independent and equal, as fMRI's are not, set iid_errors: true. Otherwise leave such "
        "subjects out, or name an estimator and accept its bias."
    )
