"""RDMs over time, and their group tests."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from rsa_core.analyses.partition import regression_comparator
from rsa_core.base import InputError, checked
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.cells import Cells
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.models import Fixed, Models
from rsa_core.io.tables import is_number
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsa_core.regions.windows import rdm_movie

if TYPE_CHECKING:  # these load pandas, which a searchlight does not need
    from rsa_core.inference.timecourses import TimeCourses


@checked
def estimate_movie(
    patterns: Patterns,
    estimator: str = "crossnobis",
    noise: str | None = None,
    folds: str = "runs",
    window_s: float = 0.0,
) -> RDMs:
    """An RDM for each time point of patterns with a time axis, named by its time.

    Each is the RDM of all channels at the samples within `window_s` / 2 of that time. A full noise
    covariance, as by default, is estimated once for the whole epoch.
    """
    refuse_copies(patterns)
    with threadpool_limits(1):  # NumPy's and SciPy's threads would take turns, ten times as slowly
        return rdm_movie(patterns, Estimation(patterns, estimator, noise, folds), window_s)


@checked
def evaluate_movies(
    movies: RDMs | Sequence[RDMs] | Mapping[str, RDMs],
    models: Models,
    comparator: str = "whitened_pearson",
    *,
    pairs: Sequence[Sequence[str]] = (),
    n_permutations: int = 5000,
    seed: int = 0,
    transform: str | Transform | None = None,
    control_for: Fixed | None = None,
    sigma_k: Any = None,
    generalize: str | None = None,
    cells: Cells | None = None,
    regression: bool = False,
) -> "TimeCourses":
    """Scores and ceilings over time from each subject's movie, tested with TFCE.

    `generalize` and the other options are those of `evaluate`. With `regression`, the tables are
    of betas, unique parts and R², as from `partition_variance`. Otherwise flexible models are
    fitted at each time, and fixed ones get `latencies` and their `differences`.
    """
    from rsa_core.analyses.dynamics.strengths import strengths, with_latencies
    from rsa_core.analyses.regression_maps import regression_courses
    from rsa_core.inference.timecourses import Frames, time_courses

    named = movies_by_subject(movies, pairs)
    conditions = next(iter(named.values())).conditions
    comparator = regression_comparator(comparator) if regression else comparator
    comparison = Comparison(comparator, transform, control_for, sigma_k, conditions, cells)
    frames = Frames([named], comparison.expanded(models), comparison, generalize, seed)
    if regression and pairs:
        raise InputError("A regression over time tests no pairs. Remove them.")
    if regression:
        return regression_courses(frames, None, n_permutations)
    return with_latencies(time_courses(frames, pairs, n_permutations), strengths(frames), seed)


@checked
def contrast_movies(
    a: Mapping[str, RDMs],
    b: Mapping[str, RDMs],
    models: Models | None = None,
    comparator: str = "whitened_pearson",
    *,
    pairs: Sequence[Sequence[str]] = (),
    n_permutations: int = 5000,
    seed: int = 0,
    cells: Cells | None = None,
) -> "TimeCourses":
    """Test at which times the same subjects' scores differ between two levels or regions.

    Parameters
    ----------
    a, b : dict of RDMs
        Each subject's movie. Subjects who lack a side are left out.
    models, comparator, pairs, cells
        As for `contrast`.
    n_permutations, seed : int
        Of the two-sided test over subjects.

    Returns
    -------
    TimeCourses
        Of score − chance in `a`, less that in `b`.
    """
    from rsa_core.analyses.contrast_courses import contrast_courses

    comparison = Comparison(comparator, cells=cells)
    scored = [] if models is None else comparison.expanded(models)
    sides = [([movies_by_subject(movies, pairs)], scored, comparison) for movies in (a, b)]
    unbiased = all(m.info.get("estimator") in CROSSVALIDATED for m in (*a.values(), *b.values()))
    return contrast_courses(sides, unbiased, pairs, n_permutations, seed)


def movies_by_subject(movies: Any, pairs: Sequence[Sequence[str]]) -> Mapping[str, RDMs]:
    """A Python user's movies by name. It also checks any `pairs` of models."""
    movies = [movies] if isinstance(movies, RDMs) else movies
    named = movies if isinstance(movies, Mapping) else {str(i + 1): m for i, m in enumerate(movies)}
    if not named or not all(len(m) and all(map(is_number, m.names)) for m in named.values()):
        raise InputError(
            "Each movie needs RDMs that are named by their times, as estimate_movie's."
        )
    if any(len(pair) != 2 for pair in pairs):
        raise InputError('Each of pairs needs two models, as in [["a", "b"]].')
    return named
