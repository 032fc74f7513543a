"""How well RDMs replicate: within a subject, and between subjects."""

import numpy as np

from rsa_core.base import Array, InputError, chunks, codes
from rsa_core.geometry.folds import fold_labels
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.rdms import RDMs


def without_noise(source: PatternSource, channels: Array, scaled: bool) -> Patterns:
    """A region's patterns without their residuals; if `scaled`, in units of those."""
    values = np.empty((len(source.conditions), len(channels)))
    for part in chunks(len(channels), 512):
        piece = source.select(channels[part])
        values[:, part] = piece.values
        if scaled and piece.residuals is not None:
            deviation = np.sqrt(np.einsum("tc,tc->c", piece.residuals, piece.residuals))
            values[:, part] /= np.where(deviation > 0, deviation, np.nan)
    return Patterns(
        values, source.conditions, source.runs, sessions=source.sessions, factors=source.factors
    )


def halves(patterns: Patterns, folds: str = "runs") -> list[Patterns]:
    """The odd runs, sessions or repetitions, and the even ones."""
    fold = np.array(codes(fold_labels(patterns, folds)), int)
    if not fold.any():
        raise InputError(f"Halves of the {folds} need two {folds} or more.")
    odd = fold % 2 == 0  # folds are counted from 0
    return [patterns.rows(odd), patterns.rows(~odd)]


def correlation(a: Array, b: Array) -> float:
    """Pearson's r over the pairs that both RDMs have; NaN if that is undefined."""
    known = np.isfinite(a + b)
    if known.sum() < 3:
        return np.nan
    a, b = a[known] - a[known].mean(), b[known] - b[known].mean()
    lengths = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / lengths) if lengths else np.nan


def agreement(rdms: RDMs) -> list[float]:
    """Each RDM's correlation with the mean of the others, all at one spread."""
    known = np.isfinite(rdms.values)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = rdms.values - (np.nansum(rdms.values, axis=1) / known.sum(axis=1))[:, None]
        values /= np.sqrt(np.nansum(values**2, axis=1) / known.sum(axis=1))[:, None]
        known = np.isfinite(values)
        total, count = np.nansum(values, axis=0), known.sum(axis=0)
        n_others = np.where(count > 1, count - 1, np.nan)
        return [correlation(rdm, (total - rdm) / n_others) for rdm in values]
