"""The RDMs of a tile's regions, by the cheapest route that the estimator and noise allow."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, chunks
from rsa_core.geometry.channels import Channels
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.sums import Gathered
from rsa_core.kernels.compiled import kernel
from rsa_core.regions.neighbourhoods import Neighbourhoods, Tile
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.whitening import Columns, SharedNoise, Whitened

TILE_BYTES = 2**27
GATHERED_BYTES = 2**20  # keeps the copies for a batch of regions in the processor's cache


class Route(NamedTuple):
    results: Callable[[Channels, Tile], Iterator[Array]]  # in batches (regions, pairs)
    edge: int  # a tile has up to edge³ centres


def shared_edge(regions: Neighbourhoods, n_estimates: int) -> int:
    """The edge of the largest tile whose covariances fit in memory; 0 if there is none."""
    sizes = {edge: 4 * (n_estimates + 1) * regions.most_channels(edge) ** 2 for edge in range(1, 5)}
    return max((edge for edge in sizes if sizes[edge] < 2 * TILE_BYTES), default=0)


def choose_route(estimation: Estimation, regions: Neighbourhoods) -> Route:
    n_pairs = estimation.folds.n_conditions**2 // 2
    if estimation.full:
        if not (edge := shared_edge(regions, len(estimation.columns))):
            return Route(partial(_one_by_one, estimation), 2)
        fused = estimation.estimator.squares and len(estimation.columns) == 1
        return Route(partial(_whitened if fused else _gathered, estimation), edge)
    if estimation.estimator.additive:
        for edge in (16, 12, 8, 6, 4, 2):
            if 4 * n_pairs * edge**3 < (TILE_BYTES if edge <= 8 else TILE_BYTES // 8):
                return Route(partial(_sliding, estimation), edge)
    return Route(partial(_gathered, estimation), 8)


def _sliding(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """With diagonal noise or none, second moments add over channels."""
    x, y = estimation.scaled(channels)
    yield estimation.estimator.distances(x, y, Sliding(tile))


def _whitened(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """Under one full noise estimate, each region is whitened and multiplied in one pass."""
    noise = SharedNoise(channels.noises[0], estimation.noise, tile, Sliding(tile))
    x, _ = estimation.scaled(channels)
    for part in chunks(len(tile.sizes), TILE_BYTES // (2 * estimation.folds.n_conditions**2)):
        yield estimation.estimator.distances(x, x, Whitened(noise, part))


def _gathered(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """Each region gets a copy of its channels, whitened if the noise is full."""
    copies = _copier(estimation, channels, tile)
    size = GATHERED_BYTES // (channels.x[0].nbytes * tile.members.shape[1])
    for part in chunks(len(tile.sizes), size):
        x, y = copies(part)
        yield estimation.estimator.distances(x, y, Gathered(tile.sizes[part]))


def _copier(
    estimation: Estimation, channels: Channels, tile: Tile
) -> Callable[[slice], Sequence[Array]]:
    """A function from some of the tile's regions to their x and y."""
    sums = Sliding(tile)
    noises = [SharedNoise(noise, estimation.noise, tile, sums) for noise in channels.noises]

    def copied(values: Array, part: slice) -> Array:
        return gather(values, tile.members[part], tile.sizes[part])

    if len(noises) > 1:
        scales = 1 / channels.scales.T[..., None]
        runs = zip(estimation.columns, scales, strict=True)
        held_out = [Columns.of(channels.x[:, columns] * scale) for columns, scale in runs]

        def by_run(part: slice) -> tuple[Array, Array]:
            x = copied(channels.x, part)
            y = np.empty_like(x)
            for i, columns in enumerate(estimation.columns):
                solved = noises[i].solve(part, held_out[i], twice=True)
                np.multiply(solved, scales[i][tile.members[part]], out=y[:, :, columns])
            return x, y

        return by_run
    x, y = estimation.scaled(channels)
    if not noises:
        return lambda part: [copied(x, part)] * 2 if y is x else [copied(x, part), copied(y, part)]
    if not estimation.estimator.needs_root:
        whole = Columns.of(x)
        return lambda part: [noises[0].solve(part, whole, twice=False)] * 2
    # The mean pattern goes apart, so that float32 keeps the differences under a common offset.
    mean = x.mean(axis=1, keepdims=True)
    apart = Columns.of(np.column_stack([mean, x - mean]))

    def rooted(part: slice) -> list[Array]:
        roots = noises[0].root(part, apart).astype(float)
        return [roots[..., :1] + roots[..., 1:]] * 2

    return rooted


def _one_by_one(estimation: Estimation, channels: Channels, tile: Tile) -> Iterator[Array]:
    """For regions so large that their covariance between channels must not be formed."""
    for members, size in zip(tile.members, tile.sizes, strict=True):
        yield estimation.distances(channels.select(members[:size]))[None]


@kernel
def gather(values: Array, members: Array, sizes: Array) -> Array:
    copies = np.empty((*members.shape, values.shape[1]), values.dtype)
    for region in range(len(sizes)):
        for i in range(sizes[region]):
            source, target = values[members[region, i]], copies[region, i]
            for column in range(len(source)):
                target[column] = source[column]
        copies[region, sizes[region] :] = 0
    return copies
