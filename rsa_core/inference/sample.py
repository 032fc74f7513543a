"""The subjects and conditions on which models can be compared."""

import numpy as np

from rsa_core.base import InputError, counted, listing, natural, to_square
from rsa_core.rdms import RDMs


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
    data = data[sorted(np.flatnonzero(varies), key=lambda i: natural(data.names[i]))]

    shared = to_square(np.isfinite(data.values.sum(axis=0)), len(data.conditions)).any(axis=0)
    if not shared.all():
        names = np.array(data.conditions)[~shared]
        which = f"{counted(len(names), 'condition')} that not every subject has distances for"
        notes.append(f"Left out {which}: {listing(names, 50)}.")
    conditions = sorted(np.array(data.conditions)[shared].tolist(), key=natural)
    if len(conditions) < 3:
        raise InputError(
            f"The subjects share {counted(len(conditions), 'condition')}, and a comparison of "
            "models needs 3 or more. Leave out the subjects who lack conditions."
        )
    return data.reindex(conditions), notes
