"""Remixing: the RDM of an encoding model's held-out predictions, as a model.

Reweighting keeps how much those predictions use each principal component of the features, and drops
how they mix them. The distance of two conditions is predicted by weights that were fitted without
either. Where runs repeat the conditions, weights from one half of them are compared with the RDM of
the other half.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from rsa_core.analyses.encoding.encode import given_spaces
from rsa_core.analyses.encoding.encoder import Encoder, Prediction
from rsa_core.analyses.encoding.spaces import FeatureSpace
from rsa_core.analyses.encoding.splits import Split, remixing_splits
from rsa_core.base import Array, checked, distinct, pair_indices, to_square
from rsa_core.base.options import BETWEEN_RUNS, REMIXING_VERSIONS as VERSIONS
from rsa_core.geometry.copies import by_subject
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.sums import squared_distances
from rsa_core.inference.averages import Average, aligned_parts
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.evaluation import evaluate_group
from rsa_core.inference.group import Group
from rsa_core.inference.models import subject_model
from rsa_core.inference.reliability import without_noise
from rsa_core.inference.results import Evaluation
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs


def remixed_rdms(
    patterns: Patterns,
    spaces: Callable[[list[str]], Sequence[FeatureSpace]],
    estimation: Callable[[Patterns], Estimation],
    seed: int,
) -> list[RDMs]:
    """One subject's RDMs: two stacks for halves of the runs, or else one.

    A stack has the data's RDM, and then each space's reweighted and remixed RDM, from other data.
    `spaces` gives those over some conditions.
    """
    whole = estimation(patterns)
    in_halves = remixing_splits(patterns, seed, whole.estimator.crossvalidated).crossed
    halves = [patterns.half(0), patterns.half(1)] if in_halves else [patterns]
    channels, stacks = np.arange(patterns.n_channels), []
    for test, train in zip(halves, halves[::-1], strict=True):
        data = estimation(test).rdms(test, channels)
        train = without_noise(train, channels, scaled=whole.noise != "none")
        predicted = _predicted(train, spaces(distinct(train.conditions)), seed)
        stacks.append(RDMs.concatenate([data.without_bias(), predicted]))
    return stacks


def _predicted(patterns: Patterns, spaces: Sequence[FeatureSpace], seed: int) -> RDMs:
    """Each two folds are held out together once, so that every pair of conditions is."""
    splits = remixing_splits(patterns, seed)
    encoder, k = Encoder(patterns, splits.design, spaces), len(splits.conditions)
    total, count = np.zeros((2 * len(spaces), k, k)), np.zeros((k, k))
    for two in combinations(range(splits.n_folds), 2):
        split = splits.holding_out(two)
        if splits.crossed:  # the test has runs of its own
            split = split._replace(turns=[(np.ones(len(patterns.conditions), bool),) * 2])
        cells = np.ix_(split.test, split.test)
        total[:, *cells] += to_square(_distances(encoder, split), len(split.test))
        count[cells] += 1
    names = [f"{name} {version}" for name in encoder.names for version in VERSIONS[1:]]
    return RDMs((total / count)[:, *pair_indices(k)], splits.conditions, names)


def _distances(encoder: Encoder, split: Split) -> Array:
    """Between the test conditions' predictions, with a mean of 1: fits shrink them unequally."""
    moments = np.zeros((2 * len(encoder.names), len(split.test), len(split.test)))

    def add(fit: Prediction) -> None:
        for i, (ridge, coefficients) in enumerate(fit.fits):
            weights = coefficients * fit.responses.unit.astype(float)[:, None]  # (P, components)
            (components,) = ridge.reaches  # (test, components)
            moments[2 * i] += components * np.sum(weights**2, axis=0) @ components.T
            predicted = components @ weights.T
            moments[2 * i + 1] += predicted @ predicted.T

    encoder.run([split], add)
    distances = squared_distances(moments, np.ones(len(moments)))
    means, sizes = distances.mean(axis=1), moments.trace(axis1=1, axis2=2) / len(split.test)
    return distances / np.where(means > 1e-10 * sizes, means, np.inf)[:, None]


def fixed_rdm(space: FeatureSpace, conditions: list[str]) -> RDMs:
    """The squared distances of the features as they are."""
    distances = squared_distances(space.products[None], np.ones(1))
    return RDMs(distances, conditions, f"{space.name} {VERSIONS[0]}")


def evaluate_versions(
    parts: Mapping[str, Mapping[str, Sequence[RDMs]]],
    fixed: Sequence[RDMs],
    comparison: Comparison,
    seed: int,
    *how: Any,
) -> Evaluation:
    """Each space's three versions in a region, with the options `how` of `evaluate_group`.

    `parts` has the `remixed_rdms` of each subject, for each part of the region.
    """
    stacks: dict[str, dict[str, RDMs]] = {}  # by part and half, and then by subject
    for part, subjects in parts.items():
        for half in range(max(map(len, subjects.values()))):
            stacks[f"{part} {half}"] = {s: own[half % len(own)] for s, own in subjects.items()}
    everyone = [s for s in next(iter(stacks.values())) if all(s in own for own in stacks.values())]

    def nth(row: int, of: dict[str, RDMs]) -> RDMs:
        return RDMs.concatenate([of[subject][row] for subject in everyone], everyone)

    data, notes = aligned_parts({name: nth(0, stack) for name, stack in stacks.items()})
    results = []
    for i, model in enumerate(fixed):
        groups = []
        for rdms, stack in zip(data, stacks.values(), strict=True):
            names, rows = stack[everyone[0]].names, (2 * i + 1, 2 * i + 2)
            fitted = [subject_model(nth(row, stack), names[row]) for row in rows]
            groups.append(Group(rdms, [model, *fitted], comparison, seed))
        groups[0].notes += notes
        results.append(evaluate_group(Average(groups), *how))
    return Evaluation.joined(results, [m for result in results for m in result.models["model"]])


@checked
def remix(
    subjects: Sequence[Patterns] | Mapping[str, Patterns],
    features: Mapping[str, Any],
    comparator: str = "whitened_pearson",
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
    *,
    noise: str | None = None,
    n_permutations: int = 5000,
) -> Evaluation:
    """Compare each feature space's RDM as it is, reweighted, and remixed.

    Remixing fits each subject's encoding model, and takes the RDM of its held-out predictions.
    Reweighting gives each principal component the weight that it has in that fit, and mixes none.

    Parameters
    ----------
    subjects : list or dict of Patterns
        Conditions that repeat need four runs, and get crossnobis distances. Those that do not get
        correlation distances between runs.
    features : dict
        As for `encode`.
    comparator, generalize, n_bootstrap, seed, n_permutations
        As for `evaluate`.
    noise : str, optional
        As for `estimate_rdms`.

    Returns
    -------
    Evaluation
        With the models "NAME fixed", "NAME reweighted" and "NAME remixed".

    References
    ----------
    Khaligh-Razavi et al. (2017), Journal of Mathematical Psychology 76:184.
    """

    def estimation(patterns: Patterns) -> Estimation:
        if len(set(patterns.conditions)) < len(patterns.conditions) and len(set(patterns.runs)) > 1:
            return Estimation(patterns, "crossnobis", noise)
        pairs = BETWEEN_RUNS if len(set(patterns.runs)) > 1 else ()
        return Estimation(patterns, "correlation", noise, pairs=pairs)

    def spaces(conditions: list[str]) -> list[FeatureSpace]:
        return given_spaces(features, conditions)

    named = by_subject(subjects, "Remixing")
    stacks = {name: remixed_rdms(own, spaces, estimation, seed) for name, own in named.items()}
    conditions = distinct(c for patterns in named.values() for c in patterns.conditions)
    fixed = [fixed_rdm(space, conditions) for space in spaces(conditions)]
    how = generalize, n_bootstrap, (), n_permutations
    result = evaluate_versions({"": stacks}, fixed, Comparison(comparator), seed, *how)
    return result.corrected("max_fdr")
