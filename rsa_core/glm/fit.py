"""Least squares for every channel of a run, under white or AR(1) noise."""

from typing import get_args

import numpy as np

from rsa_core.base import Array, InputError, check_choice, chunks, counted
from rsa_core.glm.design import Design
from rsa_core.glm.options import GlmNoise
from rsa_core.patterns import Patterns

AR_BINS = 100  # channels whose autocorrelation rounds to the same hundredth share one model
CHANNELS_AT_ONCE = 1024
AUTOCORRELATIONS = (0, 0.4, 0.8)  # whose covariances of the betas span those of any in between


def fit(series: Array, design: Design, noise: str = "ar1", run: str = "1") -> Patterns:
    """Betas and prewhitened residuals of float32 `series` (channels, modelled volumes).

    The residuals overwrite `series`. A constant or non-finite channel is NaN in both.
    """
    check_choice("GLM noise model", noise, get_args(GlmNoise))
    basis, to_betas = design.basis.astype(np.float32), design.to_betas.T.astype(np.float32)
    betas = np.empty((len(series), len(design.conditions)), np.float32)
    rho, baseline = np.empty(len(series)), series[:, -1].copy()
    middle = np.searchsorted(design.volumes, design.volumes[-1] // 2)
    sample = series[:, [middle, -1]]  # tells a scan that is stored twice
    for part in chunks(len(series), CHANNELS_AT_ONCE):
        y = series[part]
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            y -= y[:, -1:].copy()  # exact, so that a large baseline costs no precision
            weights = y @ basis
            y -= weights @ basis.T
            betas[part] = weights @ to_betas
            rho[part] = _autocorrelation(y, design.volumes)

    empty = ~np.isfinite(rho)
    if empty.all():
        raise InputError("Every channel in the mask is constant or not finite. Check the image.")
    betas[empty] = series[empty] = np.nan
    if noise == "ar1":
        bins = np.rint(rho * AR_BINS).clip(1 - AR_BINS, AR_BINS - 1)
        for value in np.unique(bins[~empty]):
            _refit(series, betas, np.flatnonzero(bins == value), design, value / AR_BINS)
    elif design.separate is not None:
        _refit(series, betas, np.flatnonzero(~empty), design, 0.0)

    notes = list(design.notes)
    if empty.any():
        notes.append(f"Left out {counted(int(empty.sum()), 'constant or non-finite channel')}.")
    runs = [run] * len(design.conditions)
    patterns = Patterns(betas.T, design.conditions, runs, series.T, design.dof, notes)
    patterns.info = {"design": design.matrix, "inflation": design.inflation, "baseline": baseline}
    patterns.covariances = [
        np.array([_covariance(design, r, noise) for r in AUTOCORRELATIONS], np.float32)
    ]
    patterns.info["sample"] = sample
    return patterns


def prewhiten(series: Array, rho: float, volumes: Array) -> Array:
    """Make AR(1) noise in (rows, volumes) white, exactly so across censored volumes."""
    carried = np.concatenate([[0.0], rho ** np.diff(volumes)])
    white = series.copy()
    white[:, 1:] -= carried[1:].astype(series.dtype) * series[:, :-1]
    white *= np.sqrt((1 - rho**2) / (1 - carried**2)).astype(series.dtype)
    return white


def _autocorrelation(residuals: Array, volumes: Array) -> Array:
    """The Yule–Walker estimate at lag one, from neighbouring volumes alone."""
    gaps = np.flatnonzero(np.diff(volumes) > 1)
    lagged = np.vecdot(residuals[:, 1:], residuals[:, :-1])
    lagged -= np.vecdot(residuals[:, gaps + 1], residuals[:, gaps])
    n_neighbours = max(len(volumes) - 1 - len(gaps), 1)
    return lagged / np.vecdot(residuals, residuals) * (len(volumes) / n_neighbours)


def _refit(residuals: Array, betas: Array, channels: Array, design: Design, rho: float) -> None:
    """Turn the ordinary fit of channels that share `rho` into the generalised one, in place."""
    basis, to_betas, separate = _filters(design, rho)
    basis, to_betas = basis.astype(np.float32), to_betas.astype(np.float32)
    for part in chunks(len(channels), CHANNELS_AT_ONCE):
        rows = channels[part]
        y = prewhiten(residuals[rows], rho, design.volumes)
        weights = y @ basis.T
        y -= weights @ basis
        residuals[rows] = y
        betas[rows] += weights @ to_betas + (0 if separate is None else y @ separate)


def _filters(design: Design, rho: float) -> tuple[Array, Array, Array | None]:
    """For a whitened series: the design's basis, the map from that to betas, and `_separate`."""
    white_basis = prewhiten(design.basis.T, rho, design.volumes)
    orthonormalise = np.linalg.inv(np.linalg.cholesky(white_basis @ white_basis.T))
    basis, to_betas = orthonormalise @ white_basis, orthonormalise @ design.to_betas.T
    if design.separate is None:
        return basis, to_betas, None
    return (
        basis,
        to_betas,
        _separate(prewhiten(design.separate, rho, design.volumes), basis, to_betas),
    )


def _covariance(design: Design, rho: float, noise: str) -> Array:
    """Of the betas, under AR(1) noise."""
    basis, to_betas, separate = _filters(design, rho if noise == "ar1" else 0)
    filters = basis.T @ to_betas + (0 if separate is None else separate)  # (volumes, betas)
    if noise == "ar1":  # the series was white by then
        return filters.T @ filters
    whole = np.zeros((design.volumes[-1] + 1, filters.shape[1]))
    whole[design.volumes] = filters
    for volume in range(len(whole) - 2, -1, -1):  # to what each innovation adds to the betas
        whole[volume] += rho * whole[volume + 1]
    whole[0] /= np.sqrt(1 - rho**2)
    return whole.T @ whole


def _separate(trials: Array, basis: Array, to_betas: Array) -> Array:
    """What each trial's own regressor adds to its beta, as a filter (volumes, trials) of residuals.

    The regressor's weight c follows from its part outside the shared design. The trial's response
    is c plus the weight of its group, which the regressor lowers by c times its share in it.
    """
    weights = trials @ basis.T
    outside = trials - weights @ basis
    squares = np.vecdot(outside, outside)
    squares[squares < 1e-10 * np.vecdot(trials, trials)] = np.inf  # alone in its group
    return (outside.T * (1 - np.vecdot(weights, to_betas.T)) / squares).astype(np.float32)
