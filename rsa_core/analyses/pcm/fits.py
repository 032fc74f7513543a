"""Each subject's likelihood under each model and fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import logsumexp

from rsa_core.analyses.pcm.group_fits import Free, Subjects, Weights
from rsa_core.analyses.pcm.hypotheses import Hypothesis
from rsa_core.analyses.pcm.likelihoods import fit_components, fit_free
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
    for i, subject in enumerate(subjects.each):
        components = subject.loadings.T @ model.moments @ subject.loadings
        for support in supports:
            likelihood, own = fit_components(subject, components[support])
            if likelihood > best[i]:
                best[i], weights[i] = likelihood, 0
                weights[i, support] = own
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


def bayes_factors(subject: Reduced, family: Sequence[Hypothesis]) -> list[float]:
    """For each component, the evidence of all subsets with it over that of all without.

    A subset's evidence is its likelihood less 1 for each component.
    """
    if not family:
        return []
    components = subject.loadings.T @ np.array([m.moments[0] for m in family]) @ subject.loadings
    subsets = np.array(list(product([False, True], repeat=len(family))))
    evidence = np.array([fit_components(subject, components[s])[0] - s.sum() for s in subsets])
    return [logsumexp(evidence[has]) - logsumexp(evidence[~has]) for has in subsets.T]
