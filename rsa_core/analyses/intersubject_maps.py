"""Inter-subject RSA around each place. It needs each subject's RDM there, not only a score."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.intersubject import trait_likeness, unit_ranks
from rsa_core.base import (
    Array,
    InputError,
    Progress,
    chunks,
    counted,
    limits,
    listing,
    pair_indices,
    stream,
)
from rsa_core.geometry.channels import note_empty
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.linear_forms import LinearForm
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group_maps import GroupMap, group_test, on_first_grid
from rsa_core.inference.maps import ScoreMaps
from rsa_core.inference.permutation import relabelled, shuffles
from rsa_core.inference.signflips import MapTest, Places, enhanced_test
from rsa_core.patterns import PatternSource
from rsa_core.rdms import RDMs
from rsa_core.regions.brains import Brain
from rsa_core.regions.meshes import Mesh
from rsa_core.regions.neighbourhoods import neighbourhoods
from rsa_core.regions.routes import choose_route
from rsa_core.regions.searchlight import Searchlight

FOR_SPREAD = 200  # relabellings
VALUES_AT_ONCE = 2**21


def rdm_maps(
    patterns: PatternSource,
    mask: Brain,
    meshes: Mapping[str, Mesh],
    radius_mm: float,
    estimation: Estimation,
    threads: int,
) -> ScoreMaps:
    """The mean distance. In the place of relabelled scores is each RDM, scaled to within ±1."""
    known = estimation.estimator.measurable
    remedy = "Use fewer conditions or a smaller mask, or regions."
    limits.check_bytes(2 * len(known) * patterns.n_channels, "The RDMs of all spheres", remedy)

    def scaled(rdms: Array) -> Array:
        rdms = np.where(known, rdms, 0)
        largest = np.abs(rdms).max(axis=1, keepdims=True).clip(1e-30)
        return np.hstack([rdms.sum(axis=1, keepdims=True) / known.sum(), rdms / largest])

    light = Searchlight(
        patterns, estimation, partial(choose_route, estimation), scaled, 1, len(known)
    )
    light.run(neighbourhoods(mask, meshes, radius_mm), threads)
    info = estimation.info | {"radius_mm": radius_mm, "labels": estimation.folds.conditions}
    info["pairs_without_value"] = np.flatnonzero(~known).tolist()
    notes = estimation.notes + note_empty(int(light.usable.sum()), int((~light.usable).sum()))
    mean = light.scores
    return ScoreMaps(mean, 0 * mean, mean[:, 0], ["distance"], info, notes, light.steps[:, None])


def intersubject_map(
    subjects: Mapping[str, tuple[Brain, ScoreMaps]],
    trait: pd.Series,
    likeness: str,
    comparison: Comparison,
    meshes: Mapping[str, Mesh],
    **options: Any,
) -> GroupMap:
    """Spearman's ρ as in `intersubject`, from each subject's `rdm_maps`, where all have data.

    `options` are `n_permutations`, `seed` and `threads`.
    """
    trait = trait.reindex(list(subjects)).dropna()
    predicted = trait_likeness(trait, likeness)
    sites, alike = _similarities([subjects[name] for name in trait.index], comparison)
    options |= {"predicted": predicted, "n_subjects": len(trait), "two_sided": likeness == "mean"}
    result = group_test([(sites, pair) for pair in alike], meshes, _relabelling_test, **options)
    if lacking := [name for name in subjects if name not in trait.index]:
        who = f"{counted(len(lacking), 'subject')} without {trait.name}"
        result.notes.append(f"Left out {who}: {listing(lacking, 50)}.")
    return result


def _similarities(
    subjects: list[tuple[Brain, ScoreMaps]], comparison: Comparison
) -> tuple[Brain, Array]:
    """The sites of any subject, and the score there of each pair of subjects, or NaN."""
    numbered = [
        (mask, np.where(np.isfinite(m.distance), np.arange(len(m.distance)), np.nan))
        for mask, m in subjects
    ]
    sites, channels = on_first_grid(numbered)
    # Joining RDMs of positions matches the subjects' pairs by label.
    positions = RDMs.concatenate([_positions(maps) for _, maps in subjects])
    present = np.isfinite(positions.values.sum(axis=0))
    form = LinearForm(comparison.measure(positions.conditions, present))
    pairs, n = np.nan_to_num(positions.values).astype(int), len(subjects)
    shared, (first, second) = np.flatnonzero(np.isfinite(channels.sum(axis=0))), pair_indices(n)
    alike = np.full((len(first), channels.shape[1]), np.nan, np.float32)
    progress = Progress("Places", len(shared))
    for part in chunks(len(shared), VALUES_AT_ONCE // pairs.size):
        rows = channels[:, shared[part]].astype(int)
        each = [
            maps.relabelled[rows[s], 0][:, pairs[s]]
            for s, (_, maps) in enumerate(subjects)
            if maps.relabelled is not None
        ]
        rdms = np.stack(each, axis=1, dtype=float).reshape(-1, len(present))
        duals = form.data_duals(rdms).reshape(-1, n, len(present))
        if form.measure.transform:
            rdms = form.measure.transform(rdms, form.present)
        # A dual times an RDM is their score times that RDM's length, which the diagonal holds.
        products = duals @ np.nan_to_num(rdms).reshape(duals.shape).mT
        alike[:, shared[part]] = (products[:, first, second] / products[:, second, second]).T
        progress(len(products))
    return sites, alike


def _positions(maps: ScoreMaps) -> RDMs:
    """Where each pair of a subject's conditions stands in their maps."""
    assert maps.relabelled is not None
    positions = np.arange(maps.relabelled.shape[2], dtype=float)
    positions[maps.info["pairs_without_value"]] = np.nan
    return RDMs(positions, maps.info["labels"])


def _relabelling_test(
    alike: Array,
    touching: Array,
    predicted: Array,
    n_subjects: int,
    two_sided: bool,
    n_permutations: int,
    seed: int,
    threads: int,
    on_surface: Array,
) -> MapTest:
    """TFCE of ρ in units of its spread under relabelling of the subjects."""
    if not (tested := np.isfinite(alike.sum(axis=0))).any():
        raise InputError("No place has data of all subjects. Check that they are in one space.")
    brains = unit_ranks(alike[:, tested]).astype(np.float32)
    orders = shuffles(n_subjects, n_permutations, stream(seed, "subjects"))
    draws = np.concatenate(list(relabelled(predicted[None], orders)))[:, 0].astype(np.float32)
    few = draws[:FOR_SPREAD]
    spread = np.sqrt(np.mean((few @ brains) ** 2, axis=0)).clip(1e-12)
    rho, places = draws[0] @ brains, Places(touching, tested, n_subjects * tested, on_surface)
    observed = rho, spread, rho / spread
    test = enhanced_test(
        lambda some: some @ brains / spread,
        draws,
        observed,
        places,
        two_sided,
        threads,
        "Permutations",
    )
    test.info.update(subjects=n_subjects, generalize="subjects")
    return test
