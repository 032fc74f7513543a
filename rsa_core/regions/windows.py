"""Time windows as regions, and the movie of their RDMs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rsa_core.base import Array, InputError, Progress, counted, limits
from rsa_core.geometry.channels import Preparation, note_empty
from rsa_core.geometry.epoch_noise import EpochNoise
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.sums import Gathered
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.rdms import RDMs

MOST_BINS = 5  # into which lags are averaged
PAIRS_PER_BIN = 6


def time_names(times: Array) -> list[str]:
    return [f"{time:.9g}" for time in times.round(9) + 0]


def thinned(times: Array, step_s: float | None, most: int | None = None) -> Array:
    """The numbers of times about `step_s` apart; or else of evenly spaced ones, at `most` so
    many."""
    if step_s is None:
        return np.arange(0, len(times), -(-len(times) // (most or len(times))))
    if not step_s > 0:
        raise InputError(f"step_s is {step_s}. It must be above 0.")
    sample = np.median(np.diff(times)) if len(times) > 1 else step_s
    return np.arange(0, len(times), max(1, round(step_s / sample)))


def lag_bins(times: Array, lags_s: Sequence[float], n_pairs: int) -> list[Array]:
    """The lags in samples, in a few bins of neighbours."""
    step = float(np.median(np.diff(times))) if len(times) > 1 else np.inf
    if len(lags_s) != 2 or not 0 < lags_s[0] <= lags_s[1]:
        raise InputError("lags_s needs the least and the greatest lag, above 0: [0.02, 0.12].")
    if len(times) > 1 and np.ptp(np.diff(times)) > 0.01 * step:
        raise InputError("Lags need evenly spaced times. Resample the data.")
    lags = np.arange(max(1, np.ceil(lags_s[0] / step - 1e-6)), lags_s[1] / step + 1e-6, dtype=int)
    if not len(lags) or lags[-1] >= len(times) - 1:
        raise InputError(
            f"No sample lies from {lags_s[0]:g} to {lags_s[1]:g} s before another: there are "
            f"{len(times)}, {step:g} s apart. Change lags_s."
        )
    if n_pairs < PAIRS_PER_BIN:
        raise InputError("A regression across pairs needs four conditions or more.")
    return np.array_split(lags, min(MOST_BINS, len(lags), n_pairs // PAIRS_PER_BIN))


class Samples:
    """The channels with data of patterns with a time axis, and each time's window of samples."""

    def __init__(self, patterns: PatternSource, design: Preparation, window_s: float) -> None:
        if patterns.times is None:
            raise InputError("It needs patterns with a time axis: observations × channels × times.")
        if not window_s >= 0:
            raise InputError(f"window_s is {window_s}. It must be 0 or more.")
        self.patterns, self.times = patterns, patterns.times.round(9) + 0
        self.n_channels = patterns.n_channels // len(self.times)
        reach = window_s / 2 + 2e-9
        starts, ends = (np.searchsorted(self.times, self.times + s * reach) for s in (-1, 1))
        self.windows = [slice(*edges) for edges in zip(starts, ends, strict=True)]
        # A silent moment is data. Only a channel that is silent throughout a run is not.
        active = np.zeros((), bool)
        for t in range(len(self.times)):
            values = patterns.select(self._columns(t, t + 1)).values
            active = active | design.active(np.nan_to_num(values, posinf=0, neginf=0))
            if active.all():
                break
        self.kept = np.all(active, axis=0)
        self.notes = note_empty(int(self.kept.sum()), int((~self.kept).sum()))

    def _columns(self, start: int, stop: int) -> slice:
        return slice(start * self.n_channels, stop * self.n_channels)

    def at(self, t: int) -> Patterns:
        """The kept channels at one sample."""
        sample = self.patterns.select(self._columns(t, t + 1))
        return sample if self.kept.all() else sample.select(self.kept)

    def mean(self, t: int) -> Patterns:
        """The same, averaged over that time's window."""
        window = self.windows[t]
        if window.stop - window.start == 1:
            return self.at(t)
        samples = self.patterns.select(self._columns(window.start, window.stop))
        samples.values = samples.values.reshape(len(samples.values), -1, self.n_channels).mean(1)
        samples.residuals = None
        return samples.select(self.kept)


def rdm_movie(patterns: PatternSource, estimation: Estimation, window_s: float) -> RDMs:
    """An RDM for each time point, named by its time, from the samples within half a window.

    A full noise covariance is estimated once, for the whole epoch. Variances alone are estimated
    at each sample.
    """
    samples, estimator = Samples(patterns, estimation, window_s), estimation.estimator
    n_times, n_pairs = len(samples.times), len(estimator.measurable)
    limits.check_bytes(16 * n_times * n_pairs, "The movie", "Take fewer times or conditions.")
    noise = EpochNoise(estimation, samples.at, n_times) if estimation.full else None
    widest = int(max(window.stop - window.start for window in samples.windows))

    @lru_cache(1 if estimator.linear else widest)
    def factors(t: int) -> tuple[Array, Array]:
        """x and y (channels, columns) of the channels that have data at a sample."""
        if noise:
            return noise.factors(samples.at(t))
        sample = samples.at(t)
        usable, channels = estimation.load(sample, np.arange(sample.n_channels), float, map, True)
        return estimation.scaled(channels if usable.all() else channels.select(usable))

    def distances(x: Array, y: Array) -> Array:
        if not len(x):
            return np.full(n_pairs, np.nan)
        both = [x[None]] * 2 if y is x else [x[None], y[None]]
        return estimator.distances(both[0], both[1], Gathered(np.array([len(x)])))[0]

    values, sizes = np.empty((n_times, n_pairs)), np.empty(n_times)
    progress = Progress("Time points", n_times)
    for t, window in enumerate(samples.windows):
        if noise and estimator.crossvalidated and estimator.squares:
            values[t], sizes[t] = noise.crossnobis(samples.at(t))
        elif estimator.linear or widest == 1:
            values[t], sizes[t] = distances(*factors(t)), len(factors(t)[0])
        else:
            xs, ys = zip(*map(factors, range(window.start, window.stop)), strict=True)
            values[t] = distances(np.concatenate(xs), np.concatenate(ys))
            sizes[t] = len(factors(t)[0])
        progress(1)
    if estimator.linear and widest > 1:
        values = _window_means(values, sizes, samples.windows)
    values[:, ~estimator.measurable] = np.nan
    names, used = time_names(samples.times), int(samples.kept.sum())
    movie = RDMs(values, estimation.folds.conditions, names, notes=estimation.notes + samples.notes)
    gaps = int(n_times * used - sizes.sum())
    movie.info = estimation.info | {"window_s": window_s, "channels": used}
    movie.info |= {"channels_left_out": samples.n_channels - used, "samples_left_out": gaps}
    movie.info["noise_of_epoch"] = bool(noise)
    if gaps:
        which = f"{counted(gaps, 'sample')} of channels"
        movie.notes.append(f"Left out {which} that are not finite or have no noise.")
    return movie


def _window_means(values: Array, sizes: Array, windows: list[slice]) -> Array:
    """A distance that is a mean over channels is, in a window, the mean of its samples'."""
    values[sizes == 0] = 0
    with np.errstate(invalid="ignore"):
        return np.array([sizes[w] @ values[w] / sizes[w].sum() for w in windows])
