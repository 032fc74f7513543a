"""Searchlights as a careful user would write them: one region at a time, in float32 BLAS.

All that regions share is done once, outside the timing.
"""

import numpy as np
from scipy.linalg import blas, lapack
from scipy.stats import rankdata


def spearman_loop(patterns, models):
    k = len(models.conditions)
    means = patterns.values.reshape(-1, k, patterns.n_channels).mean(axis=0).T.copy()
    upper = np.flatnonzero(np.triu(np.ones((k, k)), 1))
    steps = unit(np.arange(len(upper), dtype="f4") - (len(upper) - 1) / 2)
    targets = unit(rankdata(models.values, axis=1) - (len(upper) + 1) / 2).astype("f4")

    def score(region):
        x = means[region]
        x -= x.mean(axis=0)
        x /= np.sqrt(np.einsum("ck,ck->k", x, x))
        ranks = np.empty_like(steps)
        ranks[(x.T @ x).take(upper).argsort()] = steps
        return -(targets @ ranks)

    return score


def crossnobis_loop(patterns, models, shrink):
    k, n_times, dof = len(models.conditions), len(patterns.residuals), patterns.dof
    z = (patterns.residuals - patterns.residuals.mean(axis=0)).T.copy()
    deviation = np.sqrt(np.vecdot(z, z) / np.float32(dof))[:, None]
    z /= deviation
    runs = (patterns.values.T / deviation).reshape(len(z), -1, k)
    runs = np.ascontiguousarray(runs - runs.mean(axis=2, keepdims=True))
    own_fourth = np.sum(z**4, axis=1, dtype=float)
    # Whitened Pearson is the cosine of doubly centred squares, less the RDM of equal distances.
    centring = np.eye(k, dtype="f4") - np.float32(1 / k)
    equal = unit(centring.ravel())
    targets = (-centring @ models.square() @ centring).reshape(len(models), -1).astype("f4")
    targets = unit(targets - np.outer(targets @ equal, equal))

    def whitened(x, region):
        own = z[region]
        covariance, power = own @ own.T, np.einsum("ct,ct->t", own, own)
        covariance /= np.float32(dof)
        distance = (np.vdot(covariance, covariance) - len(own)) * (dof / (n_times - 1)) ** 2
        fourth = np.vecdot(power, power, dtype=float) - own_fourth[region].sum()
        intensity = min(1, (fourth / (n_times - 1) - distance) * n_times / dof**2 / distance)
        covariance *= np.float32(1 - intensity)
        np.fill_diagonal(covariance, 1)
        factor, _ = lapack.spotrf(covariance.T, lower=1, overwrite_a=1)
        columns = x.reshape(len(x), -1).T
        return blas.strsm(1, factor, columns, side=1, lower=1, trans_a=1, overwrite_b=1).T

    def score(region):
        x = whitened(runs[region], region).reshape(len(region), -1, k) if shrink else runs[region]
        total, rows = np.einsum("crk->ck", x), x.reshape(-1, k)
        moments = (total.T @ total - rows.T @ rows).ravel()
        return targets @ moments / np.sqrt(moments @ moments - (moments @ equal) ** 2)

    return score


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
