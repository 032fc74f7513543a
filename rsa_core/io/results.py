"""The group tables, read back."""

from pathlib import Path

import pandas as pd

LABELS = (
    "subject",
    "roi",
    "model",
    "model_a",
    "model_b",
    "component",
    "test",
    "part",
    "generalize",
)


def read_result(path: Path) -> pd.DataFrame:
    """A table whose labels stay text, even such as 01 or NA."""
    table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False)
    for column in table.columns.difference(LABELS):
        table[column] = table[column].replace("n/a", "nan").astype(float)
    return table
