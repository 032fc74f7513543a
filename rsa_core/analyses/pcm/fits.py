"""Each subject's likelihood under each model and fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import logsumexp

from rsa_core.analyses.pcm.group_fits import Free, Subjects, Weights
from rsa_core.analyses.pcm.hypotheses import Hypothesis
from rsa_core.analyses.pcm.likelihoods import fit_free
from rsa_core.analyses.pcm.reduction import Reduced
from rsa_core.base import Array, find

type Likelihoods = dict[str, Array]  # each subject's, by fit


def on_conditions(subject: Reduced, conditions: list[str]) -> Reduced:
    """With loadings of 0 for the conditions that the subject lacks."""
    if subject.conditions == conditions:
        return subject
    loadings = np.zeros((len(conditions), subject.loadings.shape[1]))
    loadings[np.array(find(subject.conditions, conditions))] = subject.loadings
    return replace(subject, conditions=conditions, loadings=loadings)


def all_conditions(subjects: Mapping[str, Reduced]) -> list[str]:
    conditions: list[str] = []
    for own in (subject.conditions for subject in subjects.values()):
        conditions += [c for c, i in zip(own, find(own, conditions), strict=True) if i is None]
    return conditions


def of_fixed(subjects: Subjects, names: list[str], model: Hypothesis) -> Array:
    if not model.components:
        return subjects.likelihoods(model.moments[0])
    own = (model.moments[model.components.index(name)] for name in names)
    return np.concatenate([subjects.only([i]).likelihoods(g) for i, g in enumerate(own)])


def of_flexible(
    subjects: Subjects, model: Hypothesis, fits: Sequence[str]
) -> tuple[Likelihoods, Array]:
    """Also each subject's own weights. Every fit takes the best of the model's `supports`."""
    supports = model.supports
    assert supports is not None
    n = len(subjects.each)
    weights, best = np.zeros((n, len(model.moments))), np.full(n, -np.inf)
    for support in supports:
        found, own = subjects.components(model.moments[support])
        better = found > best
        best[better], weights[better] = found[better], 0
        weights[np.ix_(better, support)] = own[better]
    shares = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)

    def shared_by(who: list[int]) -> Array:
        some, moments = subjects.only(who), []
        for support in supports:
            family = Weights(model.moments[support])
            start = shares[who][:, support].mean(axis=0) + 0.05 / len(support)
            moments.append(family.moment(some.fit(family, start)))
        return max(moments, key=lambda moment: some.likelihoods(moment).sum())

    return {"individual": best} | subjects.fits(shared_by, fits), weights


def of_free(subjects: Subjects, fits: Sequence[str]) -> Likelihoods:
    def shared_by(who: list[int]) -> Array:
        family = Free(some := subjects.only(who))
        return family.moment(some.fit(family, family.start))

    individual = np.array(list(map(fit_free, subjects.each)))
    if np.isnan(individual).any():
        return dict.fromkeys(fits, np.nan * individual) | {"individual": individual}
    return {"individual": individual} | subjects.fits(shared_by, fits)


def bayes_factors(subjects: Subjects, family: Sequence[Hypothesis]) -> Array:
    """For each subject and component, the log evidence of the subsets with it over those without.

    A subset's log evidence is its likelihood less 1 for each component.
    """
    if not family:
        return np.zeros(0)
    moments = np.array([model.moments[0] for model in family])
    subsets = np.array(list(product([False, True], repeat=len(family))))
    evidence = np.array([subjects.components(moments[s])[0] - s.sum() for s in subsets])
    each = [
        logsumexp(evidence[has], axis=0) - logsumexp(evidence[~has], axis=0) for has in subsets.T
    ]
    return np.transpose(each)
