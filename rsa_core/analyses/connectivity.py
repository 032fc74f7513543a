"""Representational connectivity: a region's own RDM as the model of another's.

Regions share noise within a run, which alone would make their RDMs alike. So the seed's RDM comes
from the odd runs and the target's from the even ones, and then the other way round.
"""

from collections.abc import Mapping, Sequence

from rsa_core.base import InputError, checked, listing
from rsa_core.geometry.estimation import estimate_rdms
from rsa_core.inference.averages import Average, aligned_parts
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.evaluation import evaluate_group
from rsa_core.inference.group import Group
from rsa_core.inference.models import subject_model
from rsa_core.inference.results import Evaluation
from rsa_core.inference.sample import common_sample
from rsa_core.inference.timecourses import Frames, Movies, frame_of
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs


def across_halves(
    targets: Sequence[RDMs], seeds: Mapping[str, Sequence[RDMs]], comparison: Comparison, seed: int
) -> list[Group]:
    """Groups to average: each half's `targets`, with the `seeds` of the other half as models."""
    usable = [common_sample(rdms)[0] for halves in (targets, *seeds.values()) for rdms in halves]
    subjects = [name for name in usable[0].names if all(name in rdms.names for rdms in usable)]
    conditions = [c for c in usable[0].conditions if all(c in r.conditions for r in usable)]
    if not subjects:
        raise InputError("No subject has both regions in both halves of the runs.")
    parts, _ = aligned_parts(
        {str(i): r[subjects].reindex(conditions) for i, r in enumerate(targets)}
    )
    groups = []
    for half, data in enumerate(parts):
        models = [
            subject_model(both[1 - half].without_bias(), name) for name, both in seeds.items()
        ]
        groups.append(Group(data, models, comparison, seed))
    if lacking := sorted(set(targets[0].names) - set(subjects)):
        groups[0].notes.append(f"{listing(seeds)} leaves out {listing(lacking, 50)}, who lack it.")
    return groups


class SeedFrames(Frames):
    """At each time, each half of the `targets` with the `seeds` of the other half at that time.

    The targets are the parts to average. Each of them, and each seed, has the movies of two halves.
    """

    def __init__(
        self,
        targets: Sequence[Sequence[Movies]],
        seeds: Mapping[str, Sequence[Movies]],
        comparison: Comparison,
        generalize: str | None,
        seed: int,
    ) -> None:
        first = next(iter(targets[0][0].values()))[0]
        named = [RDMs(first.values, first.conditions, name) for name in seeds]
        super().__init__(
            [half for part in targets for half in part], named, comparison, generalize, seed
        )
        self.seeds, self.unbiased = seeds, False  # the mean distance is tested on all runs

    def at(self, time: str) -> Average:
        stacks = {str(i): frame_of(half, time) for i, half in enumerate(self.parts)}
        data = aligned_parts(stacks)[0]
        seeds = {name: [frame_of(half, time) for half in both] for name, both in self.seeds.items()}
        targets = (data[i : i + 2] for i in range(0, len(data), 2))
        each = (across_halves(both, seeds, self.comparison, self.seed) for both in targets)
        return Average([group for groups in each for group in groups])


@checked
def connectivity(
    targets: Sequence[Patterns],
    seeds: Sequence[Patterns],
    estimator: str = "crossnobis",
    comparator: str = "whitened_pearson",
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
) -> Evaluation:
    """Score each subject's target region against their own seed region, from other runs.

    Parameters
    ----------
    targets, seeds : list of Patterns
        One for each subject, in the same order. Cross-validated distances need four runs.
    estimator : str
        As for `estimate_rdms`.
    comparator, generalize, n_bootstrap, seed
        As for `evaluate`.

    Returns
    -------
    Evaluation
        Of the one model "seed".
    """
    if not targets or len(targets) != len(seeds):
        raise InputError("Give a target's and a seed's patterns for each subject.")
    for target, its_seed in zip(targets, seeds, strict=True):
        if (target.runs, target.sessions) != (its_seed.runs, its_seed.sessions):
            raise InputError("A subject's target and seed need the same runs, in the same order.")

    def halves(subjects: Sequence[Patterns]) -> list[RDMs]:
        each = ([estimate_rdms(p.half(half), estimator) for p in subjects] for half in (0, 1))
        return list(map(RDMs.concatenate, each))

    groups = across_halves(halves(targets), {"seed": halves(seeds)}, Comparison(comparator), seed)
    return evaluate_group(Average(groups), generalize, n_bootstrap, (), 5000).corrected("max_fdr")
