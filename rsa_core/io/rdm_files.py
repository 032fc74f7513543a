"""RDMs on disk: one as a labelled square table, or a stack as a NumPy archive."""

import json
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError, listing, located
from rsa_core.io.files import FORMAT_VERSION, atomic, check_format, reading
from rsa_core.io.tables import read_table, write_table
from rsa_core.labels import find, repeated
from rsa_core.rdms import RDMs


def read_rdms(path: str | PathLike[str]) -> RDMs:
    """Open a square table that is labelled on both sides, or an .npz that rsaflow wrote."""
    path = Path(path)
    if path.suffix != ".npz":
        return _read_table(path)
    with reading(path, "rsaflow's RDMs", BadZipFile, KeyError), np.load(path) as archive:
        check_format(path, int(archive["format_version"]))
        about = json.loads(str(archive["about"]))
        return RDMs(archive["values"], archive["conditions"], archive["names"], **about)


def write_rdms(rdms: RDMs, path: str | PathLike[str]) -> None:
    """Write any number of RDMs to an .npz, or one to a .tsv."""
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
    elif path.suffix == ".tsv" and len(rdms) == 1:
        rows = zip(rdms.conditions, rdms.square()[0].tolist(), strict=True)
        write_table(path, ["condition", *rdms.conditions], ([label, *row] for label, row in rows))
    else:
        raise InputError(f"{path}: write one RDM to a .tsv, or any number to an .npz.")


def read_square(path: Path) -> tuple[list[str], Array]:
    """The labels of a square table, and its values with the columns in the rows' order."""
    table = read_table(path)
    # The labels' column is the one that names the others; as a rule it is the first.
    named = [i for i, name in enumerate(table.header) if name.lower() in ("", "condition")]
    corner = named[0] if named else 0
    if re.fullmatch(r"[-+\d.,eE]*\d", table.header[corner]):
        raise InputError(
            f"{path} must be square and labelled, but it starts with a number. Put the conditions "
            'in its first row and first column, with "condition" in the corner.'
        )
    columns = [i for i in range(len(table.header)) if i != corner]
    across, down = [table.header[i] for i in columns], table.labels(corner)
    if twice := repeated(across) + repeated(down):
        raise InputError(f"{path}: the label {listing(set(twice))} stands twice. Make each unique.")
    found = find(down, across)
    if None in found or len(across) != len(down):
        odd = sorted(set(across) ^ set(down))
        raise InputError(
            f"{path} must be square, with the same labels in its first row and first column. "
            f"These are on one side only: {listing(odd)}."
        )
    return down, table.numbers([columns[i] for i in found if i is not None])


def _read_table(path: Path) -> RDMs:
    down, values = read_square(path)
    with located(path):
        rdms = RDMs(values[None], down, [path.stem])
    diagonal = values.diagonal()
    if (
        len(down) > 1
        and (diagonal > 0).all()
        and (diagonal >= np.fmax.reduce(values, axis=1)).all()
    ):
        raise InputError(
            f"{path} is largest on its diagonal, so it holds similarities. Convert them to "
            "dissimilarities, for instance as 1 − r, with 0 on the diagonal."
        )
    return rdms


def read_group(entries: Mapping[str, Mapping[str, Path]]) -> dict[str, RDMs]:
    """Each region's RDMs, named by subject, from the files of each ROI entry and subject.

    A parcel whose name stands in several entries is called entry:parcel.
    """
    found: dict[tuple[str, str], dict[str, RDMs]] = {}
    for entry, files in entries.items():
        for subject, file in files.items():
            rdms = read_rdms(file)
            for i, region in enumerate(rdms.names):
                found.setdefault((entry, region), {})[subject] = rdms[i]
    twice = set(repeated(region for _, region in found))
    group = {}
    for entry, region in list(found):
        by_subject = found.pop((entry, region))
        name = f"{entry}:{region}" if region in twice and region != entry else region
        group[name] = RDMs.concatenate(list(by_subject.values()), by_subject)
    return group
