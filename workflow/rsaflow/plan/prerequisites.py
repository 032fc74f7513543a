"""The user's files that planning reads, for a workflow whose other rules may make them first."""

from collections.abc import Iterator
from pathlib import Path

from rsa_core.base import located
from rsa_core.io.tables import read_table
from rsaflow.calls import PackedCall
from rsaflow.config_files import parse_settings
from rsaflow.study.anatomy import for_subject
from rsaflow.study.discover import discover
from rsaflow.study.problems import Problems
from rsaflow.study.sheets import listed_files


def prerequisites(config: object, place: object) -> Iterator[tuple[str, list[Path]]]:
    """In stages, each of which can be named once those before it exist."""
    with located(place):
        settings = parse_settings(config, None, [])
    sections = {name: section for name, section in settings if name != "output"}
    named = PackedCall(sections).files
    by_subject = [path for path in named if "{subject}" in str(path)]
    yield "named", [path for path in named if path not in by_subject]
    if sheet := settings.data.patterns or settings.data.rdms:
        yield "listed", listed_files(read_table(sheet, ["subject", "path"]))
    subjects = discover(settings.data, Problems(), settings.factors).subjects if by_subject else []
    yield "subjects", [path for subject in subjects for path in for_subject(by_subject, subject)]
