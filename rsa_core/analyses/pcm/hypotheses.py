"""Models of RSA, as second moments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, limits, listing
from rsa_core.geometry.moments import second_moment
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import Models

EQUAL, FREE = "equal", "free"
MOST_IN_FAMILY = 10  # which makes 1,024 fits for each subject and region


class Hypothesis(NamedTuple):
    """One second moment, one for each subject, or components that are fitted."""

    name: str
    moments: Array  # (n, K, K)
    components: list[str]  # the names of several moments: of components, or of subjects
    supports: Array | None  # as for `Flexible`; None for a fixed model
    notes: list[str]


def hypotheses_of(
    models: Models, conditions: list[str], subjects: list[str], project: bool
) -> list[Hypothesis]:
    """The models over these conditions. `project` is as for `second_moment`."""
    if isinstance(models, Sequence) and not models:
        return []
    aligned, hypotheses = ModelSet.of(models, conditions, subjects), []
    if taken := [name for name in aligned.names if name in (EQUAL, FREE)]:
        raise InputError(f"PCM has a model of its own called {listing(taken)}. Rename yours.")
    size = 24 * len(aligned.rdms) * len(conditions) ** 2
    limits.check_bytes(size, "The models' second moments", "Take fewer components.")
    for name, rows, supports in zip(aligned.names, aligned.rows, aligned.supports, strict=True):
        rdms = aligned.rdms[rows]
        if supports is not None and (varies := np.any(rdms.values != 0, axis=1)).any():
            # A feature that is constant over these conditions adds nothing, under any weight.
            blank = np.zeros((len(conditions),) * 2), list[str]()
            found = [
                second_moment(r, project) if v else blank for r, v in zip(rdms, varies, strict=True)
            ]
        else:
            found = [second_moment(rdm, project) for rdm in rdms]
        parts = rdms.names if supports is not None else subjects if len(rdms) > 1 else []
        moments, notes = np.array([m for m, _ in found]), [n for _, some in found for n in some]
        hypotheses.append(Hypothesis(name, moments, parts, supports, notes))
    return hypotheses


def family_of(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The fixed models that all subjects share."""
    fixed = [model for model in hypotheses if not model.components]
    if not 0 < len(fixed) <= MOST_IN_FAMILY:
        raise InputError(
            f"A family needs from 1 to {MOST_IN_FAMILY} fixed models, and there are {len(fixed)}. "
            "Choose the models."
        )
    return fixed
