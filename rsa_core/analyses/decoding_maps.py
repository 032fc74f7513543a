"""Decoding around each place of a mask."""

from collections.abc import Mapping

import numpy as np

from rsa_core.analyses.cross_decoding import decoders_by_level
from rsa_core.analyses.decoding import Decoder
from rsa_core.geometry.channels import note_empty
from rsa_core.inference.map_scores import ORDERS_FOR_CHANCE
from rsa_core.inference.maps import ScoreMaps, subject_seed
from rsa_core.patterns import PatternSource
from rsa_core.regions.brains import Brain
from rsa_core.regions.meshes import Mesh
from rsa_core.regions.neighbourhoods import Neighbourhoods, neighbourhoods
from rsa_core.regions.routes import Route, shared_edge
from rsa_core.regions.searchlight import Searchlight


def accuracy_maps(
    patterns: PatternSource,
    mask: Brain,
    meshes: Mapping[str, Mesh],
    radius_mm: float,
    categories: Mapping[str, str] | None,
    folds: str,
    threads: int,
    hold_out: str | None = None,
    across: str | None = None,
) -> ScoreMaps:
    """Chance is one in the number of classes, but for items that recur: a mean over regroupings.

    `across` a factor, it is the mean over training on one level and testing on the others.
    """
    if across:
        decoders = list(decoders_by_level(patterns, across, categories, hold_out, folds).values())
    else:
        decoders = [Decoder(patterns, categories, 0, 0, folds, hold_out)]
        if categories and not decoders[0].new_items:
            how = ORDERS_FOR_CHANCE, subject_seed(patterns), folds, hold_out
            decoders = [Decoder(patterns, categories, *how)]
    lights = [_searchlight(patterns, decoder) for decoder in decoders]
    for light in lights:
        light.run(neighbourhoods(mask, meshes, radius_mm), threads)
    scores, n_classes = (
        np.mean([light.scores for light in lights], axis=0),
        len(decoders[0].classes),
    )
    accuracy, empty = scores[:, :1], int((~light.usable).sum())
    notes = decoders[0].notes + note_empty(int(light.usable.sum()), empty)
    chance = (
        scores[:, 1:].mean(axis=1, keepdims=True)
        if scores.shape[1] > 1
        else 0 * accuracy + 1 / n_classes
    )
    info = {
        "radius_mm": radius_mm,
        "folds": folds,
        "classes": n_classes,
        "channels_left_out": empty,
    }
    distance = np.full(len(accuracy), np.nan, np.float32)
    return ScoreMaps(accuracy, chance, distance, ["accuracy"], info, notes)


def _searchlight(patterns: PatternSource, decoder: Decoder) -> Searchlight:
    def route(regions: Neighbourhoods) -> Route:
        edge = shared_edge(regions, 1)
        return Route(decoder.in_tile, edge) if edge else Route(decoder.in_regions, 2)

    return Searchlight(patterns, decoder, route, lambda found: found, len(decoder.labellings))
