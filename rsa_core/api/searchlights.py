"""One subject's searchlights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rsa_core.analyses.partition import regression_comparator
from rsa_core.base import InputError, checked, options
from rsa_core.base.options import BETWEEN_RUNS
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.cells import Cells
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.maps import ScoreMaps, score_maps
from rsa_core.inference.models import Fixed, align, on_common_pairs
from rsa_core.inference.resampling import population
from rsa_core.io.images import Image, ImageLike, Scan
from rsa_core.io.map_files import as_images
from rsa_core.io.map_labels import label_map
from rsa_core.io.mesh_files import read_meshes
from rsa_core.patterns import Patterns
from rsa_core.regions.brains import Brain


@checked
def run_searchlight(
    patterns: Patterns,
    mask: ImageLike,
    models: Fixed,
    radius_mm: float = 6.0,
    estimator: str = "crossnobis",
    noise: str | None = None,
    comparator: str = "whitened_pearson",
    threads: int = 1,
    *,
    surfaces: Any = None,
    folds: str = "runs",
    transform: str | Transform | None = None,
    control_for: Fixed | None = None,
    sigma_k: Any = None,
    generalize: str | None = None,
    n_relabellings: int = options.MAP_RELABELLINGS,
    seed: int = 0,
    cells: Cells | None = None,
    between_runs: bool = False,
    regression: bool = False,
) -> Image:
    """Scores in the format of `mask`, with a volume for each model and NaN outside the mask.

    The channels of `patterns` are the mask's voxels in C order, its vertices (left, then right),
    or its CIFTI rows. `surfaces` are the meshes of surface data: files, or "fsaverage5". Each
    centre gets what `estimate_rdms` and `compare` give for its sphere or disc.

    The image's `extra` holds images of the `chance` level and of the mean `distance`, and says
    what was used and left out. Two GIFTI masks give a list of two images.

    `extra` also holds the scores of relabelled models, with which `group_map` generalises over
    conditions. All subjects need the same `seed`. `generalize="subjects"` saves their cost.

    With `regression`, the volumes are the models' betas, then each one's unique part (named as in
    "unique shape"), then "r2". See `partition_variance`.
    """
    patterns, scan, sites = at_mask(patterns, mask)
    estimation = Estimation(patterns, estimator, noise, folds, BETWEEN_RUNS if between_runs else ())
    conditions, meshes = estimation.folds.conditions, read_meshes(surfaces, sites)
    comparator = regression_comparator(comparator) if regression else comparator
    comparison = Comparison(comparator, transform, control_for, sigma_k, conditions, cells)
    models = comparison.expanded(models)
    if regression:
        models = on_common_pairs(align(models, conditions))
    if generalize is not None:
        population(generalize, 2, len(conditions))
    method = radius_mm, estimation, comparison, threads
    n_relabellings = 0 if generalize == "subjects" else n_relabellings
    maps = score_maps(patterns, sites, meshes, models, *method, n_relabellings, seed)
    if regression:
        from rsa_core.analyses.regression_maps import regression_maps

        maps = regression_maps(maps, None)
    maps.info.update(generalize=generalize, seed=seed, conditions=len(comparison.units(conditions)))
    return images_of(maps, scan, sites)


@checked
def decoding_searchlight(
    patterns: Patterns,
    mask: ImageLike,
    categories: Mapping[str, str] | None = None,
    radius_mm: float = 6.0,
    threads: int = 1,
    *,
    surfaces: Any = None,
    folds: str = "runs",
    hold_out: str | None = None,
    across: str | None = None,
) -> Image:
    """The accuracy of `decode` around each place, as an image like that of `run_searchlight`.

    `across` a factor, it is the mean accuracy of `cross_decode` between different levels.
    """
    from rsa_core.analyses.decoding_maps import accuracy_maps

    patterns, scan, sites = at_mask(patterns, mask)
    meshes = read_meshes(surfaces, sites)
    maps = accuracy_maps(
        patterns, sites, meshes, radius_mm, categories, folds, threads, hold_out, across
    )
    return images_of(maps, scan, sites)


@checked
def pcm_searchlight(
    patterns: Patterns,
    mask: ImageLike,
    models: Fixed,
    radius_mm: float = 6.0,
    noise: str | None = None,
    threads: int = 1,
    *,
    surfaces: Any = None,
    project: bool = False,
) -> Image:
    """Each fixed model's log likelihood less that of "equal", around each place.

    Parameters
    ----------
    patterns, mask, models, radius_mm, threads, surfaces
        As for `run_searchlight`.
    noise, project
        As for `fit_pcm`.

    Returns
    -------
    image
        Like that of `run_searchlight`, with a volume for each model.
    """
    from rsa_core.analyses.pcm.maps import gain_maps

    patterns, scan, sites = at_mask(patterns, mask)
    where = patterns, sites, read_meshes(surfaces, sites), radius_mm, threads
    return images_of(gain_maps(*where, models, noise, project), scan, sites)


def at_mask(patterns: Patterns, mask: ImageLike) -> tuple[Patterns, Scan, Brain]:
    """The patterns with their channels in the order of the mask's sites; the mask; those sites."""
    if patterns.times is not None:
        raise InputError("A searchlight needs patterns without a time axis. Pick a time.")
    refuse_copies(patterns)
    scan = Scan(mask)
    sites = scan.mask()
    if (n_sites := np.count_nonzero(sites.data)) != patterns.n_channels:
        raise InputError(
            f"The mask has {n_sites:,} places and the patterns have {patterns.n_channels:,} "
            "channels. Give the mask that the patterns were taken from."
        )
    if not isinstance(order := scan.file_order(sites), slice):
        patterns = patterns.select(np.argsort(order))
    return patterns, scan, sites


def images_of(maps: ScoreMaps, scan: Scan, sites: Brain) -> Image:
    like = scan.images[0]
    scores = as_images(sites.spread(maps.scores), maps.models, like)
    chance = as_images(sites.spread(maps.chance), maps.models, like)
    distance = as_images(sites.spread(maps.distance), ["distance"], like)
    for i, image in enumerate(scores):
        label_map(image, maps.models, chance[i])
        if maps.info.get("estimator") in CROSSVALIDATED:
            label_map(distance[i], ["distance"], 0)
        image.extra = maps.info | {"models": maps.models, "notes": maps.notes}
        image.extra |= {"chance": chance[i], "distance": distance[i]}
        if maps.relabelled is not None:
            image.extra["relabelled"] = sites, maps.relabelled
    return scores if len(scores) > 1 else scores[0]
