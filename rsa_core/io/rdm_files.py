"""RDMs on disk: one as a labelled square table, or a stack as a NumPy archive."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rsa_core.base import InputError, check_choice, checked, located, options
from rsa_core.io.array_files import own_labels, read_order
from rsa_core.io.files import FORMAT_VERSION, atomic, check_format, pick, reading
from rsa_core.io.matrix_files import dissimilarities, read_squares
from rsa_core.io.tables import write_square
from rsa_core.rdms import RDMs

HDF5 = (".h5", ".hdf5")


@checked
def read_rdms(
    path: str | PathLike[str],
    order: Sequence[object] | str | PathLike[str] | None = None,
    key: str | None = None,
    kind: str = "dissimilarity",
) -> RDMs:
    """Open a table, a workbook, a NumPy or MATLAB array, or RDMs of rsaflow or rsatoolbox.

    A matrix without labels needs the `order` of its conditions: a list, or a file that lists them.
    A file's own labels hold against that. `key` picks a sheet, a variable or one RDM by name.
    Values of the `kind` "similarity" or "confusion" are turned into dissimilarities.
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
        stored = _read_archive(path)
        labels = own_labels(path, stored.conditions, conditions)
        rdms = RDMs(stored.values, labels, stored.names, stored.info, stored.notes)
        rdms.bias = stored.bias
    return rdms if key is None else rdms[pick(path, rdms.names, key)]


def _read_archive(path: Path) -> RDMs:
    with reading(path, "rsaflow's RDMs", BadZipFile, KeyError), np.load(path) as archive:
        check_format(path, int(archive["format_version"]))
        about = json.loads(str(archive["about"]))
        rdms = RDMs(archive["values"], archive["conditions"], archive["names"], **about)
        rdms.bias = archive.get("bias")
        return rdms


@checked
def write_rdms(rdms: RDMs, path: str | PathLike[str]) -> None:
    """Write any number of RDMs to an .npz or to rsatoolbox's .h5, or one to a .tsv."""
    path = Path(path)
    if path.suffix == ".npz":
        arrays: dict[str, Any] = {"format_version": FORMAT_VERSION, "values": rdms.values}
        if rdms.bias is not None:
            arrays["bias"] = rdms.bias
        about = json.dumps({"info": rdms.info, "notes": rdms.notes})
        with atomic(path) as temporary:
            np.savez(temporary, **arrays, conditions=rdms.conditions, names=rdms.names, about=about)
    elif path.suffix in HDF5:
        from rsa_core.io.rsatoolbox_files import write_hdf5

        write_hdf5(rdms, path)
    elif path.suffix == ".tsv" and len(rdms) == 1:
        write_square(path, "condition", rdms.conditions, rdms.square()[0])
    else:
        raise InputError(f"{path}: write one RDM to a .tsv, or any number to an .npz or .h5.")
