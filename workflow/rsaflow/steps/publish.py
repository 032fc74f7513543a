"""Cached RDMs, to the file and sidecar of one analysis."""

from pathlib import Path

from rsa_core.io.files import write_sidecar
from rsa_core.io.rdm_files import read_rdms, write_rdms


def run(rdms: Path, out: Path) -> None:
    cached = read_rdms(rdms)
    sources = cached.info.pop("sources")
    write_rdms(cached, out)
    write_sidecar(out, cached.info, sources, cached.notes)
