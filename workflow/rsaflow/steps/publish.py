"""Cached results, to their readable names; with a record of how they were made."""

import logging
import platform
import shutil
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from rsa_core import __version__
from rsa_core.io.files import FORMAT_VERSION, as_json
from rsaflow.calls import Workspace
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums
from rsaflow.store.layout import PROVENANCE
from rsaflow.store.manifest import NewResult, publish
from rsaflow.store.sidecars import with_sources

DESCRIPTION = {
    "Name": "Representational similarity analysis",
    "BIDSVersion": "1.11.0",
    "DatasetType": "derivative",
    "GeneratedBy": [{"Name": "rsaflow", "Version": __version__}],
}
NOT_BIDS = "cache figures group kept logs models power provenance quality rdm searchlight"
DATASET = {
    layout.DESCRIPTION: as_json(DESCRIPTION),
    layout.BIDS_IGNORE: "\n".join([*NOT_BIDS.split(), "*.html", "*.md", "*.bib", "*.xlsx", ""]),
}
IN_SNAKEMAKES_REPORT = {"Figures": (".png",), "Tables": ("_models.tsv", "_pairs.tsv", "_peaks.tsv")}


@dataclass
class Result:
    file: Path | None  # None for those that this step writes
    sources: list[str] | None = None  # for a sidecar
    origin: str = ""  # a digest of all that its content follows from
    notes: list[str] = field(default_factory=list)  # for a sidecar: what the plan left out


About = tuple[str, dict[str, Any], list[str]]  # a config's name, its settings, and the user's files


def run(job: Workspace, results: dict[str, Result], about: About, after: list[Path]) -> None:
    """`after` names the jobs that the target asks for, whether or not they have results."""
    output, (config, settings, inputs) = job.folder.parents[2], about
    texts, new = dict(DATASET), {}
    if PROVENANCE[0] in results:
        provenance = as_json(settings), _checksums(inputs, output), _software(settings["seed"])
        texts |= zip(PROVENANCE, provenance, strict=True)
    for name, result in results.items():
        content = result.file or texts[name].encode()
        if result.file and result.sources is not None:
            content = with_sources(result.file, result.sources, result.notes)
        new[name] = NewResult(content, result.origin)
    for note in publish(output, config, new):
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
    installed = (distribution.metadata for distribution in distributions())
    return as_json(about | {"Packages": dict(sorted((p["Name"], p["Version"]) for p in installed))})
