"""Each level's tables, to one of each kind."""

from pathlib import Path

import pandas as pd

from rsaflow.calls import Workspace
from rsaflow.store.tables import Results, Schema


def join(job: Workspace, factor: str, tables: list[dict[str, Path]]) -> None:
    """Writes each of the `tables`, which go by level, under its number."""
    for i, paths in enumerate(tables):
        name = str(i)
        levels = {level: Results.read({name: path}) for level, path in paths.items()}
        table = pd.concat([each.tables[name].assign(level=level) for level, each in levels.items()])
        after_roi = list(table).index("roi") + 1 if "roi" in table else 0
        table.insert(after_roi, "level", table.pop("level"))
        numbers = list(table.select_dtypes(float))
        text = [column for column in table if column not in numbers]
        infos = {level: each.info for level, each in levels.items()}
        first, *others = infos.values()
        alike = {k: v for k, v in first.items() if all(info.get(k) == v for info in others)}
        notes = [f"{level}: {note}" for level, each in levels.items() for note in each.notes]
        results = Results({name: table}, alike | {"by": factor, "levels": infos}, notes)
        results.write(job.folder, [Schema(name, " ".join(text), " ".join(numbers))])
