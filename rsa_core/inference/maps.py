"""One subject's maps: of model scores, or of any measure of a region."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, Progress, counted, limits
from rsa_core.geometry.channels import note_empty
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.ranks import KendallSpace
from rsa_core.inference.comparison import Comparison, Scorer, by_pairs
from rsa_core.inference.map_scores import MapScorer, side_by_side
from rsa_core.inference.models import Fixed, align
from rsa_core.inference.reliability import without_noise
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.regions.brains import Brain
from rsa_core.regions.meshes import Mesh
from rsa_core.regions.neighbourhoods import Neighbourhoods, neighbourhoods
from rsa_core.regions.routes import choose_route
from rsa_core.regions.searchlight import STEP, Searchlight

ALL = slice(None)


@dataclass(frozen=True)
class ScoreMaps:
    """Values at the channels of a mask. NaN at a channel without data."""

    scores: Array  # (channels, models)
    chance: Array  # (channels, models)
    distance: Array  # (channels,): the mean of each region's RDM
    models: list[str]
    info: dict[str, Any]
    notes: list[str]
    # (channels, models, relabellings + 1), in `STEP`s. Inter-subject RSA keeps its RDMs here.
    relabelled: Array | None = None
    gram: Array | None = None  # the models' scores for each other, if they have the same pairs


def subject_seed(patterns: PatternSource) -> int:
    """Each subject gets relabellings of their own, so that their error is noise to a group test."""
    some = patterns.select(np.arange(0, patterns.n_channels, patterns.n_channels // 20 + 1)).values
    return zlib.crc32(np.sort(some, axis=None).tobytes())


def score_maps(
    patterns: PatternSource,
    mask: Brain,
    meshes: Mapping[str, Mesh],
    models: Fixed,
    radius_mm: float,
    estimation: Estimation,
    comparison: Comparison,
    threads: int,
    n_relabellings: int = 0,
    seed: int = 0,
) -> ScoreMaps:
    """Score the sphere around each voxel of `mask`, and the disc around each vertex."""
    parts, how = neighbourhoods(mask, meshes, radius_mm), (threads, n_relabellings, seed)
    maps = score_regions(patterns, parts, models, estimation, comparison, *how)
    maps.info["radius_mm"] = radius_mm
    return maps


def score_regions(
    patterns: PatternSource,
    parts: Sequence[Neighbourhoods],
    models: Fixed,
    estimation: Estimation,
    comparison: Comparison,
    threads: int,
    n_relabellings: int,
    seed: int,
    centres: Array | slice = ALL,
) -> ScoreMaps:
    """Score the region around each of some channels."""
    conditions = estimation.folds.conditions
    aligned = align(models, conditions)
    measurable, n = estimation.estimator.measurable, len(aligned)
    n_columns = n * (n_relabellings + 1) if n_relabellings else 0
    remedy = "Score fewer models at once, or take fewer n_relabellings."
    limits.check_bytes(2 * n_columns * patterns.n_channels, "The relabelled maps", remedy)
    known, counts = np.isfinite(aligned.values), comparison.counts(conditions)
    sets, scorers = by_pairs(known & measurable & counts), []
    for which in sets:
        some, orders = aligned[which], None
        measure = comparison.measure(conditions, measurable & known[which].all(axis=0))
        scheme = comparison.scheme(conditions, some.values)
        if n_relabellings:
            orders = scheme.orders(n_relabellings + 1, seed, "maps")
        how = subject_seed(patterns), orders, estimation.bias, scheme.is_free
        scorers.append(MapScorer(measure, some, *how))
    scorer = side_by_side(scorers, sets)
    route = partial(choose_route, estimation)
    light = Searchlight(patterns, estimation, route, scorer, 2 * n + 1, n_columns)
    light.run(parts, threads)
    usable, found = light.usable[centres], light.scores[centres]
    scores = found[:, :n]
    empty, unscored = int((~usable).sum()), int((usable & np.isnan(scores).any(axis=1)).sum())
    info: dict[str, Any] = estimation.info | {"comparator": measure.name}
    info["most_channels_in_a_region"] = max(len(part.offsets) for part in parts)
    info |= {"channels": int(usable.sum()), "channels_left_out": empty}
    info |= {"centres_left_out": unscored, "pairs_left_out": int((counts & ~measure.present).sum())}
    notes = estimation.notes + note_empty(info["channels"], empty)
    if unscored:
        notes.append(
            f"No score for {counted(unscored, 'centre')} with a constant or undefined RDM."
        )
    if lacking := info["pairs_left_out"]:
        notes.append(f"Left out {counted(lacking, 'pair')} of conditions without a value.")
    info |= {"conditions": len(conditions), "n_relabellings": n_relabellings}
    chance, distance = found[:, n:-1], found[:, -1]
    others = light.steps[centres].reshape(len(scores), n, -1) if n_relabellings else None
    gram = None
    if len(sets) == 1 and measure.zero_chance and measure.comparator.kind is not KendallSpace:
        gram = Scorer(measure, aligned.values)(aligned.values)
    return ScoreMaps(scores, chance, distance, aligned.names, info, notes, others, gram)


def relabelled_effects(steps: list[Array], difference: Array | None = None) -> Array:
    """A test's scores (channels, relabellings + 1), from those of its one model or its two.

    Two need the `difference` of their scores.
    """
    effects = steps[0] * np.float32(STEP)
    if difference is not None:
        effects -= steps[1] * np.float32(STEP)
        effects[:, 0] = difference
    return effects


def region_maps(
    patterns: PatternSource,
    mask: Brain,
    meshes: Mapping[str, Mesh],
    radius_mm: float,
    measure: Callable[[Patterns], tuple[float, float]],
    scaled: bool,
) -> ScoreMaps:
    """The value and chance level that `measure` gives for each sphere or disc, one at a time.

    It gets the channels with data; if `scaled`, in units of their noise.
    """
    found, first = np.full((patterns.n_channels, 3), np.nan, np.float32), 0
    progress = Progress("Searchlight centres", patterns.n_channels)
    for part in neighbourhoods(mask, meshes, radius_mm):
        places = np.arange(len(part.places))
        for centres in part.groups(places, 8):
            tile = part.tile(centres, places)
            loaded = without_noise(patterns, first + tile.channels, scaled)
            usable = np.asarray(np.isfinite(loaded.values).all(axis=0))
            for centre, members, size in zip(centres, tile.members, tile.sizes, strict=True):
                if usable[np.searchsorted(tile.channels, centre)]:
                    with suppress(InputError):
                        region = members[:size][usable[members[:size]]]
                        found[first + centre, :2] = measure(loaded.select(region))
            progress(len(centres))
        first += len(places)
    lacking = int(np.isnan(found[:, 0]).sum())
    notes = [f"No value for {counted(lacking, 'centre')} with too few data."] if lacking else []
    info = {"radius_mm": radius_mm, "centres_left_out": lacking}
    return ScoreMaps(found[:, :1], found[:, 1:2], found[:, 2], ["value"], info, notes)
