"""The files that a sheet lists for one subject, to patterns."""

from pathlib import Path

from rsa_core.io.pattern_files import read_patterns
from rsa_core.io.pattern_store import write_patterns
from rsa_core.io.sheets import PatternRow


def run(rows: list[PatternRow], mask: Path | None, out: Path) -> None:
    patterns, voxels = read_patterns(rows, mask)
    write_patterns(out, patterns, voxels, {}, filter(None, [*(row.path for row in rows), mask]))
