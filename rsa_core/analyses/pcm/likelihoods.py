"""One subject's restricted likelihood under fixed, component and free models.

With S the products of the q signal directions and V their covariance, it is −P/2 times the deviance

    ln|V| + tr(V⁻¹S) + dof · ln σ² + rest / σ² + ln|XᵀX|,

which equals that of Diedrichsen et al. (2018), without the 2π term.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from rsa_core.analyses.pcm.reduction import Reduced
from rsa_core.base import Array, InputError

RATIOS = np.geomspace(1e-8, 1e10, 37)  # of signal to noise, from which Newton's method starts
NEWTON_STEPS = 4
TOLERANCE = 1e-4  # of a log likelihood
MOST_ITERATIONS = 1000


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
    variances = 1 + g[:, None] * RATIOS
    volumes = np.exp(np.log(variances).sum(axis=0) / n)
    ratio = RATIOS[((squares @ (1 / variances) + rest[:, None]) * volumes).argmin(axis=1)]
    squares, g = np.ascontiguousarray(squares.T), g[:, None]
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
    noise = (np.sum(squares / (1 + g * ratio), axis=0) + rest) / n
    deviance = n * (np.log(noise) + 1) + np.log1p(g * ratio).sum(axis=0)
    return Fixed(deviance, ratio * noise / unit, noise)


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


def fit_components(subject: Reduced, components: Array) -> tuple[float, Array]:
    """The likelihood and the weights (H,) of components (H, q, q) in the signal directions.

    Fisher scoring on weights that are not negative: each step is a least squares fit of S, in the
    metric of the V before it. The noise is one more component.
    """
    q, dof = len(subject.products), subject.dof
    unit = (subject.products.trace() + subject.rest) / (q + dof)
    s, rest = subject.products / unit, subject.rest / unit
    parts = np.concatenate([components, [np.eye(q)]])
    flat = parts.reshape(len(parts), -1)

    def deviance_at(weights: Array) -> tuple[float, Array]:
        covariance = (weights @ flat).reshape(q, q)
        inverse = np.linalg.inv(covariance)
        of_signal = np.linalg.slogdet(covariance)[1] + np.vdot(inverse, s)
        return of_signal + dof * np.log(weights[-1]) + rest / weights[-1], inverse

    weights, inverse, deviance = np.eye(len(parts))[-1], parts[-1], float(q + dof)
    for _ in range(MOST_ITERATIONS):
        solved = inverse @ parts
        information = solved.reshape(flat.shape) @ solved.mT.reshape(flat.shape).T
        target = flat @ (inverse @ s @ inverse).ravel()
        information[-1, -1] += dof / weights[-1] ** 2
        target[-1] += rest / weights[-1] ** 2
        step = _least_squares(information, target) - weights
        if subject.n_channels / 4 * (step @ information @ step) < TOLERANCE:  # the gain to expect
            return likelihood(subject, deviance + (q + dof) * np.log(unit)), weights[:-1] * unit
        step *= min(1, 0.9 * weights[-1] / max(-step[-1], 1e-300))  # the noise stays above 0
        for _ in range(30):
            found = deviance_at(weights + step)
            if found[0] <= deviance:
                break
            step /= 2
        weights, (deviance, inverse) = weights + step, found
    raise not_converged()


def _least_squares(gram: Array, target: Array) -> Array:
    """The x ≥ 0 that minimises xᵀ·gram·x − 2 xᵀ·target, also for collinear columns."""
    lengths = np.sqrt(gram.diagonal()).clip(1e-150)
    root = np.linalg.cholesky(gram / lengths / lengths[:, None] + 1e-12 * np.eye(len(gram)))
    return (
        nnls(root.T, np.linalg.solve(root, target / lengths), maxiter=99 * len(gram))[0] / lengths
    )
