"""How well a held-out subject's RDM reveals its region (Lin and Kriegeskorte 2024)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, checked, counted, limits, listing, natural, stream
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.permutation import p_permutation
from rsa_core.inference.significance import p_different
from rsa_core.rdms import RDMs

KINDS = ("geotopological", "geodesic")
MOST_STEPS = 200


@dataclass(frozen=True)
class Identification:
    """The `grid` of all thresholds, and a `summary` of the plain RDM and each kind's best.

    `confusion` has the `share` of each `true` region's plain RDMs that are taken for another.
    """

    grid: pd.DataFrame
    summary: pd.DataFrame
    notes: list[str]
    confusion: pd.DataFrame


@checked
def identify(
    regions: Mapping[str, RDMs], steps: int = 10, n_bootstrap: int = 1000, seed: int = 0
) -> Identification:
    """Assign each RDM to the region whose mean over the other subjects is nearest.

    `regions` has each region's RDMs, named by subject. Thresholds are quantiles in `steps` steps.
    A subject is scored under the thresholds that are best without any of that subject's data.
    """
    limits.check(steps, MOST_STEPS, "There are {} steps", "Take fewer.")
    values, present, notes = _complete(regions)
    n_subjects, n_regions = values.shape[:2]
    quantiles = (np.arange(steps + 1) / steps).tolist()
    # The plain RDM comes first, so that it wins a tie.
    cells = [(low, high) for low in quantiles for high in quantiles[::-1] if low <= high]
    accuracy, without = np.empty((2, len(KINDS), len(cells), n_subjects))
    settings = list(np.ndindex(len(KINDS), len(cells)))
    for k, i in settings:
        transform = Transform(KINDS[k], *cells[i])
        points = transform(values.reshape(-1, len(present)), present)[:, present]
        points = (points - points.mean(axis=0)).astype(float)
        products = (points @ points.T).reshape(n_subjects, n_regions, n_subjects, n_regions)
        accuracy[k, i], without[k, i] = _accuracies(products), _without_each(products)
        if k == i == 0:
            p_chance = _p_chance(products, n_bootstrap, seed)
            shares = _assigned(*_parts(products)[:2], n_subjects - 1).mean(axis=0)
    means = [(KINDS[k], *cells[i], accuracy[k, i].mean()) for k, i in settings]
    grid = pd.DataFrame(means, columns=["transform", "lower", "upper", "accuracy"])
    rng = stream(seed, "identification bootstrap")
    draws = rng.integers(n_subjects, size=(n_bootstrap, n_subjects))
    rows = [{"transform": "plain", "accuracy": accuracy[0, 0].mean(), "p_chance": p_chance}]
    for kind, scored, others in zip(KINDS, accuracy, without, strict=True):
        held_out = scored[others.round(9).argmax(axis=0), np.arange(n_subjects)]
        gain, (low, high) = held_out - accuracy[0, 0], cells[scored.mean(axis=1).round(9).argmax()]
        # Subjects are each other's templates, which can double the variance of their mean.
        variance = gain[draws].mean(axis=1).var(keepdims=True)
        se = np.sqrt(2 * n_subjects / (n_subjects - 1) * variance)
        (p,) = p_different(gain.mean(keepdims=True), se, n_subjects - 1)
        rows.append({"transform": kind, "accuracy": held_out.mean(), "lower": low, "upper": high})
        rows[-1] |= {"difference": gain.mean(), "se": se[0], "p": p, "p_corrected": min(1, 2 * p)}
    summary = pd.DataFrame(rows)
    summary.insert(2, "chance", 1 / n_regions)
    both = pd.MultiIndex.from_product([regions, regions], names=["true", "predicted"])
    confusion = pd.DataFrame({"share": shares.ravel()}, both).reset_index()
    return Identification(grid, summary, notes, confusion)


def _complete(regions: Mapping[str, RDMs]) -> tuple[Array, Array, list[str]]:
    """RDMs (subjects, regions, pairs) of the subjects that have all, and the pairs of all those."""
    averaged = [rdms.mean_by_name() for rdms in regions.values()]
    everyone = {name for rdms in averaged for name in rdms.names}
    having = (np.array(r.names)[np.isfinite(r.values).any(axis=1)].tolist() for r in averaged)
    subjects = sorted(everyone.intersection(*having), key=natural)
    if len(subjects) < 3 or len(averaged) < 2:
        raise InputError("Identification needs two regions or more, and three subjects with all.")
    remedy = "Choose regions with identification.rois."
    n_rdms = len(subjects) * len(averaged)
    limits.check(n_rdms, limits.IDENTIFIED_RDMS, "Identification would take {} RDMs", remedy)
    stack = RDMs.concatenate([rdms[subject] for subject in subjects for rdms in averaged])
    present, notes = np.isfinite(stack.values.sum(axis=0)), []
    if present.sum() < 3:
        raise InputError("Identification needs three pairs of conditions that all RDMs have.")
    if lacking := sorted(everyone - set(subjects)):
        notes.append(f"Identification leaves out {listing(lacking, 50)}, who lack a region.")
    if not present.all():
        notes.append(f"Identification leaves out {counted(int((~present).sum()), 'pair')}.")
    return stack.values.reshape(len(subjects), len(averaged), -1), present, notes


def _assigned(products: Array, squares: Array, n: int) -> Array:
    """Each RDM's share in each region, from products (..., regions, regions) with sums of n RDMs,
    and their squares."""
    nearness = products / n - squares[..., None, :] / (2 * n * n)
    best = nearness >= nearness.max(axis=-1, keepdims=True) - 1e-9
    return best / best.sum(axis=-1, keepdims=True)


def _hits(products: Array, squares: Array, n: int) -> Array:
    return _assigned(products, squares, n).diagonal(axis1=-2, axis2=-1).mean(axis=-1)


def _parts(products: Array) -> tuple[Array, Array, Array]:
    """Each subject's products with the others' sums, those sums' squares, and like with like."""
    alike = np.einsum("srtr->str", products)
    squares = alike.sum(axis=(0, 1)) - 2 * alike.sum(axis=1) + np.einsum("ssr->sr", alike)
    return products.sum(axis=2) - np.einsum("srsq->srq", products), squares, alike


def _accuracies(products: Array) -> Array:
    return _hits(*_parts(products)[:2], len(products) - 1)


def _without_each(products: Array) -> Array:
    """For each subject, the mean accuracy of the others when that subject is not there."""
    (rest, squares, alike), n = _parts(products), len(products)
    pair_squares = squares[:, None] + squares - alike.sum(axis=(0, 1)) + 2 * alike
    hits = _hits(rest - products.transpose(2, 0, 1, 3), pair_squares, n - 2)
    return (hits.sum(axis=1) - hits.diagonal()) / (n - 1)


def _p_chance(products: Array, n_permutations: int, seed: int) -> float:
    """By shuffling each subject's regions."""
    rng, (n, n_regions) = stream(seed, "identification chance"), products.shape[:2]
    flat, rows = products.reshape(n * n_regions, -1), np.arange(n * n_regions).reshape(n, -1)
    n_shuffles = min(n_permutations, 2**31 // flat.size)
    orders = [rows, *(rng.permuted(rows, axis=1) for _ in range(n_shuffles))]
    shuffled = (flat[order.ravel()][:, order.ravel()].reshape(products.shape) for order in orders)
    return float(p_permutation(np.array([_accuracies(null).mean() for null in shuffled])))
