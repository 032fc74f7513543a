"""A score for the region around every centre, with threads and in bounded memory.

Centres are taken a block at a time, and only that block's channels are loaded. Threads then share
out the block's tiles, and each tile's RDMs are scored and dropped.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from rsa_core.arrays import Array
from rsa_core.geometry.estimation import Channels, Estimation
from rsa_core.patterns import PatternSource
from rsa_core.regions.neighbourhoods import Spheres
from rsa_core.regions.routes import choose_route

BLOCK_BYTES = 2**29
SCORED_VALUES = 2**20


def searchlight(
    patterns: PatternSource,
    spheres: Spheres,
    estimation: Estimation,
    score: Callable[[Array], Array],
    n_scores: int,
    threads: int = 1,
) -> tuple[Array, Array]:
    """The scores (channels, n_scores), and which channels had data. The others score NaN."""
    route = choose_route(estimation, spheres)
    n_channels = patterns.n_channels
    scores = np.full((n_channels, n_scores), np.nan, np.float32)
    usable = np.zeros(n_channels, bool)

    def score_tile(channels: Channels, rows: Array, centres: Array) -> None:
        tile = spheres.tile(centres, rows)
        done, waiting = 0, []
        for rdms in route.rdms(estimation, channels.select(tile.channels), tile):
            waiting.append(rdms.astype(np.float32, copy=False))
            count = sum(map(len, waiting))
            if done + count == len(centres) or count * rdms.shape[1] > SCORED_VALUES:
                batch = np.concatenate(waiting) if len(waiting) > 1 else waiting[0]
                scores[centres[done : done + count]] = score(batch)
                done, waiting = done + count, []

    width = estimation.bytes_per_channel(patterns, np.float32)
    edge = int(spheres.voxels.max()) + 1
    while edge > 2 and spheres.most_channels(edge) * width > BLOCK_BYTES:
        edge -= 1

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for block in spheres.cubes(np.arange(n_channels), edge):
            wanted = spheres.reached(block)
            with_data, channels = estimation.load(patterns, wanted, np.float32, pool.map)
            rows = np.full(n_channels, -1, np.int32)
            rows[wanted[with_data]] = np.flatnonzero(with_data)
            centres = block[rows[block] >= 0]
            usable[centres] = True
            if len(centres):
                tiles = spheres.cubes(centres, route.edge)
                list(pool.map(partial(score_tile, channels, rows), tiles))
            del channels
    return scores, usable
