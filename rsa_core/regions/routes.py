"""The RDMs of a tile's regions, by the cheapest route that the estimator and noise allow."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rsa_core.arrays import Array, chunks
from rsa_core.compiled import kernel
from rsa_core.geometry.estimation import Channels, Estimation
from rsa_core.geometry.sums import Gathered
from rsa_core.regions.neighbourhoods import Neighbourhoods, Tile
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.whitening import SharedNoise

TILE_BYTES = 2**27
GATHERED_BYTES = 2**20  # keeps the copies for a batch of regions in the processor's cache


class Route(NamedTuple):
    rdms: Callable[[Estimation, Channels, Tile], Iterator[Array]]  # in batches (regions, pairs)
    edge: int  # a tile has up to edge³ centres


def choose_route(estimation: Estimation, regions: Neighbourhoods) -> Route:
    n_pairs = estimation.folds.n_conditions**2 // 2
    if estimation.full:
        for edge in range(4, 0, -1):
            if (
                4 * (len(estimation.columns) + 1) * regions.most_channels(edge) ** 2
                < 2 * TILE_BYTES
            ):
                return Route(_gathered, edge)
        return Route(_one_by_one, 2)
    if estimation.estimator.additive:
        for edge in (16, 12, 8, 6, 4, 2):
            if 4 * n_pairs * edge**3 < (TILE_BYTES if edge <= 8 else TILE_BYTES // 8):
                return Route(_sliding, edge)
    return Route(_gathered, 8)


def _sliding(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """With diagonal noise or none, second moments add over channels."""
    x, y = estimation.scaled(channels)
    yield estimation.estimator.distances(x, y, Sliding(tile))


def _gathered(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """Each region gets a copy of its channels, which full noise then whitens."""
    sums = Sliding(tile)
    noises = [SharedNoise(noise, estimation.noise, tile, sums) for noise in channels.noises]
    if len(noises) > 1:
        x = y = channels.x
    else:
        x, y = estimation.scaled(channels)
    for part in chunks(len(tile.sizes), GATHERED_BYTES // (x[0].nbytes * tile.members.shape[1])):
        members, sizes = tile.members[part], tile.sizes[part]
        own_x = _gather(x, members, sizes)
        own_y = own_x if y is x else _gather(y, members, sizes)
        if noises and estimation.estimator.needs_root:
            own_x = own_y = noises[0].root(part, own_x)
        elif len(noises) == 1:
            noises[0].apply(part, own_x, twice=False)
        elif noises:
            own_y = np.empty_like(own_x)
            inverse_scales = _gather(1 / channels.scales, members, sizes)
            for i, (noise, columns) in enumerate(zip(noises, estimation.columns, strict=True)):
                held_out = own_x[:, :, columns] * inverse_scales[:, :, i, None]
                noise.apply(part, held_out, twice=True)
                own_y[:, :, columns] = held_out * inverse_scales[:, :, i, None]
        yield estimation.estimator.distances(own_x, own_y, Gathered(sizes))


def _one_by_one(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """For regions so large that their covariance between channels must not be formed."""
    for members, size in zip(tile.members, tile.sizes, strict=True):
        yield estimation.distances(channels.select(members[:size]))[None]


@kernel
def _gather(values: Array, members: Array, sizes: Array) -> Array:
    copies = np.empty((*members.shape, values.shape[1]), values.dtype)
    for region in range(len(sizes)):
        for i in range(sizes[region]):
            source, target = values[members[region, i]], copies[region, i]
            for column in range(len(source)):
                target[column] = source[column]
        copies[region, sizes[region] :] = 0
    return copies
