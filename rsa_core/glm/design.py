"""The design matrix of one run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy.special import gammainc, gammaln, xlogy

from rsa_core.base import Array, InputError, check_choice, counted, limits, listing, natural
from rsa_core.glm.events import Events
from rsa_core.glm.options import Trials

# Each HRF is a sum of gamma densities: (weight, shape, scale in seconds).
HRFS = {
    "spm": ((1.0, 6.0, 1.0), (-1 / 6, 16.0, 1.0)),
    "glover": ((1.0, 6 / 0.9, 0.9), (-0.48, 12 / 0.9, 0.9)),
}
HRF_LENGTH_S = 32.0
FREQUENT = 3  # trials of a condition in a run
LEAST_SEEN = 0.1  # of a response's peak. A beta from less than this is amplified noise.


@dataclass(frozen=True)
class Design:
    """A design in a full-rank form that keeps the betas of its estimable conditions or trials."""

    basis: Array  # (kept volumes, rank), orthonormal
    to_betas: Array  # (betas, rank): from weights of the basis to betas
    conditions: list[str]  # of each beta
    volumes: Array  # which volumes of the run are modelled
    notes: list[str]
    matrix: Array  # (kept volumes, regressors)
    inflation: Array  # (betas,): the factor by which collinearity inflates variance
    separate: Array | None  # (betas, volumes): a regressor that joins for each beta alone

    @property
    def dof(self) -> int:
        return int(self.basis.shape[0] - self.basis.shape[1])


def response(lags: Array, durations: Array, hrf: str) -> Array:
    """The response at `lags` after events of these durations. A long block levels off at 1.

    An event without duration is an impulse, with the area of an event of one second.
    """
    lags, durations = np.broadcast_arrays(lags, durations)
    result = np.zeros(lags.shape)
    during = (lags > 0) & (lags < durations + HRF_LENGTH_S)
    t, duration = lags[during], durations[during]
    total = 0.0
    for weight, shape, scale in HRFS[hrf]:
        start, end = (np.clip(x, 0, HRF_LENGTH_S) / scale for x in (t, t - duration))
        block = gammainc(shape, start) - gammainc(shape, end)
        impulse = np.exp(xlogy(shape - 1, start) - start - gammaln(shape)) / scale
        result[during] += weight * np.where(duration > 0, block, impulse)
        total += weight * gammainc(shape, HRF_LENGTH_S / scale)
    return result / total


def task_regressors(events: Events, frame_times: Array, hrf: str) -> tuple[Array, list[str]]:
    """One regressor (volumes, conditions) for each condition, and the conditions."""
    conditions = sorted(set(events.conditions), key=natural)
    group = _positions(events.conditions, conditions)
    return _summed(_each(events, frame_times, hrf), group), conditions


def frame_times(n_volumes: int, t_r: float | None, given: Sequence[float] | None = None) -> Array:
    """When each volume starts, by the repetition time or as a sparse design lists it."""
    if given is not None:
        if len(given) != n_volumes or (np.diff(given) <= 0).any():
            raise InputError(
                f"VolumeTiming must list {n_volumes} rising times, one for each volume."
            )
        return np.array(given, float)
    if t_r is None or not 0 < t_r < 100:
        raise InputError(f"The repetition time is {t_r or 'missing'}. Give it in seconds.")
    return t_r * np.arange(n_volumes)


def cosine_drift(frame_times: Array, high_pass_s: float | None) -> Array:
    """A constant, and the discrete cosines with periods longer than `high_pass_s`."""
    length = run_length(frame_times) - frame_times[0]
    order = int(2 * length / high_pass_s + 1e-9) if high_pass_s else 0
    phases = np.pi * ((frame_times - frame_times[0]) / length + 0.5 / len(frame_times))
    return np.cos(np.outer(phases, np.arange(min(order + 1, len(frame_times)))))


def run_length(frame_times: Array) -> float:
    return float(frame_times[-1] + np.ptp(frame_times) / max(len(frame_times) - 1, 1))


def build_design(
    events: Events,
    frame_times: Array,
    hrf: str = "spm",
    high_pass_s: float | None = 128.0,
    confounds: Array | None = None,
    censored: Array | None = None,
    trials: str = "pooled",
) -> Design:
    """The design of a run whose volumes are taken at `frame_times`."""
    check_choice("kind of trial estimate", trials, get_args(Trials))
    notes = events.notes + check_timing(events, frame_times)
    volumes = np.arange(len(frame_times)) if censored is None else np.flatnonzero(~censored)
    _check_room(len(volumes), 0, 0)
    each, group = _each(events, frame_times[volumes], hrf), _regressor_of_event(events, trials)
    task = _summed(each, group)
    columns = [task, cosine_drift(frame_times, high_pass_s)[volumes]]
    if events.nuisance:
        columns.append(task_regressors(events.nuisance, frame_times[volumes], hrf)[0])
    if confounds is not None:
        columns.append(confounds[volumes] - confounds[volumes].mean(axis=0))
    basis, to_weights, estimable = decompose(matrix := np.hstack(columns))
    _check_room(len(volumes), basis.shape[1], task.shape[1])

    # One event stands for each beta, and the run must have caught enough of its response.
    peaks = response(np.arange(3.0, 12.0)[:, None], events.durations, hrf).max(axis=0)
    seen = np.abs(each).max(axis=0) >= LEAST_SEEN * peaks
    first = np.lexsort([np.array(events.conditions), events.onsets])
    if trials == "pooled":
        first, seen = np.unique(group, return_index=True)[1], np.bincount(group, seen)[group] > 0
    known, labels = (seen & estimable[group])[first], np.array(events.conditions)[first]
    if not known.all():
        reason = "fall outside the recorded volumes, or cannot be told apart from other regressors"
        if not known.any():
            raise InputError(f"No condition can be estimated: their events {reason}.")
        what = counted(int((~known).sum()), "condition" if trials == "pooled" else "trial")
        notes.append(f"Left out {what} whose events {reason}: {listing(labels[~known], 50)}.")
    kept = first[known]
    to_betas, separate = to_weights[group[kept]], each.T[kept] if trials == "lss" else None
    inflation = np.sum(to_betas**2, axis=1) * len(volumes) * task.var(axis=0)[group[kept]]
    conditions = labels[known].tolist()
    return Design(basis, to_betas, conditions, volumes, notes, matrix, inflation, separate)


def decompose(matrix: Array) -> tuple[Array, Array, Array]:
    """A design's orthonormal basis, the map from that to its weights, and which are estimable."""
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms < 1e-12] = np.inf
    u, singular, vt = np.linalg.svd(matrix / norms, full_matrices=False)
    rank = np.count_nonzero(singular > 1e-7 * singular.max(initial=0))
    # A weight is estimable if its unit contrast lies in the design's row space.
    estimable = np.sum(vt[:rank] ** 2, axis=0) > 1 - 1e-6
    return u[:, :rank], vt[:rank].T / singular[:rank] / norms[:, None], estimable


def check_timing(events: Events, frame_times: Array) -> list[str]:
    length, n = run_length(frame_times), len(events.onsets)
    late = np.count_nonzero(events.onsets >= length)
    if late == n or (late > n / 2 and events.onsets.max() > 10 * length):
        raise InputError(
            f"Most events start long after the run's end at {length:g} s. If onsets are in "
            "milliseconds, give them in seconds from the first volume."
        )
    if np.median(events.durations) > max(length / 2, 100):
        raise InputError(
            f"Most events last over half of the run's {length:g} s. If durations are in "
            "milliseconds, give them in seconds."
        )
    return [f"Left out {counted(int(late), 'event')} after the end of the run."] if late else []


def _check_room(n_volumes: int, rank: int, n_betas: int) -> None:
    if n_volumes - rank < 2:
        raise InputError(
            f"{counted(n_volumes, 'usable volume')} are too few for {n_betas} betas and the other "
            "regressors. Use fewer glm.confounds, less censoring or glm.trials: lss, or leave the "
            "run out with data.exclude_runs."
        )


def _each(events: Events, frame_times: Array, hrf: str) -> Array:
    check_choice("HRF", hrf, HRFS)
    limits.check(len(events.onsets), limits.EVENTS, "The run has {} events", "Merge or drop some.")
    return response(frame_times[:, None] - events.onsets, events.durations, hrf)


def _summed(each: Array, group: Array) -> Array:
    order = np.argsort(group, kind="stable")
    return np.add.reduceat(each[:, order], np.unique(group[order], return_index=True)[1], axis=1)


def _positions(labels: list[str], known: list[str]) -> Array:
    position = {label: i for i, label in enumerate(known)}
    return np.array([position.get(label, len(known)) for label in labels])


def _regressor_of_event(events: Events, trials: str) -> Array:
    """Least squares separate keeps a regressor for each frequent condition and one for the rest."""
    if trials == "lsa":
        return np.arange(len(events.onsets))
    least = FREQUENT if trials == "lss" else 1
    frequent = [label for label, n in Counter(events.conditions).items() if n >= least]
    return _positions(events.conditions, sorted(frequent, key=natural))
