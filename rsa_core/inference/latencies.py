"""When an effect begins and when it peaks, with bootstrap intervals.

The first significant time is no onset: it comes earlier with more subjects and less noise
(Sassenhagen and Draschkow 2019). The time at which a course reaches half of its peak does not.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from rsa_core.base import Array, distinct, natural, stream
from rsa_core.base.options import ALPHA
from rsa_core.inference.significance import correct

KINDS = ("onset", "peak")
LEAST_UNITS = 3
LATENCIES = ["roi", "model", "latency", "time", "ci_low", "ci_high", "n"]
DIFFERENCES = ["latency", "roi_a", "model_a", "roi_b", "model_b", "difference", "ci_low", "ci_high"]
# By region and model: subjects × times, or for one subject conditions × times.
type Units = Mapping[tuple[str, str], pd.DataFrame]


class Drawn(NamedTuple):
    times: Array  # (1 + draws, kinds): the sample's latencies, then each draw's
    n: int  # units
    sample_s: float


def onsets_and_peaks(courses: Array, times: Array) -> Array:
    """Of courses (n, times), the time of the rise through half of the peak, and that of the peak.

    Noise may cross that level several times. The rise is the crossing that best divides the times
    before the peak into those below it and those above.
    """
    rows, peak = np.arange(len(courses)), courses.argmax(axis=1)
    excess = courses - courses[rows, peak, None] / 2
    before = np.cumsum(excess, axis=1) - excess
    above = np.where(np.arange(len(times)) <= peak[:, None], before, np.inf).argmin(axis=1)
    below = np.maximum(above - 1, 0)
    rise = np.maximum(excess[rows, above] - excess[rows, below], 1e-300)
    share = np.clip(-excess[rows, below], 0, rise) / rise
    return np.column_stack([times[below] + share * (times[above] - times[below]), times[peak]])


def _drawn(units: pd.DataFrame, counts: pd.DataFrame) -> Drawn | None:
    """None for a course that noise could give, since that has no latency."""
    units = units.dropna(axis=0, how="all").dropna(axis=1, thresh=max(1, len(units) // 2))
    n, times, values = len(units), units.columns.to_numpy(float), units.to_numpy(float)
    if n < LEAST_UNITS or len(times) < 3:
        return None
    weights = counts[units.index].to_numpy(float)
    courses = weights @ np.nan_to_num(values) / (weights @ np.isfinite(values)).clip(1e-9)
    noise = np.quantile((courses[1:] - courses[0]).max(axis=1), 1 - ALPHA)
    if not courses[0].max() > max(noise, 0) * _widening(n):
        return None
    return Drawn(onsets_and_peaks(courses, times), n, float(np.median(np.diff(times))))


def _widening(n: int) -> float:
    """A bootstrap of few units is too narrow, as a z test is beside a t test."""
    return np.sqrt(n / (n - 1)) * stdtrit(n - 1, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)


def _interval(draws: Array, n: int, sample_s: float) -> tuple[float, float]:
    """Percentiles, widened for few units, and by the half sample that no estimate can resolve."""
    tail = ndtr(ndtri(ALPHA / 2) * _widening(n))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return low - sample_s / 2, high + sample_s / 2


def _p(draws: Array, n: int, sample_s: float) -> float:
    """The level at which `_interval` would just leave out 0.

    If no draw comes near 0, their mean and spread tell how far off it is.
    """
    near = min(np.sum(draws <= sample_s / 2), np.sum(draws >= -sample_s / 2))
    z = ndtri((1 + near) / (2 + len(draws)))
    if not near:
        z = min(z, (sample_s / 2 - abs(draws.mean())) / np.hypot(draws.std(), sample_s / 3))
    return min(1.0, 2 * stdtr(n - 1, z * np.sqrt((n - 1) / n)))


def latency_tables(units: Units, n_draws: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each course's latencies; and their differences between models, and between regions.

    All courses share their draws, so the differences are paired.
    """
    names = sorted(distinct(name for own in units.values() for name in own.index), key=natural)
    n, rng = max(len(names), 1), stream(seed, "latencies")
    counts = np.vstack([np.ones(n), rng.multinomial(n, np.full(n, 1 / n), n_draws)])
    table = pd.DataFrame(counts[:, : len(names)], columns=names)
    drawn, rows, differences = {key: _drawn(own, table) for key, own in units.items()}, [], []
    for key, own in drawn.items():
        for i, kind in enumerate(KINDS):
            interval = _interval(own.times[1:, i], *own[1:]) if own else (np.nan, np.nan)
            rows.append(
                (*key, kind, own.times[0, i] if own else np.nan, *interval, len(units[key]))
            )
    known = {key: own for key, own in drawn.items() if own}
    for (a, first), (b, second) in combinations(known.items(), 2):
        if a[0] == b[0] or a[1] == b[1]:
            how = min(first.n, second.n), max(first.sample_s, second.sample_s)
            for kind, gap in zip(KINDS, (first.times - second.times).T, strict=True):
                differences.append(
                    (kind, *a, *b, gap[0], *_interval(gap[1:], *how), _p(gap[1:], *how))
                )
    pairs = pd.DataFrame(differences, columns=[*DIFFERENCES, "p"])
    pairs["p_corrected"] = correct(pairs["p"].to_numpy(float), "fdr")
    return pd.DataFrame(rows, columns=LATENCIES), pairs
