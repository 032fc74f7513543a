"""Searchlight regions of neighbouring sensors, in a window of time."""

from collections.abc import Iterator, Sequence

import numpy as np

from rsa_core.base import Array, InputError, chunks
from rsa_core.regions.neighbourhoods import MOST_CHANNELS, SLACK, Neighbourhoods

USUAL_NEIGHBOURS = 6  # places around a typical sensor, if no radius is given


def _distances(positions: Array) -> Array:
    return np.linalg.norm(positions[:, None] - positions, axis=-1)


def usual_radius(positions: Array) -> float:
    """That which reaches six other places from most sensors. Sensors at one place count once."""
    places = np.unique(positions[np.isfinite(positions).all(axis=1)].round(1), axis=0)
    nth = min(USUAL_NEIGHBOURS, len(places) - 1)
    return float(np.ceil(np.median(np.sort(_distances(places), axis=1)[:, nth])))


def neighbours(positions: Array, radius_mm: float) -> Array:
    """Whether each two sensors are within the radius."""
    return _distances(positions) <= radius_mm * SLACK


def touching_sensors(near: Array, n_times: int) -> Array:
    """Pairs of (time, sensor) places: neighbours at one time, and one sensor at two in a row."""
    places = np.arange(n_times * len(near)).reshape(n_times, -1)
    in_space = places[:, np.argwhere(np.triu(near, 1))].reshape(-1, 2)
    return np.vstack([in_space, np.column_stack([places[:-1].ravel(), places[1:].ravel()])])


class SensorWindows(Neighbourhoods):
    """Around each sensor at some times: its `near` sensors, at the samples of that time's
    window."""

    def __init__(self, near: Array, windows: Sequence[slice], chosen: Array) -> None:
        n, self.widest = len(near), max(window.stop - window.start for window in windows)
        if not 1 < self.widest * near.sum(axis=1).max() <= MOST_CHANNELS:
            raise InputError(
                f"A searchlight must hold from 2 to {MOST_CHANNELS:,} samples of sensors. Change "
                "radius_mm or window_s."
            )
        lists = [
            (
                n * np.arange(windows[t].start, windows[t].stop)[:, None] + np.flatnonzero(own)
            ).ravel()
            for t in chosen
            for own in near
        ]
        self.n_sensors, self.centres = n, (n * chosen[:, None] + np.arange(n)).ravel()
        self.places, self.lengths = np.zeros((2, n * len(windows)), int)
        self.lengths[self.centres] = lengths = np.array(list(map(len, lists)))
        self.places[self.centres] = np.cumsum(lengths) - lengths
        self.table, self.offsets = np.concatenate(lists).astype(np.int32), np.arange(lengths.max())

    def most_channels(self, edge: int) -> int:
        n_times = edge**3 // self.n_sensors + 2
        return min(
            n_times * self.widest * self.n_sensors, edge**3 * len(self.offsets), len(self.places)
        )

    def groups(self, centres: Array, edge: int) -> Iterator[Array]:
        centres = centres[self.lengths[centres] > 0]
        return (centres[part] for part in chunks(len(centres), edge**3))
