"""The rsaflow command, which launches the packaged Snakefile."""

import argparse
import hashlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rsa_core import __version__
from rsaflow import bundle
from rsa_core.base.errors import InputError, located


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command != "bids":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    others = _with_profiles(getattr(arguments, "rest", others))
    try:
        if arguments.command == "bids":
            return _snakemake(_bids(arguments), others)
        if arguments.command == "init":
            return _init(arguments.path, arguments.derivatives, arguments.output)
        if arguments.command == "power":
            from rsaflow.plan.power import simulate_power

            print(simulate_power(arguments.path))
            return 0
        if arguments.command == "check":
            return _check(arguments.path)
        start = _demo if arguments.command == "demo" else _run
        return _snakemake(start(arguments.path), others)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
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
    power = commands.add_parser("power", help="simulate studies of a config's models")
    for command in (check, run, power):
        command.add_argument("path", metavar="CONFIG", type=Path, help="a YAML file of settings")
    bids = commands.add_parser(
        "bids", help="run as a BIDS App; other options go to Snakemake", allow_abbrev=False
    )
    bids.add_argument("bids", metavar="BIDS_DIR", type=Path)
    bids.add_argument("output", metavar="OUT_DIR", type=Path)
    bids.add_argument("level", choices=["participant", "group"])
    bids.add_argument("--config", metavar="CONFIG", type=Path, help="settings other than those two")
    bids.add_argument(
        "--participant-label",
        "--participant_label",
        nargs="+",
        action="extend",
        default=[],
        metavar="LABEL",
    )
    for command in (demo, run):
        command.add_argument(
            "rest",
            metavar="[TARGET] [Snakemake options]",
            nargs=argparse.REMAINDER,
            help="TARGET is patterns, rdms, tables, maps or report; by default, all of them",
        )
    return parser


def _init(bids: Path, derivatives: Path | None, config: Path) -> int:
    from rsa_core.io.files import write_text
    from rsaflow.study.template import first_config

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
    from rsaflow.config_files import read_config
    from rsaflow.plan.entry import checked_plan
    from rsaflow.plan.summary import summary

    print(summary(checked_plan(read_config(config), config)))
    return 0


def _demo(folder: Path) -> list[str]:
    from rsaflow.demo import copy_demo

    config = copy_demo(folder).absolute()
    os.chdir(folder)
    return ["--configfile", str(config)]


def _run(config: Path) -> list[str]:
    from rsaflow.config_files import parse_settings, read_config

    content = read_config(config)
    with located(config):
        data = parse_settings(content, Path.cwd(), misspelt=[]).data
    datasets = filter(None, [data.bids, data.derivatives])
    if any(Path.cwd().is_relative_to(dataset.resolve()) for dataset in datasets):
        # Snakemake keeps its records in the working directory, which here is the input dataset.
        return _from_output(content, config)
    return ["--configfile", str(config)]


def _bids(arguments: argparse.Namespace) -> list[str]:
    from rsaflow.config_files import read_config

    content = (read_config(arguments.config) if arguments.config else None) or {}
    if not isinstance(content, dict) or not isinstance(content.get("data") or {}, dict):
        raise InputError(f"{arguments.config} must hold settings, as in {{name: value}}.")
    data = (content.get("data") or {}) | {"bids": arguments.bids}
    labels = arguments.participant_label
    content |= {"data": data, "output": arguments.output}
    if arguments.level == "participant":
        content["participants"] = labels or ["*"]
    elif labels:
        data["subjects"] = labels
    return _from_output(content, arguments.config or "The config")


def _from_output(content: object, place: object) -> list[str]:
    """Work in the output folder, with a copy of the config whose paths hold from anywhere."""
    from rsaflow.config_files import parse_settings
    from rsa_core.io.files import write_text
    from rsaflow.plan.checks import check_output

    with located(place):
        settings = parse_settings(content, Path.cwd())
    check_output(settings)
    text = settings.model_dump_json(indent=1)
    copy = settings.output / f"cache/configs/{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    write_text(copy, text)
    os.chdir(settings.output)
    return ["--configfile", str(copy)]


def _snakemake(own: list[str], given: list[str]) -> int:
    from snakemake.cli import main as snakemake

    if not any(re.match("-[a-z]*[cj]|--cores|--jobs|--profile", word) for word in given):
        own = [*own, "--cores", "all"]
    snakemake([*own, "--snakefile", str(bundle.SNAKEFILE), *given])  # exits with its own status
    return 0


def _with_profiles(words: Sequence[str]) -> list[str]:
    """Snakemake's options with each profile as a full path. "slurm" is the one that rsaflow has."""
    words = [w for word in words for w in re.split("(?<=^--profile)=", word)]
    for i in (i + 1 for i, word in enumerate(words[:-1]) if word == "--profile"):
        found = [own for own in (Path(words[i]), bundle.PROFILES / words[i]) if own.is_dir()]
        words[i] = str(found[0].absolute()) if found else words[i]
    return words
