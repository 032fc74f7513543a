"""Subjects' RDMs in the cache."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rsa_core.base import natural, repeated
from rsa_core.io.rdm_files import read_rdms, write_rdms
from rsa_core.rdms import RDMs
from rsaflow.store.sidecars import write_sidecar

RdmFiles: TypeAlias = dict[str, dict[str, Path]]  # by ROI entry and subject
Halves: TypeAlias = dict[str, Path]  # each subject's RDMs from alternate runs or sessions


def store_rdms(rdms: RDMs, path: Path, as_table: bool) -> None:
    """Write an .npz and a sidecar; `as_table`, also the one RDM as a labelled square."""
    rdms = rdms.reindex(sorted(rdms.conditions, key=natural))
    write_rdms(rdms, path)
    write_sidecar(path, rdms.info, rdms.notes)
    if as_table:
        write_rdms(rdms, path.with_suffix(".tsv"))


def store_halves(halves: Mapping[tuple[str, str], RDMs], path: Path) -> None:
    """Write two RDMs for each ROI entry and region that has enough data."""
    stack = RDMs.concatenate(list(halves.values())) if halves else RDMs(np.empty((0, 1)), "ab")
    stack.info = {"regions": list(halves)}
    write_rdms(stack, path)


def region_names(keys: Iterable[Any]) -> dict[tuple[str, str], str]:
    """By ROI entry and region. A parcel whose name stands in several entries is entry:parcel."""
    unique = list(dict.fromkeys(keys))
    twice = set(repeated(region for _, region in unique))
    return {(e, r): f"{e}:{r}" if r in twice and r != e else r for e, r in unique}


def read_group(entries: RdmFiles) -> dict[str, RDMs]:
    """Each region's RDMs, named by subject, from the files of each ROI entry and subject."""
    found: dict[tuple[str, str], dict[str, RDMs]] = {}
    for entry, files in entries.items():
        for subject, file in files.items():
            rdms = read_rdms(file)
            for i, region in enumerate(rdms.names):
                found.setdefault((entry, region), {})[subject] = rdms[i]
    names = region_names(found)
    group = {}
    for entry, region in list(found):
        by_subject = found.pop((entry, region))
        name = names[entry, region]
        group[name] = RDMs.concatenate(list(by_subject.values()), by_subject)
        about = {subject: rdms.info for subject, rdms in by_subject.items()}
        group[name].info = {"entry": entry, "region": region, "subjects": about}
    return group
