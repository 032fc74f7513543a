"""Numbers without labels: NumPy and MATLAB files, and bare tables."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, as_labels, find, listing, repeated
from rsa_core.io.files import pick, reading
from rsa_core.io.guesses import guess
from rsa_core.io.matlab_files import read_mat
from rsa_core.io.tables import (
    LABEL_COLUMNS,
    UNNAMED,
    Table,
    as_table,
    check_conditions,
    is_number,
    is_numbering,
    read_rows,
)

ARRAYS = (".npy", ".mat")
NOT_NUMBERS = (*LABEL_COLUMNS, "index", "id", "row")  # as the header of a first column


def open_array(path: Path) -> Array:
    with reading(path, "a NumPy array of numbers"):
        try:
            array = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            raise InputError(
                f"{path} holds pickled Python objects, which could run any code if opened. Save "
                "its array alone with numpy.save; or from GLMsingle, give the .hdf5 or .mat file."
            ) from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {array.dtype}. Save real numbers.")
    return array


def read_arrays(path: Path, key: str | None) -> tuple[dict[str, Array], dict[str, list[str]]]:
    """A file's arrays by name, or just `key`; and its lists of texts, which may label them.

    A MATLAB struct of RDMs gives an array for each name.
    """
    if path.suffix.lower() not in ARRAYS:
        return {path.stem: _bare_table(path, key)}, {}
    variables = read_mat(path) if path.suffix.lower() == ".mat" else {path.stem: open_array(path)}
    arrays = dict(pair for name, value in variables.items() for pair in _numeric(name, value))
    if not arrays:
        raise InputError(f"{path} holds no matrix of numbers. Save one in it.")
    if key is not None:
        arrays = {key: list(arrays.values())[pick(path, list(arrays), key)]}
    lists = {name: np.asarray(value).flat for name, value in variables.items()}
    texts = {n: as_labels(v.copy()) for n, v in lists.items() if all(isinstance(x, str) for x in v)}
    return arrays, {name: x for name, x in texts.items() if len(x) > 1 and not repeated(x)}


def own_labels(path: Path, labels: list[str], order: Sequence[str] | None) -> list[str]:
    """A file's labels hold against an `order`, which only takes the place of mere numbers."""
    if order is None or any(i is not None for i in find(order, labels)):
        return labels
    if all(map(is_number, labels)):
        return list(order)
    raise InputError(
        f'{path} has labels of its own ({listing(labels, 4)}), and "order" has none of them. Make '
        'them agree, or remove "order".'
    )


def read_order(order: Sequence[object] | str | PathLike[str]) -> list[str]:
    """Conditions from a list, a table's column "condition", or a file with one on each line."""
    if not isinstance(order, str | PathLike):
        return as_labels(order)
    check_conditions(Path(order))
    numbered = read_rows(Path(order))
    rows = [[cell for cell in row if cell] for row, _ in numbered]
    headed = any(cell.lower() == "condition" for row in rows[:20] for cell in row)
    if not headed and (len(rows) == 1 or max(map(len, rows)) == 1):
        guess(Path(order), "layout", "a list without a header")
        return as_labels(cell for row in rows for cell in row)
    table = as_table(Path(order), numbered, ["condition"] if headed else [])
    return table.row_labels(table.position("condition") if headed else 0)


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
    """The numbers, less any title, header or row numbers. Spaces may part them."""
    numbered = [(row[0].split() if len(row) == 1 else row, n) for row, n in read_rows(path, key)]
    header: list[str] = []
    guess(path, "header", "none")
    while numbered and _is_header(numbered[0][0]):
        header, line = numbered.pop(0)
        guess(path, "header", f"in row {line}")
    guess(path, "labels", 'from "order"')
    width = max((i + 1 for row, _ in numbered for i, cell in enumerate(row) if cell), default=0)
    rows = [(row + [""] * width)[:width] for row, _ in numbered]
    first = [row[0] for row in rows]
    if len(header) == width - 1 > 1:  # as R writes it: no cell above the row numbers
        header = ["", *header]
    unnamed = len(header) >= width > 1 and UNNAMED.fullmatch(header[0])
    labelled = is_numbering(first) and (unnamed or "".join(header[:1]).lower() in NOT_NUMBERS)
    if unnamed and first in (_counting(0, len(rows)), _counting(1, len(rows))):
        rows, width = [row[1:] for row in rows], width - 1
    elif not rows or labelled or any(cell and not is_number(cell) for cell in first):
        raise InputError(
            f'{path} has labels of its own. Remove "order", or save the numbers alone.'
        )
    return Table(path, _counting(1, width), rows, [line for _, line in numbered]).numbers(
        range(width)
    )


def _is_header(row: list[str]) -> bool:
    """Words, or the numbers that pandas gives to columns without names."""
    return not any(map(is_number, row[:2])) or (
        len(row) > 2 and row == ["", *_counting(0, len(row) - 1)]
    )


def _counting(start: int, n: int) -> list[str]:
    return [str(start + i) for i in range(n)]
