"""Pattern component models of a group, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from rsa_core.analyses.pcm.fits import (
    all_conditions,
    bayes_factors,
    of_fixed,
    of_flexible,
    of_free,
    on_conditions,
)
from rsa_core.analyses.pcm.group_fits import Subjects
from rsa_core.analyses.pcm.hypotheses import EQUAL, FREE, family_of, hypotheses_of
from rsa_core.analyses.pcm.reduction import Reduced, reduce_all
from rsa_core.analyses.pcm.significance import FITS, t_tests
from rsa_core.base import (
    InputError,
    Progress,
    check_choice,
    checked,
    distinct,
    located,
)
from rsa_core.geometry.copies import by_subject
from rsa_core.inference.models import Models
from rsa_core.inference.results import with_corrections
from rsa_core.patterns import Patterns


@dataclass(frozen=True)
class PcmResult:
    """The result of `fit_pcm`.

    Attributes
    ----------
    likelihoods : DataFrame
        The restricted log `likelihood` of each `subject`, `model` and `fit`.
    models : DataFrame
        Each model's mean `gain` over "equal", with a t test across subjects, and the ceilings.
    pairs : DataFrame
        The same for the `difference` between two models.
    weights : DataFrame
        Each subject's `weight` of each component, as the variance that it gives a condition.
    family : DataFrame
        Each subject's `log_bayes_factor` for each component of a family.
    notes : list of str
    """

    likelihoods: pd.DataFrame
    models: pd.DataFrame
    pairs: pd.DataFrame
    weights: pd.DataFrame
    family: pd.DataFrame
    notes: list[str]


def compare_pcm(
    reduced: Mapping[str, Reduced], models: Models, fits: Sequence[str], family: bool, project: bool
) -> PcmResult:
    """All fits in one region, with the options of `fit_pcm`. p values are not yet corrected."""
    names, conditions = list(reduced), all_conditions(reduced)
    hypotheses = hypotheses_of(models, conditions, names, project)
    members, notes = (
        family_of(hypotheses) if family else [],
        [n for m in hypotheses for n in m.notes],
    )
    subjects = Subjects([on_conditions(subject, conditions) for subject in reduced.values()])
    if len(names) == 1 and set(fits) != {"individual"}:
        fits, notes = ["individual"], [*notes, "One subject has only individual fits."]
    found = {EQUAL: dict.fromkeys(fits, subjects.likelihoods(np.eye(len(conditions))))}
    weights = []
    for model in hypotheses:
        with located(f'Model "{model.name}"'):
            if model.supports is None:
                found[model.name] = dict.fromkeys(fits, of_fixed(subjects, names, model))
                continue
            found[model.name], own = of_flexible(subjects, model, fits)
        cells = product(names, [model.name], model.components)
        weights += [(*cell, weight) for cell, weight in zip(cells, own.ravel(), strict=True)]
    with located(f'Model "{FREE}"'):
        found[FREE] = of_free(subjects, fits)
    if not all(subject.dof for subject in subjects.each):
        notes.append("The free model has no likelihood without repeats, so there is no ceiling.")
    rows = [
        (name, model, fit, found[model][fit][i])
        for i, name in enumerate(names)
        for model, fit in product(found, fits)
    ]
    members_of = product(names, (model.name for model in members))
    each = zip(members_of, bayes_factors(subjects, members).ravel(), strict=True)
    factors = [(*cell, factor) for cell, factor in each]
    likelihoods = pd.DataFrame(rows, columns=["subject", "model", "fit", "likelihood"])
    by_model, by_pair = t_tests(likelihoods, [m.name for m in hypotheses if m.supports is not None])
    return PcmResult(
        likelihoods,
        by_model,
        by_pair,
        pd.DataFrame(weights, columns=["subject", "model", "component", "weight"]),
        pd.DataFrame(factors, columns=["subject", "component", "log_bayes_factor"]),
        distinct(notes),
    )


def mean_of_parts(parts: Sequence[PcmResult]) -> PcmResult:
    """A region whose values are, for each subject, the mean over those of its parts."""

    def mean(name: str) -> pd.DataFrame:
        table = pd.concat(getattr(part, name) for part in parts)
        return table.groupby(list(table)[:-1], sort=False, as_index=False).mean()

    likelihoods, weights, family = map(mean, ("likelihoods", "weights", "family"))
    by_model, by_pair = t_tests(likelihoods, distinct(weights["model"]))
    return PcmResult(likelihoods, by_model, by_pair, weights, family, [])


def compare_regions(
    regions: Mapping[str, Mapping[str, Reduced]],
    models: Models,
    fits: Sequence[str],
    family: bool,
    project: bool,
    combine: Mapping[str, Sequence[str]],
) -> tuple[dict[str, PcmResult], list[str]]:
    """The result of each region that has one, and notes."""
    done, notes, progress = {}, [], Progress("Regions", len(regions))
    for roi, reduced in regions.items():
        try:
            done[roi] = compare_pcm(reduced, models, fits, family, project)
            notes += [f"{roi}: {note}" for note in done[roi].notes]
        except InputError as reason:
            notes.append(f"{roi}: No fit. {reason}")
        progress(1)
    if not done:
        raise InputError(notes[0])
    for name, parts in combine.items():
        if some := [done[part] for part in parts if part in done]:
            done[name] = mean_of_parts(some)
    return done, notes


@checked
def fit_pcm(
    subjects: Sequence[Patterns] | Mapping[str, Patterns],
    models: Models,
    fits: Sequence[str] = FITS,
    noise: str | None = None,
    *,
    family: bool = False,
    project: bool = False,
    correction: str = "max_fdr",
) -> PcmResult:
    """Compare models by the likelihood of the patterns under each one's second moment.

    Run means are fixed effects, and each subject has a scale and a noise of their own. The design
    may be unbalanced. Two models are always added: "equal", with all distances alike, is the
    baseline, and "free", with any distances, gives the noise ceilings.

    Parameters
    ----------
    subjects : list or dict of Patterns
        Those of a list are named "1", "2" and so on.
    models : RDMs, or a list of those and of flexible models
        As for `evaluate`. A `weighted_model` is a component model.
    fits : list of {"individual", "group", "crossvalidated"}
        Whose data choose a model's parameters: the subject's, all subjects', or the others'.
    noise : str, optional
        As for `estimate_rdms` with crossnobis.
    family : bool
        Also fit every subset of the fixed models as components, for each one's Bayes factor.
    project : bool
        Take the nearest second moment of an RDM that is far from Euclidean, and do not refuse it.
    correction : str
        As for `evaluate`, with Holm's method for models.

    Returns
    -------
    PcmResult

    References
    ----------
    Diedrichsen, Yokoi and Arbuckle (2018), NeuroImage 180:119.

    Examples
    --------
    >>> import numpy as np, rsa_core as rsa
    >>> rng, names = np.random.default_rng(0), list("abcdef")
    >>> features = rng.normal(size=(6, 2))
    >>> truths = (np.tile(features @ rng.normal(size=(2, 40)), (4, 1)) for _ in range(5))
    >>> runs = np.repeat(range(4), 6)
    >>> subjects = [rsa.Patterns(t + rng.normal(size=t.shape), names * 4, runs) for t in truths]
    >>> result = rsa.fit_pcm(subjects, rsa.feature_model(features, names))
    >>> bool(result.models["p"].iloc[0] < 0.01)
    True
    """
    for fit in fits or [""]:
        check_choice("fit", fit, FITS)
    reduced, notes = reduce_all(by_subject(subjects, "PCM"), noise)
    result = compare_pcm(reduced, models, distinct(fits), family, project)
    by_model = with_corrections(result.models, correction, "holm")
    by_pair = with_corrections(result.pairs, correction, "fdr")
    return replace(result, models=by_model, pairs=by_pair, notes=notes + result.notes)
