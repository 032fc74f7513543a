"""A second moment that subjects share, each with a scale and a noise of their own."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize

from rsa_core.analyses.pcm import likelihoods
from rsa_core.analyses.pcm.likelihoods import fit_components, fit_fixed, not_converged, spectrum
from rsa_core.analyses.pcm.reduction import Reduced
from rsa_core.base import Array


class Family(Protocol):
    """Second moments G(θ), with θ in units that change the likelihood about alike."""

    bounds: Any  # for SciPy's `minimize`

    def moment(self, theta: Array) -> Array: ...

    def gradient(self, theta: Array, by_moment: Array) -> Array:
        """Of any function of G, from its gradient (K, K) by G."""


class Subjects:
    """Subjects with loadings over the same conditions. Those of one design share their work."""

    def __init__(self, subjects: Sequence[Reduced]) -> None:
        self.each = list(subjects)
        alike: dict[tuple[bytes, int], list[int]] = {}
        for i, subject in enumerate(subjects):
            alike.setdefault((subject.loadings.tobytes(), subject.dof), []).append(i)
        self._designs = list(alike.values())
        self._products = [np.array([subjects[i].products for i in who]) for who in self._designs]
        self._rest, self._constant, self.n_channels = (
            np.array([getattr(s, name) for s in subjects], float)
            for name in ("rest", "constant", "n_channels")
        )

    def only(self, which: Sequence[int]) -> Subjects:
        return Subjects([self.each[i] for i in which])

    def likelihoods(self, moment: Array, gradient: Array | None = None) -> Array:
        """Each one's, at their best scale and noise. That of their sum is added to `gradient`."""
        deviances = np.empty(len(self.each))
        for who, products in zip(self._designs, self._products, strict=True):
            first = self.each[who[0]]
            values, vectors = spectrum(first.loadings, moment)
            half = products @ vectors
            squares = np.einsum("sij,ij->sj", half, vectors)
            fit = fit_fixed(values, squares, self._rest[who], first.dof)
            deviances[who] = fit.deviance
            if gradient is not None:  # P·s/2 · L (V⁻¹ S V⁻¹ − V⁻¹) Lᵀ
                precisions = 1 / (fit.noise[:, None] + fit.scale[:, None] * values)
                weighted = precisions * (self.n_channels[who] * fit.scale / 2)[:, None]
                inner = np.einsum("sij,si,sj->ij", vectors.T @ half, weighted, precisions)
                inner -= np.diag(weighted.sum(axis=0))
                axes = first.loadings @ vectors
                gradient += axes @ inner @ axes.T
        return -self.n_channels / 2 * (deviances + self._constant)

    def components(self, moments: Array) -> tuple[Array, Array]:
        """Each one's likelihood and weights (S, H), when they choose those themselves."""
        found, weights = np.empty(len(self.each)), np.empty((len(self.each), len(moments)))
        for who in self._designs:
            found[who], weights[who] = fit_components([self.each[i] for i in who], moments)
        return found, weights

    def fit(self, family: Family, start: Array) -> Array:
        """The θ under which the sum of their likelihoods is highest."""
        at_start, n = self.likelihoods(family.moment(start)).sum(), self.n_channels.sum()

        def loss(theta: Array) -> tuple[float, Array]:
            by_moment = np.zeros_like(moment := family.moment(theta))
            gain = self.likelihoods(moment, by_moment).sum() - at_start
            return -gain / n, -family.gradient(theta, by_moment) / n

        options = {"maxiter": likelihoods.MOST_ITERATIONS, "gtol": 1e-9, "maxcor": 8}
        options["ftol"] = likelihoods.TOLERANCE / (10 * n)
        result = minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=family.bounds, options=options
        )
        if result.status == 1:
            raise not_converged()
        return result.x

    def fits(
        self, shared_by: Callable[[list[int]], Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        """Each one's likelihood under the second moment that all share, and that the others do."""
        everyone, found = list(range(len(self.each))), {}
        if "group" in wanted:
            found["group"] = self.likelihoods(shared_by(everyone))
        if "crossvalidated" in wanted:
            others = (shared_by([j for j in everyone if j != i]) for i in everyone)
            each = [self.only([i]).likelihoods(moment) for i, moment in enumerate(others)]
            found["crossvalidated"] = np.concatenate(each)
        return found

    def mean_moment(self) -> tuple[Array, float]:
        """An unbiased G in units of each one's noise, and that noise in a condition's mean."""
        total = np.zeros((len(self.each[0].loadings),) * 2)
        for subject in self.each:
            q, to_means = len(subject.products), np.linalg.pinv(subject.loadings)
            noise = (
                subject.rest / subject.dof if subject.dof else subject.products.trace() / (2 * q)
            )
            total += to_means.T @ (subject.products / noise - np.eye(q)) @ to_means
        repeats = np.mean([np.sum(s.loadings**2) / len(s.products) for s in self.each])
        return total / len(self.each), 1 / float(repeats)


class Weights:
    """Components (H, K, K) with weights that are not negative."""

    def __init__(self, components: Array) -> None:
        self.components, self.bounds = components, [(0, None)] * len(components)

    def moment(self, theta: Array) -> Array:
        return np.tensordot(theta, self.components, 1)

    def gradient(self, theta: Array, by_moment: Array) -> Array:
        return np.tensordot(self.components, by_moment, 2)


class Free:
    """Any second moment, as F Fᵀ. θ = 0 is near the subjects' mean, in whose axes F is kept."""

    bounds = None

    def __init__(self, subjects: Subjects) -> None:
        moment, noise = subjects.mean_moment()
        values, self.axes = np.linalg.eigh(moment)
        values = values.clip(0) + 0.01 * noise  # a column of zeros could never leave them
        self.root, total = np.diag(np.sqrt(values)), values + noise
        self.unit = np.sqrt(np.outer(total, total / (values + 0.2 * noise)))  # 1 / √information
        self.start = np.zeros(moment.size)

    def _factor(self, theta: Array) -> Array:
        return self.axes @ (self.root + self.unit * theta.reshape(self.unit.shape))

    def moment(self, theta: Array) -> Array:
        factor = self._factor(theta)
        return factor @ factor.T

    def gradient(self, theta: Array, by_moment: Array) -> Array:
        return (2 * self.unit * (self.axes.T @ by_moment @ self._factor(theta))).ravel()
