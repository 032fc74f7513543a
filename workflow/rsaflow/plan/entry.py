"""What the Snakefile calls. A cluster's jobs import no more than the board."""

import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsa_core.base.errors import InputError, located
from rsaflow.store.locks import lock
from rsaflow.plan import layout
from rsaflow.plan.board import Board

if TYPE_CHECKING:
    from rsaflow.plan.planner import Plan


def checked_plan(config: object, place: object) -> "Plan":
    """The plan of a config, or an error that lists every problem. Nothing is written."""
    from rsaflow.config_files import parse_settings
    from rsaflow.plan.planner import Plan
    from rsaflow.study.problems import Problems

    misspelt, problems = list[str](), Problems()
    with located(place):
        settings = parse_settings(config, None, misspelt)
    problems.found += [f"{place}: {complaint}" for complaint in misspelt]
    return Plan(settings, problems)


def open_board(config: Mapping[str, Any], files: Iterable[str | Path], remote: bool) -> Board:
    """Check the config that Snakemake merged from `files`, and write the files of its jobs.

    A job that runs `remote`ly reads the board that its workflow left.
    """
    name = json.dumps(config.get("participants", []), default=str)
    output = Path(str(config.get("output", "results"))).expanduser()
    path = output / layout.BOARD.format(key=hashlib.sha256(name.encode()).hexdigest()[:12])
    if remote:
        return Board.read(path)
    from rsaflow import demo
    from rsaflow.config_files import read_config

    paths = list(dict.fromkeys(map(Path, files)))
    for file in paths:
        read_config(file)
    data = config.get("data")
    if isinstance(data, Mapping) and data.get("bids") == str(demo.DATA) and not demo.DATA.exists():
        demo.simulate_demo(demo.DATA)
    plan = checked_plan(config, ", ".join(map(str, paths)) or "The config")
    _take_folder(plan.output, plan.subjects)
    plan.save()
    plan.board.write(path)
    return plan.board


def _take_folder(output: Path, subjects: list[str] | None) -> None:
    """A run has the folder to itself, unless it is for some participants and has just those."""
    own = (lock(output, f"sub-{layout.safe(subject)}") for subject in subjects or ())
    if not (lock(output, "run", shared=bool(subjects)) and all(own)):
        raise InputError(
            f"Another run is writing to {output}. Wait for it to end, or choose another output."
        )
    if not subjects and not lock(output, "jobs"):
        print("Waiting for the jobs of a run that was stopped.", file=sys.stderr)
        lock(output, "jobs", wait=True)
    lock(output, "jobs", shared=True, wait=True)
