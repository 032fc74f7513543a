"""Any measure of a region, taken around each place of a mask."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from rsa_core.base import InputError, Progress, counted
from rsa_core.inference.maps import ScoreMaps
from rsa_core.inference.reliability import without_noise
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.regions.brains import Brain
from rsa_core.regions.meshes import Mesh
from rsa_core.regions.neighbourhoods import neighbourhoods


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
