"""Group inference: scores, their uncertainty, noise ceilings and tests."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rsa_core.base import check_choice, checked, options, pair_indices
from rsa_core.geometry.transforms import Transform
from rsa_core.inference import results
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.crossvalidation import CrossValidation
from rsa_core.inference.group import Group
from rsa_core.inference.models import Fixed, Models
from rsa_core.inference.permutation import p_permutation
from rsa_core.inference.resampling import bootstrap, can_resample, population
from rsa_core.inference.results import Evaluation
from rsa_core.inference.significance import p_signed_rank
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
    correction: str = "holm_fdr",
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
    model among them, all models are scored under cross-validation. `tests` adds the columns of
    "permutation" and "signed_rank". The other options are those of `compare`.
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
    data, names, notes = group.data, group.models.names, group.notes
    generalize = population(generalize, len(data), len(data.conditions))
    scoring = group.scoring(min(n_bootstrap, MOST_ASSIGNMENTS))
    summary = group.summary(scoring)
    draws = bootstrap(scoring, generalize, n_bootstrap, group.seed)
    if len(data) == 1:
        notes.append("There is no noise ceiling, because it needs two subjects or more.")
    if not can_resample(scoring, generalize):
        notes.append(
            f"There are no bootstrap tests, because {len(data.conditions)} conditions cannot be "
            f"resampled{' and split into folds' if scoring.averaged else ''}."
        )

    by_subject = results.by_subject(data.names, names, summary)
    by_model = results.by_model(names, summary, draws) | {"generalize": generalize}
    by_pair = results.by_pair(names, summary, draws)
    if "permutation" in tests:
        by_model["p_permutation"] = p_permutation(group.relabelled(n_permutations)[0].mean(axis=1))
    if "signed_rank" in tests:
        a, b = pair_indices(len(names))
        by_model["p_signed_rank"] = p_signed_rank(summary.scores - summary.chance, "greater")
        differences = summary.scores[:, a] - summary.scores[:, b]
        by_pair["p_signed_rank"] = p_signed_rank(differences, "two-sided")

    info: dict[str, Any] = {"comparator": group.measure.name, "generalize": generalize}
    info |= {"n_bootstrap": n_bootstrap, "subjects": len(data), "conditions": len(data.conditions)}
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
    return Evaluation(*tables, info, notes, data.conditions)
