"""The names of methods, and which of them apply by default."""

from collections.abc import Iterable
from typing import Literal, get_args

from rsa_core.errors import InputError

EstimatorName = Literal[
    "crossnobis", "mahalanobis", "euclidean", "correlation", "ldt", "poisson", "crosspoisson"
]
NoiseName = Literal["shrinkage", "ledoit_wolf", "diagonal", "none"]
ComparatorName = Literal[
    "whitened_pearson",
    "whitened_cosine",
    "pearson",
    "cosine",
    "rho_a",
    "spearman",
    "tau_a",
    "tau_b",
    "bures",
]
TransformName = Literal["rank", "sqrt", "geotopological", "geodesic"]
FoldName = Literal["runs", "sessions", "repetitions"]
TestName = Literal["permutation", "signed_rank"]
ModelScale = Literal["ratio", "interval", "ordinal"]
Generalize = Literal["both", "subjects", "conditions"]
Correction = Literal["holm_fdr", "bonferroni"]
HrfName = Literal["spm", "glover"]
Trials = Literal["pooled", "lsa", "lss"]
MatrixKind = Literal["dissimilarity", "similarity", "confusion"]
GlmNoise = Literal["ar1", "ols"]

ALPHA = 0.05  # the level at which figures, peaks and findings call a test significant
ENOUGH_POWER = 0.8
CROSSVALIDATED = ("crossnobis", "ldt", "crosspoisson")
UPPER_QUANTILE = 0.9  # of the topological transforms
CONDITIONS_TO_GENERALIZE = 12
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


def default_estimator(repeats: bool, iid_errors: bool, noise_known: bool) -> EstimatorName:
    if repeats:
        return "crossnobis"
    if iid_errors:
        return "mahalanobis" if noise_known else "euclidean"
    raise InputError(
        "The conditions are not repeated across runs, so noise inflates every distance, and no "
        "estimator is sound by default. If errors are independent and equal across conditions, "
        "set iid_errors: true. Otherwise name an estimator, such as estimator: correlation."
    )


def default_noise(estimator: str) -> NoiseName:
    return "shrinkage" if estimator in ("crossnobis", "mahalanobis", "ldt") else "none"


def default_comparator(
    estimator: str | None, model_scale: str, altered: bool = False
) -> ComparatorName:
    """Only unbiased distances have a meaningful zero, so only they get a cosine.

    Distances that a transform or controls have `altered` have none.
    """
    if model_scale == "ordinal":
        return "rho_a"
    unbiased = estimator in CROSSVALIDATED and not altered
    return "whitened_cosine" if unbiased and model_scale == "ratio" else "whitened_pearson"


def default_lower(transform: object) -> float:
    """The lower quantile. Paths of length 0 would join nearly all of many conditions."""
    return 0.0 if transform == "geodesic" else 0.1


def default_generalize(n_subjects: int, n_conditions: int) -> Generalize:
    if n_subjects == 1:
        return "conditions"
    return "both" if n_conditions >= CONDITIONS_TO_GENERALIZE else "subjects"
