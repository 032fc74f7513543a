"""Users' patterns, from the images and arrays that a sheet lists."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError
from rsa_core.io import images
from rsa_core.io.files import reading
from rsa_core.io.sheets import PatternRow
from rsa_core.patterns import Patterns
from rsa_core.regions.grids import Volume


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_patterns(rows: Sequence[PatternRow], mask: Path | None) -> tuple[Patterns, Volume | None]:
    """The rows' patterns, and for images the mask whose voxels are their channels."""
    by_file: dict[Path, list[int]] = {}
    for i, row in enumerate(rows):
        by_file.setdefault(row.path, []).append(i)
    grid = None if is_array(rows[0].path) else _channels(rows, mask)
    values = None
    for path, which in by_file.items():
        indices = [rows[i].index for i in which]
        part = _from_array(path, indices) if grid is None else _from_image(path, indices, grid)
        if values is None:
            values = np.empty((len(rows), part.shape[1]), np.float32)
        if part.shape[1] != values.shape[1]:
            raise InputError(
                f"{path} has {part.shape[1]} channels and {rows[0].path} has {values.shape[1]}. "
                "Arrays of one subject and region need the same columns."
            )
        values = values.astype(np.result_type(values, part), copy=False)
        values[which] = part
    assert values is not None
    conditions, runs, sessions = zip(*((r.condition, r.run, r.session) for r in rows), strict=True)
    return Patterns(values, conditions, runs, sessions=sessions), grid


def _checked(path: Path, indices: list[int | None], length: int) -> Array:
    if None in indices and length > 1:
        raise InputError(f"{path} holds {length} patterns. Say which in the sheet's index column.")
    positions = np.array([index or 0 for index in indices])
    if positions.max() >= length:
        raise InputError(
            f"{path} holds {length} patterns, so it has no index {positions.max()}. The sheet's "
            "index counts from 0."
        )
    return positions


def _from_array(path: Path, indices: list[int | None]) -> Array:
    with reading(path, "a NumPy array of numbers"):
        array = np.atleast_2d(np.lib.format.open_memmap(path, "r"))
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path} has shape {array.shape} and type {array.dtype}. Save real numbers, "
            "observations × channels."
        )
    return np.asarray(array[_checked(path, indices, len(array))])


def _from_image(path: Path, indices: list[int | None], grid: Volume) -> Array:
    image = images.open_image(path)
    whole = images.whole_grid(image)
    images.check_lattice(whole, grid, path)
    wanted = _checked(path, indices, images.count_volumes(image))
    volumes, position = np.unique(wanted, return_inverse=True)
    dtype = np.float64 if image.get_data_dtype().itemsize > 4 else np.float32
    return images.read_series(image, grid, volumes, dtype).T[position]


def _channels(rows: Sequence[PatternRow], mask: Path | None) -> Volume:
    """The mask on the first image's grid. Without one, the voxels with data in the first run."""
    image = images.open_image(rows[0].path)
    if mask:
        return images.mask_on_grid(mask, image)
    whole = images.whole_grid(image)
    inside = np.zeros(whole.data.shape, bool)
    first = [row for row in rows if (row.session, row.run) == (rows[0].session, rows[0].run)]
    for path in dict.fromkeys(row.path for row in first):
        values = _from_image(path, [row.index for row in first if row.path == path], whole)
        inside |= (np.abs(values) > 0).any(axis=0).reshape(inside.shape)
    if not inside.any():
        raise InputError(f"{rows[0].path} and the rest of its run hold no data. Replace them.")
    return whole._replace(data=inside)
