"""The rsaflow command, which launches the packaged Snakefile."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rsa_core import __version__, bundle
from rsa_core.errors import InputError, located


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "rsaflow", description="Representational similarity analysis, from BIDS to a report."
    )
    parser.add_argument("--version", action="version", version=f"rsaflow {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="simulate a small study and analyse it")
    demo.add_argument("path", metavar="DIR", type=Path, help="the results go to DIR/results")
    init = commands.add_parser("init", help="look at a BIDS dataset and write a first config")
    init.add_argument("path", metavar="BIDS_DIR", type=Path)
    init.add_argument("--derivatives", type=Path, help="fMRIPrep's output, if it lies elsewhere")
    init.add_argument("-o", "--output", type=Path, default=Path("study.yaml"), metavar="CONFIG")
    check = commands.add_parser("check", help="find every problem, and print the study")
    run = commands.add_parser("run", help="run the workflow for a config")
    for command in (check, run):
        command.add_argument("path", metavar="CONFIG", type=Path, help="a YAML file of settings")
    for command in (demo, run):
        command.add_argument(
            "rest",
            metavar="[TARGET] [Snakemake options]",
            nargs=argparse.REMAINDER,
            help="TARGET is patterns, rdms, tables, maps or report; by default, all of them",
        )
    arguments = parser.parse_args(argv)
    try:
        if arguments.command == "init":
            return _init(arguments.path, arguments.derivatives, arguments.output)
        if arguments.command == "check":
            return _check(arguments.path)
        start = _demo if arguments.command == "demo" else _run
        return _snakemake([*start(arguments.path), *_defaults(arguments.rest)], arguments.rest)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1


def _init(bids: Path, derivatives: Path | None, config: Path) -> int:
    from rsa_core.io.files import write_text
    from rsa_core.plan.template import first_config

    for dataset in filter(None, [bids, derivatives]):
        if config.resolve().is_relative_to(dataset.resolve()):
            raise InputError(f"{config} would lie in {dataset}. Name a file outside it with -o.")
    if config.exists() and config.stat().st_size:
        raise InputError(f"{config} exists. Remove it, or name another file with -o.")
    write_text(config, text := first_config(bids, derivatives))
    print(text, end="")
    print(
        f"\nWrote {config}. Add regions and models, then: rsaflow check {config}", file=sys.stderr
    )
    return 0


def _check(config: Path) -> int:
    from rsa_core.io.config import read_config
    from rsa_core.plan.entry import checked_plan
    from rsa_core.plan.summary import summary

    print(summary(checked_plan(read_config(config), config)))
    return 0


def _demo(folder: Path) -> list[str]:
    from rsa_core.demo import copy_demo

    config = copy_demo(folder).absolute()
    os.chdir(folder)
    return ["--configfile", str(config)]


def _run(config: Path) -> list[str]:
    from rsa_core.io.config import read_config
    from rsa_core.io.files import write_text
    from rsa_core.settings import parse_settings

    content = read_config(config)
    with located(config):
        settings = parse_settings(content, Path.cwd(), misspelt=[])
    datasets = filter(None, [settings.data.bids, settings.data.derivatives])
    if not any(Path.cwd().is_relative_to(dataset.resolve()) for dataset in datasets):
        return ["--configfile", str(config)]
    # Snakemake keeps its records in the working directory, which here is the input dataset.
    from rsa_core.plan.checks import check_output

    with located(config):
        parse_settings(content)
    check_output(settings)
    absolute = settings.output / "cache" / "config.json"
    write_text(absolute, settings.model_dump_json(indent=1))
    os.chdir(settings.output)
    return ["--configfile", str(absolute)]


def _defaults(given: list[str]) -> list[str]:
    sets_cores = any(re.match("-[a-z]*[cj]|--cores|--jobs|--profile", word) for word in given)
    return [] if sets_cores else ["--cores", "all"]


def _snakemake(own: list[str], given: list[str]) -> int:
    from snakemake.cli import main as snakemake

    snakemake([*own, "--snakefile", str(bundle.SNAKEFILE), *given])  # exits with its own status
    return 0
