"""One subject's restricted likelihood under fixed, component and free models.

With S the products of the q signal directions and V their covariance, it is −P/2 times the deviance

    ln|V| + tr(V⁻¹S) + dof · ln σ² + rest / σ² + ln|XᵀX|,

which equals that of Diedrichsen et al. (2018), without the 2π term.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from rsa_core.analyses.pcm.reduction import Reduced
from rsa_core.base import Array, InputError, chunks

RATIOS = np.geomspace(1e-8, 1e10, 37)  # of signal to noise, from which Newton's method starts
NEWTON_STEPS = 4
TOLERANCE = 1e-4  # of a log likelihood
MOST_ITERATIONS = 1000
VALUES_AT_ONCE = 2**16  # keeps a batch of subjects in the processor's cache


class Fixed(NamedTuple):
    """Fits of a fixed model. The signal directions have the variances noise + scale · spectrum."""

    deviance: Array  # without ln|XᵀX|
    scale: Array
    noise: Array


def likelihood(subject: Reduced, deviance: float) -> float:
    return -subject.n_channels / 2 * (deviance + subject.constant)


def not_converged() -> InputError:
    return InputError(
        f"The fit does not converge in {MOST_ITERATIONS:,} steps. That happens where components "
        "are nearly alike, or where few channels or repeats leave the noise undetermined. Take "
        "fewer components or conditions."
    )


def spectrum(loadings: Array, moment: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of a second moment in the signal directions."""
    values, vectors = np.linalg.eigh(loadings.T @ moment @ loadings)
    return np.where(values > 1e-12 * np.vdot(loadings, loadings) * moment.max(), values, 0), vectors


def fit_fixed(values: Array, squares: Array, rest: Array, dof: int) -> Fixed:
    """The best scale and noise, for many subjects or searchlights at once.

    The best noise follows from the ratio of the two, so only that is searched for.

    Parameters
    ----------
    values : array (q,)
        The model's `spectrum`.
    squares : array (n, q)
        The signal's, along its eigenvectors.
    rest : array (n,)
    dof : int
    """
    n, unit = len(values) + dof, values.mean() or 1
    g = values / unit
    squares, g = np.ascontiguousarray(squares.T), g[:, None]
    if dof and np.ptp(g) < 1e-9 < g.min():  # as for equal distances in a balanced design
        ratio = np.maximum(squares.mean(axis=0) / (rest / dof) - 1, RATIOS[0])
    else:
        ratio = _best_ratio(g, squares, rest, n)
    noise = (np.sum(squares / (1 + g * ratio), axis=0) + rest) / n
    deviance = n * (np.log(noise) + 1) + np.log1p(g * ratio).sum(axis=0)
    return Fixed(deviance, ratio * noise / unit, noise)


def _best_ratio(g: Array, squares: Array, rest: Array, n: int) -> Array:
    """It minimises n · ln(Σ squares / (1 + g · ratio) + rest) + Σ ln(1 + g · ratio)."""
    variances = 1 + g * RATIOS
    weights = np.vstack([1 / variances, np.ones(len(RATIOS))]) * np.exp(
        np.log(variances).sum(0) / n
    )
    ratio = RATIOS[(np.vstack([squares, rest]).T @ weights).argmin(axis=1)]
    for _ in range(NEWTON_STEPS):  # on the log of the ratio
        kept = 1 / (1 + g * ratio)
        share, weighted = 1 - kept, squares * kept
        total = weighted.sum(axis=0) + rest
        weighted *= share
        pull = weighted.sum(axis=0) / total
        slope = share.sum(axis=0) - n * pull
        bend = np.sum(weighted * (share - kept), axis=0) / total - pull**2
        curvature = np.sum(share * kept, axis=0) + n * bend
        ratio = ratio * np.exp(-slope / np.maximum(curvature, np.abs(slope) + 1e-300))
    return ratio


def fit_free(subject: Reduced) -> float:
    """The best of all second moments keeps the eigenvalues of S, but none below the noise."""
    if not subject.dof:
        return np.nan  # without repeats, any noise could be signal
    values = np.linalg.eigvalsh(subject.products)
    pooled = np.cumsum([subject.rest, *values]) / (subject.dof + np.arange(len(values) + 1))
    noise = pooled.min()  # the residuals, with each direction that has less than they
    variances = np.maximum(values, noise)
    deviance = np.sum(np.log(variances) + values / variances)
    return likelihood(subject, deviance + subject.dof * np.log(noise) + subject.rest / noise)


def fit_components(subjects: Sequence[Reduced], moments: Array) -> tuple[Array, Array]:
    """The likelihoods (n,) and the weights (n, H) of components (H, K, K), in one design."""
    first, dof = subjects[0], subjects[0].dof
    q = len(first.products)
    parts = np.concatenate([first.loadings.T @ moments @ first.loadings, [np.eye(q)]])
    likelihoods, weights = np.empty(len(subjects)), np.empty((len(subjects), len(moments)))
    for some in chunks(len(subjects), VALUES_AT_ONCE // parts.size):
        products, rest, n_channels, constant = (
            np.array([getattr(subject, name) for subject in subjects[some]])
            for name in ("products", "rest", "n_channels", "constant")
        )
        unit = (products.trace(axis1=1, axis2=2) + rest) / (q + dof)
        data = products / unit[:, None, None], rest / unit, dof
        deviances, found = _fisher_scoring(parts, *data, 2 * TOLERANCE / n_channels)
        likelihoods[some] = -n_channels / 2 * (deviances + (q + dof) * np.log(unit) + constant)
        weights[some] = found[:, :-1] * unit[:, None]
    return likelihoods, weights


def _fisher_scoring(
    parts: Array, s: Array, rest: Array, dof: int, tolerance: Array
) -> tuple[Array, Array]:
    """The least deviances, and the weights of `parts`, of which the last is the noise.

    Each step is a least squares fit of S with weights that are not negative, in the metric of the
    V before it. The first V is the identity, and the data have a mean variance of 1.
    """
    (n, q, _), flat = s.shape, parts.reshape(len(parts), -1)
    weights, inverses = np.tile(np.eye(len(parts))[-1], (n, 1)), np.tile(np.eye(q), (n, 1, 1))
    deviances, left = np.full(n, float(q + dof)), np.arange(n)
    for _ in range(MOST_ITERATIONS):
        inverse, noise = inverses[left], weights[left, -1]
        solved = inverse[:, None] @ parts
        information = solved.reshape(-1, *flat.shape) @ solved.mT.reshape(-1, *flat.shape).mT
        target = (inverse @ s[left] @ inverse).reshape(len(left), -1) @ flat.T
        information[:, -1, -1] += dof / noise**2
        target[:, -1] += rest[left] / noise**2
        steps = _least_squares(information, target) - weights[left]
        going = np.vecdot(steps, np.matvec(information, steps)) / 2 > tolerance[left]
        if not going.any():
            return deviances, weights
        steps /= np.maximum(1, -steps[:, [-1]] / (0.9 * noise[:, None]))  # the noise stays above 0
        left, steps = left[going], steps[going]
        trying = left
        while len(trying):  # a step that makes the fit worse is halved
            new = weights[trying] + steps
            covariance = (new @ flat).reshape(-1, q, q)
            inverse = np.linalg.inv(covariance)
            deviance = np.linalg.slogdet(covariance)[1] + np.einsum(
                "nij,nij->n", inverse, s[trying]
            )
            deviance += dof * np.log(new[:, -1]) + rest[trying] / new[:, -1]
            better = (deviance <= deviances[trying]) | (np.abs(steps).max(axis=1) < 1e-14)
            done = trying[better]
            weights[done], inverses[done] = new[better], inverse[better]
            deviances[done] = deviance[better]
            trying, steps = trying[~better], steps[~better] / 2
    raise not_converged()


def _least_squares(grams: Array, targets: Array) -> Array:
    """Each x ≥ 0 that minimises xᵀ·gram·x − 2 xᵀ·target, also for collinear columns."""
    lengths = np.sqrt(grams.diagonal(axis1=1, axis2=2)).clip(1e-150)
    n = lengths.shape[1]
    roots = np.linalg.cholesky(grams / lengths[:, None] / lengths[..., None] + 1e-12 * np.eye(n))
    sides = np.linalg.solve(roots, (targets / lengths)[..., None])[..., 0]
    each = zip(roots, sides, strict=True)
    return np.array([nnls(root.T, side, maxiter=99 * n)[0] for root, side in each]) / lengths
