"""All group tables as one spreadsheet, in which labels are text and never formulas."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from io import BytesIO
from math import isfinite

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

MOST_ROWS = 1_000_000  # of a sheet; a longer table goes on in the next
NAME_LENGTH = 31  # Excel's limit


def workbook(tables: Mapping[tuple[str, str], pd.DataFrame]) -> bytes:
    """The tables are given by analysis and name. The first sheet says which is where."""
    with Workbook(buffer := BytesIO(), {"constant_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})  # for equal files
        sheets: dict[str, pd.DataFrame] = {}
        contents = pd.DataFrame(columns=["sheet", "analysis", "table"])
        for (analysis, name), table in tables.items():
            for start in range(0, len(table), MOST_ROWS):
                title = re.sub(r"[\W_]+", " ", f"{len(sheets) + 1} {name} {analysis}")
                title = title[:NAME_LENGTH].strip()
                contents.loc[len(sheets)] = [title, analysis, name]
                sheets[title] = table[start : start + MOST_ROWS]
        for title, table in ({"Contents": contents} | sheets).items():
            _fill(book.add_worksheet(title), table)
    return buffer.getvalue()


def _fill(sheet: Worksheet, table: pd.DataFrame) -> None:
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, table.shape[1] - 1, 16)
    for column, name in enumerate(table):
        sheet.write_string(0, column, name)
    for row, values in enumerate(table.itertuples(index=False), 1):
        for column, value in enumerate(values):
            if not isinstance(value, str) and isfinite(value):
                sheet.write_number(row, column, value)
            elif value == value:  # a missing number leaves its cell empty
                sheet.write_string(row, column, str(value))
