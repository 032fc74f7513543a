"""The RDMs that a sheet lists for one subject and region, to their mean over sessions."""

from pathlib import Path

from rsa_core.io.rdm_files import write_rdms
from rsaflow.study.sheets import RdmRow, read_listed
from rsa_core.base.labels import find, natural
from rsa_core.rdms import RDMs


def run(
    rows: list[RdmRow], order: list[str] | None, name: str, exclude: list[str], out: Path
) -> None:
    sessions = [read_listed(row, order) for row in rows]
    rdms = RDMs.concatenate(sessions, [name] * len(sessions)).mean_by_name()
    excluded = set(find(exclude, rdms.conditions))
    kept = [condition for i, condition in enumerate(rdms.conditions) if i not in excluded]
    rdms = rdms.reindex(sorted(kept, key=natural))
    rdms.info = {"sessions": len(rows), "sources": [str(row.path) for row in rows]}
    write_rdms(rdms, out)
