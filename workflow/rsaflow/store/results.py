"""The group tables on disk."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rsa_core.inference.results import TABLES, Evaluation
from rsa_core.io.files import check_format, read_json, sidecar_of, write_sidecar
from rsa_core.io.tables import write_table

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
    "condition",
    "class",
    "true",
    "predicted",
    "roi_a",
    "roi_b",
    "transform",
    "measure",
    "term",
)


def write_results(
    paths: Mapping[str, Path],
    tables: Mapping[str, pd.DataFrame],
    info: Mapping[str, Any],
    sources: Iterable[object],
    notes: list[str],
) -> None:
    """Write each named table, with a sidecar."""
    sources = list(sources)
    for name, path in paths.items():
        write_table(path, list(tables[name].columns), tables[name].itertuples(index=False))
        write_sidecar(path, info, sources, notes)


def read_result(path: Path) -> pd.DataFrame:
    """A table whose labels stay text, even such as 01 or NA."""
    table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False)
    for column in table.columns.difference(LABELS):
        table[column] = table[column].replace("n/a", "nan").astype(float)
    return table


def read_evaluation(tables: Mapping[str, Path]) -> Evaluation:
    about = read_json(sidecar_of(tables["models"]))
    check_format(tables["models"], about["FormatVersion"])
    subjects, models, pairs, weights = (read_result(tables[name]) for name in TABLES)
    info = about["Settings"]
    return Evaluation(subjects, models, pairs, weights, info, about["Notes"], info["conditions"])
