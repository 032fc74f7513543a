"""All subjects' searchlights, to the group's maps of each test."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.analyses.covariates import covariate_test
from rsa_core.base import Array
from rsa_core.inference.group_maps import group_test, on_first_grid
from rsa_core.inference.maps import relabelled_effects
from rsa_core.io.mesh_files import read_meshes
from rsa_core.rdms import mean_rdm
from rsa_core.regions.brains import Brain
from rsaflow.calls import Workspace
from rsaflow.store import layout
from rsaflow.store.maps import GroupTest, GroupTesting
from rsaflow.store.masks import load_at_mask
from rsaflow.store.tables import PEAKS, Results


def run(
    job: Workspace,
    maps: dict[str, Path],
    less: dict[str, Path],
    tests: list[GroupTest],
    how: GroupTesting,
) -> None:
    """With `less`, each test is of the difference from those maps of the same subjects."""
    terms, options = how.terms, {"n_permutations": how.n_permutations, "seed": how.seed}
    for i, test in enumerate(tests):
        info = options | {"two_sided": len(test.models) == 2 or bool(less)}
        subjects, tester = list(maps), dict[str, Any](info)
        if terms and test.term is not None:
            subjects = terms.subjects
            tester = {**options, "tester": covariate_test, "terms": terms, "term": test.term}
        elif test.generalize != "subjects":
            tester["generalize"] = test.generalize
            tester["relabelled"] = (_relabelled(path, test.models) for path in maps.values())
        effects = [_effect(maps[subject], test.models) for subject in subjects]
        for (mask, values), path in zip(effects, less.values(), strict=False):
            other, theirs = _effect(path, test.models)
            values -= other.spread(theirs).sampled(mask, np.nan)[mask.data]
        if not test.tested:
            _write_mean(job.folder / str(i), effects, test, how)
            continue
        meshes = read_meshes(how.surfaces, effects[0][0])
        result = group_test(effects, meshes, threads=job.threads, **tester)
        about = info | result.info | {"test": test.title}
        for name in layout.STATISTICS:
            stem = job.folder / f"{i}_{name}"
            how.format.write(stem, result.maps[name], name, about, result.notes)
        peaks = replace(PEAKS, name=f"{i}_peaks")
        Results({peaks.name: result.peaks}, about, result.notes).write(job.folder, [peaks])


def _write_mean(
    stem: Path, effects: list[tuple[Brain, Array]], test: GroupTest, how: GroupTesting
) -> None:
    mask, values = on_first_grid(effects)
    means = mean_rdm(values), np.isfinite(values).sum(axis=0)
    for name, data in zip(layout.OF_MEANS, means, strict=True):
        mean = mask.spread(data.astype(np.float32))
        how.format.write(Path(f"{stem}_{name}"), mean, name, {"mean": test.title}, [])


def _relabelled(path: Path, models: list[int]) -> tuple[Brain, Array]:
    mask, steps = load_at_mask(path, *(f"relabelled{i}" for i in models))
    return mask, relabelled_effects(steps, _effect(path, models)[1] if len(models) == 2 else None)


def _effect(path: Path, models: list[int]) -> tuple[Brain, Array]:
    mask, (scores, chance, distance) = load_at_mask(path, "scores", "chance", "distance")
    if not models:
        return mask, distance
    baseline = scores[:, models[1]] if len(models) == 2 else np.nan_to_num(chance[:, models[0]])
    return mask, scores[:, models[0]] - baseline
