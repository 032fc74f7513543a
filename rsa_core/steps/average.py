"""The RDMs that a sheet lists for one subject and region, to their mean over sessions."""

from pathlib import Path

from rsa_core.io.rdm_files import read_rdms, write_rdms
from rsa_core.labels import find, natural
from rsa_core.rdms import RDMs


def run(files: list[Path], name: str, exclude: list[str], out: Path) -> None:
    sessions = [read_rdms(file) for file in files]
    rdms = RDMs.concatenate(sessions, [name] * sum(map(len, sessions))).mean_by_name()
    excluded = find(exclude, rdms.conditions)
    kept = [condition for i, condition in enumerate(rdms.conditions) if i not in excluded]
    rdms = rdms.reindex(sorted(kept, key=natural))
    rdms.info = {"sessions": len(files), "sources": list(map(str, files))}
    write_rdms(rdms, out)
