"""Numbers without labels: NumPy and MATLAB files, and bare tables."""

import zlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, as_labels
from rsa_core.io.files import pick, reading
from rsa_core.io.tables import Table, as_table, is_number, read_rows

ARRAYS = (".npy", ".mat")


def open_array(path: Path) -> Array:
    with reading(path, "a NumPy array of numbers"):
        array = np.lib.format.open_memmap(path, "r")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {array.dtype}. Save real numbers.")
    return array


def read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    with reading(path, "a MATLAB file", MatReadError, zlib.error, IndexError, TypeError):
        try:
            return loadmat(str(path), squeeze_me=True, struct_as_record=False, appendmat=False)
        except NotImplementedError:
            raise InputError(f"{path} is in MATLAB's format 7.3. Save it with '-v7'.") from None


def read_arrays(path: Path, key: str | None) -> dict[str, Array]:
    """A file's arrays by name, or just `key`. A MATLAB struct of RDMs gives one for each name."""
    if path.suffix.lower() == ".npy":
        return {path.stem: open_array(path)}
    if path.suffix.lower() != ".mat":
        return {path.stem: _bare_table(path, key)}
    arrays = dict(pair for name, v in read_mat(path).items() for pair in _numeric(name, v))
    if not arrays:
        raise InputError(f"{path} holds no matrix of numbers. Save one in it.")
    return arrays if key is None else {key: list(arrays.values())[pick(path, list(arrays), key)]}


def read_order(order: Sequence[object] | str | PathLike[str]) -> list[str]:
    """Conditions from a list, a table's column "condition", or a file with one on each line."""
    if not isinstance(order, str | PathLike):
        return as_labels(order)
    numbered = read_rows(Path(order))
    rows = [[cell for cell in row if cell] for row, _ in numbered]
    headed = any(cell.lower() == "condition" for row in rows[:20] for cell in row)
    if not headed and (len(rows) == 1 or max(map(len, rows)) == 1):
        return as_labels(cell for row in rows for cell in row)
    table = as_table(Path(order), numbered, ["condition"] if headed else [])
    return table.labels("condition" if headed else 0)


def _numeric(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    items = np.asarray(value)
    if items.dtype.kind in "biuf" and items.size > 1:
        yield name, items
    for i, item in enumerate(items.ravel(order="F") if items.dtype == object else (), 1):
        item_name = f"{name}({i})" if items.size > 1 else name
        if "RDM" in (fields := getattr(item, "_fieldnames", [])):
            yield from _numeric(str(item.name) if "name" in fields else item_name, item.RDM)
        else:
            for field in fields:
                yield from _numeric(f"{item_name}.{field}", getattr(item, field))


def _bare_table(path: Path, key: str | None) -> Array:
    """The numbers below any title or header. Spaces may part them, as programs write them."""
    numbered = [(row[0].split() if len(row) == 1 else row, n) for row, n in read_rows(path, key)]
    while numbered and not any(map(is_number, numbered[0][0][:2])):
        numbered.pop(0)
    width = max((i + 1 for row, _ in numbered for i, cell in enumerate(row) if cell), default=0)
    rows = [(row + [""] * width)[:width] for row, _ in numbered]
    if not rows or any(row[0] and not is_number(row[0]) for row in rows):
        raise InputError(
            f'{path} has labels of its own. Remove "order", or save the numbers alone.'
        )
    header = [str(i + 1) for i in range(width)]
    return Table(path, header, rows, [line for _, line in numbered]).numbers(range(width))
