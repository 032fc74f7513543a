"""The subjects and conditions on which models can be compared."""

import numpy as np

from rsa_core.base import InputError, counted, listing, natural, to_square
from rsa_core.rdms import RDMs

FEW_SHARED = 0.5  # of a subject's conditions: if all have fewer in common, each keeps their own
COMMON_SHARE = 0.8  # of a subject's pairs, below which those that all have are too few


def common_sample(rdms: RDMs) -> tuple[RDMs, list[str]]:
    """One RDM for each subject, and notes on what was left out.

    Averages sessions and keeps what all share, in an order that the input's does not affect.
    """
    data = rdms.mean_by_name()
    notes = []
    if len(data) < len(rdms):
        notes.append(f"Averaged {len(rdms)} RDMs within {counted(len(data), 'subject')}.")
    varies = np.fmax.reduce(data.values, axis=1) > np.fmin.reduce(data.values, axis=1)
    if not varies.any():
        raise InputError("No subject has an RDM whose distances differ, so no model can be scored.")
    if not varies.all():
        names = np.array(data.names)[~varies]
        subjects = counted(len(names), "subject")
        notes.append(f"Left out {subjects} with an empty or constant RDM: {listing(names, 50)}.")
    data = data[sorted(np.flatnonzero(varies).tolist(), key=lambda i: natural(data.names[i]))]

    k = len(data.conditions)
    has = np.array([to_square(np.isfinite(rdm), k).any(axis=0) for rdm in data.values])
    shared, who = np.all(has, axis=0), "not every"
    if shared.sum() < FEW_SHARED * has.sum(axis=1).mean():  # see `own_pairs`
        shared, who = np.any(has, axis=0), "no"
    if not shared.all():
        names = np.array(data.conditions)[~shared]
        which = f"{counted(len(names), 'condition')} that {who} subject has distances for"
        notes.append(f"Left out {which}: {listing(names, 50)}.")
    conditions = sorted(np.array(data.conditions)[shared].tolist(), key=natural)
    if len(conditions) < 3:
        raise InputError(
            f"The subjects share {counted(len(conditions), 'condition')}, and a comparison of "
            "models needs 3 or more. Leave out the subjects who lack conditions."
        )
    return data.reindex(conditions), notes


def own_pairs(data: RDMs) -> RDMs:
    """The RDMs as they are, unless the subjects lack so many different pairs that few are common.

    That is so where each has their own order or choice of trials. Then a pair that only some
    lack takes each one's mean, which tells a correlation nothing.
    """
    known = np.isfinite(data.values)
    if known.all(axis=0).sum() >= COMMON_SHARE * known.sum(axis=1).mean():
        return data
    lacking, means = ~known & known.any(axis=0), np.nanmean(data.values, axis=1, keepdims=True)
    filled = RDMs(np.where(lacking, means, data.values), data.conditions, data.names, data.info)
    filled.bias = None if data.bias is None else np.where(known, data.bias, 0)
    return filled
