"""Searchlights over space and time, and their group tests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rsa_core.base import Array, InputError, checked, listing, options
from rsa_core.base.arguments import converted
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.maps import ScoreMaps, relabelled_effects, score_maps
from rsa_core.inference.models import Fixed, Models
from rsa_core.inference.resampling import population
from rsa_core.io.images import Image, ImageLike, Scan
from rsa_core.io.map_files import as_images
from rsa_core.io.map_labels import chance_of, label_map, models_of
from rsa_core.io.mesh_files import read_meshes
from rsa_core.io.tables import is_number
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsa_core.regions.brains import Brain
from rsa_core.regions.windows import rdm_movie

if TYPE_CHECKING:  # these load pandas, which a searchlight does not need
    from rsa_core.inference.group_maps import GroupMap
    from rsa_core.inference.timecourses import TimeCourses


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
) -> Image:
    """Scores in the format of `mask`, with a volume for each model and NaN outside the mask.

    The channels of `patterns` are the mask's voxels in C order, its vertices (left, then right),
    or its CIFTI rows. `surfaces` are the meshes of surface data: files, or "fsaverage5". Each
    centre gets what `estimate_rdms` and `compare` give for its sphere or disc.

    The image's `extra` holds images of the `chance` level and of the mean `distance`, and says
    what was used and left out. Two GIFTI masks give a list of two images.

    `extra` also holds the scores of relabelled models, with which `group_map` generalises over
    conditions. All subjects need the same `seed`. `generalize="subjects"` saves their cost.
    """
    patterns, scan, sites = _at_mask(patterns, mask)
    estimation = Estimation(patterns, estimator, noise, folds)
    conditions, meshes = estimation.folds.conditions, read_meshes(surfaces, sites)
    comparison = Comparison(comparator, transform, control_for, sigma_k, conditions)
    if generalize is not None:
        population(generalize, 2, len(conditions))
    method = radius_mm, estimation, comparison, threads
    n_relabellings = 0 if generalize == "subjects" else n_relabellings
    maps = score_maps(patterns, sites, meshes, models, *method, n_relabellings, seed)
    maps.info.update(generalize=generalize, seed=seed)
    return _images(maps, scan, sites)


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
) -> Image:
    """The accuracy of `decode` around each place, as an image like that of `run_searchlight`."""
    from rsa_core.analyses.decoding_maps import accuracy_maps

    patterns, scan, sites = _at_mask(patterns, mask)
    meshes = read_meshes(surfaces, sites)
    maps = accuracy_maps(patterns, sites, meshes, radius_mm, categories, folds, threads)
    return _images(maps, scan, sites)


def _at_mask(patterns: Patterns, mask: ImageLike) -> tuple[Patterns, Scan, Brain]:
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


def _images(maps: ScoreMaps, scan: Scan, sites: Brain) -> Image:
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


@checked
def group_map(
    maps: Sequence[ImageLike],
    model: str | None = None,
    versus: str | None = None,
    *,
    surfaces: Any = None,
    n_permutations: int = 5000,
    seed: int = 0,
    threads: int = 1,
    covariates: Any = None,
    term: int = 0,
    chance: Any = None,
    generalize: str | None = None,
) -> "GroupMap":
    """Test one map of each subject, all in one space, with TFCE and family-wise correction.

    Of the images of `run_searchlight`, `model` is tested against chance, or against the model
    `versus` (two-sided). rsaflow's maps carry their chance level, also through a file. Others need
    `chance`: a number or an image, or a list with one for each map. NaN marks missing data.
    `generalize` is as for `evaluate`, but for maps that hold no relabellings, such as saved ones:
    their default is "subjects".

    With `covariates`, a data frame with a row for each map, the nth `term` of those is tested.
    """
    from rsa_core.inference.group_maps import group_test

    scans = list(map(Scan, maps))
    if not scans:
        raise InputError("A group map needs the maps of two subjects or more.")
    if versus is not None and chance is not None:
        raise InputError("A difference of models is tested against 0. Remove chance.")
    if covariates is not None and chance is None and versus is None:  # a constant changes no term
        chance = [0 if chance_of(scan) is None else None for scan in scans]
    several = isinstance(chance, list | tuple) or getattr(chance, "ndim", 0) == 1
    levels = list(chance) if several else [chance] * len(scans)
    if len(levels) != len(scans):
        raise InputError(f"There are {len(levels)} chance levels for {len(scans)} maps.")
    pairs = zip(scans, levels, strict=True)
    subjects = [(scan.whole, _effect(scan, model, versus, level)) for scan, level in pairs]
    subjects = [(w.spread(np.isfinite(v), False), v[np.isfinite(v)]) for w, v in subjects]
    draws: dict[str, Any] = {"n_permutations": n_permutations, "seed": seed, "threads": threads}
    meshes = read_meshes(surfaces, scans[0].whole)
    test_options: dict[str, Any] = {"two_sided": versus is not None}
    as_made = covariates is None and chance is None
    generalize = _population(scans, generalize, as_made)
    if generalize != "subjects":
        if versus is not None:
            generalize = population("both", len(scans), 0)
        test_options["generalize"] = generalize
        test_options["relabelled"] = (_relabelled(scan, model, versus) for scan in scans)
    if covariates is not None:
        import pandas as pd

        from rsa_core.analyses.covariates import Terms, covariate_test

        covariates = converted(covariates, pd.DataFrame, "covariates")
        if (n_rows := len(covariates)) != len(scans):
            raise InputError(f"There are {n_rows} rows of covariates for {len(scans)} maps.")
        terms = Terms.of(list(map(str, range(len(scans)))), covariates.to_dict("list"))
        if term >= len(terms.names):
            raise InputError(f"There is no term {term}. They count from 0: {listing(terms.names)}.")
        subjects = [subjects[int(row)] for row in terms.subjects]
        test_options = {"tester": covariate_test, "terms": terms, "term": term}
    result = group_test(subjects, meshes, **test_options | draws)

    if (
        generalize == "subjects"
        and models_of(scans[0])
        and "models" not in scans[0].images[0].extra
    ):
        result.notes.append(
            "Saved maps hold no relabellings, so this test is for these conditions."
        )

    def image(name: str, values: Brain) -> Image:
        images = as_images(values, [name], scans[0].images[0])
        return images if len(images) > 1 else images[0]

    return replace(result, maps={name: image(name, brain) for name, brain in result.maps.items()})


def _population(scans: list[Scan], generalize: str | None, as_made: bool) -> str:
    """What a test of these maps generalises to. Conditions need relabellings that all share."""
    extras = [scan.images[0].extra for scan in scans]
    if not as_made or any("relabelled" not in extra for extra in extras):
        if generalize not in (None, "subjects"):
            raise InputError(
                f'generalize "{generalize}" needs the images of run_searchlight as they were made, '
                'and no chance or covariates. Others can be tested with "subjects".'
            )
        return "subjects"
    n_conditions = min(extra["conditions"] for extra in extras)
    generalize = population(generalize or extras[0]["generalize"], len(scans), n_conditions)
    if generalize != "subjects" and len({(e["seed"], e["n_relabellings"]) for e in extras}) > 1:
        raise InputError("The maps differ in their seed or n_relabellings. Make them all alike.")
    return generalize


def _relabelled(scan: Scan, model: str | None, versus: str | None) -> tuple[Brain, Array]:
    (mask, steps), names = scan.images[0].extra["relabelled"], models_of(scan)
    columns = [steps[:, names.index(name) if name else 0] for name in (model, versus)]
    if versus is None:
        return mask, relabelled_effects(columns)
    difference = scan.whole.spread(_effect(scan, model, versus, None)).sampled(mask)[mask.data]
    return mask, relabelled_effects(columns, difference)


def _effect(scan: Scan, model: str | None, versus: str | None, chance: Any) -> Array:
    """One subject's values less those of `versus`, or less chance."""
    names = models_of(scan)

    def column(name: str | None) -> int:
        if name not in names and (name is not None or scan.n_volumes > 1):
            cause = f"{scan.name} has {scan.n_volumes} maps, of the models {names}."
            raise InputError(f"{cause} Name one of those, or give images with one map each.")
        return names.index(name) if name else 0

    def volume(source: Scan, which: int) -> Array:
        return source.series(scan.whole, np.array([which]))[:, 0]

    values = volume(scan, column(model))
    if versus is not None:
        return values - volume(scan, column(versus))
    if isinstance(chance, Real):
        return values - converted(chance, float, "chance")
    if chance is not None:
        levels = Scan(chance)
        return values - volume(levels, column(model) if levels.n_volumes == scan.n_volumes else 0)
    if (carried := chance_of(scan)) is None:
        raise InputError(
            f"{scan.name} does not carry its chance level, or was changed since. Give chance=, "
            "such as 0 for correlations and differences, or 0.5 for the accuracy of two classes."
        )
    return values - carried[:, column(model)]


@checked
def estimate_movie(
    patterns: Patterns,
    estimator: str = "crossnobis",
    noise: str | None = None,
    folds: str = "runs",
    window_s: float = 0.0,
) -> RDMs:
    """An RDM for each time point of patterns with a time axis, named by its time.

    Each is the RDM of all channels at the samples within `window_s` / 2 of that time.
    """
    refuse_copies(patterns)
    return rdm_movie(patterns, Estimation(patterns, estimator, noise, folds), window_s)


@checked
def evaluate_movies(
    movies: RDMs | Sequence[RDMs] | Mapping[str, RDMs],
    models: Models,
    comparator: str = "whitened_pearson",
    *,
    pairs: Sequence[Sequence[str]] = (),
    n_permutations: int = 5000,
    seed: int = 0,
    transform: str | Transform | None = None,
    control_for: Fixed | None = None,
    sigma_k: Any = None,
    generalize: str | None = None,
) -> "TimeCourses":
    """Scores and ceilings over time from each subject's movie, tested with TFCE.

    `generalize` and the other options are those of `evaluate`.
    """
    from rsa_core.inference.timecourses import time_courses

    movies = [movies] if isinstance(movies, RDMs) else movies
    named = movies if isinstance(movies, Mapping) else {str(i + 1): m for i, m in enumerate(movies)}
    if not named or not all(len(m) and all(map(is_number, m.names)) for m in named.values()):
        raise InputError(
            "Each movie needs RDMs that are named by their times, as estimate_movie's."
        )
    if any(len(pair) != 2 for pair in pairs):
        raise InputError('Each of pairs needs two models, as in [["a", "b"]].')
    conditions = next(iter(named.values())).conditions
    comparison = Comparison(comparator, transform, control_for, sigma_k, conditions)
    return time_courses(named, models, comparison, pairs, n_permutations, seed, generalize)
