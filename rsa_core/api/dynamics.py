"""Decoding over time, temporal generalisation, Granger influence and fusion."""

from collections.abc import Mapping, Sequence

import pandas as pd

from rsa_core.analyses.classes import Categories
from rsa_core.analyses.dynamics import decoding, generalization
from rsa_core.analyses.dynamics.decoding_groups import accuracy_tables, transfer_tables
from rsa_core.analyses.dynamics.fusion import fusion_courses
from rsa_core.analyses.dynamics.granger import Granger, Influence
from rsa_core.analyses.dynamics.strengths import with_latencies
from rsa_core.api.movies import movies_by_subject
from rsa_core.base import InputError, checked, distinct, located
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.cells import Cells
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.models import Fixed
from rsa_core.inference.timecourses import TimeCourses
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsa_core.regions.windows import rdm_movie

type Subjects = Sequence[Patterns] | Mapping[str, Patterns]


@checked
def decode_over_time(
    subjects: Patterns | Subjects,
    categories: Categories = None,
    across: str | None = None,
    window_s: float = 0.0,
    n_permutations: int = 200,
    seed: int = 0,
    *,
    folds: str = "runs",
    hold_out: str | None = None,
) -> TimeCourses:
    """Classify at each time, as `decode` does, and test the accuracy with TFCE.

    Parameters
    ----------
    subjects : Patterns, or a list or dict of them
        With a time axis.
    categories, seed, folds, hold_out
        As for `decode`.
    across : str, optional
        A factor, from each level of which to decode each, as in `cross_decode`.
    window_s : float
        Each time takes the mean of the samples within half of this.
    n_permutations : int
        Of one subject's labels. A group is tested by flipping its subjects' signs.

    Returns
    -------
    TimeCourses
        With each subject's `accuracy` and `chance`; and without `across`, the `latencies`.
    """
    named = _named(subjects)
    how, found = (n_permutations if len(named) == 1 else 0, seed, window_s, folds, hold_out), {}
    for name, patterns in named.items():
        with located(f"Subject {name}"):
            if across:
                found[name] = decoding.transfer_courses(patterns, across, categories, *how)
            else:
                found[name] = decoding.accuracy_course(patterns, categories, *how)
    if across:
        result = transfer_tables(found, 5000, seed)
    else:
        result, units = accuracy_tables(found, 5000, seed)
        result = with_latencies(result, {"accuracy": units}, seed)
    result.notes[:0] = distinct(note for own in found.values() for note in own["notes"])
    return result


@checked
def temporal_generalization(
    patterns: Patterns,
    categories: Categories = None,
    of: str = "decoding",
    step_s: float | None = None,
    window_s: float = 0.0,
    *,
    folds: str = "runs",
    hold_out: str | None = None,
) -> pd.DataFrame:
    """Whether the code at one time still holds at another.

    Parameters
    ----------
    patterns : Patterns
        With a time axis. Each time loses its mean pattern, so the evoked response plays no part.
    categories, folds, hold_out
        As for `decode`.
    of : {"decoding", "rdms"}
        The accuracy of a classifier from each time at every other, in held-out runs; or the
        whitened correlation of the crossnobis RDMs from the odd and the even runs.
    step_s : float, optional
        Takes times about so far apart. By default, all.
    window_s : float
        As for `decode_over_time` and `estimate_movie`.

    Returns
    -------
    DataFrame
        Training time × test time. `attrs` has the `chance` level and `notes`.

    References
    ----------
    King and Dehaene (2014), Trends in Cognitive Sciences 18:203.

    Examples
    --------
    >>> import numpy as np, rsa_core as rsa
    >>> rng = np.random.default_rng(0)
    >>> code = np.tile(rng.normal(size=(4, 20, 1)), (6, 1, 1)) * [0, 1, 1]
    >>> values, runs = code + rng.normal(size=code.shape), np.arange(24) // 4
    >>> patterns = rsa.Patterns(values, list("abcd") * 6, runs, times=[0, 0.1, 0.2])
    >>> float(rsa.temporal_generalization(patterns).loc[0.1, 0.2])
    1.0
    """
    (patterns,) = _named(patterns).values()
    if of == "decoding":
        how = window_s, (step_s, None), folds, hold_out
        found = decoding.generalization_matrix(patterns, categories, 0, 0, *how)
    elif of == "rdms" and not (categories or hold_out):
        halves, comparison = _half_movies(patterns, window_s, folds), Comparison("whitened_pearson")
        found = generalization.rdm_generalization(halves, comparison, (step_s, None))
    else:
        raise InputError('"of" must be "decoding", or "rdms" without categories.')
    axes = (pd.Index(found["times"], name=name) for name in ("train_time", "test_time"))
    table = pd.DataFrame(found["values"][0], *axes)
    table.attrs = {"chance": float(found["chance"].mean()), "notes": found.get("notes", [])}
    return table


@checked
def granger(
    regions: Mapping[str, Subjects],
    lags_s: Sequence[float] = (0.02, 0.12),
    generalize: str | None = None,
    n_permutations: int = 5000,
    seed: int = 0,
) -> Influence:
    """Whether one region's past RDMs predict another's present one, beyond that one's own past.

    Noise that regions share, and a drive that reaches both at once, give no finding. One that
    reaches them at different delays does: no analysis of the two alone can tell it from influence.

    Parameters
    ----------
    regions : dict
        For each region, a list or dict with each subject's `Patterns` over time, in four runs or
        more. Times count from the stimulus.
    lags_s : (float, float)
        The nearest and the furthest past.
    generalize, n_permutations, seed
        As for `evaluate_movies`.

    Returns
    -------
    Influence

    References
    ----------
    Kietzmann et al. (2019), PNAS 116:21854.
    """
    movies = {
        roi: {name: _half_movies(own, 0, "runs") for name, own in _named(subjects).items()}
        for roi, subjects in regions.items()
    }
    return Granger(lags_s, generalize, n_permutations, seed, Cells())(movies)


@checked
def fuse(
    movies: RDMs | Sequence[RDMs] | Mapping[str, RDMs],
    regions: Fixed,
    models: Fixed,
    comparator: str = "whitened_pearson",
    n_permutations: int = 5000,
    seed: int = 0,
) -> TimeCourses:
    """When the movies share variance with an fMRI region that one model alone explains.

    For the similarity with the regions itself, give them to `evaluate_movies` as models.

    Parameters
    ----------
    movies, comparator, n_permutations, seed
        As for `evaluate_movies`.
    regions, models : RDMs or list of RDMs

    Returns
    -------
    TimeCourses
        Of the commonality less its chance level, for each "REGION: MODEL", tested over subjects.

    References
    ----------
    Cichy et al. (2014), Nature Neuroscience 17:455. Hebart et al. (2018), eLife 7:e32816.
    """
    named = movies_by_subject(movies, ())
    return fusion_courses([named], regions, models, Comparison(comparator), n_permutations, seed)


def _named(subjects: Patterns | Subjects) -> dict[str, Patterns]:
    subjects = [subjects] if isinstance(subjects, Patterns) else subjects
    listed = subjects.items() if isinstance(subjects, Mapping) else enumerate(subjects, 1)
    named = {str(name): patterns for name, patterns in listed}
    if not named or any(own.times is None or not own.values.size for own in named.values()):
        raise InputError("It needs patterns with a time axis: observations × channels × times.")
    for patterns in named.values():
        refuse_copies(patterns)
    return named


def _half_movies(patterns: Patterns, window_s: float, folds: str) -> list[RDMs]:
    with located("Each half of the runs"):
        halves = patterns.half(0), patterns.half(1)
        return [
            rdm_movie(own, Estimation(own, "crossnobis", None, folds), window_s) for own in halves
        ]
