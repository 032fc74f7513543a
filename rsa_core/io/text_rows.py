"""Lines of text, to rows of cells.

Spreadsheets quote a cell that holds a separator or a line break. In BIDS, a quote mark is part of a
word. Both are read: a quote mark counts only if the cell that it opens swallows no other row.
"""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, tee
from pathlib import Path

from charset_normalizer import from_bytes

from rsa_core.io.guesses import guess

MOST_LINES_IN_A_ROW = 100
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma"}
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # as spreadsheets save text
SAMPLE_BYTES = 2**24


def text_rows(path: Path) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the line on which it ends."""
    with path.open(encoding=_encoding(path)) as file:
        top = [next(file, "").removeprefix("\ufeff"), *islice(file, 59)]
        filled = [line for line in top if line.strip()]
        common = [
            mark for mark in SEPARATORS if sum(mark in line for line in filled) > len(filled) / 2
        ]
        separator = common[0] if common else "\t"
        guess(path, "separator", SEPARATORS[separator] if common else "none")
        width = max((re.sub('"[^"]*"', "", line).count(separator) for line in top), default=0) + 1
        lines: Iterator[str] = chain(top, file)
        number = 0
        while line := next(lines, ""):
            if '"' in line:
                lines, ahead = tee(lines)
                cells, more = _with_quotes(line, ahead, separator, width)
                del ahead  # or it would hold on to all later lines
                number += len(list(islice(lines, more)))
            else:
                cells = line.rstrip("\n").split(separator)
            number += 1
            yield cells, number


def _encoding(path: Path) -> str:
    """The first of ENCODINGS that fits. How the text looks has no say: it is mostly numbers."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES) + file.readline()
    sample += b" " * (len(sample) % 2)  # a line's end has two bytes in UTF-16
    unjudged = {"steps": 1, "chunk_size": 1, "threshold": 99, "preemptive_behaviour": False}
    match = from_bytes(sample, cp_isolation=ENCODINGS, **unjudged).best()  # type: ignore[arg-type]
    return match.encoding if match else "utf_8"


def _with_quotes(
    line: str, ahead: Iterator[str], separator: str, width: int
) -> tuple[list[str], int]:
    """The row that starts with `line`, and the number of further lines that it takes."""
    plain = [_unquoted(cell) for cell in line.rstrip("\n").split(separator)]
    to_parse, taken = tee(chain([line], islice(ahead, MOST_LINES_IN_A_ROW)))
    reader = csv.reader(to_parse, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return plain, 0
    if reader.line_num == 1:
        return plain if separator == "\t" and len(plain) == width else cells, 0
    whole_rows = sum(text.count(separator) + 1 >= width for text in islice(taken, reader.line_num))
    return (cells, reader.line_num - 1) if whole_rows <= 1 else (plain, 0)


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell
