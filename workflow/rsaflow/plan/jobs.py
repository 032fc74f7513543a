"""Jobs, and the files that describe them to Snakemake and to the steps.

A job's file is one of its inputs. It is dated long ago while the job's receipt is current, and now
when it is not, so Snakemake reruns just the jobs whose settings, data or code have changed.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from rsa_core.io.files import reading, write_text
from rsaflow.store.receipts import Receipt, checksum

PACKAGE = Path(__file__).parents[1]
LONG_AGO = 1_000_000_000, 1_000_000_000


@dataclass(frozen=True)
class Job:
    step: str  # a module of rsaflow.steps
    arguments: dict[str, Any]  # of its `run`
    needs: list[Path]  # results of other jobs
    reads: list[Path]  # the user's files
    subject: str | None  # if it is about one alone


class JobFiles:
    """Saves jobs, each after those that it needs."""

    def __init__(self, output: Path) -> None:
        self.prefix = str(output / "_")[:-1]
        self.tickets: dict[Path, str] = {}  # by job file
        self._maker: dict[str, str] = {}  # the ticket of each result
        self._renewed: dict[str, str] = {}  # the present ticket for each former one
        self._checksum = cache(checksum)

    def save(self, job: Job, path: Path) -> None:
        arguments, files = to_jsonable_python(job.arguments), list(map(str, job.reads))
        names = {file: f"{i}/{Path(file).name}" for i, file in enumerate(files)}
        recipe = _digest([job.step, self._portable(arguments, names), _code_digest(job.step)])
        after = list(dict.fromkeys(self._maker[str(need)] for need in job.needs))
        ticket = self.tickets[path] = _digest([recipe, after, files, list(map(_stamp, job.reads))])
        for key in arguments.keys() & {"files"} | {k for k in arguments if k.startswith("out")}:
            own = arguments[key]["paths"] if key == "files" else arguments[key]
            self._maker |= dict.fromkeys(_strings(own), ticket)
        content = {"step": job.step, "arguments": arguments, "files": files}
        content |= {"ticket": ticket, "recipe": recipe, "after": after}
        text = json.dumps(content, indent=None if len(after) > 20 else 1)
        if not path.exists() or path.read_text("utf-8") != text:
            write_text(path, text)
        os.utime(path, LONG_AGO if self._current(Receipt(path), content) else None)

    def _current(self, receipt: Receipt, job: dict[str, Any]) -> bool:
        old = receipt.content
        published = (name for name in old["outputs"] if not name.startswith("cache/"))
        if not old["ticket"] or not all((receipt.output / name).exists() for name in published):
            return False
        if old["ticket"] == job["ticket"] or self._renew(receipt, job):
            self._renewed |= dict.fromkeys(receipt.content["former"], job["ticket"])
            return True
        return False

    def _renew(self, receipt: Receipt, job: dict[str, Any]) -> bool:
        """Give a receipt the new ticket, if its inputs were only touched or moved."""
        old = receipt.content
        after, sums = [self._renewed.get(t, t) for t in old["after"]], list(old["inputs"].values())
        if (old["recipe"], after, len(sums)) != (job["recipe"], job["after"], len(job["files"])):
            return False
        if any(self._checksum(file) != own for file, own in zip(job["files"], sums, strict=True)):
            return False
        receipt.close(job, sums)
        return True

    def _portable(self, value: Any, names: Mapping[str, str]) -> Any:
        """Arguments without the places of the output folder and of the user's files."""
        if isinstance(value, str):
            return names.get(value) or value.removeprefix(self.prefix)
        if isinstance(value, dict):
            return {key: self._portable(own, names) for key, own in value.items()}
        return [self._portable(own, names) for own in value] if isinstance(value, list) else value


def _strings(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        return [
            s
            for own in (value.values() if isinstance(value, dict) else value)
            for s in _strings(own)
        ]
    return [value] * isinstance(value, str)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]


def _stamp(path: Path) -> tuple[int, int, int]:
    with reading(path, "a file"):
        status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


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
    found = list(file.parent.glob(f"{file.stem}.*"))  # with its templates
    for module, names in re.findall(r"from rsa_core([\w.]*) import (.*)", file.read_text("utf-8")):
        base = PACKAGE.joinpath(*module.split("."))
        found += [base.with_suffix(".py"), *(base / f"{n}.py" for n in re.findall(r"\w+", names))]
    return [path for path in found if path.is_file()]
