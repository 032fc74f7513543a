"""Ridge regression with a penalty for each channel, chosen by marginal likelihood.

Let the centred training features have the products X Xᵀ = U diag(s) Uᵀ. With penalty λ, a channel
y is predicted as X_test Xᵀ U (Uᵀy / (s + λ)). Under normal weights, Uᵀy has the variances
σ² (1 + s / λ), which gives the likelihood of each λ without any inner cross-validation.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rsa_core.analyses.encoding.spaces import FeatureSpace
from rsa_core.base import Array

PENALTIES_PER_DECADE = 3
REACH = 300  # of the penalties, below the least eigenvalue and above the greatest
RANK_TOLERANCE = 1e-7
MOST_SPACES_IN_PAIRS = 5


class Ridge:
    """One fold's regression on some spaces, each with a weight for its share of the variance.

    Parameters
    ----------
    spaces : sequence of FeatureSpace
    weights : sequence of float
    train, test : arrays
        The numbers of the conditions.
    """

    def __init__(
        self, spaces: Sequence[FeatureSpace], weights: Sequence[float], train: Array, test: Array
    ) -> None:
        self.used = [i for i, weight in enumerate(weights) if weight]
        spaces, weights = [spaces[i] for i in self.used], [weights[i] for i in self.used]
        widths = [np.inf if s.features is None else s.features.shape[1] for s in spaces]
        form = _primal_form if sum(widths) < len(train) else _kernel_form
        s, basis, reaches = form(spaces, weights, train, test)
        self.eigenvalues, self.basis = s, basis.astype(np.float32)
        self.reaches = [reach.astype(np.float32) for reach in reaches]  # X_test Xᵀ U of each space

        low, high = (s.min() / REACH, s.max() * REACH) if len(s) else (1, 1)
        penalties = np.geomspace(low, high, 1 + round(PENALTIES_PER_DECADE * np.log10(high / low)))
        self.shrinkage = (1 / (s + penalties[:, None])).astype(np.float32)
        # With σ² at its best, −log likelihood rises with (Σ (Uᵀy)² / variances + rest) times the
        # geometric mean of the variances.
        variances, self.dof = 1 + s[:, None] / penalties, len(train) - 1
        self.volumes = np.exp(np.log(variances).sum(axis=0) / self.dof).astype(np.float32)
        self.precisions = (self.volumes / variances).astype(np.float32)

    def fit(self, y: Array) -> tuple[Array, Array]:
        """Of centred channels (train, P) of length 1: coefficients (P, rank), and misfits (P,).

        Of two regressions, that with the lower misfit has the higher marginal likelihood.
        """
        coefficients = y.T @ self.basis
        squares = np.square(coefficients)
        misfits = squares @ self.precisions
        if len(self.eigenvalues) < self.dof:
            rest = np.maximum(1 - np.einsum("pr->p", squares), 1e-6)
            misfits += rest[:, None] * self.volumes
        best = misfits.argmin(axis=1)
        coefficients *= self.shrinkage[best]
        return coefficients, misfits[np.arange(len(best)), best]

    def predict(self, coefficients: Array) -> list[Array]:
        """Each used space's part (test, P) of the prediction."""
        return [reach @ coefficients.T for reach in self.reaches]


def _kernel_form(
    spaces: Sequence[FeatureSpace], weights: Sequence[float], train: Array, test: Array
) -> tuple[Array, Array, list[Array]]:
    within, across = np.zeros((len(train), len(train))), []
    for space, weight in zip(spaces, weights, strict=True):
        products = space.products[np.ix_(np.concatenate([train, test]), train)]
        size = products.trace()
        products -= products[: len(train)].mean(axis=0)  # centres on the training conditions
        products -= products.mean(axis=1, keepdims=True)
        products *= _scale(weight, products.trace(), size)
        within += products[: len(train)]
        across.append(products[len(train) :].copy())
    s, basis = _eigen(within)
    return s, basis, [products @ basis for products in across]


def _primal_form(
    spaces: Sequence[FeatureSpace], weights: Sequence[float], train: Array, test: Array
) -> tuple[Array, Array, list[Array]]:
    """The same from XᵀX = V diag(s) Vᵀ, which is the smaller matrix under few features."""
    known, new = [], []
    for space, weight in zip(spaces, weights, strict=True):
        assert space.features is not None
        x = space.features[train]
        size, mean = float(np.vdot(x, x)), x.mean(axis=0)
        x -= mean
        scale = np.sqrt(_scale(weight, float(np.vdot(x, x)), size))
        known.append(np.multiply(x, scale, out=x))
        new.append((space.features[test] - mean) * scale)
    x = np.hstack(known) if len(known) > 1 else known[0]
    s, axes = _eigen(x.T @ x)
    of_spaces = np.split(
        axes * np.sqrt(s), np.cumsum([part.shape[1] for part in new[:-1]], dtype=int)
    )
    return s, x @ (axes / np.sqrt(s)), [part @ v for part, v in zip(new, of_spaces, strict=True)]


def _scale(weight: float, variance: float, size: float) -> float:
    """What makes a space's variance its `weight`; 0 if it is only rounding of its `size`."""
    return weight / variance if variance > 1e-10 * size else 0


def _eigen(products: Array) -> tuple[Array, Array]:
    s, vectors = np.linalg.eigh(products)
    first = np.searchsorted(s, RANK_TOLERANCE * s[-1], "right")
    return s[first:], vectors[:, first:]


def mixtures(n_spaces: int) -> Array:
    """The weights (mixtures, spaces) among which banded ridge chooses, after each space alone.

    No space is favoured by its place in the list.
    """
    alone = np.eye(n_spaces)
    rows = [np.ones(n_spaces), *(1 + 4 * alone), *(1 + 29 * alone)]
    if 2 < n_spaces <= MOST_SPACES_IN_PAIRS:
        rows += [a + b for a, b in combinations(alone, 2)]
    return np.array(rows)
