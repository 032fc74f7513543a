"""The three searchlights at other sizes and on a surface, beside a loop over regions in NumPy."""

from dataclasses import dataclass
from functools import partial

import numpy as np

import rsa_core as rsa
from rsa_core.io.images import Scan
from rsa_core.io.mesh_files import read_meshes
from tests.benchmarks.loops import crossnobis_loop, spearman_loop
from tests.benchmarks.searchlight import METHODS, make_study, spheres
from tests.benchmarks.timing import seconds, timed
from tests.surfaces import gifti

LOOPS = [spearman_loop, *(partial(crossnobis_loop, shrink=shrink) for shrink in (False, True))]
VOLUMES = [(92, 6), (8, 6), (30, 6), (300, 6), (92, 4), (92, 10)]  # conditions, and radius in mm


@dataclass
class Shape:
    HEADER = "Conditions", "Region", "Correlation", "Diagonal", "Shrinkage"

    cells: list
    agrees: bool

    def __str__(self):
        return f"| {' | '.join(self.cells)} |" + ("" if self.agrees else " DISAGREES")


def peak_flops():
    square = np.ones((2000, 2000), "f4")
    return 2 * 2000**3 / timed(lambda: square @ square)[1]


def least_flops(k, p, n_runs=8, n_times=2400):
    """For a centre of each method, if neighbours shared all that they can."""
    sliding = k * k / 2 * 2 * p ** (2 / 3)  # what enters and leaves a region as it moves a step
    products = n_runs * k * k
    full = 8 * p * n_times + p**3 / 3 + p * p * n_runs * k + p * products
    return k * k + sliding, products + sliding, full


def measure(study, radius, centres, regions, name, peak, **options):
    patterns, mask, models = study
    k, p = len(models.conditions), np.mean(list(map(len, regions)))
    cells, agrees = [str(k), f"{name}, {p:.0f} channels"], True
    for method, loop, flops in zip(METHODS, LOOPS, least_flops(k, p), strict=True):
        maps, time = timed(
            partial(rsa.run_searchlight, *study, radius, *method, generalize="subjects", **options),
            2,
        )
        score, time = loop(patterns, models), time / patterns.n_channels
        expected, slow = timed(lambda score=score: [score(region) for region in regions], 2)
        scores = Scan(maps).series(Scan(mask).mask(), np.arange(len(models)))[centres]
        agrees &= np.abs(scores - expected).max() < 1e-3
        ratio = slow / len(regions) / time
        cells.append(f"{seconds(time)}, {ratio:.1f}×, {flops / time / peak:.0%}")
    return Shape(cells, agrees)


def rows():
    peak = peak_flops()
    for k, radius in VOLUMES:
        study = make_study(k, radii=(13, 15, 12))
        yield measure(study, radius, *spheres(study[1], 400, radius / 2), f"{radius} mm", peak)

    patterns, _, models = make_study(radii=(13, 15, 13))
    mask = gifti(np.ones(10242), "L")
    centres = np.arange(0, 10242, 25)
    bounds, found = read_meshes("fsaverage5", Scan(mask).whole)["L"].within(centres, 15.00015, 999)
    study, discs = (patterns.select(np.arange(10242)), mask, models), np.split(found, bounds[1:-1])
    yield measure(study, 15, centres, discs, "fsaverage5, 15 mm", peak, surfaces="fsaverage5")
