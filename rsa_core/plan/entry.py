"""What the Snakefile calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from rsa_core import demo
from rsa_core.errors import located
from rsa_core.io.config import read_config
from rsa_core.plan.planner import Plan
from rsa_core.settings import parse_settings


def make_plan(config: Mapping[str, object], files: Iterable[str | Path]) -> Plan:
    """Check the config that Snakemake merged from `files`, and write the files of its jobs."""
    paths = list(dict.fromkeys(map(Path, files)))
    for path in paths:
        read_config(path)
    with located(", ".join(map(str, paths)) or "The config"):
        settings = parse_settings(config)
    if settings.data.bids == demo.DATA and not demo.DATA.exists():
        demo.simulate_demo(demo.DATA)
    plan = Plan(settings)
    plan.save()
    return plan
