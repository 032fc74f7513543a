"""The pattern that a GLM's design leaves in distances that are not cross-validated.

Betas of one run share noise, the more the closer their events are. So noise alone gives an RDM that
follows the order of the trials. Its shape is known up to the noise's size and autocorrelation, and
those are fitted to each RDM.
"""

from collections.abc import Sequence

import numpy as np

from rsa_core.base import Array, pair_indices
from rsa_core.geometry.folds import Folds
from rsa_core.geometry.sums import squared_distances

MOST = 4  # times what noise would give if it made up all of an RDM


class DesignBias:
    """From RDMs (N, pairs), the part of each that the design explains. Its mean is 0.

    Parameters
    ----------
    covariances : sequence of arrays
        For each run, the covariance of its betas under some autocorrelations: (n, rows, rows).
    folds : Folds
        Of the runs' rows, one after the other.
    correlation : bool
        Whether the distances are 1 − r. A pattern that all conditions share makes those nearly
        Euclidean, so they get both shapes.
    known : array (pairs,)
        The pairs that get a distance.
    """

    def __init__(
        self, covariances: Sequence[Array], folds: Folds, correlation: bool, known: Array
    ) -> None:
        k, start = folds.n_conditions, 0
        of_means = np.zeros((len(covariances[0]), k, k))
        share = 1 / np.bincount(folds.condition_of_row)
        for run in covariances:
            shown = folds.condition_of_row[start : (start := start + run.shape[1])]
            weighted = run * np.outer(share[shown], share[shown])
            for total, part in zip(of_means, weighted, strict=True):
                np.add.at(total, (shown[:, None], shown), part)
        shapes = squared_distances(of_means, np.ones(len(of_means)))
        if correlation:
            (first, second), spread = pair_indices(k), np.sqrt(of_means.diagonal(axis1=1, axis2=2))
            r = of_means[:, first, second] / spread[:, first] / spread[:, second]
            shapes = np.vstack([shapes, 1 - r])
        shapes = (shapes / shapes[:, known].mean(axis=1, keepdims=True) - 1) * known
        squares, mixing = np.linalg.eigh(shapes @ shapes.T)
        kept = squares > 1e-10
        self.sizes = np.sqrt(squares[kept])
        self.directions = (mixing[:, kept] / self.sizes).T @ shapes  # orthonormal

    def __call__(self, rdms: Array) -> Array:
        directions = self.directions.astype(rdms.dtype)
        known = np.isfinite(rdms)
        mean = np.nansum(rdms, axis=1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)
        # Without the bound, a design that leaves next to nothing would still claim a few
        # dimensions of any true geometry.
        bound = MOST * self.sizes * np.abs(mean)
        weights = (np.where(known, rdms - mean, 0) @ directions.T).clip(-bound, bound)
        return weights.astype(rdms.dtype) @ directions


def unbiased_share(rdms: Array, bias: Array, present: Array, centred: bool) -> Array:
    """The length of each RDM without its bias, over its whole length."""
    parts = rdms[:, present], (rdms - bias)[:, present]
    whole, rest = (np.std(x, axis=1) if centred else np.linalg.norm(x, axis=1) for x in parts)
    return rest / np.where(whole > 0, whole, np.nan)
