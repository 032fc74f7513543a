"""The group tables, read back."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from rsa_core.inference.results import Evaluation
from rsa_core.io.files import check_format, read_json, sidecar_of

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


def read_evaluation(tables: Mapping[str, Path]) -> Evaluation:
    about = read_json(sidecar_of(tables["models"]))
    check_format(tables["models"], about["FormatVersion"])
    subjects, models, pairs, weights = (
        read_result(tables[name]) for name in ("subjects", "models", "pairs", "weights")
    )
    info = about["Settings"]
    return Evaluation(subjects, models, pairs, weights, info, about["Notes"], info["conditions"])
