"""Users' patterns, from the images and arrays that a sheet lists."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError
from rsa_core.io.files import reading
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.images import Scan, check_lattice
from rsa_core.io.sheets import PatternRow
from rsa_core.patterns import Patterns
from rsa_core.regions.brains import Brain
from rsa_core.settings import Times


def read_patterns(
    rows: Sequence[PatternRow], mask: Sequence[Path], times: Times | None
) -> tuple[Patterns, Brain | None]:
    """The rows' patterns, and for images the mask whose sites are their channels."""
    by_files: dict[tuple[Path, ...], list[int]] = {}
    for i, row in enumerate(rows):
        by_files.setdefault(row.paths, []).append(i)
    first = rows[0].paths[0]
    sites = None if kind_of(first) == "array" else _sites(rows, mask)
    values = None
    for paths, which in by_files.items():
        indices = [rows[i].index for i in which]
        part = (
            _from_array(paths[0], indices) if sites is None else _from_image(paths, indices, sites)
        )
        if values is None:
            values = np.empty((len(rows), *part.shape[1:]), np.float32)
        if part.shape[1:] != values.shape[1:]:
            raise InputError(
                f"A pattern of {paths[0]} has shape {part.shape[1:]}, and one of {first} "
                f"{values.shape[1:]}. Arrays of one subject and region need the same channels."
            )
        values = values.astype(np.result_type(values, part), copy=False)
        values[which] = part
    assert values is not None
    seconds = times.start_s + times.step_s * np.arange(values.shape[2]) if times else None
    conditions, runs, sessions = zip(*((r.condition, r.run, r.session) for r in rows), strict=True)
    return Patterns(values, conditions, runs, sessions=sessions, times=seconds), sites


def open_array(path: Path) -> Array:
    with reading(path, "a NumPy array of numbers"):
        array = np.atleast_2d(np.lib.format.open_memmap(path, "r"))
    if array.ndim > 3 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path} has shape {array.shape} and type {array.dtype}. Save real numbers, as "
            "observations × channels, or observations × channels × times."
        )
    return array


def _checked(place: object, indices: list[int | None], length: int) -> Array:
    if None in indices and length > 1:
        raise InputError(f"{place} holds {length} patterns. Say which in the sheet's index column.")
    positions = np.array([index or 0 for index in indices])
    if positions.max() >= length:
        raise InputError(
            f"{place} holds {length} patterns, so it has no index {positions.max()}. The sheet's "
            "index counts from 0."
        )
    return positions


def _from_array(path: Path, indices: list[int | None]) -> Array:
    array = open_array(path)
    return np.asarray(array[_checked(path, indices, len(array))])


def _from_image(paths: tuple[Path, ...], indices: list[int | None], sites: Brain) -> Array:
    scan = Scan(paths)
    check_lattice(scan.whole, sites, scan.name)
    volumes, position = np.unique(_checked(scan.name, indices, scan.n_volumes), return_inverse=True)
    return scan.series(sites, volumes, scan.dtype).T[position]


def _sites(rows: Sequence[PatternRow], mask: Sequence[Path]) -> Brain:
    """The mask on the first image's grid. Without one, the sites with data in the first run."""
    scan = Scan(rows[0].paths)
    if mask:
        return Scan(mask).mask_for(scan)
    first = [row for row in rows if (row.session, row.run) == (rows[0].session, rows[0].run)]
    inside = np.zeros(np.count_nonzero(scan.whole.data), bool)
    for paths in dict.fromkeys(row.paths for row in first):
        values = _from_image(paths, [row.index for row in first if row.paths == paths], scan.whole)
        inside |= (np.abs(values) > 0).any(axis=0)
    if not inside.any():
        raise InputError(f"{scan.name} and the rest of its run hold no data. Replace them.")
    return scan.whole.spread(inside, False)
