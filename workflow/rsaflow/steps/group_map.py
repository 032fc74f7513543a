"""All subjects' searchlights, to the group's maps of each test."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.analyses.covariates import covariate_test
from rsa_core.base import Array
from rsa_core.inference.group_maps import GroupMap, group_test, on_first_grid
from rsa_core.inference.maps import relabelled_effects
from rsa_core.io.mesh_files import read_meshes
from rsa_core.rdms import mean_rdm
from rsa_core.regions.brains import Brain
from rsaflow.calls import Workspace
from rsaflow.store import layout
from rsaflow.store.maps import GroupTest, GroupTesting, SubjectMaps
from rsaflow.store.score_maps import load_maps
from rsaflow.store.tables import PEAKS, Results

Files = dict[str, Path]  # by subject


def run(
    job: Workspace, maps: Files, less: Files, tests: list[GroupTest], how: GroupTesting
) -> None:
    """With `less`, each test is of the difference from those maps of the same subjects."""
    options = {"n_permutations": how.n_permutations, "seed": how.seed}
    meshes = read_meshes(how.surfaces, load_maps(next(iter(maps.values())))[0])
    group = SubjectMaps(maps, meshes, options | {"threads": job.threads}, [])
    for i, test in enumerate(tests):
        result = test.own(group) if test.own else _usual(group, less, test, how)
        if any(later.classes for later in tests):
            group.earlier.append({k: v for k, v in result.maps.items() if k != "tfce"})
        about = options | result.info | {"test": test.title}
        about |= {"contrasted": True} if less else {}
        for name in layout.STATISTICS if test.tested else layout.OF_MEANS:
            stem = job.folder / f"{i}_{name}"
            how.format.write(stem, result.maps[name], name, about, result.notes)
        if test.tested:
            peaks = replace(PEAKS, name=f"{i}_peaks")
            Results({peaks.name: result.peaks}, about, result.notes).write(job.folder, [peaks])


def _usual(group: SubjectMaps, less: Files, test: GroupTest, how: GroupTesting) -> GroupMap:
    files, subjects = group.files, list(group.files)
    tester: dict[str, Any] = {"two_sided": len(test.models) == 2 or bool(less)}
    if how.terms and test.term is not None:
        subjects = how.terms.subjects
        tester = {"tester": covariate_test, "terms": how.terms, "term": test.term}
    elif test.generalize != "subjects":
        tester["generalize"] = test.generalize
        tester["relabelled"] = (_relabelled(path, test.models) for path in files.values())
    effects = [_effect(files[subject], test.models) for subject in subjects]
    for subject, (mask, values) in zip(subjects, effects, strict=True) if less else ():
        other, theirs = _effect(less[subject], test.models)
        values -= other.spread(theirs).sampled(mask, np.nan)[mask.data]
    if test.tested:
        return group_test(effects, group.meshes, **tester, **group.options)
    mask, stacked = on_first_grid(effects)
    means = {"effect": mean_rdm(stacked), "n": np.isfinite(stacked).sum(axis=0)}
    return GroupMap({k: mask.spread(v.astype(np.float32)) for k, v in means.items()}, None, {}, [])


def _relabelled(path: Path, models: list[int]) -> tuple[Brain, Array]:
    mask, maps = load_maps(path)
    assert maps.relabelled is not None
    steps = [np.asarray(maps.relabelled[:, i]) for i in models]
    return mask, relabelled_effects(steps, _effect(path, models)[1] if len(models) == 2 else None)


def _effect(path: Path, models: list[int]) -> tuple[Brain, Array]:
    mask, maps = load_maps(path)
    if not models:
        return mask, maps.distance
    chance = np.nan_to_num(maps.chance[:, models[0]])  # R² has none
    return mask, maps.scores[:, models[0]] - (
        maps.scores[:, models[1]] if len(models) == 2 else chance
    )
