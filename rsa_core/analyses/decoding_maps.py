"""Decoding around each place of a mask."""

from collections.abc import Mapping

import numpy as np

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
) -> ScoreMaps:
    """Chance is one in the number of conditions; for categories, the mean of a few regroupings."""
    n_regroupings = ORDERS_FOR_CHANCE if categories else 0
    decoder = Decoder(patterns, categories, n_regroupings, subject_seed(patterns), folds)

    def route(regions: Neighbourhoods) -> Route:
        edge = shared_edge(regions, 1)
        return Route(decoder.in_tile, edge) if edge else Route(decoder.in_regions, 2)

    light = Searchlight(patterns, decoder, route, lambda found: found, len(decoder.labellings))
    light.run(neighbourhoods(mask, meshes, radius_mm), threads)
    accuracy, empty = light.scores[:, :1], int((~light.usable).sum())
    notes = decoder.notes + note_empty(int(light.usable.sum()), empty)
    if categories:
        chance = light.scores[:, 1:].mean(axis=1, keepdims=True)
    else:
        chance = 0 * accuracy + 1 / len(decoder.classes)
    info = {
        "radius_mm": radius_mm,
        "folds": folds,
        "classes": len(decoder.classes),
        "channels_left_out": empty,
    }
    distance = np.full(len(accuracy), np.nan, np.float32)
    return ScoreMaps(accuracy, chance, distance, ["accuracy"], info, notes)
