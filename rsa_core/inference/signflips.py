"""A group test over space or time: sign flips, TFCE, and the maximum for family-wise error."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit
from threadpoolctl import threadpool_limits

from rsa_core.base import Array, InputError, Progress, chunks, counted, stream
from rsa_core.base.options import ALPHA

EXTENT, HEIGHT = 0.5, 2.0  # the exponents of Smith and Nichols (2009)
MOST_T = 1000.0  # where subjects agree exactly


@dataclass(frozen=True)
class MapTest:
    """A value for each channel. NaN where too few subjects have data."""

    effect: Array
    se: Array
    t: Array
    enhanced: Array
    p: Array  # corrected for the family-wise error over all channels
    n: Array  # subjects
    peaks: (
        Array  # the largest effect of each significant cluster, the strongest first, or of the map
    )
    sizes: Array  # the significant channels in each peak's cluster
    info: dict[str, Any]
    notes: list[str]


class FlippedT:
    """One-sample t values of effects (S, channels) under sign flips. NaN is a missing subject."""

    def __init__(self, effects: Array) -> None:
        self.n = np.isfinite(effects).sum(axis=0)
        known = np.where(np.isfinite(effects), effects, 0).astype(float)
        # The sum of squares is the same under every flip, so t follows from a cosine alone.
        lengths = np.sqrt(self.n * np.sum(known**2, axis=0))
        self.units = (known / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        self.dof, self.partial = int(self.n.max()) - 1, []
        grid = np.sin(np.linspace(0, np.pi / 2, 2000))
        for n in np.unique(self.n)[:-1]:
            equivalent = -stdtrit(self.dof, stdtr(n - 1, -_t(grid, n - 1)))
            self.partial.append((np.flatnonzero(self.n == n), grid, equivalent))

    def __call__(self, signs: Array) -> Array:
        """t (flips, channels). With fewer subjects, the t of the whole group that is as rare."""
        cosines = signs @ self.units
        t = _t(cosines, self.dof)
        for channels, grid, equivalent in self.partial:
            cosine = cosines[:, channels]
            t[:, channels] = np.sign(cosine) * np.interp(np.abs(cosine), grid, equivalent)
        return t


def _t(cosines: Array, dof: int) -> Array:
    return cosines * np.sqrt(int(dof) / np.maximum(1 - cosines * cosines, int(dof) / MOST_T**2))


def sign_flips(n_subjects: int, n_permutations: int, seed: int) -> Array:
    """Signs (flips, S), the unflipped first: all there are, if those are no more than asked for."""
    if 2**n_subjects <= n_permutations + 1:
        flipped = np.arange(2**n_subjects)[:, None] >> np.arange(n_subjects) & 1
    else:
        flipped = stream(seed, "sign flips").integers(2, size=(n_permutations + 1, n_subjects))
        flipped[0] = 0
    return (1 - 2 * flipped).astype(np.float32)


def sign_flip_test(
    effects: Array,
    touching: Array,
    two_sided: bool = False,
    n_permutations: int = 5000,
    seed: int = 0,
    threads: int = 1,
) -> MapTest:
    """Test effects (S, channels) against zero, where at least half the subjects have one.

    `touching` (n, 2) lists neighbouring channels.
    """
    n_subjects, n = len(effects), np.isfinite(effects).sum(axis=0)
    tested = n >= max(2, n_subjects / 2)
    if not tested.any():
        raise InputError(
            "A group test needs two subjects or more, and places where half of them have data. "
            "Check that the subjects are in one space."
        )
    kept, signs = effects[:, tested], sign_flips(n_subjects, n_permutations, seed)
    known = np.where(np.isfinite(kept), kept, np.nan).astype(float)
    effect, se = np.nanmean(known, axis=0), np.nanstd(known, axis=0, ddof=1) / np.sqrt(n[tested])
    t = effect / np.maximum(se, np.maximum(np.abs(effect) / MOST_T, 1e-300))
    flipped, observed, task = FlippedT(kept), (effect, se, t), "Sign flips"
    test = enhanced_test(flipped, signs, observed, n, tested, touching, two_sided, threads, task)
    test.info.update(subjects=n_subjects, sign_flips=len(signs))
    tails = 2 if two_sided else 1
    if (least := max(tails / 2**n_subjects, 1 / len(signs))) > ALPHA:
        test.notes.append(f"With {len(signs)} sign flips, no p value can be below {least:.2g}.")
    return test


def enhanced_test(
    t_under: Callable[[Array], Array],
    draws: Array,
    observed: tuple[Array, Array, Array],
    n: Array,
    tested: Array,
    touching: Array,
    two_sided: bool,
    threads: int,
    task: str,
) -> MapTest:
    """TFCE of the `tested` channels' t under each draw, of which the first leaves the data as is.

    `observed` has their effect, standard error and t, and `n` the subjects at every channel.
    """
    import tfce  # slow to import, and few of this module's users need it

    size, (effect, se, t), progress = int(tested.sum()), observed, Progress(task, len(draws))
    ends = (np.cumsum(tested) - 1)[touching[tested[touching].all(axis=1)]]
    graph = sparse.csr_array((np.ones(len(ends), bool), ends.T), (size, size))
    graph = graph + graph.T
    adjacency = graph.indptr.astype(np.int32), graph.indices.astype(np.int32)

    def enhance(part: slice) -> Array:
        t_maps = t_under(draws[part]).T
        return tfce.tfce(t_maps, adjacency=adjacency, E=EXTENT, H=HEIGHT, two_sided=two_sided)

    def greatest(part: slice) -> Array:
        maxima = np.abs(enhance(part)).max(axis=0)
        progress(len(maxima))
        return maxima

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        enhanced = enhance(slice(1))[:, 0]
        null = np.sort(np.concatenate(list(pool.map(greatest, chunks(len(draws), 2**20 // size)))))
    # The margin keeps rounding from ranking the unflipped map above itself.
    p = np.maximum(len(null) - np.searchsorted(null, np.abs(enhanced) * (1 - 1e-4)), 1) / len(null)

    peaks, sizes = _peaks(graph, enhanced, p <= ALPHA, np.abs(effect) if two_sided else effect)
    info: dict[str, Any] = {"two_sided": two_sided}
    info |= {"channels": size, "channels_left_out": int(np.count_nonzero(n) - size)}
    notes = []
    if few := info["channels_left_out"]:
        notes.append(f"No test at {counted(few, 'place')} where too few subjects have data.")
    values = np.full((5, len(n)), np.nan)
    values[:, tested] = effect, se, t, enhanced, p
    return MapTest(*values, n, np.flatnonzero(tested)[peaks], sizes, info, notes)  # type: ignore[call-arg]


def _peaks(graph: Any, enhanced: Array, significant: Array, effect: Array) -> tuple[Array, Array]:
    """Each significant cluster's largest effect and size. The largest sum of effects is first."""
    peaks, sizes, masses = [], [], []
    for sign in (1, -1):
        inside = np.flatnonzero(significant & (sign * enhanced > 0))
        inside = inside[np.argsort(-effect[inside], kind="stable")]
        _, cluster = sparse.csgraph.connected_components(graph[inside][:, inside], directed=False)
        _, top, size = np.unique(cluster, return_index=True, return_counts=True)
        peaks += inside[top].tolist()
        sizes += size.tolist()
        masses += np.bincount(cluster, effect[inside]).tolist()
    if not peaks:
        return np.array([np.argmax(effect)]), np.array([0])
    order = np.argsort(np.negative(masses), kind="stable")
    return np.array(peaks)[order], np.array(sizes)[order]
