"""The JSON file beside each result. Publishing adds its `Sources`."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rsa_core import __version__
from rsa_core.io.files import FORMAT_VERSION, as_json, check_format, read_json

LIBRARIES = ("numpy", "scipy", "numba", "nibabel", "pandas")  # that numbers depend on


@cache
def versions(*packages: str) -> dict[str, str]:
    return {name: version(name) for name in packages}


def sidecar_of(path: Path) -> Path:
    return path.with_name(re.sub(r"(\.func|\.dscalar)?\.\w+(\.gz)?$", ".json", path.name))


def write_sidecar(
    path: Path, info: Mapping[str, Any], notes: Iterable[str] = (), **more: Any
) -> None:
    """Record beside `path` how it was made, and what was left out."""
    content = {"FormatVersion": FORMAT_VERSION, "Settings": info, "Notes": list(notes), **more}
    content["SoftwareVersions"] = {"rsaflow": __version__} | versions(*LIBRARIES, "snakemake")
    sidecar_of(path).write_text(as_json(content), "utf-8")


def read_sidecar(path: Path) -> dict[str, Any]:
    content = read_json(sidecar_of(path))
    check_format(path, content["FormatVersion"])
    return content


def with_sources(sidecar: Path, sources: Iterable[object], notes: Iterable[str] = ()) -> bytes:
    content = read_json(sidecar)
    more = {"Notes": [*notes, *content["Notes"]], "Sources": list(sources)}
    return as_json(content | more).encode()
