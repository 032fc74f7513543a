"""Time windows as regions, and the movie of their RDMs."""

import numpy as np

from rsa_core.base import Array, InputError, Progress, counted
from rsa_core.geometry.channels import note_empty
from rsa_core.geometry.estimation import Estimation
from rsa_core.patterns import PatternSource
from rsa_core.rdms import RDMs


def rdm_movie(patterns: PatternSource, estimation: Estimation, window_s: float) -> RDMs:
    """An RDM for each time point, named by its time, from the samples within half a window."""
    times = patterns.times
    if times is None:
        raise InputError(
            "A movie needs patterns with a time axis: observations × channels × times."
        )
    if not window_s >= 0:
        raise InputError(f"window_s is {window_s}. It must be 0 or more.")
    columns = np.arange(patterns.n_channels).reshape(len(times), -1)
    # A silent moment is data. Only a channel that is silent throughout a run is not.
    active = sum(estimation.active(patterns.select(row).values) for row in columns)
    kept = np.all(active, axis=0)
    notes = note_empty(int(kept.sum()), int((~kept).sum()))
    progress, frames = Progress("Time points", len(times)), []
    for time in times:
        window: Array = columns[np.abs(times - time) <= window_s / 2 + 1e-9][:, kept]
        frames.append(estimation.rdms(patterns, window.ravel(), keep_zeros=True))
        progress(1)
    movie = RDMs.concatenate(frames, [f"{time:.9g}" for time in times.round(9) + 0])
    silent, gaps = int((~kept).sum()), sum(frame.info["channels_left_out"] for frame in frames)
    movie.info = estimation.info | {"window_s": window_s, "channels": int(kept.sum())}
    movie.info |= {"channels_left_out": silent, "samples_left_out": gaps}
    movie.notes += notes
    if gaps:
        samples = f"{counted(gaps, 'sample')} of channels"
        movie.notes.append(f"Left out {samples} that are not finite or have no noise in a window.")
    return movie
