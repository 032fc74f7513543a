"""A group test over space or time: sign flips, TFCE, and the maximum for family-wise error."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit
from threadpoolctl import threadpool_limits

from rsa_core.base import Array, InputError, Progress, chunks, counted, stream
from rsa_core.base.options import ALPHA
from rsa_core.inference.chance import ChanceTest, Relabelled, unit_effects

EXTENT, HEIGHT = 0.5, 2.0  # the exponents of Smith and Nichols (2009)
EXTENT_ON_SURFACES = 1.0
LEAST_DRAWS = 1024  # of sign flips, with which a few relabellings are paired in turn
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


class Places(NamedTuple):
    """The channels of a test."""

    touching: Array  # (n, 2): neighbours
    tested: Array
    n: Array  # subjects with data
    on_surface: Array | None = None


class FlippedT:
    """One-sample t values of effects (S, channels) under sign flips. NaN is a missing subject."""

    def __init__(self, effects: Array) -> None:
        self.n = np.isfinite(effects).sum(axis=0)
        # The sum of squares is the same under every flip, so t follows from a cosine alone.
        self.units = unit_effects(effects).astype(np.float32)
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


def consecutive(n_times: int) -> Array:
    """The pairs of times that touch."""
    return np.column_stack([np.arange(n_times - 1), np.arange(1, n_times)])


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
    relabelled: Relabelled | None = None,
    generalize: str = "subjects",
    on_surface: Array | None = None,
) -> MapTest:
    """Test effects (S, channels) against zero, where at least half the subjects have one.

    `touching` (n, 2) lists neighbouring channels. To `generalize` over conditions, the test needs
    the same channels' `relabelled` scores.
    """
    n_subjects, n = len(effects), np.isfinite(effects).sum(axis=0)
    tested = n >= max(1 if generalize == "conditions" else 2, n_subjects / 2)
    if not tested.any():
        raise InputError(
            "A group test needs two subjects or more, and places where half of them have data. "
            "Check that the subjects are in one space."
        )
    known = np.where(np.isfinite(effects), effects, np.nan)[:, tested].astype(float)
    effect, dof = np.nanmean(known, axis=0), np.where(n > 1, n - 1, np.nan)[tested]
    se = np.sqrt(np.nansum((known - effect) ** 2, axis=0) / dof / n[tested])
    t = effect / np.maximum(se, np.maximum(np.abs(effect) / MOST_T, 1e-300))
    info: dict[str, Any] = {"subjects": n_subjects, "generalize": generalize}
    under: Callable[[Array], Array]
    if relabelled is None:
        under, draws, task = (
            FlippedT(known),
            sign_flips(n_subjects, n_permutations, seed),
            "Sign flips",
        )
        info["sign_flips"] = len(draws)
        least = max((2 if two_sided else 1) / 2**n_subjects, 1 / len(draws))
    else:
        chance = ChanceTest(relabelled if tested.all() else relabelled.take(tested), generalize)
        n_draws = max(len(chance.means), LEAST_DRAWS if generalize == "both" else 0)
        draws, task = np.arange(min(n_draws, n_permutations + 1)), "Relabellings"
        signs = stream(seed, "sign flips").choice(
            np.array([-1, 1], np.float32), (len(draws), n_subjects)
        )
        units = unit_effects(chance.effects).astype(np.float32)

        def under(some: Array) -> Array:
            return chance.null_z(some, signs[some] @ units).astype(np.float32, copy=False)

        t = t if n_subjects > 1 else chance.z
        info["relabellings"] = min(len(chance.means), len(draws)) - 1
        least = 1 / (info["relabellings"] + 1)
    places = Places(touching, tested, n, on_surface)
    test = enhanced_test(under, draws, (effect, se, t), places, two_sided, threads, task)
    test.info.update(info)
    if least > ALPHA:
        test.notes.append(f"With {len(draws)} {task.lower()}, no p value can be below {least:.2g}.")
    return test


def enhanced_test(
    t_under: Callable[[Array], Array],
    draws: Array,
    observed: tuple[Array, Array, Array],
    places: Places,
    two_sided: bool,
    threads: int,
    task: str,
) -> MapTest:
    """TFCE of the `tested` channels' t under each draw, of which the first leaves the data as is.

    `observed` has their effect, standard error and t.
    """
    import tfce  # slow to import, and few of this module's users need it

    touching, tested, n, on_surface = places
    size, (effect, se, t), progress = int(tested.sum()), observed, Progress(task, len(draws))
    ends = (np.cumsum(tested) - 1)[touching[tested[touching].all(axis=1)]]
    graph = sparse.csr_array((np.ones(len(ends), bool), ends.T), (size, size))
    graph = graph + graph.T
    extents = np.full(size, EXTENT)
    if on_surface is not None:
        extents[on_surface[tested]] = EXTENT_ON_SURFACES
    parts = {e: np.flatnonzero(extents == e) for e in np.unique(extents)}
    graphs = {extent: graph[part][:, part] for extent, part in parts.items()}
    lists = {e: (g.indptr.astype(np.int32), g.indices.astype(np.int32)) for e, g in graphs.items()}

    def enhance(some: slice) -> list[Array]:
        """For the volume and for the surfaces: (channels, draws)."""
        t_maps, options = t_under(draws[some]).T, {"H": HEIGHT, "two_sided": two_sided}
        return [
            tfce.tfce(
                t_maps[part] if len(parts) > 1 else t_maps, adjacency=lists[e], E=e, **options
            )
            for e, part in parts.items()
        ]

    def greatest(some: slice) -> Array:
        maxima = np.column_stack([np.abs(maps).max(axis=0) for maps in enhance(some)])
        progress(len(maxima))
        return maxima

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        maxima = np.concatenate(list(pool.map(greatest, chunks(len(draws), 2**20 // size))))
        # Under different exponents, the two get the same scale by their own maxima.
        scales = np.quantile(maxima, 0.9, axis=0).clip(1e-30) if len(parts) > 1 else np.ones(1)
        enhanced, null = np.empty(size), np.sort((maxima / scales).max(axis=1))
        for part, values, scale in zip(parts.values(), enhance(slice(1)), scales, strict=True):
            enhanced[part] = values[:, 0] / scale
    # The margin keeps rounding from ranking the unflipped map above itself.
    p = np.maximum(len(null) - np.searchsorted(null, np.abs(enhanced) * (1 - 1e-4)), 1) / len(null)

    peaks, sizes = _peaks(graph, enhanced, p <= ALPHA, np.abs(effect) if two_sided else effect)
    info: dict[str, Any] = {"two_sided": two_sided, "tfce_extent": list(map(float, parts))}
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
