"""Group inference: scores, their uncertainty, noise ceilings and tests."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import InputError, check_choice, checked, listing, options, pair_indices
from rsa_core.geometry.transforms import Transform
from rsa_core.inference import jackknife, results
from rsa_core.inference.averages import Average, Weighted
from rsa_core.inference.cells import Cells
from rsa_core.inference.chance import (
    Relabelled,
    tests_together,
)
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group import Group
from rsa_core.inference.models import Fixed, Models
from rsa_core.inference.permutation import p_permutation
from rsa_core.inference.resampling import bootstrap, can_resample, population
from rsa_core.inference.results import Evaluation
from rsa_core.inference.significance import p_different, p_signed_rank
from rsa_core.rdms import RDMs

MOST_ASSIGNMENTS = 200  # of folds, over which a cross-validated score is averaged


@checked
def evaluate(
    rdms: RDMs,
    models: Models,
    comparator: str = "whitened_pearson",
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
    correction: str = "max_fdr",
    *,
    transform: str | Transform | None = None,
    control_for: Fixed | None = None,
    sigma_k: Any = None,
    cells: Cells | None = None,
    tests: Sequence[str] = (),
    n_permutations: int = 5000,
) -> Evaluation:
    """Compare models on the RDMs of a group. RDMs with the same name are one subject's sessions.

    `generalize` names the population of the tests: "subjects", "conditions" or "both". It defaults
    to both, to subjects below 12 conditions, and to conditions for one subject. With a flexible
    model among them, all models are scored under cross-validation. The test against chance
    takes `n_permutations` relabellings. `tests` adds the columns of "bootstrap", "permutation" and
    "signed_rank". The other options are those of `compare`.
    """
    comparison = Comparison(comparator, transform, control_for, sigma_k, rdms.conditions, cells)
    region = Average([Group(rdms, comparison.expanded(models), comparison, seed)])
    result = evaluate_group(region, generalize, n_bootstrap, tests, n_permutations)
    return result.corrected(correction)


def evaluate_group(
    region: Average,
    generalize: str | None,
    n_bootstrap: int,
    tests: Sequence[str],
    n_permutations: int,
) -> Evaluation:
    """The tables of `evaluate`, without corrections.

    Each model is scored on the pairs that it has. Two are compared on those that both have.
    """
    for test in tests:
        check_choice("test", test, options.names(options.TestName))
    how, sets = (generalize, n_bootstrap, tests, n_permutations), region.sets()
    parts = [_on_common_pairs(region.only(which), *how) for which in sets]
    if len(parts) == 1:
        return parts[0]
    result, names = Evaluation.joined(parts, region.names), np.array(region.names)
    pairs = [result.pairs]
    for first, second in combinations(sets, 2):
        try:
            both = _on_common_pairs(region.only(sorted(first + second)), *how).pairs
        except InputError:
            which = f"{listing(names[first])} with {listing(names[second])}"
            result.notes.append(f"No comparison of {which}: they share no pairs that tell.")
        else:
            pairs.append(
                both[both["model_a"].isin(names[first]) != both["model_b"].isin(names[first])]
            )
    return replace(result, pairs=results.in_order(pd.concat(pairs), region.names))


def _on_common_pairs(
    region: Average,
    generalize: str | None,
    n_bootstrap: int,
    tests: Sequence[str],
    n_permutations: int,
) -> Evaluation:
    names, n_subjects, first = region.names, len(region.subjects), region.groups[0]
    scoring = region.scoring(min(n_bootstrap, MOST_ASSIGNMENTS))
    generalize = population(generalize, n_subjects, scoring.n_conditions)
    summary, draws = (
        region.summary(scoring),
        bootstrap(scoring, generalize, n_bootstrap, region.seed),
    )
    by_model = results.by_model(names, summary, draws) | {"generalize": generalize}
    by_pair = results.by_pair(names, summary, draws)
    info, weights = _about(region, scoring, generalize)
    info |= {"n_bootstrap": n_bootstrap, "n_permutations": n_permutations}

    tested, rest = region.without_bias(), summary
    if region.biased:  # the tests are of what the design does not explain
        scoring = tested.scoring(scoring.averaged)
        rest, draws = (
            tested.summary(scoring),
            bootstrap(scoring, generalize, n_bootstrap, region.seed),
        )
        summary = region.with_design(summary, rest)
        by_model["chance"] = summary.chance.mean(axis=0)
        by_model["p_chance"] = results.by_model(names, rest, draws)["p_chance"]
        by_pair["p"] = results.by_pair(names, rest, draws)["p"]
    if "bootstrap" in tests:
        by_model["p_bootstrap"], by_pair["p_bootstrap"] = by_model["p_chance"], by_pair["p"]

    a, b = pair_indices(len(names))
    differences = rest.scores[:, a] - rest.scores[:, b]
    few = scoring.n_conditions in jackknife.CONDITIONS and generalize != "subjects"
    info["jackknife"] = few and len(a) > 0 and not scoring.averaged and first.measure.zero_chance
    if info["jackknife"]:
        se = jackknife.errors_of_differences(scoring, generalize == "both")
        p = p_different(differences.mean(axis=0), se, draws.dof)
        by_pair["p"] = np.where(np.isnan(se), by_pair["p"], p)

    if generalize == "subjects":
        columns = [Relabelled.unchanged(e[:, None]) for e in (rest.scores - rest.chance).T]
    else:
        columns = tested.columns(n_permutations)
    p, null = tests_together(columns, region.subjects, generalize, n_permutations, region.seed)
    if generalize != "subjects":
        by_model["p_chance"] = p
    if "permutation" in tests:
        scores = [group.relabelled(n_permutations)[0] for group in tested.groups]
        by_model["p_permutation"] = p_permutation(np.mean(scores, axis=(0, 2)))
    if "signed_rank" in tests:
        by_model["p_signed_rank"] = p_signed_rank(summary.scores - summary.chance, "greater")
        by_pair["p_signed_rank"] = p_signed_rank(differences, "two-sided")
    by_subject = results.by_subject(region.subjects, names, summary)
    tables = by_subject, pd.DataFrame(by_model), pd.DataFrame(by_pair), weights
    return Evaluation(*tables, info, region.notes, region.conditions, null)


def _about(
    region: Average, scoring: Weighted, generalize: str
) -> tuple[dict[str, Any], pd.DataFrame]:
    """What was used, and the fitted weights. What cannot be tested goes to the region's notes."""
    first, n_subjects, rows = region.groups[0], len(region.subjects), []
    info: dict[str, Any] = {"comparator": first.measure.name, "generalize": generalize}
    info |= {"subjects": n_subjects, "conditions": len(region.conditions)}
    info["pairs"] = int(first.measure.present.sum())
    if n_subjects == 1:
        first.notes.append("There is no noise ceiling, because it needs two subjects or more.")
    if not can_resample(scoring, generalize):
        first.notes.append(
            "There are no standard errors, and no tests but that against chance, because "
            f"{scoring.n_conditions} conditions cannot be "
            f"resampled{' and split into folds' if scoring.averaged else ''}."
        )
    if scoring.averaged:
        rows = [
            row
            for some in map(Group.weights, region.groups, scoring.parts, strict=True)
            for row in some
        ]
        info["condition_folds"] = scoring.parts[0].condition_folds
        info["subject_folds"] = min(scoring.parts[0].subject_folds, n_subjects)
        first.notes.append(
            "Since some models are fitted, all scores and ceilings are from held-out "
            + ("subjects and conditions." if n_subjects > 1 else "conditions of the one subject.")
        )
    weights = pd.DataFrame(rows, columns=["model", "component", "weight"])
    if len(region.groups) > 1:
        weights = weights.groupby(["model", "component"], sort=False, as_index=False).mean()
    return info, weights
