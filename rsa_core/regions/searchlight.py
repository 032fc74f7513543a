"""A score for the region around every centre, with threads and in bounded memory.

Centres are taken a block at a time, and only that block's channels are loaded. Threads then share
out the block's tiles, and each tile's RDMs are scored and dropped.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from rsa_core.base import Array, Progress
from rsa_core.geometry.channels import Preparation
from rsa_core.patterns import PatternSource
from rsa_core.regions.neighbourhoods import Neighbourhoods
from rsa_core.regions.routes import Route

BLOCK_BYTES = 2**29
SCORED_VALUES = 2**20
STEP = 1 / 30_000


def as_steps(scores: Array) -> Array:
    """Scores as whole numbers of a `STEP`, within 16 bits."""
    return np.rint(np.fmax(np.fmin(scores / np.float32(STEP), 32767), -32767))


class Searchlight:
    """`score` turns what a route gives, such as RDMs (regions, pairs), into (regions, n_scores).

    `n_steps` more columns, from −1 to 1, are kept as whole numbers of a `STEP` in half the memory.
    """

    def __init__(
        self,
        patterns: PatternSource,
        estimation: Preparation,
        route: Callable[[Neighbourhoods], Route],
        score: Callable[[Array], Array],
        n_scores: int,
        n_steps: int = 0,
    ) -> None:
        self.patterns, self.estimation, self.score = patterns, estimation, score
        self.route = route
        self.scores = np.full((patterns.n_channels, n_scores), np.nan, np.float32)
        self.steps = np.zeros((patterns.n_channels, n_steps), np.int16)
        self.usable = np.zeros(patterns.n_channels, bool)  # a centre without data scores NaN
        self._progress = Progress("Searchlight centres", patterns.n_channels)

    def run(self, parts: Sequence[Neighbourhoods], threads: int) -> None:
        """Fill `scores` and `usable`. The parts' channels follow each other in the patterns."""
        # glibc keeps up to twice the largest block yet freed, and returns the rest to the system.
        # Without this one, each tile would take its memory anew, a page fault at a time.
        np.empty(2**25 - 2**16, np.uint8)
        first, self._progress.total = 0, sum(int(np.count_nonzero(p.lengths)) for p in parts)
        with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
            width = self.estimation.bytes_per_channel(self.patterns, np.float32)
            for part in parts:
                edge = 256
                while edge > 2 and part.most_channels(edge) * width > BLOCK_BYTES:
                    edge -= 1
                for block in part.groups(np.arange(len(part.places)), edge):
                    self._block(part, block, first, pool)
                first += len(part.places)

    def _keep(self, centres: Array, found: Array) -> None:
        self.scores[centres] = found[:, : self.scores.shape[1]]
        if self.steps.size:
            self.steps[centres] = as_steps(found[:, self.scores.shape[1] :])

    def _block(self, part: Neighbourhoods, block: Array, first: int, pool: Executor) -> None:
        wanted, route = part.reached(block), self.route(part)
        usable, channels = self.estimation.load(self.patterns, first + wanted, np.float32, pool.map)
        rows = np.full(len(part.places), -1, np.int32)
        rows[wanted[usable]] = np.flatnonzero(usable)
        centres = block[rows[block] >= 0]
        self.usable[first + centres] = True
        self._progress.total -= len(block) - len(centres)

        def score_tile(group: Array) -> None:
            tile = part.tile(group, rows)
            done, waiting = 0, []
            for rdms in route.results(channels.select(tile.channels), tile):
                waiting.append(rdms.astype(np.float32, copy=False))
                count = sum(map(len, waiting))
                if done + count == len(group) or count * rdms.shape[1] > SCORED_VALUES:
                    batch = np.concatenate(waiting) if len(waiting) > 1 else waiting[0]
                    self._keep(first + group[done : done + count], self.score(batch))
                    done, waiting = done + count, []
            self._progress(len(group))

        if len(centres):
            list(pool.map(score_tile, part.groups(centres, route.edge)))
