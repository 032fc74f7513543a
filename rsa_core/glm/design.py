"""The design matrix of one run."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaln, xlogy

from rsa_core.arrays import Array
from rsa_core.errors import InputError, check_choice, counted, listing
from rsa_core.glm.events import Events
from rsa_core.labels import natural

# Each HRF is a sum of gamma densities: (weight, shape, scale in seconds).
HRFS = {
    "spm": ((1.0, 6.0, 1.0), (-1 / 6, 16.0, 1.0)),
    "glover": ((1.0, 6 / 0.9, 0.9), (-0.48, 12 / 0.9, 0.9)),
}
HRF_LENGTH_S = 32.0
LEAST_SEEN = 0.1  # of a response's peak. A beta from less than this is amplified noise.


@dataclass(frozen=True)
class Design:
    """A design in a full-rank form that keeps the betas of its estimable conditions."""

    basis: Array  # (kept volumes, rank), orthonormal
    to_betas: Array  # (conditions, rank): from weights of the basis to betas
    conditions: list[str]
    volumes: Array  # which volumes of the run are modelled
    notes: list[str]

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
    check_choice("HRF", hrf, HRFS)
    conditions = sorted(set(events.conditions), key=natural)
    single = response(frame_times[:, None] - events.onsets, events.durations, hrf)
    return single @ np.equal.outer(events.conditions, conditions), conditions


def cosine_drift(n_volumes: int, t_r: float, high_pass_s: float | None) -> Array:
    """A constant, and the discrete cosines with periods longer than `high_pass_s`."""
    order = int(2 * n_volumes * t_r / high_pass_s) if high_pass_s else 0
    phases = np.pi * (np.arange(n_volumes) + 0.5) / n_volumes
    return np.cos(np.outer(phases, np.arange(min(order + 1, n_volumes))))


def build_design(
    events: Events,
    n_volumes: int,
    t_r: float,
    start_time: float = 0.0,
    hrf: str = "spm",
    high_pass_s: float | None = 128.0,
    confounds: Array | None = None,
    censored: Array | None = None,
) -> Design:
    """The design of a run whose volume i is taken at `start_time` + i × `t_r`."""
    notes = events.notes + _check_timing(events, n_volumes, t_r)
    volumes = np.arange(n_volumes) if censored is None else np.flatnonzero(~censored)
    if len(volumes) < n_volumes:
        notes.append(f"Left out {counted(n_volumes - len(volumes), 'non-steady-state volume')}.")
    task, conditions = task_regressors(events, start_time + volumes * t_r, hrf)
    columns = [task, cosine_drift(n_volumes, t_r, high_pass_s)[volumes]]
    if confounds is not None:
        columns.append(confounds[volumes] - confounds[volumes].mean(axis=0))
    matrix = np.hstack(columns)

    norms = np.linalg.norm(matrix, axis=0)
    norms[norms < 1e-12] = np.inf
    u, singular, vt = np.linalg.svd(matrix / norms, full_matrices=False)
    rank = np.count_nonzero(singular > 1e-7 * singular.max(initial=0))
    if len(volumes) - rank < 2:
        raise InputError(
            f"{counted(len(volumes), 'volume')} are too few for {len(conditions)} conditions and "
            f"{matrix.shape[1] - len(conditions)} other regressors. Use fewer glm.confounds, a "
            "longer glm.high_pass_s, or a column with fewer conditions."
        )
    loadings = vt[:rank, : len(conditions)].T
    # A beta is estimable if its unit contrast lies in the design's row space.
    estimable = (np.sum(loadings**2, axis=1) > 1 - 1e-6) & _seen(task, conditions, events, hrf)
    if lost := [c for c, kept in zip(conditions, estimable, strict=True) if not kept]:
        reason = "fall outside the recorded volumes, or cannot be told apart from other regressors"
        if not estimable.any():
            raise InputError(f"No condition can be estimated: their events {reason}.")
        notes.append(f"Left out {counted(len(lost), 'condition')} whose events {reason}: "
                     f"{listing(lost, 50)}.")  # fmt: skip
    to_betas = loadings / singular[:rank] / norms[: len(conditions), None]
    kept = [condition for condition in conditions if condition not in lost]
    return Design(u[:, :rank], to_betas[estimable], kept, volumes, notes)


def _seen(task: Array, conditions: list[str], events: Events, hrf: str) -> Array:
    """Whether the run caught enough of the response to each condition."""
    peaks = response(np.arange(3.0, 12.0)[:, None], events.durations, hrf).max(axis=0)
    expected = (peaks[:, None] * np.equal.outer(events.conditions, conditions)).max(axis=0)
    return np.abs(task).max(axis=0) >= LEAST_SEEN * expected


def _check_timing(events: Events, n_volumes: int, t_r: float) -> list[str]:
    length = n_volumes * t_r
    late = np.count_nonzero(events.onsets >= length)
    if late > len(events.onsets) / 2 and events.onsets.max() > 10 * length:
        raise InputError(
            f"{late} of {len(events.onsets)} events start after the run's end at {length:g} s, the "
            f"last at {events.onsets.max():g}. If onsets are in milliseconds, give them in seconds."
        )
    return [f"Left out {counted(int(late), 'event')} after the end of the run."] if late else []
