"""A digest of the code that a job runs."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import rsa_core
from rsaflow.store.checksums import digest
from rsaflow.store.sidecars import LIBRARIES, versions

PACKAGES = {"rsa_core": Path(rsa_core.__file__).parent, "rsaflow": Path(__file__).parents[1]}
TEMPLATES = (".bib", ".html", ".css", ".js", ".explorer.js", ".viewer.js")  # beside a module
IMPORT = re.compile(r"from (rsa_core|rsaflow)([\w.]*) import (\([^)]*|.*)")


def code_digest(modules: Iterable[str]) -> str:
    """Of some modules, ours that they import, their templates, and the libraries' versions."""
    return _code_digest(frozenset(modules))


@cache
def _code_digest(modules: frozenset[str]) -> str:
    contents: dict[Path, str] = {}
    waiting = [_file(module) for module in modules]
    while waiting:
        if (file := waiting.pop()) not in contents:
            contents[file], uses = _read(file)
            waiting += uses
    return digest([sorted(contents.values()), versions(*LIBRARIES)])


def _file(module: str) -> Path:
    package, *parts = module.split(".")
    return PACKAGES[package].joinpath(*parts).with_suffix(".py")


@cache
def _read(file: Path) -> tuple[str, list[Path]]:
    """A file's checksum, and the files that it uses."""
    content = file.read_bytes()
    uses = [file.with_suffix(ending) for ending in TEMPLATES]
    for package, module, names in IMPORT.findall(content.decode()):
        uses.append(_file(package + module))
        for name in re.findall(r"\w+", names):  # of a package: a module, or what its top defines
            submodule = _file(f"{package}{module}.{name}")
            uses.append(submodule if submodule.is_file() else submodule.with_stem("__init__"))
    return hashlib.sha256(content).hexdigest(), [path for path in uses if path.is_file()]
