"""New maps of one subject, from others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsa_core.base import distinct
from rsa_core.inference.maps import ScoreMaps


def mean_maps(parts: Sequence[ScoreMaps]) -> ScoreMaps:
    """The mean of maps of the same models at the same mask."""
    first, steps = parts[0], None
    scores, chance, distance = (
        np.mean([getattr(part, name) for part in parts], axis=0)
        for name in ("scores", "chance", "distance")
    )
    if first.relabelled is not None:
        steps = np.zeros_like(first.relabelled)
        for part in parts:
            assert part.relabelled is not None
            steps += np.rint(part.relabelled / np.float32(len(parts))).astype(np.int16)
    notes = distinct(note for part in parts for note in part.notes)
    return ScoreMaps(scores, chance, distance, first.models, first.info, notes, steps)


def resampled(maps: ScoreMaps, weights: Any) -> ScoreMaps:
    """Score − chance at other sites, under sparse weights (sites, channels)."""
    effects, steps = weights @ (maps.scores - np.nan_to_num(maps.chance)), None
    if maps.relabelled is not None:
        each = [
            np.rint(weights @ model).astype(np.int16) for model in maps.relabelled.swapaxes(0, 1)
        ]
        steps = np.stack(each, axis=1)
    chance, distance = 0 * (weights @ maps.chance), weights @ maps.distance
    return ScoreMaps(effects, chance, distance, maps.models, maps.info, maps.notes, steps)
