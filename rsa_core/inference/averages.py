"""A region whose scores are the mean of its parts', such as hemispheres. One part is the rule."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, counted, listing, natural
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group import Group
from rsa_core.inference.relabelling import Relabeller, as_column
from rsa_core.inference.resampling import Statistic
from rsa_core.inference.sample import common_sample
from rsa_core.inference.scoring import Summary
from rsa_core.rdms import RDMs


class Weighted(Statistic):
    """A weighted sum of statistics of the same subjects, under the same draws.

    Parameters
    ----------
    parts : sequence of Statistic
    weights : sequence of float
    columns : sequence of arrays, optional
        For each part, which of the conditions that are drawn it has. By default, all.
    """

    def __init__(
        self, parts: Sequence[Any], weights: Sequence[float], columns: Sequence[Array] = ()
    ) -> None:
        self.parts, self.weights, first = parts, weights, parts[0]
        self.columns = columns or [np.arange(first.n_conditions)] * len(parts)
        self.n_subjects, self.averaged = first.n_subjects, first.averaged
        self.n_conditions = max(some.max() for some in self.columns) + 1
        self.least_conditions = max(part.least_conditions for part in parts)
        self.draws_at_once = max(1, min(part.draws_at_once for part in parts) // len(parts))

    def total(self, values: Any) -> Any:
        return sum(weight * np.asarray(v) for weight, v in zip(self.weights, values, strict=True))

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        drawn = [part(conditions[:, c]) for part, c in zip(self.parts, self.columns, strict=True)]
        return lambda subjects: self.total(part(subjects) for part in drawn)

    def over_subjects(self, subjects: Array) -> Array:
        return self.total(part.over_subjects(subjects) for part in self.parts)

    def scores_under(self, conditions: Array) -> Array:
        """Each subject's scores (draws, S, models) under counts of the conditions."""
        return self.total(part.scores_under(conditions)[0][0] for part in self.parts)


class Average:
    """Groups of the same subjects, conditions and models' names, whose scores are averaged."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups, first = list(groups), groups[0]
        self.names, self.subjects = first.models.names, first.data.names
        self.conditions, self.seed = first.data.conditions, first.seed
        self.biased = any(group.data.bias is not None for group in groups)

    @classmethod
    def of(cls, parts: dict[str, RDMs], models: Any, how: Comparison, seed: int) -> Average:
        """From each part's RDMs, named by subject."""
        data, notes = aligned_parts(parts)
        groups = [Group(rdms, models, how, seed) for rdms in data]
        groups[0].notes += notes
        return cls(groups)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for group in self.groups for note in group.notes))

    def sets(self) -> list[list[int]]:
        """The models, by the pairs that they have. Each set is scored on its own pairs."""
        return self.groups[0].sets()

    def only(self, which: Sequence[int]) -> Average:
        return Average([group.only(which) for group in self.groups])

    def without_bias(self) -> Average:
        return Average([group.without_bias() for group in self.groups])

    def weighted(self, statistic: Callable[[Group], Statistic]) -> Weighted:
        """The mean of a statistic of scores over the groups."""
        weights = [group.gain / len(self.groups) for group in self.groups]
        return Weighted(list(map(statistic, self.groups)), weights)

    def scoring(self, assignments: int) -> Weighted:
        return self.weighted(lambda group: group.scoring(assignments))

    def summary(self, scoring: Weighted) -> Summary:
        parts = map(Group.summary, self.groups, scoring.parts, strict=True)
        scores, chance, ceiling = (np.mean(values, axis=0) for values in zip(*parts, strict=True))
        return Summary(scores, chance, tuple(ceiling))

    def with_design(self, summary: Summary, unbiased: Summary) -> Summary:
        """Chance levels that hold all of a score that the RDMs without their bias lack."""
        share = np.mean([group.unbiased_share() for group in self.groups], axis=0)[:, None]
        return summary._replace(chance=summary.scores - share * (unbiased.scores - unbiased.chance))

    def relabelled(self, most: int) -> list[tuple[Array, Array]]:
        """Each model's `Relabeller.scores`."""
        relabellers = [Relabeller(group, most) for group in self.groups]
        each = ([r.scores(i) for r in relabellers] for i in range(len(self.names)))
        return [mean_scores(parts) for parts in each]

    def columns(self, most: int) -> list[Relabelled]:
        return [as_column(*scores) for scores in self.relabelled(most)]


def mean_scores(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    scores, means = (np.mean(values, axis=0) for values in zip(*parts, strict=True))
    return scores, means


def aligned_parts(parts: dict[str, RDMs]) -> tuple[list[RDMs], list[str]]:
    """Some regions' RDMs over the same subjects and conditions, and notes.

    For a subject who lacks some of the regions, the others stand in by turns.
    """
    samples = {name: common_sample(rdms) for name, rdms in parts.items()}
    data = {name: rdms for name, (rdms, _) in samples.items()}
    if len(parts) == 1:
        return list(parts.values()), []
    notes = [f"{name}: {note}" for name, (_, some) in samples.items() for note in some]
    subjects = sorted({subject for rdms in data.values() for subject in rdms.names}, key=natural)
    conditions = [set(rdms.conditions) for rdms in data.values()]
    shared = sorted(set.intersection(*conditions), key=natural)
    if len(shared) < 3:
        raise InputError(f"The regions {listing(parts)} share under three conditions.")
    if lost := set.union(*conditions) - set(shared):
        which = f"{counted(len(lost), 'condition')} that a part lacks"
        notes.append(f"Left out {which}: {listing(sorted(lost))}.")
    aligned = []
    for i, (name, rdms) in enumerate(data.items()):
        if lacking := [subject for subject in subjects if subject not in rdms.names]:
            who = f"{counted(len(lacking), 'subject')} without {name}"
            notes.append(f"Took the other parts alone of {who}: {listing(lacking, 50)}.")
        rows = []
        for subject in subjects:
            theirs = [other for other in data.values() if subject in other.names]
            rows.append((theirs[i % len(theirs)] if subject in lacking else rdms)[subject])
        aligned.append(RDMs.concatenate(rows, subjects).reindex(shared))
    return aligned, notes
