"""The RDMs that a sheet lists, to each subject's and region's mean over sessions."""

import numpy as np

from rsa_core.base import find
from rsa_core.rdms import RDMs
from rsaflow.calls import Workspace
from rsaflow.store import layout
from rsaflow.store.rdms import store_halves, store_rdms
from rsaflow.study.sheets import ListedRdms, RdmRow


def run(
    job: Workspace,
    rows: dict[str, dict[str, list[RdmRow]]],
    order: list[str] | None,
    exclude: list[str],
) -> None:
    """`rows` go by subject and region."""
    listed = ListedRdms(order)
    for subject, regions in rows.items():
        halves = {}
        for name, sessions in regions.items():
            rdms = RDMs.concatenate(list(map(listed.read, sessions)), [name] * len(sessions))
            excluded = set(find(exclude, rdms.conditions))
            rdms = rdms.reindex([c for i, c in enumerate(rdms.conditions) if i not in excluded])
            mean = rdms.mean_by_name()
            mean.info = {"sessions": len(sessions)}
            store_rdms(mean, job.folder / layout.rdm_file(subject, name), as_table=True)
            if len(sessions) > 1:
                alternating = RDMs(rdms.values, rdms.conditions, np.arange(len(rdms)) % 2)
                halves[name, name] = alternating.mean_by_name()
        store_halves(halves, job.folder / layout.halves_file(subject))
