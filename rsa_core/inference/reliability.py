"""How well RDMs replicate: within a subject, and between subjects."""

from dataclasses import dataclass

import numpy as np

from rsa_core.arrays import Array
from rsa_core.labels import codes
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.rdms import RDMs


@dataclass
class Rows:
    """Some observations of a source of patterns."""

    source: PatternSource
    rows: Array

    def __post_init__(self) -> None:
        self.conditions, self.runs, self.sessions = (
            [labels[row] for row in self.rows]
            for labels in (self.source.conditions, self.source.runs, self.source.sessions)
        )
        self.times, self.dof = self.source.times, self.source.dof

    @property
    def n_channels(self) -> int:
        return self.source.n_channels

    def select(self, channels: Array | slice) -> Patterns:
        own = self.source.select(channels)
        labels = self.conditions, self.runs
        return Patterns(own.values[self.rows], *labels, own.residuals, own.dof, (), self.sessions)


def halves(patterns: PatternSource) -> list[Rows]:
    """The odd runs and the even ones."""
    run = np.array(codes(list(map(repr, zip(patterns.sessions, patterns.runs, strict=True)))))
    return [Rows(patterns, np.flatnonzero(run % 2 == half)) for half in (0, 1)]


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
        return [
            correlation(own, (total - own) / np.where(count > 1, count - 1, np.nan))
            for own in values
        ]
