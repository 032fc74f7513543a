"""Tables of text, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic_core import SchemaValidator, to_json

from rsa_core.base import Array, InputError, as_labels, find, folded, limits, listing
from rsa_core.io.files import atomic, pick, reading
from rsa_core.io.guesses import guess
from rsa_core.io.text_rows import text_rows

SMALL_BYTES = 2**20  # of a table that may be read whole before its size is checked
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
Numbered = list[tuple[list[str], int]]  # rows of cells, each with its line
MISSING = frozenset({"", "n/a"})  # as a label; "NA" and "None" are labels like any other
MISSING_NUMBER = MISSING | {"na", "#n/a", "nan"}
LABEL_COLUMNS = ("condition", "trial_type", "stimulus")
UNNAMED = re.compile(r"|Unnamed: [\d.]+|\.\.\.\d+")  # headers that pandas and R give row numbers
FLOATS = SchemaValidator({"type": "list", "items_schema": {"type": "float"}})  # 3× as fast as float


@dataclass(frozen=True)
class Table:
    """Cells as text, with the line of the file that each row stands on."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def has(self, name: str) -> bool:
        return find([name], self.header)[0] is not None

    def position(self, name: str) -> int:
        (found,) = find([name], self.header)
        if found is None:
            cause = f'has no column "{name}". Its columns are {listing(self.header, 20)}.'
            raise InputError(f"{self.path} {cause} Add or rename the column.")
        if self.header.count(self.header[found]) > 1:
            raise InputError(f'{self.path} has several columns "{name}". Keep one.')
        return found

    def column(self, name: str | int) -> list[str]:
        at = name if isinstance(name, int) else self.position(name)
        return as_labels(row[at] for row in self.rows)

    def labels(self, name: str | int) -> list[str]:
        """A column in which every row needs a value."""
        labels = self.column(name)
        for line, label in zip(self.lines, labels, strict=True):
            if label in MISSING:
                column = self.header[name] if isinstance(name, int) else name
                cause = f"{self.path}, line {line}: the {column or 'label'} is missing."
                raise InputError(f"{cause} Fill it in, or delete the row.")
        return labels

    def levels(self, name: str) -> list[str]:
        """A column whose missing values are all "n/a"."""
        return ["n/a" if cell.lower() in MISSING else cell for cell in self.column(name)]

    def row_labels(self, column: int) -> list[str]:
        """The `labels` of the column that was taken to name the rows."""
        name = f' ("{self.header[column]}")' if self.header[column] else ""
        guess(self.path, "labels", f"in column {column + 1}{name}")
        return self.labels(column)

    def pair_columns(self) -> tuple[int, int, int]:
        """Of three columns, those of a pair's two conditions and that of its value."""
        numbers = [i for i in range(3) if all(map(is_number, filter(None, self.column(i))))]
        value = max(numbers, default=2)
        first, second = (i for i in range(3) if i != value)
        return first, second, value

    def numbers(self, columns: Sequence[int]) -> Array:
        """Some columns as (rows, columns), with NaN where a value is missing."""
        cells = [row[at] for row in self.rows for at in columns]
        try:
            values = np.array(FLOATS.validate_python(cells))
        except ValueError:
            values = self._parse(cells, columns)
        return values.reshape(len(self.rows), len(columns))

    def _parse(self, cells: list[str], columns: Sequence[int]) -> Array:
        def refuse(i: int, cause: str) -> InputError:
            line, name = self.lines[i // len(columns)], self.header[columns[i % len(columns)]]
            return InputError(f'{self.path}, line {line}, column "{name}": "{cells[i]}" {cause}')

        values = np.full(len(cells), np.nan)
        for i, cell in enumerate(cells):
            if cell.lower() not in MISSING_NUMBER:
                try:
                    values[i] = float(cell.replace(",", ".").replace("−", "-"))
                except ValueError:
                    raise refuse(i, "is not a number. Correct it, or write n/a.") from None
        commas = [i for i, cell in enumerate(cells) if "," in cell]
        thousands = all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cells[i]) for i in commas)
        if commas and (thousands or any("." in cell for cell in cells)):
            cause = "may hold a decimal comma or a thousands mark. Use decimal points alone."
            raise refuse(commas[0], cause)
        return values


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"(?i)[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|n/a|nan", cell))


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether cells could be row numbers, perhaps of a table that was since sorted or cut."""
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def read_rows(path: Path, sheet: str | None = None, most: int | None = None) -> Numbered:
    """The rows that are not empty, of a workbook or of text with tabs, semicolons or commas."""
    rows = islice(_filled_rows(path, sheet), most)
    if not (numbered := [(list(map(str.strip, row)), line) for row, line in rows]):
        raise InputError(f"{path} is empty. It needs a header and rows.")
    return numbered


def check_conditions(path: Path, sheet: str | None = None, matrix: bool = False) -> None:
    """Refuse a large table with a row for each of too many conditions, holding few rows at a time.

    A `matrix` may instead have a row for each pair: with its two labels, or its value alone.
    """
    if not path.is_file() or path.stat().st_size < SMALL_BYTES:
        return
    top = as_table(path, read_rows(path, sheet, most=25))
    rows = (row for row, line in _filled_rows(path, sheet) if line >= min(top.lines, default=0))
    labels: Iterable[object]
    if matrix and len(top.header) == 3:
        sides = top.pair_columns()[:2]
        labels = (folded(row[i].strip()) for row in rows for i in sides if i < len(row))
    elif matrix and len(top.header) == 1:
        return
    else:
        labels = (i for i, _ in enumerate(rows))
    seen = set()
    for label in labels:
        seen.add(label)
        if len(seen) > limits.CONDITIONS:
            cause = f"{path} has more conditions than the limit of {limits.CONDITIONS:,}."
            raise InputError(f"{cause} Leave some out.")


def _filled_rows(path: Path, sheet: str | None) -> Iterator[tuple[list[str], int]]:
    with reading(path, "a TSV or CSV table", csv.Error):
        what = f"{path} has {{}} bytes"
        limits.check(path.stat().st_size, limits.TABLE_BYTES, what, "Save it as a .npy array.")
        if path.suffix.lower() in WORKBOOKS:
            rows = _workbook(path, sheet)
        elif sheet in (None, path.stem):
            rows = text_rows(path)
        else:
            raise InputError(f'{path} is one table, with no part "{sheet}". Remove "key".')
        yield from ((row, line) for row, line in rows if any(map(str.strip, row)))


def _workbook(path: Path, sheet: str | None) -> Iterator[tuple[list[str], int]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with reading(path, "a workbook", CalamineError):
        book = CalamineWorkbook.from_path(path)
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        used = [worksheet for worksheet in sheets if worksheet.height]
        if not used:
            return
        chosen = used[pick(path, [worksheet.name for worksheet in used], sheet)]
        guess(path, "sheet", f'"{chosen.name}"')
        rows = chosen.to_python(False)
    for line, row in enumerate(rows, 1):
        yield [repr(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row], line


def read_table(path: Path, needs: Sequence[str] = (), sheet: str | None = None) -> Table:
    return as_table(path, read_rows(path, sheet), needs)


def peek_table(path: Path) -> tuple[Table, int]:
    """The first rows of a table, and its number of rows if it has a line for each."""
    table = as_table(path, read_rows(path, most=3))
    return table, path.read_bytes().rstrip().count(b"\n")


def as_table(path: Path, numbered: Numbered, needs: Sequence[str] = ()) -> Table:
    """The header is the first row that has the columns `needs`, or else the first without gaps."""
    start = _header_row([row for row, _ in numbered], needs)
    header, body = numbered[start][0], numbered[start + 1 :]
    guess(path, "header", f"in row {numbered[start][1]}")
    if body and not needs and all(len(row) == len(header) + 1 and row[-1] for row, _ in body):
        header = ["", *header]  # as R writes it: no cell above the row labels
    width = len(header)
    for row, line in body:
        if any(row[width:]):
            raise InputError(
                f"{path}, line {line}: there are {len(row)} cells under {width} headers. Remove "
                "the extra cells, or quote text that holds the separator."
            )
    rows = [row if len(row) >= width else row + [""] * (width - len(row)) for row, _ in body]
    used = [i for i in range(width) if header[i] or any(row[i] for row in rows)]
    if len(used) < width or any(len(row) > width for row in rows):
        rows = [[row[i] for i in used] for row in rows]
    table = Table(path, as_labels(header[i] for i in used), rows, [line for _, line in body])
    for name in needs:
        table.position(name)
    return table


def _header_row(rows: list[list[str]], needs: Sequence[str]) -> int:
    top = rows[:20]
    for i, row in enumerate(top):
        if needs and None not in find(needs, row):
            return i
    filled = [sum(map(bool, row)) for row in rows[:200]]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    for i, row in enumerate(top):  # a header may lack its corner; a title is one cell, at the left
        if filled[i] >= usual - 1 and (filled[i] > 1 or usual == 1 or not row[0]):
            return i
    return 0


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a TSV, with n/a for NaN and numbers at full precision."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(header)
        writer.writerows([cell if cell == cell else "n/a" for cell in row] for row in rows)


def write_square(path: Path, corner: str, labels: Sequence[str], values: Array) -> None:
    """The same for a labelled matrix. JSON's encoder spells floats far faster than `repr`."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow([corner, *labels])
        for label, row in zip(labels, values, strict=True):
            numbers = to_json(row.tolist())[1:-1].decode().replace(",", "\t").replace("NaN", "n/a")
            csv.writer(start := StringIO(), delimiter="\t").writerow([label])
            file.write(f"{start.getvalue()[:-2]}\t{numbers}\n")
