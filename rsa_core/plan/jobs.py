"""Jobs, and the files that describe them to Snakemake and to the steps.

A job's file holds its arguments, the size and date of the user's files that it reads, and a digest
of the code that it runs. It is an input of the job and is rewritten only when it would change, so
a job reruns just when one of those does.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from rsa_core.io.files import reading, write_text

PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Job:
    step: str  # a module of rsa_core.steps
    arguments: dict[str, Any]  # of its `run`
    needs: list[Path]  # results of other jobs
    reads: list[Path]  # the user's files

    def save(self, path: Path) -> None:
        content = {
            "step": self.step,
            "arguments": self.arguments,
            "files": {str(file): _stamp(file) for file in self.reads},
            "code": _code_digest(self.step),
        }
        text = to_json(content, indent=1).decode()
        if not path.exists() or path.read_text("utf-8") != text:
            write_text(path, text)


def distinct_files(paths: Iterable[Path | None]) -> list[Path]:
    return list(dict.fromkeys(path for path in paths if path))


def _stamp(path: Path) -> tuple[int, int]:
    with reading(path, "a file"):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


@cache
def _code_digest(step: str) -> str:
    """A digest of a step's module and of all the package's modules that it imports."""
    files, waiting = set(), [PACKAGE / "steps" / f"{step}.py"]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _uses(file)
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


@cache
def _uses(file: Path) -> list[Path]:
    found = list(file.parent.glob(f"{file.stem}.html"))  # its template
    for module, names in re.findall(r"from rsa_core([\w.]*) import (.*)", file.read_text("utf-8")):
        base = PACKAGE.joinpath(*module.split("."))
        found += [base.with_suffix(".py"), *(base / f"{n}.py" for n in re.findall(r"\w+", names))]
    return [path for path in found if path.is_file()]
