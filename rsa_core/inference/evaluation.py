"""Group inference: scores, their uncertainty, noise ceilings and tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array, check_choice, checked, options, pair_indices
from rsa_core.geometry.transforms import Transform
from rsa_core.inference import jackknife, results
from rsa_core.inference.chance import (
    SUBJECTS_TO_FLIP,
    ChanceTest,
    Relabelled,
    subject_weights,
    unit_effects,
)
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.crossvalidation import CrossValidation
from rsa_core.inference.group import Group
from rsa_core.inference.models import Fixed, Models
from rsa_core.inference.permutation import p_permutation
from rsa_core.inference.relabelling import Relabeller
from rsa_core.inference.resampling import bootstrap, can_resample, population
from rsa_core.inference.results import Evaluation
from rsa_core.inference.scoring import Summary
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
    comparison = Comparison(comparator, transform, control_for, sigma_k, rdms.conditions)
    group = Group(rdms, models, comparison, seed)
    result = evaluate_group(group, generalize, n_bootstrap, tests, n_permutations)
    return result.corrected(correction)


def evaluate_group(
    group: Group,
    generalize: str | None,
    n_bootstrap: int,
    tests: Sequence[str],
    n_permutations: int,
) -> Evaluation:
    """The tables of `evaluate`, without corrections."""
    tests = [tests] if isinstance(tests, str) else tests
    for test in tests:
        check_choice("test", test, options.names(options.TestName))
    data, names, notes, seed = group.data, group.models.names, group.notes, group.seed
    generalize = population(generalize, len(data), len(data.conditions))
    scoring = group.scoring(min(n_bootstrap, MOST_ASSIGNMENTS))
    summary = group.summary(scoring)
    draws = bootstrap(scoring, generalize, n_bootstrap, seed)
    if len(data) == 1:
        notes.append("There is no noise ceiling, because it needs two subjects or more.")
    if not can_resample(scoring, generalize):
        notes.append(
            "There are no standard errors, and no tests but that against chance, because "
            f"{len(data.conditions)} conditions cannot be "
            f"resampled{' and split into folds' if scoring.averaged else ''}."
        )

    by_model = results.by_model(names, summary, draws) | {"generalize": generalize}
    by_pair = results.by_pair(names, summary, draws)
    if (tested := group.without_bias()) is not group:
        scoring = tested.scoring(scoring.averaged)
        rest, draws = tested.summary(scoring), bootstrap(scoring, generalize, n_bootstrap, seed)
        summary = group.with_design(summary, rest)
        by_model["chance"] = summary.chance.mean(axis=0)
        by_model["p_chance"] = results.by_model(names, rest, draws)["p_chance"]
        by_pair["p"] = results.by_pair(names, rest, draws)["p"]
    else:
        rest = summary
    by_subject = results.by_subject(data.names, names, summary)
    if "bootstrap" in tests:
        by_model["p_bootstrap"], by_pair["p_bootstrap"] = by_model["p_chance"], by_pair["p"]
    a, b = pair_indices(len(names))
    differences = rest.scores[:, a] - rest.scores[:, b]
    few = len(data.conditions) in jackknife.CONDITIONS and generalize != "subjects"
    fixed = len(names) > 1 and not group.models.flexible
    if by_jackknife := few and fixed and group.measure.zero_chance:
        se = jackknife.errors_of_differences(scoring, generalize == "both")
        p = p_different(differences.mean(axis=0), se, draws.dof)
        by_pair["p"] = np.where(np.isnan(se), by_pair["p"], p)
    p, null = _against_chance(tested, rest, generalize, n_permutations)
    if generalize != "subjects":
        by_model["p_chance"] = p
    if "permutation" in tests:
        by_model["p_permutation"] = p_permutation(tested.relabelled(n_permutations)[0].mean(axis=1))
    if "signed_rank" in tests:
        by_model["p_signed_rank"] = p_signed_rank(summary.scores - summary.chance, "greater")
        by_pair["p_signed_rank"] = p_signed_rank(differences, "two-sided")
    info: dict[str, Any] = {"comparator": group.measure.name, "generalize": generalize}
    info |= {"n_bootstrap": n_bootstrap, "subjects": len(data), "conditions": len(data.conditions)}
    info |= {"n_permutations": n_permutations, "jackknife": by_jackknife}
    info["pairs"] = int(group.measure.present.sum())
    weights = []
    if isinstance(scoring, CrossValidation):
        weights = group.weights(scoring)
        info["condition_folds"] = scoring.condition_folds
        info["subject_folds"] = min(scoring.subject_folds, len(data))
        notes.append(
            "Since some models are fitted, all scores and ceilings are from held-out "
            + ("subjects and conditions." if len(data) > 1 else "conditions of the one subject.")
        )
    fitted = pd.DataFrame(weights, columns=["model", "component", "weight"])
    tables = by_subject, pd.DataFrame(by_model), pd.DataFrame(by_pair), fitted
    return Evaluation(*tables, info, notes, data.conditions, null)


def _against_chance(
    group: Group, summary: Summary, generalize: str, n_draws: int
) -> tuple[Array, list[Array]]:
    """Each model's p, and its draws for the correction."""
    if generalize == "subjects":
        columns = [Relabelled.unchanged(e[:, None]) for e in (summary.scores - summary.chance).T]
    else:
        columns = list(map(Relabeller(group, n_draws).model, range(len(group.models.names))))
    effects, draws = np.hstack([column.effects for column in columns]), np.arange(n_draws + 1)
    rotate = generalize == "subjects" or len(effects) < SUBJECTS_TO_FLIP
    weights = subject_weights(group.data.names, len(draws), group.seed, rotate)
    cosines = weights @ unit_effects(effects)
    tests = [ChanceTest(column, generalize) for column in columns]
    null = np.hstack([test.null_z(draws, cosines[:, [i]]) for i, test in enumerate(tests)])
    return np.concatenate([test.p() for test in tests]), list(null.T.astype(np.float32, order="C"))
