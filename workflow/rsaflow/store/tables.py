"""Tables of results, and their schemas."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsa_core.base.options import TestName, names
from rsa_core.io.tables import write_table
from rsaflow.store.sidecars import read_sidecar, write_sidecar

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Schema:
    """A table's columns, as names with spaces between. `optional` ones hold numbers."""

    name: str
    text: str
    numbers: str
    optional: str = ""


SCORES = Schema("subjects", "subject roi model", "score chance", "time")
_FURTHER_TESTS = " ".join(f"p_{test} p_{test}_corrected" for test in names(TestName))
_LEVELS = "score chance ceiling_lower ceiling_upper"
_TESTS = "se ci_low ci_high dof p_chance p_chance_corrected p_ceiling p_ceiling_corrected"
COMPARISON = [
    SCORES,
    Schema("models", "roi model generalize", f"{_LEVELS} {_TESTS}", _FURTHER_TESTS),
    Schema("pairs", "roi model_a model_b", "difference se p p_corrected", _FURTHER_TESTS),
    Schema("weights", "roi model component", "weight"),
    Schema("information", "roi generalize", "distance se dof p p_corrected"),
]
OVER_TIME = [
    SCORES,
    Schema("timecourses", "roi test model", f"time {_LEVELS} effect se t p_fwe"),
    Schema("peaks", "roi test model", "time", "effect t p_fwe n size"),
    Schema("weights", "roi model component", "time weight"),
    Schema("latencies", "roi model latency", "time ci_low ci_high n"),
    Schema(
        "latencypairs",
        "latency roi_a model_a roi_b model_b",
        "difference ci_low ci_high p p_corrected",
    ),
]
PEAKS = Schema("peaks", "part", "vertex x y z effect t p_fwe n size")
QUALITY = Schema("regions", "subject roi", "channels channels_left_out reliability agreement")


@dataclass
class Results:
    """Tables by name, with the settings that were used and notes on what was left out."""

    tables: dict[str, pd.DataFrame]
    info: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    def write(self, folder: Path, schemas: Iterable[Schema]) -> None:
        """Write each schema's table as NAME.tsv, with a sidecar that gives its columns' types."""
        for schema in schemas:
            table, text = self.tables[schema.name], schema.text.split()
            path = folder / f"{schema.name}.tsv"
            if set(table) - set(schema.optional.split()) != {*text, *schema.numbers.split()}:
                raise ValueError(f"The columns {list(table)} do not fit {schema}.")
            write_table(path, list(table), table.itertuples(index=False))
            types = {column: "text" if column in text else "number" for column in table}
            write_sidecar(path, self.info, self.notes, Columns=types)

    @classmethod
    def read(cls, paths: Mapping[str, Path]) -> Results:
        about = read_sidecar(next(iter(paths.values())))
        tables = {name: read_result(path) for name, path in paths.items()}
        return cls(tables, about["Settings"], about["Notes"])


def read_result(path: Path) -> pd.DataFrame:
    """A table whose labels stay text, even such as 01 or NA."""
    import pandas as pd

    table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False)
    for column, kind in read_sidecar(path)["Columns"].items():
        if kind == "number":
            table[column] = table[column].replace("n/a", "nan").astype(float)
    return table
