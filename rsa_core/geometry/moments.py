"""The second moment G = −½ H D H of an RDM D of squared distances, where H centres."""

import numpy as np

from rsa_core.base import Array, InputError, counted
from rsa_core.rdms import RDMs

ROUNDING = 1e-4  # a change this small is that of a saved table's digits
MOST_CHANGE = 0.05  # beyond it, the nearest second moment is another hypothesis


def second_moment(model: RDMs, project: bool = False) -> tuple[Array, list[str]]:
    """The second moment of one model's RDM, and a note if that had to be changed.

    Parameters
    ----------
    model : RDMs
        One RDM.
    project : bool
        Only squared Euclidean distances have a second moment. The negative eigenvalues of any
        other RDM are set to 0, which without `project` may change it by 5% at most.

    Returns
    -------
    array (K, K)
        Positive semidefinite, with rows that sum to 0 and a mean diagonal of 1.
    list of str
    """
    name = f'Model "{model.names[0]}"'
    if missing := int(np.count_nonzero(~np.isfinite(model.values))):
        raise InputError(
            f"{name} has no second moment, because it lacks {counted(missing, 'pair')} of "
            "conditions. Fill those in, or leave the model out."
        )
    moment = centred(-0.5 * model.square()[0].astype(float))
    if not moment.trace() > 0:
        raise InputError(
            f"{name} has no second moment, because its mean distance is not above 0. Give "
            "dissimilarities that vary, or leave the model out."
        )
    moment *= len(moment) / moment.trace()
    if _is_semidefinite(moment):
        return moment, []
    values, vectors = np.linalg.eigh(moment)
    change = np.linalg.norm(values.clip(max=0)) / np.linalg.norm(values)
    if change > MOST_CHANGE and not project:
        raise InputError(
            f"{name} has no second moment, because its values are not squared Euclidean "
            f"distances. The nearest one that exists differs by {change:.0%}. To take that, set "
            '"project" to true; or give features, or leave the model out.'
        )
    values = values.clip(0)
    moment = (vectors * values / values.mean()) @ vectors.T
    note = f"{name} is not Euclidean. The nearest second moment differs by {change:.2%}."
    return moment, [note] if change > ROUNDING else []


def centred(square: Array) -> Array:
    """H · square · H, in place."""
    square -= square.mean(axis=0)
    square -= square.mean(axis=1, keepdims=True)
    return square


def _is_semidefinite(moment: Array) -> bool:
    """Far quicker than its eigenvalues."""
    try:
        np.linalg.cholesky(moment + 1e-9 * np.eye(len(moment)))
    except np.linalg.LinAlgError:
        return False
    return True
