"""The files that a sheet lists for one subject, to patterns."""

from pathlib import Path

from rsaflow.study.pattern_files import read_patterns
from rsaflow.store.pattern_store import write_patterns
from rsaflow.study.sheets import PatternRow
from rsaflow.settings import Times


def run(rows: list[PatternRow], mask: list[Path], times: Times | None, out: Path) -> None:
    patterns, sites = read_patterns(rows, mask, times)
    write_patterns(out, patterns, sites, {}, [*(path for row in rows for path in row.paths), *mask])
