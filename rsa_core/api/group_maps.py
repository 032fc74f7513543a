"""Group tests of maps, and the way to a common space."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rsa_core.api.searchlights import at_mask, images_of
from rsa_core.base import Array, InputError, checked, listing
from rsa_core.base.arguments import converted
from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.maps import ScoreMaps, relabelled_effects
from rsa_core.inference.resampling import population
from rsa_core.io.images import Image, ImageLike, Scan, check_lattice
from rsa_core.io.map_files import as_images
from rsa_core.io.map_labels import chance_of, models_of
from rsa_core.io.mesh_files import read_meshes
from rsa_core.patterns import Patterns
from rsa_core.regions.brains import VOLUME, Brain

if TYPE_CHECKING:  # these load pandas, which a searchlight does not need
    from rsa_core.inference.group_maps import GroupMap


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
    less: Sequence[ImageLike] | None = None,
) -> "GroupMap":
    """Test one map of each subject, all in one space, with TFCE and family-wise correction.

    Of the images of `run_searchlight`, `model` is tested against chance, or against the model
    `versus` (two-sided). rsaflow's maps carry their chance level, also through a file. Others need
    `chance`: a number or an image, or a list with one for each map. NaN marks missing data.
    `generalize` is as for `evaluate`, but for maps that hold no relabellings, such as saved ones:
    their default is "subjects".

    `less` has a second map of each subject, in the same order, as of another task. The difference
    between the two is then tested over subjects, two-sided.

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
    if less is not None:
        if len(less) != len(scans):
            raise InputError(f"less has {len(less)} maps for {len(scans)} subjects.")
        for (whole, values), other, level in zip(subjects, map(Scan, less), levels, strict=True):
            check_lattice(other.whole, whole, other.name)
            values -= other.whole.spread(_effect(other, model, versus, level)).sampled(
                whole, np.nan
            )
    subjects = [(w.spread(np.isfinite(v), False), v[np.isfinite(v)]) for w, v in subjects]
    draws: dict[str, Any] = {"n_permutations": n_permutations, "seed": seed, "threads": threads}
    meshes = read_meshes(surfaces, scans[0].whole)
    test_options: dict[str, Any] = {"two_sided": versus is not None or less is not None}
    as_made = covariates is None and chance is None and less is None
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

    return _as_images(result, scans[0])


def _as_images(result: GroupMap, like: Scan) -> GroupMap:
    def image(name: str, values: Brain) -> Image:
        images = as_images(values, [name], like.images[0])
        return images if len(images) > 1 else images[0]

    return replace(result, maps={name: image(name, brain) for name, brain in result.maps.items()})


@checked
def intersubject_searchlight(
    subjects: Mapping[str, Patterns],
    mask: ImageLike,
    trait: Mapping[str, Any],
    radius_mm: float = 6.0,
    likeness: str = "difference",
    estimator: str = "crossnobis",
    noise: str | None = None,
    comparator: str = "whitened_pearson",
    *,
    surfaces: Any = None,
    n_permutations: int = 5000,
    seed: int = 0,
    threads: int = 1,
) -> "GroupMap":
    """The ρ of `intersubject` around each place, tested with TFCE.

    Parameters
    ----------
    subjects : dict of Patterns
        By name, all over the channels of the one `mask`.
    trait : dict or Series
        Each subject's value, by name.
    likeness, n_permutations, seed
        As for `intersubject`.
    mask, radius_mm, estimator, noise, comparator, surfaces, threads
        As for `run_searchlight`.

    Returns
    -------
    GroupMap
        Its `effect` is ρ, and its `t` is ρ over its spread under relabelling.
    """
    import pandas as pd

    from rsa_core.analyses.intersubject_maps import intersubject_map, rdm_maps

    if not subjects:
        raise InputError("Give the patterns of each subject, by name.")
    maps = {}
    for name, given in subjects.items():
        patterns, scan, sites = at_mask(given, mask)
        meshes, estimation = read_meshes(surfaces, sites), Estimation(patterns, estimator, noise)
        maps[name] = sites, rdm_maps(patterns, sites, meshes, radius_mm, estimation, threads)
    values, comparison = pd.Series(trait, name="trait").rename(index=str), Comparison(comparator)
    options = {"n_permutations": n_permutations, "seed": seed, "threads": threads}
    return _as_images(intersubject_map(maps, values, likeness, comparison, meshes, **options), scan)


@checked
def warp_map(image: ImageLike, transform: str | PathLike[str], template: ImageLike) -> Image:
    """A searchlight's score − chance in a template's space, ready for `group_map`.

    Parameters
    ----------
    image : image or path
        A volume that carries its chance level.
    transform : path
        From the subject's space to the template's, as ANTs or fMRIPrep write it for images.
    template : image or path
        The grid of the result.

    Returns
    -------
    image
        Interpolated linearly, with a chance level of 0.
    """
    from rsa_core.inference.map_algebra import resampled
    from rsa_core.io.warps import interpolation, read_transform

    scan, grid = Scan(image), dict(Scan(template).whole.parts()).get(VOLUME)
    if (chance := chance_of(scan)) is None or grid is None:
        raise InputError("Give a searchlight's map as it was made, and a volume as the template.")
    values, extra = scan.series(scan.whole, np.arange(scan.n_volumes)), scan.images[0].extra
    sites, steps = extra.get("relabelled", (scan.whole, None))
    at_sites = sites.data[scan.whole.data]
    info = {k: v for k, v in extra.items() if k not in ("chance", "distance", "relabelled")}
    values, notes = values[at_sites], extra.get("notes", [])
    maps = ScoreMaps(
        values, chance[at_sites], np.nan * values[:, 0], models_of(scan), info, notes, steps
    )
    known = np.isfinite(values).all(axis=1)
    sites, weights = interpolation(sites, read_transform(Path(transform)), grid, known)
    return images_of(resampled(maps, weights), scan, sites)


def _population(scans: list[Scan], generalize: str | None, as_made: bool) -> str:
    """What a test of these maps generalises to. Conditions need relabellings that all share."""
    extras = [scan.images[0].extra for scan in scans]
    if not as_made or any("relabelled" not in extra for extra in extras):
        if generalize not in (None, "subjects"):
            raise InputError(
                f'generalize "{generalize}" needs the images of run_searchlight as they were made, '
                'and no chance, less or covariates. Others can be tested with "subjects".'
            )
        return "subjects"
    n_conditions = min(extra["conditions"] for extra in extras)
    generalize = population(generalize or extras[0]["generalize"], len(scans), n_conditions)
    if generalize != "subjects" and len({(e["seed"], e["n_relabellings"]) for e in extras}) > 1:
        raise InputError("The maps differ in their seed or n_relabellings. Make them all alike.")
    return generalize


def _relabelled(scan: Scan, model: str | None, versus: str | None) -> tuple[Brain, Array]:
    (mask, steps), names = scan.images[0].extra["relabelled"], models_of(scan)
    which = [names.index(name) if name else 0 for name in (model, versus)]
    if max(which) >= steps.shape[1]:
        raise InputError("Unique parts and R² are above 0 on noise. Test a model's beta.")
    columns = [steps[:, i] for i in which]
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
