"""A comparator as a dot product, so that thousands of relabellings are one matrix product.

Cosines and correlations are dot products of two RDMs, or of their ranks, after whitening and
controls have been moved to one side. Kendall's tau and the Bures similarity are not, and their
nearest relatives stand in: Spearman's ρ, and the cosine between the roots of the second moments.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from rsa_core.base import Array, pair_indices, to_square
from rsa_core.geometry.comparators import Measure
from rsa_core.geometry.spaces import BuresSpace
from rsa_core.geometry.sums import squared_distances
from rsa_core.geometry.transforms import Transform

PAIRS_FOR_A_TERM = 5


def linear_measure(measure: Measure) -> Measure:
    """The measure itself if it is linear; or else a linear one of the ranks or the roots."""
    if measure.linear:
        return measure
    is_bures = measure.comparator.kind is BuresSpace
    last = _root if is_bures else Transform("rank")

    def transform(values: Array, present: Array) -> Array:
        return last(measure.transform(values, present) if measure.transform else values, present)

    name = "whitened_cosine" if is_bures else "pearson"
    return Measure(name, measure.present, transform, measure.controls, None, measure.units)


class LinearForm:
    """The two sides of a measure's dot product.

    Parameters
    ----------
    measure : Measure
    """

    def __init__(self, measure: Measure) -> None:
        self.measure, self.present = linear_measure(measure), measure.present
        self.weights = self.measure.space().weights

    def model_vectors(self, models: Array) -> Array:
        """What is relabelled of models (N, pairs): all that relabelling can change.

        That is a model less its mean and less what the controls explain of it (Dekker et al. 2007).
        It keeps the pairs that only the data lack, since a relabelling moves them into view.
        """
        vectors, means = self._centred(models)
        if self.measure.controls is not None:
            controls = self._centred(self.measure.controls)[0]
            if self.measure.transform:
                vectors = _less_curves(vectors, controls, np.isfinite(models))
            vectors -= self._shares(self._placed(vectors)) @ controls
        return vectors / np.nan_to_num(self._lengths(vectors + means), nan=np.inf)[:, None]

    def shortening(self, models: Array, others: Iterable[Array]) -> float:
        """The length of the models' vectors in batches of `others`, their relabelled versions.

        With controls or missing pairs, a model's vector lies wholly where it is scored, and a
        relabelled one does not. The scores of those are to be divided by this.
        """
        if self.measure.controls is None and np.isfinite(models).all():
            return 1
        batches = [self.model_vectors(models), *(b.reshape(-1, b.shape[-1]) for b in others)]
        given, *relabelled = (np.nan_to_num(self._lengths(batch)) ** 2 for batch in batches)
        return float(np.sqrt(np.concatenate(relabelled).mean() / given.mean())) or 1

    def data_duals(self, data: Array) -> Array:
        """For RDMs (S, pairs), the vectors whose dot product with a model's vector is its score."""
        placed = self._controlled(self.measure.prepare(data))
        duals = self._whitened(self.measure.decorrelated(placed)) / self._length(placed)[:, None]
        return self._less_mean(duals)

    def model_duals(self, vectors: Array) -> Array:
        """The other way round: the vectors whose dot product with a prepared RDM is its score.

        That is still to be divided by the RDM's length.
        """
        duals = self._whitened(self._controlled(self._placed(vectors)))
        return self._less_mean(duals) if self.measure.comparator.centred else duals

    def products(self, vectors: Array) -> Array:
        """The inner products of models' vectors with each other."""
        return self._placed(vectors) @ self.model_duals(vectors).T

    def _lengths(self, vectors: Array) -> Array:
        return self._length(self._controlled(self._placed(vectors)))

    def _centred(self, rdms: Array) -> tuple[Array, Array]:
        """Transformed RDMs less their means, with 0 for a missing pair; and the means."""
        vectors, means = np.zeros(rdms.shape), np.zeros((len(rdms), 1))
        for i, rdm in enumerate(rdms):
            known = np.isfinite(rdm)
            rdm = self.measure.transform(rdm[None], known)[0] if self.measure.transform else rdm
            means[i] = rdm[known].mean()
            vectors[i, known] = rdm[known] - means[i]
        return vectors, means

    def _placed(self, vectors: Array) -> Array:
        """As `Measure.prepare`, for vectors that have had their transform."""
        return self.measure.decorrelated(self._less_mean(vectors * self.present))

    def _less_mean(self, vectors: Array) -> Array:
        if not self.measure.zero_chance:
            return vectors
        return vectors - vectors.sum(axis=1, keepdims=True) / self.present.sum() * self.present

    def _whitened(self, vectors: Array) -> Array:
        """2 V⁻¹ x, for the covariance V of the pairs; see `Weights.solve`."""
        if not self.measure.comparator.whitened:
            return vectors
        (solved,) = self.weights.solve(self.weights.by_condition(vectors))
        first, second = pair_indices(self.measure.n_conditions)
        return (vectors - solved[:, first] - solved[:, second]) * self.present

    def _length(self, placed: Array) -> Array:
        squares = np.vecdot(placed, self._whitened(placed))
        return np.sqrt(np.where(squares > 0, squares, np.nan))

    @cached_property
    def _controls(self) -> tuple[Array, Array]:
        """The prepared controls, and the map from a vector to its least-squares weights on them."""
        assert self.measure.controls is not None
        controls = self.measure.prepare(self.measure.controls)
        scale = np.nan_to_num(1 / self._length(controls))[:, None]
        duals = self._whitened(controls) * scale
        inverse = np.linalg.pinv(duals @ (controls * scale).T, 1e-12, hermitian=True)
        return controls, (scale * (inverse @ duals)).T

    def _shares(self, placed: Array) -> Array:
        return placed @ self._controls[1]

    def _controlled(self, placed: Array) -> Array:
        if self.measure.controls is None:
            return placed
        return placed - self._shares(placed) @ self._controls[0]


def _less_curves(vectors: Array, controls: Array, known: Array) -> Array:
    """Less a cubic in each control, if there are enough pairs to fit that.

    Ranks bend a control's straight effect, and alike in the data and the model. A straight line
    would leave the two that bend in common.
    """
    controls = controls / np.abs(controls).max(axis=1, keepdims=True).clip(1e-300)
    terms = np.vstack([np.ones(controls.shape[1]), controls, controls**2, controls**3]).T
    for vector, pairs in zip(vectors, known, strict=True):
        if pairs.sum() >= PAIRS_FOR_A_TERM * terms.shape[1]:
            vector[pairs] -= terms[pairs] @ np.linalg.lstsq(terms[pairs], vector[pairs])[0]
    return vectors


def _root(values: Array, present: Array) -> Array:
    """The RDMs whose centred second moments are the roots of those of `values`."""
    n = int(np.sqrt(2 * len(present))) + 1
    centre = np.eye(n) - 1 / n
    moments = -0.5 * centre @ to_square(np.nan_to_num(values), n) @ centre
    variances, axes = np.linalg.eigh(moments)
    variances[variances < 1e-6 * np.abs(variances).max(axis=1, keepdims=True)] = 0
    roots = axes * np.sqrt(variances)[:, None] @ axes.mT
    return squared_distances(roots, np.ones(len(values))).astype(values.dtype)
