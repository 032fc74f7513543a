"""Subjects' RDMs in the cache."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import check_choice, natural, repeated
from rsa_core.io.rdm_files import read_rdms, write_rdms
from rsa_core.rdms import RDMs
from rsaflow.config.analysis import Combined
from rsaflow.store.sidecars import write_sidecar

type RdmFiles = dict[str, dict[str, Path]]  # by ROI entry and subject
type Halves = dict[str, Path]  # each subject's RDMs from alternate runs or sessions


@dataclass(frozen=True)
class Seeds:
    """The region of each model that is one, and all regions' RDMs from each half of the runs."""

    regions: dict[str, str]
    halves: list[RdmFiles]


@dataclass(frozen=True)
class Regions:
    """What a comparison of models takes."""

    rdms: RdmFiles
    combine: Combined
    seeds: Seeds | None

    @property
    def halves(self) -> list[RdmFiles]:
        return self.seeds.halves if self.seeds else []

    @property
    def seed_regions(self) -> dict[str, str]:
        return self.seeds.regions if self.seeds else {}

    def info(self) -> dict[str, object]:
        named = {"combine": self.combine, "seeds": self.seed_regions}
        return {key: value for key, value in named.items() if value}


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


def with_combined[T](regions: Mapping[str, T], combine: Combined) -> dict[str, dict[str, T]]:
    """The parts of each region: itself, or for a combined one those that it averages."""
    parts = {name: {name: region} for name, region in regions.items()}
    for name, members in combine.items():
        for member in members:
            check_choice("region", member, regions)
        parts[name] = {member: regions[member] for member in members}
    return parts


def read_movies(entries: RdmFiles) -> dict[str, dict[str, RDMs]]:
    """Each region's and subject's RDMs over time."""
    return {roi: {s: read_rdms(f) for s, f in files.items()} for roi, files in entries.items()}
