"""The files that a sheet lists for one subject, to patterns."""

from pathlib import Path

from rsaflow.calls import Workspace
from rsaflow.config.data import Times
from rsaflow.store.pattern_store import write_patterns
from rsaflow.study.pattern_files import read_patterns
from rsaflow.study.sheets import PatternRow


def run(
    job: Workspace, rows: dict[str, list[PatternRow]], mask: list[Path], times: Times | None
) -> None:
    """`rows` go by the name of the file to write: one for images, or for each region of arrays."""
    for name, listed in rows.items():
        patterns, sites = read_patterns(listed, mask, times)
        write_patterns(job.folder / name, patterns, sites, {}, listed[0].paths[0])
