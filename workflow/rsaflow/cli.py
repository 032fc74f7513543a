"""The rsaflow command, which launches the packaged Snakefile."""

import argparse
import atexit
import gc
import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from io import TextIOWrapper
from pathlib import Path

from rsa_core import __version__
from rsa_core.base import InputError, located
from rsa_core.io.files import write_text
from rsa_core.io.guesses import recorded_guesses
from rsaflow import bundle
from rsaflow.config_files import parse_settings
from rsaflow.console import quiet_snakemake
from rsaflow.store import layout
from rsaflow.store.checksums import digest
from rsaflow.store.manifest import config_name
from rsaflow.yaml_files import read_config


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):  # a terminal may lack the letters of a label
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command != "bids":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    others = _with_profiles(getattr(arguments, "rest", others))
    if getattr(arguments, "n_cpus", None):
        others += ["--cores", str(arguments.n_cpus)]
    if getattr(arguments, "mem_mb", None):
        others += ["--resources", f"mem_mb={arguments.mem_mb}"]
    launchers = {"bids": _bids, "demo": _demo, "run": _run}
    tellers = {"check": _check, "clean": _clean, "init": _init, "power": _power}
    try:
        if arguments.command in launchers:
            _snakemake(launchers[arguments.command](arguments), others)
        elif arguments.command in tellers:
            print(tellers[arguments.command](arguments))
        else:
            print(bundle.SNAKEFILE)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    about = "Representational similarity analysis, from BIDS to a report."
    parser = argparse.ArgumentParser("rsaflow", description=about)
    parser.add_argument("--version", action="version", version=f"rsaflow {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="simulate a small study and analyse it")
    demo.add_argument("path", metavar="DIR", type=Path, help="the results go to DIR/results")
    init = commands.add_parser("init", help="look at a BIDS dataset and write a first config")
    init.add_argument("path", metavar="BIDS_DIR", type=Path)
    init.add_argument("--derivatives", type=Path, help="fMRIPrep's output, if it lies elsewhere")
    init.add_argument("--task", metavar="NAME", help="by default, the best suited for RSA")
    init.add_argument("-o", "--output", type=Path, default=Path("study.yaml"), metavar="CONFIG")
    check = commands.add_parser("check", help="find every problem, and print the study")
    run = commands.add_parser("run", help="run the workflow for a config")
    power = commands.add_parser("power", help="simulate studies of a config's models")
    clean = commands.add_parser("clean", help="list what a config no longer gives")
    clean.add_argument("--yes", action="store_true", help="remove them")
    commands.add_parser("snakefile", help="print the Snakefile's path, for use as a module")
    for command in (check, run, power, clean):
        command.add_argument("path", metavar="CONFIG", type=Path, help="a YAML file of settings")
    as_app = "run as a BIDS App; other options go to Snakemake"
    bids = commands.add_parser("bids", help=as_app, allow_abbrev=False)
    bids.add_argument("bids", metavar="BIDS_DIR", type=Path)
    bids.add_argument("output", metavar="OUT_DIR", type=Path)
    bids.add_argument("level", choices=["participant", "group"])
    bids.add_argument("--config", metavar="CONFIG", type=Path, help="settings other than those two")
    spellings: tuple[str, ...] = "--participant-label", "--participant_label"
    bids.add_argument(*spellings, nargs="+", action="extend", default=[], metavar="LABEL")
    bids.add_argument("--n_cpus", "--n-cpus", "--nprocs", type=int, help="as Snakemake's --cores")
    bids.add_argument("--mem_mb", "--mem-mb", type=int, help="the most memory for all jobs at once")
    spellings = "--skip_bids_validator", "--skip-bids-validator", "--skip_bids_validation"
    bids.add_argument(*spellings, action="store_true", help="rsaflow never runs the validator")
    usage = "[TARGET] [Snakemake options]"
    rest = "TARGET is patterns, rdms, tables, maps or report (all). --verbose shows Snakemake's log"
    for command in (demo, run):
        command.add_argument("rest", metavar=usage, nargs=argparse.REMAINDER, help=rest)
    return parser


def _init(arguments: argparse.Namespace) -> str:
    from rsaflow.study.template import first_config

    bids, derivatives, config = arguments.path, arguments.derivatives, arguments.output
    for dataset in filter(None, [bids, derivatives]):
        if config.resolve().is_relative_to(dataset.resolve()):
            raise InputError(f"{config} would lie in {dataset}. Name a file outside it with -o.")
    if config.exists() and config.stat().st_size:
        raise InputError(f"{config} exists. Remove it, or name another file with -o.")
    write_text(config, text := first_config(bids, derivatives, arguments.task))
    print(f"Wrote {config}. Add regions and models, then: rsaflow check {config}", file=sys.stderr)
    return text.rstrip()


def _check(arguments: argparse.Namespace) -> str:
    from rsaflow.plan.planner import make_plan
    from rsaflow.summaries import how_tables_were_read, summary

    with recorded_guesses() as guesses:
        try:
            return summary(make_plan(read_config(arguments.path), arguments.path))
        finally:  # a wrong guess may be the cause of a problem
            print(how_tables_were_read(guesses), end="\n\n" if guesses else "")


def _clean(arguments: argparse.Namespace) -> str:
    from rsaflow.clean import clean
    from rsaflow.plan.build import Build
    from rsaflow.plan.planner import make_plan

    plan = make_plan(read_config(arguments.path), arguments.path)
    return clean(Build(plan, config_name(arguments.path, plan.settings.output)), arguments.yes)


def _power(arguments: argparse.Namespace) -> str:
    from rsaflow.power import simulate_power

    return simulate_power(arguments.path)


def _demo(arguments: argparse.Namespace) -> Path:
    from rsaflow.demo import copy_demo

    config = copy_demo(arguments.path).absolute()
    os.chdir(arguments.path)
    return config


def _run(arguments: argparse.Namespace) -> Path:
    config: Path = arguments.path
    content = read_config(config)
    with located(config):
        data = parse_settings(content, Path.cwd(), misspelt=[]).data
    datasets = filter(None, [data.bids, data.derivatives])
    if any(Path.cwd().is_relative_to(dataset.resolve()) for dataset in datasets):
        # Snakemake keeps its records in the working directory, which here is the input dataset.
        return _from_output(content, config)
    return config


def _bids(arguments: argparse.Namespace) -> Path:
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
    return _from_output(content, arguments.config or arguments.bids)


def _from_output(content: object, config: Path) -> Path:
    """Work in the output folder, with a copy of the config whose paths hold from anywhere."""
    from rsaflow.plan.checks import check_output

    with located(config):
        settings = parse_settings(content, Path.cwd())
    check_output(settings)
    name = {layout.COPY_OF: config_name(config, settings.output)}
    full = settings.model_dump(mode="json") | name
    copy = settings.output / layout.CONFIG_COPY.format(key=digest(full))
    if not copy.exists():
        write_text(copy, json.dumps(full, indent=1))
    os.chdir(settings.output)
    return copy


def _snakemake(config: Path, given: list[str]) -> None:
    """Exits with Snakemake's status."""
    gc.set_threshold(100_000)  # as in launch.py
    atexit.register(gc.freeze)
    from snakemake.cli import main as snakemake

    words = ["--configfile", str(config), "--snakefile", str(bundle.SNAKEFILE)]
    if not any(re.match("-[a-z]*[cj]|--cores|--jobs|--profile", word) for word in given):
        words = ["--cores", "all", *words]
    shows_progress = not {"--quiet", "-q"} & set(given)
    with nullcontext() if "--verbose" in given else quiet_snakemake(shows_progress):
        snakemake([*words, *(word for word in given if word != "--verbose")])


def _with_profiles(words: Sequence[str]) -> list[str]:
    """Snakemake's options with each profile as a full path. "slurm" is the one that rsaflow has."""
    words = [w for word in words for w in re.split("(?<=^--profile)=", word)]
    for i in (i + 1 for i, word in enumerate(words[:-1]) if word == "--profile"):
        found = [path for path in (Path(words[i]), bundle.PROFILES / words[i]) if path.is_dir()]
        words[i] = str(found[0].absolute()) if found else words[i]
    return words
