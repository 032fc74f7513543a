"""The names of methods, and which of them apply by default."""

from collections.abc import Iterable
from typing import Literal, get_args

from rsa_core.base.errors import InputError, check_choice

HoldOut = Literal["conditions", "runs"]
NoiseName = Literal["shrinkage", "ledoit_wolf", "diagonal", "none"]
TransformName = Literal["rank", "sqrt", "geotopological", "geodesic"]
FoldName = Literal["runs", "sessions", "repetitions"]
TestName = Literal["bootstrap", "permutation", "signed_rank"]
ModelScale = Literal["ratio", "interval", "ordinal"]
Generalize = Literal["both", "subjects", "conditions"]
Correction = Literal["max_fdr", "holm_fdr", "bonferroni"]
PcmFit = Literal["individual", "group", "crossvalidated"]
MatrixKind = Literal["dissimilarity", "similarity", "confusion"]

ALPHA = 0.05  # the level at which figures, peaks and findings call a test significant
ENOUGH_POWER = 0.8
UPPER_QUANTILE = 0.9  # of the topological transforms
CONDITIONS_TO_GENERALIZE = 12
ITEMS_TO_HOLD_OUT = 3  # in each category, from which on that is the default
SUBJECTS_TO_RELATE = 4  # for inter-subject RSA
MAP_RELABELLINGS = 127
BUILT_IN_NETWORKS = ("recurrent", "ramping")
DISTANCE = "mean distance"  # as it is named beside the models
REMIXING_VERSIONS = ("fixed", "reweighted", "remixed")
BETWEEN_RUNS = [("between", "run")]  # the pairs that share no noise
POPULATIONS = {
    "both": "new subjects and new conditions",
    "subjects": "new subjects, for these conditions only",
    "conditions": "new conditions, for these subjects only",
}


def names(choice: object) -> tuple[str, ...]:
    return get_args(choice)


def has_repeats(runs: Iterable[Iterable[str]]) -> bool:
    """Whether two conditions or more are measured in more than one of these runs."""
    seen: set[str] = set()
    again: set[str] = set()
    for conditions in map(set, runs):
        again |= seen & conditions
        seen |= conditions
    return len(again) >= 2


def holds_out_items(sizes: Iterable[int], categories: object, hold_out: str | None) -> bool:
    """Whether decoding is tested on new items, given the number of items in each class."""
    if hold_out is None:
        return categories is not None and min(sizes) >= ITEMS_TO_HOLD_OUT
    check_choice("thing to hold out", hold_out, names(HoldOut))
    if hold_out == "conditions" and min(sizes) < 2:
        raise InputError("To hold out conditions, each class needs two or more. Give categories.")
    return hold_out == "conditions"


def default_lower(transform: object) -> float:
    """The lower quantile. Paths of length 0 would join nearly all of many conditions."""
    return 0.0 if transform == "geodesic" else 0.1


def default_generalize(n_subjects: int, n_conditions: int) -> Generalize:
    if n_subjects == 1:
        return "conditions"
    return "both" if n_conditions >= CONDITIONS_TO_GENERALIZE else "subjects"
