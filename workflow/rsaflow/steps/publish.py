"""Cached results, to their readable names; with a record of how they were made."""

import logging
import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from rsa_core import __version__
from rsa_core.io.files import FORMAT_VERSION, as_json, read_json
from rsaflow.calls import Workspace
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums
from rsaflow.store.manifest import NewResult, publish

DATASET_FILES = (layout.DESCRIPTION, ".bidsignore")
PROVENANCE_FILES = ("provenance/config.json", "provenance/inputs.tsv", "provenance/software.json")
DESCRIPTION = {
    "Name": "Representational similarity analysis",
    "BIDSVersion": "1.11.0",
    "DatasetType": "derivative",
    "GeneratedBy": [{"Name": "rsaflow", "Version": __version__}],
}
NOT_BIDS = "cache figures group kept logs models power provenance quality rdm searchlight *.html *.md *.bib"
IN_SNAKEMAKES_REPORT = {"Figures": (".png",), "Tables": ("_models.tsv", "_pairs.tsv", "_peaks.tsv")}


@dataclass(frozen=True)
class Result:
    file: Path | None  # None for those that this step writes
    origin: str = ""
    sources: list[str] | None = None  # for a sidecar


def run(
    job: Workspace,
    config: str,
    results: dict[str, Result],
    settings: dict[str, Any],
    inputs: list[str],
    after: list[Path],
) -> None:
    """`after` names the jobs that the target asks for, whether or not they have results."""
    output = job.folder.parents[2]
    texts = {
        layout.DESCRIPTION: as_json(DESCRIPTION),
        ".bidsignore": NOT_BIDS.replace(" ", "\n") + "\n",
    }
    if PROVENANCE_FILES[0] in results:
        provenance = as_json(settings), _checksums(inputs, output), _software(settings["seed"])
        texts |= zip(PROVENANCE_FILES, provenance, strict=True)
    for name, result in results.items():
        if result.file and result.sources is not None:
            texts[name] = as_json(read_json(result.file) | {"Sources": result.sources})
    contents = {
        name: NewResult(
            result.file if result.file and name not in texts else texts[name].encode(),
            result.origin,
        )
        for name, result in results.items()
    }
    for note in publish(output, config, contents):
        logging.getLogger("rsa_core").warning(note)
    for category, endings in IN_SNAKEMAKES_REPORT.items():
        (job.folder / category).mkdir()
        for name in (name for name in results if name.endswith(endings)):
            shutil.copy(output / name, job.folder / category)


def _checksums(inputs: list[str], output: Path) -> str:
    """Large files are listed once a job has read them."""
    checksums = Checksums(output)
    read = (path for path in map(Path, inputs) if checksums.is_known(path))
    return "path\tsha256\n" + "".join(f"{path}\t{checksums.of(path)}\n" for path in read)


def _software(seed: int) -> str:
    about = {"FormatVersion": FORMAT_VERSION, "Seed": seed, "Folder": Path.cwd()}
    about |= {"Python": platform.python_version(), "Platform": platform.platform()}
    packages = sorted(
        (metadata["Name"], metadata["Version"])
        for metadata in (d.metadata for d in distributions())
    )
    return as_json(about | {"Packages": dict(packages)})
