"""RDMs on disk: one as a labelled square table, or a stack as a NumPy archive."""

import json
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from rsa_core.base import options
from rsa_core.base.errors import InputError, check_choice, located
from rsa_core.base.labels import repeated
from rsa_core.io.array_files import read_order
from rsa_core.io.files import FORMAT_VERSION, atomic, check_format, pick, reading
from rsa_core.io.matrix_files import dissimilarities, read_squares
from rsa_core.io.tables import write_square
from rsa_core.rdms import RDMs

HDF5 = (".h5", ".hdf5")
RdmFiles: TypeAlias = dict[str, dict[str, Path]]  # by ROI entry and subject


def read_rdms(
    path: str | PathLike[str],
    order: Sequence[object] | str | PathLike[str] | None = None,
    key: str | None = None,
    kind: str = "dissimilarity",
) -> RDMs:
    """Open a table, a workbook, a NumPy or MATLAB array, or RDMs of rsaflow or rsatoolbox.

    A matrix without labels needs the `order` of its conditions: a list, or a file that lists them.
    `key` picks a sheet, a variable or one RDM by name. Values of the `kind` "similarity" or
    "confusion" are turned into dissimilarities.
    """
    check_choice("kind of matrix", kind, options.names(options.MatrixKind))
    path, conditions = Path(path), None if order is None else read_order(order)
    if path.suffix.lower() not in (".npz", *HDF5):
        squares = read_squares(path, conditions, key)
        with located(path):
            return RDMs(dissimilarities(squares.values, kind), squares.conditions, squares.names)
    if kind != "dissimilarity":
        raise InputError(f'{path} holds dissimilarities. Remove "kind".')
    if path.suffix.lower() in HDF5:
        from rsa_core.io.rsatoolbox_files import read_hdf5

        rdms = read_hdf5(path, conditions)
    else:
        rdms = _read_archive(path)
    return rdms if key is None else rdms[pick(path, rdms.names, key)]


def _read_archive(path: Path) -> RDMs:
    with reading(path, "rsaflow's RDMs", BadZipFile, KeyError), np.load(path) as archive:
        check_format(path, int(archive["format_version"]))
        about = json.loads(str(archive["about"]))
        return RDMs(archive["values"], archive["conditions"], archive["names"], **about)


def write_rdms(rdms: RDMs, path: str | PathLike[str]) -> None:
    """Write any number of RDMs to an .npz or to rsatoolbox's .h5, or one to a .tsv."""
    path = Path(path)
    if path.suffix == ".npz":
        with atomic(path) as temporary:
            np.savez(
                temporary,
                format_version=FORMAT_VERSION,
                values=rdms.values,
                conditions=rdms.conditions,
                names=rdms.names,
                about=json.dumps({"info": rdms.info, "notes": rdms.notes}),
            )
    elif path.suffix in HDF5:
        from rsa_core.io.rsatoolbox_files import write_hdf5

        write_hdf5(rdms, path)
    elif path.suffix == ".tsv" and len(rdms) == 1:
        write_square(path, "condition", rdms.conditions, rdms.square()[0])
    else:
        raise InputError(f"{path}: write one RDM to a .tsv, or any number to an .npz or .h5.")


def region_names(keys: Iterable[Any]) -> dict[tuple[str, str], str]:
    """By ROI entry and region. A parcel whose name stands in several entries is entry:parcel."""
    unique = list(dict.fromkeys(keys))
    twice = set(repeated(region for _, region in unique))
    return {(e, r): f"{e}:{r}" if r in twice and r != e else r for e, r in unique}


def all_files(entries: RdmFiles) -> list[Path]:
    return [path for by_subject in entries.values() for path in by_subject.values()]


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
