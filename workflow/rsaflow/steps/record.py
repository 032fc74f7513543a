"""The last job of a run: check that its results are current, and record how they were made."""

import platform
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from rsa_core import __version__
from rsa_core.base.errors import InputError, listing
from rsa_core.io.files import FORMAT_VERSION, as_json, write_text
from rsaflow.store.receipts import Receipt
from rsa_core.io.tables import write_table

NOT_BIDS = (
    "cache/",
    "figures/",
    "group/",
    "logs/",
    "power/",
    "provenance/",
    "quality/",
    "rdm/",
    "searchlight/",
)
DESCRIPTION = {
    "Name": "Representational similarity analysis",
    "BIDSVersion": "1.11.0",
    "DatasetType": "derivative",
    "GeneratedBy": [{"Name": "rsaflow", "Version": __version__}],
}


def run(
    settings: dict[str, Any],
    tickets: dict[str, str],
    results: list[Path],
    complete: bool,
    out: Path,
) -> None:
    """`tickets` are those of the plan's jobs: all of them if it is `complete`."""
    folder = out.parents[2]
    jobs = {str(path.relative_to(folder)) for path in folder.glob("cache/jobs/*/*.json")}
    receipts = {job: Receipt(folder / job).content for job in (jobs if complete else tickets)}
    current = [own for job, own in receipts.items() if own["ticket"] == tickets.get(job, "")]
    kept = {name for own in current for name in own["outputs"]}
    if stale := [path for path in results if str(path.relative_to(folder)) not in kept]:
        raise InputError(f"{listing(stale)} is from other settings. Run again with --forceall.")
    write_text(folder / ".bidsignore", "\n".join([*NOT_BIDS, "*.html", "*.md", "*.bib", ""]))
    write_text(folder / "dataset_description.json", as_json(DESCRIPTION))
    if complete:
        for unfinished in folder.rglob(".partial-*"):
            unfinished.unlink(missing_ok=True)
        _write_provenance(folder / "provenance", settings, current)
    write_text(out, "")


def _write_provenance(
    folder: Path, settings: dict[str, Any], receipts: list[dict[str, Any]]
) -> None:
    inputs = {path: own for receipt in receipts for path, own in receipt["inputs"].items()}
    write_table(folder / "inputs.tsv", ["path", "sha256"], sorted(inputs.items()))
    write_text(folder / "config.json", as_json(settings))
    packages = dict(sorted((own.name, own.version) for own in distributions()))
    about = {"FormatVersion": FORMAT_VERSION, "Seed": settings["seed"], "Folder": Path.cwd()}
    about |= {"Python": platform.python_version(), "Platform": platform.platform()}
    write_text(folder / "software.json", as_json(about | {"Packages": packages}))
