"""Distances between conditions, from sums of products over channels.

An estimator first arranges observations into the columns that it needs, channel by channel. It
then gets those columns x (..., channels, columns) for some regions, and y such that xᵀy is their
product under the noise precision: y = Σ⁻¹x, or y is x where x has been whitened.
"""

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError
from rsa_core.geometry.crossnobis import Crossnobis, DiscriminantT
from rsa_core.geometry.folds import group_means
from rsa_core.geometry.means import Correlation, Euclidean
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


ESTIMATORS: dict[str, type[Euclidean]] = {
    "crossnobis": Crossnobis,
    "mahalanobis": Euclidean,
    "euclidean": Euclidean,
    "correlation": Correlation,
    "ldt": DiscriminantT,
    "poisson": Poisson,
    "crosspoisson": CrossPoisson,
}
