"""Users' patterns, from the images and arrays that a sheet lists."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from rsa_core.base import Array, InputError, chunks, counted, limits, listing
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.images import Scan, check_lattice
from rsa_core.io.pattern_arrays import PatternArray
from rsa_core.patterns import Patterns
from rsa_core.regions.brains import Brain
from rsaflow.config.data import Times
from rsaflow.study.sheets import PatternRow, checked_indices

VALUES_AT_ONCE = 2**26
type Source = tuple[tuple[Path, ...], str | None]  # files, and a variable in them


def read_patterns(
    rows: Sequence[PatternRow], mask: Sequence[Path], times: Times | None
) -> tuple[Patterns, Brain | None]:
    """The rows' patterns, and for images the mask whose sites are their channels."""
    by_files: dict[Source, list[int]] = {}
    for i, row in enumerate(rows):
        by_files.setdefault((row.paths, row.key), []).append(i)
    first = rows[0].paths[0]
    sites = None if kind_of(first) == "array" else _sites(rows, mask)
    values = None
    for (paths, key), which in _in_parts(by_files, sites):
        indices = [rows[i].index for i in which]
        if sites is None:
            part = _from_array(paths[0], key, indices)
        else:
            part = _from_image(paths, indices, sites)
        if values is None:
            what = f"The {len(rows):,} patterns of {first} and its like"
            limits.check_bytes(4 * len(rows) * part[0].size, what, "Give a smaller data.mask.")
            values = np.zeros((len(rows), *part.shape[1:]), np.float32)
        if part.shape[1:] != values.shape[1:]:
            raise InputError(
                f"A pattern of {paths[0]} has shape {part.shape[1:]}, and one of {first} "
                f"{values.shape[1:]}. Arrays of one subject and region need the same channels."
            )
        values = values.astype(np.result_type(values, part), copy=False)
        values[which] = part
    assert values is not None
    seconds = times.start_s + times.step_s * np.arange(values.shape[2]) if times else None
    # An image of zeros is what programs write for a condition that they could not estimate.
    kept = np.array([(np.isfinite(v) if sites is None else np.abs(v) > 0).any() for v in values])
    if not kept.any():
        raise InputError(f"{first} and the subject's other files hold no data. Replace them.")
    labels = [(r.condition, r.run, r.session) for r in compress(rows, kept)]
    conditions, runs, sessions = zip(*labels, strict=True)
    empty = [f"{r.condition} in run {r.run}" for r in compress(rows, ~kept)]
    notes = [f"Left out {counted(len(empty), 'pattern')} without data: {listing(empty, 50)}."]
    values, notes = (values[kept], notes) if empty else (values, [])
    patterns = Patterns(values, conditions, runs, notes=notes, sessions=sessions, times=seconds)
    for row in compress(rows, kept):
        for name, level in row.factors:
            patterns.factors.setdefault(name, []).append(level)
    return patterns, sites


def _in_parts(
    by_files: dict[Source, list[int]], sites: Brain | None
) -> Iterator[tuple[Source, list[int]]]:
    """A large file's rows a part at a time, so that no second copy of all of them is held."""
    for (paths, key), which in by_files.items():
        size = len(which)
        if sites is not None:
            size = VALUES_AT_ONCE // (int(np.count_nonzero(sites.data)) or 1)
        elif paths[0].suffix.lower() == ".npy":
            size = VALUES_AT_ONCE // math.prod(PatternArray(paths[0], key).shape[1:])
        yield from (((paths, key), which[part]) for part in chunks(len(which), size))


def _from_array(path: Path, key: str | None, indices: list[int | None]) -> Array:
    array = PatternArray(path, key).read()
    return np.asarray(array[checked_indices(path, indices, len(array), "pattern")])


def _from_image(paths: tuple[Path, ...], indices: list[int | None], sites: Brain) -> Array:
    scan = Scan(paths)
    check_lattice(scan.whole, sites, scan.name)
    wanted = checked_indices(scan.name, indices, scan.n_volumes, "pattern")
    volumes, position = np.unique(wanted, return_inverse=True)
    return scan.series(sites, volumes, scan.dtype).T[position]


def _sites(rows: Sequence[PatternRow], mask: Sequence[Path]) -> Brain:
    """The mask on the first image's grid. Without one, the sites with data in the first run."""
    scan = Scan(rows[0].paths)
    if mask:
        return Scan(mask).mask_for(scan)
    first = [row for row in rows if (row.session, row.run) == (rows[0].session, rows[0].run)]
    inside = np.zeros(np.count_nonzero(scan.whole.data), bool)
    for paths in dict.fromkeys(row.paths for row in first):
        indices = [row.index for row in first if row.paths == paths]
        inside |= (np.abs(_from_image(paths, indices[:16], scan.whole)) > 0).any(axis=0)
    if not inside.any():
        raise InputError(f"{scan.name} and the rest of its run hold no data. Replace them.")
    return scan.whole.spread(inside, False)
