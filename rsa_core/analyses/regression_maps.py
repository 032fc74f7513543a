"""Regression RSA in searchlights and over time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.partition import Families, Partition
from rsa_core.analyses.regression import fit_region, relabelled_betas
from rsa_core.base import InputError, chunks
from rsa_core.inference.maps import ScoreMaps
from rsa_core.inference.timecourses import Course, Frames, TimeCourses
from rsa_core.rdms import mean_rdm


def regression_maps(maps: ScoreMaps, families: Families | None) -> ScoreMaps:
    """Maps of each model's beta, of each model's and family's unique part, and of R².

    They follow from the maps of correlations, and so cost next to nothing. So do the betas of
    relabelled models.
    """
    if maps.gram is None:
        raise InputError("A regression needs the correlations of models that have the same pairs.")
    partition, gram = Partition(maps.models, families), maps.gram
    notes = partition.notes(partition.inflation(gram))
    inverse = np.linalg.inv(gram).astype(np.float32)
    parts = np.column_stack([partition.unique(gram, maps.scores), partition.r2(gram, maps.scores)])
    scores = np.hstack([maps.scores @ inverse, parts], dtype=np.float32)
    chance = np.hstack([maps.chance @ inverse, np.full_like(parts, np.nan)], dtype=np.float32)
    steps = None if maps.relabelled is None else np.empty_like(maps.relabelled)
    if maps.relabelled is not None and steps is not None:
        to_unit = inverse / np.sqrt(inverse.diagonal())[:, None]  # so that they stay within ±1
        for part in chunks(len(steps), 512):
            steps[part] = (to_unit @ maps.relabelled[part].astype(np.float32)).clip(-32767, 32767)
    names = [*maps.models, *(f"unique {name}" for name in partition.sets), "r2"]
    changes: dict[str, Any] = {"scores": scores, "chance": chance, "relabelled": steps}
    return replace(maps, **changes, models=names, notes=maps.notes + notes, gram=None)


def regression_courses(
    frames: Frames, families: Families | None, n_permutations: int
) -> TimeCourses:
    """Betas, unique parts and R² over time. Only the betas are tested."""
    partition = Partition(frames.names, families)
    names, n = list(partition.sets), len(frames.names)
    beta, unique, r2 = np.full((3, *frames.shape, len(names)), np.nan)
    courses = [Course("beta", name, beta[..., i]) for i, name in enumerate(frames.names)]
    for t, rows, region in frames:
        fit = fit_region(region, partition)
        beta[rows, t, :n], unique[rows, t] = fit["beta"], fit["unique"]
        r2[rows, t] = fit["r2"][:, None]
        frames.notes += region.notes + partition.notes(fit["vif"].max(axis=0))
        if frames.generalize != "subjects":
            columns = relabelled_betas(region, n_permutations)
            for course, column in zip(courses, columns, strict=True):
                course.relabelled[t] = rows, column
    for i, course in enumerate(courses):
        course.levels = {"unique": mean_rdm(unique[..., i]), "r2": mean_rdm(r2[..., i])}
    values = {"beta": beta.ravel(), "unique": unique.ravel(), "r2": r2.ravel()}
    return frames.tested(courses, pd.DataFrame(values, frames.index(names)), n_permutations)
