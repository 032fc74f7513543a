"""The threads, memory and time that a job asks for, from the size of its input.

Memory follows the job's large arrays. Time is for a slow core, and is then tripled.
"""

from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

BASE_BYTES = 300e6  # of Python and the libraries
FLOPS = 2e10
MOST_THREADS, SECONDS_FOR_A_THREAD = 8, 10


class Cost(NamedTuple):
    bytes: float = 0
    seconds: float = 0
    bytes_per_thread: float = 0  # of a job that can use several

    def request(self) -> tuple[int, int, int, int]:
        """The most threads, megabytes, megabytes more for each thread, and minutes."""
        threads = min(MOST_THREADS, ceil(self.seconds / SECONDS_FOR_A_THREAD) or 1)
        base, each = ceil((BASE_BYTES + 1.25 * self.bytes) / 1e6), ceil(self.bytes_per_thread / 1e6)
        return threads if each else 1, base, each, 2 + ceil(self.seconds / 20)

    def plus(self, bytes: float = 0, seconds: float = 0) -> Cost:
        return Cost(self.bytes + bytes, self.seconds + seconds, self.bytes_per_thread)


@dataclass
class Size:
    """Of one subject."""

    sites: int = 0  # of an image's grid
    channels: int = 0
    times: int = 0  # of a time axis; the channels then count each sample
    rows: int = 0  # patterns
    conditions: int = 0
    volumes: dict[str, int] = field(default_factory=dict)  # by run
    value_bytes: int = 4  # of a sheet's patterns, once they are read
    in_parts: bool = True  # whether those are read a part at a time
    streamed: bool = True  # whether images are read a volume at a time

    @property
    def columns(self) -> int:
        return self.rows + sum(self.volumes.values())

    @property
    def pairs(self) -> float:
        return self.conditions**2 / 2

    @property
    def index_bytes(self) -> float:
        """Of the maps from the grid to each run's channels."""
        return self.sites * (60 + 6 * len(self.volumes))


def glm(size: Size) -> Cost:
    """Each thread fits a run."""
    n, n_runs = max(size.volumes.values()), len(size.volumes)
    held = size.channels * (4 * (n + size.rows / n_runs) + 100) * (1 if size.streamed else 4)
    seconds = 2e-8 * size.sites * n + 8 * size.channels * n * n / FLOPS
    return Cost(0, n_runs * seconds, 1.25 * (held + 60 * size.sites + 40 * n * n))


def gather(size: Size) -> Cost:
    n = size.rows * size.channels
    held = size.value_bytes * (n + min(3 * n, 2**28) if size.in_parts else 3 * n) + 200 * size.sites
    return Cost(held, 5e-8 * size.rows * (size.sites or size.channels))


def estimate(size: Size, regions: list[int]) -> Cost:
    if size.times:
        return movies(size, len(regions))
    largest, noise = max(regions), sum(size.volumes.values()) or size.rows
    side = min(largest, noise)
    held = 8.0 * largest * (size.columns + 3 * size.rows) * (1 if size.volumes else 2)
    held += 32 * side**2 + size.index_bytes + size.pairs * (60 * len(regions) + 200)
    each = 2 * side * size.columns * (1 if size.volumes else 8) + 4 * size.rows * size.conditions
    return Cost(held, sum(regions) * each / FLOPS + 1e-8 * size.channels * size.columns)


def movies(size: Size, n_regions: int) -> Cost:
    n = size.channels / size.times
    held = (
        1000 * size.rows * n
        + 1500 * n * n
        + size.pairs * (24 * size.times + 200)
        + 30 * size.channels
    )
    each = size.rows * n * (4 * n + 4 * size.conditions + 400)
    return Cost(held, n_regions * size.times * each / FLOPS)


def classifiers(size: Size, n_times: int, n_tests: int, n_labellings: int) -> Cost:
    """For one region: to train at so many times in ten folds, and test at so many each."""
    n, scores = size.channels / size.times, n_labellings * size.conditions
    held = (
        40 * size.rows * n * (1 + n_tests / 4)
        + 24 * n * scores
        + 16 * n_labellings * n_times * n_tests
    )
    each = 10 * n * n * (size.rows + 2 * n + 4 * scores) + 3 * n_tests * size.rows * n * scores
    return Cost(150e6 + held + 30 * size.channels, n_times * each / FLOPS)


def searchlight(size: Size, n_models: int, n_relabellings: int = 0) -> Cost:
    held = min(2**29, 4 * size.channels * size.columns) + size.index_bytes
    each = 4e5 * size.columns**0.5 * (1 if size.volumes else 4) + 300 * size.rows * size.conditions
    held += (24 + 2 * n_relabellings) * n_models * size.channels
    held += 8 * n_relabellings * (n_models + 4) * size.pairs + 2 * n_relabellings * size.channels
    each += 2 * n_relabellings * n_models * size.pairs
    return Cost(held, size.channels * each / FLOPS, 100e6 + 600 * size.pairs)


def stored_maps(size: Size, n_maps: int, n_relabellings: int) -> Cost:
    """To make some of one subject's maps from others."""
    return Cost(size.index_bytes + size.channels * n_maps * (40 + 4 * n_relabellings), 5 + n_maps)


def rdms(size: Size, n_rdms: int) -> Cost:
    """To read, write or draw some RDMs."""
    return Cost(size.pairs * (10 * n_rdms + 100), 10 + size.pairs * (1e-7 * n_rdms + 4e-6))


def group(
    size: Size,
    n_subjects: int,
    n_regions: int,
    n_models: int,
    n_draws: int,
    n_relabellings: int,
    slow: bool,
) -> Cost:
    """`slow` is for ranks and for fitted models."""
    n = n_subjects + n_models
    seconds = n_regions * n_draws * size.pairs * n * (10 + (400 if slow else 0)) / FLOPS
    held = rdms(size, n_subjects * n_regions).bytes + 4 * n_relabellings * n_regions * n_models
    relabelled = min(300e6, 2000 * size.pairs)  # the batch of RDMs that a thread holds
    return Cost(held, 5 + n_regions * 0.5 + seconds, 250e6 + relabelled + 80 * n * size.pairs)


def group_maps(
    size: Size, n_subjects: int, n_flips: int, n_tests: int, n_relabellings: int
) -> Cost:
    flips = min(n_flips, max(2 ** min(n_subjects, 30), 8 * n_relabellings))
    held = size.channels * (60 * n_subjects + 300 + 24 * n_relabellings) + size.sites * (
        80 + n_subjects
    )
    return Cost(held, 2e-7 * size.channels * flips * n_tests, 50e6)


def maps(size: Size, n_maps: int) -> Cost:
    """To draw some maps."""
    return Cost(100e6 + size.index_bytes + size.sites * (60 + 6 * n_maps), 30 + 3 * n_maps)


def encoding(size: Size, widths: list[int], fold_bytes: float, n_fits: int, n_draws: int) -> Cost:
    """`widths` are the spaces' numbers of features, or else of conditions."""
    k, n_models = size.conditions, len(widths) + 1
    held = fold_bytes + 8 * k * sum(widths) + 24 * k * max(widths) + size.index_bytes
    held += size.channels * (n_models * (150 + 8 * n_draws) + 500 + 12 * n_draws)
    rank = min(k, sum(widths))
    flops = n_fits * (size.channels * (3 * k * rank + 100 * size.rows) + 20 * k * rank**2)
    block = 1024 * (24 * size.columns + 4 * n_fits * min(k, 2 * rank) / 5 + 8 * n_models * k)
    return Cost(held, flops / FLOPS, 20e6 + block)


def encoding_tests(
    size: Size, n_subjects: int, n_models: int, n_regions: int, n_draws: int
) -> Cost:
    parts = n_subjects * n_models * n_regions * size.conditions
    held = 100e6 + 60 * parts + n_draws * (32 * size.conditions + 32 * n_subjects * n_models)
    return Cost(held, 2 * n_draws * parts / FLOPS + 4e-6 * n_draws * n_regions * n_models**2)


def remixing(size: Size, n_spaces: int, n_regions: int) -> Cost:
    """Beyond the RDMs of one subject's regions."""
    k, held = size.conditions, size.pairs * (2 * n_spaces + 1) * (100 + 8 * n_regions)
    flops = 56 * n_spaces * k * k * (20 * k * n_regions + 3 * size.channels)
    return Cost(100e6 + held, 0.1 * n_spaces * n_regions + flops / FLOPS)


def pcm_design(size: Size) -> float:
    """The bytes of one subject's contrasts."""
    return 100e6 + 40 * size.rows * (size.conditions + size.rows / max(len(size.volumes), 4))


def pcm(size: Size, n_subjects: int, n_regions: int, n_fits: int, n_shared: int) -> Cost:
    """`n_fits` are those of each subject alone, and `n_shared` those of a group."""
    product = 1e-4 + 2 * size.conditions**3 / FLOPS
    steps = n_subjects * (60 * n_fits + 300 * n_shared)
    held = size.pairs * (n_subjects * (32 * n_regions + 100) + 1000)
    return Cost(100e6 + held, n_regions * steps * product)
