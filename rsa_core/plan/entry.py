"""What the Snakefile calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rsa_core import demo
from rsa_core.errors import located
from rsa_core.io.config import read_config
from rsa_core.plan.planner import Plan
from rsa_core.problems import Problems
from rsa_core.settings import parse_settings


def checked_plan(config: object, place: object, base: Path | None = None) -> Plan:
    """The plan of a config, or an error that lists every problem. Nothing is written."""
    misspelt, problems = list[str](), Problems()
    with located(place):
        settings = parse_settings(config, base, misspelt)
    problems.found += [f"{place}: {complaint}" for complaint in misspelt]
    return Plan(settings, problems)


def make_plan(config: Mapping[str, Any], files: Iterable[str | Path]) -> Plan:
    """Check the config that Snakemake merged from `files`, and write the files of its jobs."""
    paths = list(dict.fromkeys(map(Path, files)))
    for path in paths:
        read_config(path)
    data = config.get("data")
    if isinstance(data, Mapping) and data.get("bids") == str(demo.DATA) and not demo.DATA.exists():
        demo.simulate_demo(demo.DATA)
    plan = checked_plan(config, ", ".join(map(str, paths)) or "The config")
    plan.save()
    return plan
