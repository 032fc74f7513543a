"""What each finished job was made from, so that no date has to be trusted.

A job's ticket is a digest of its recipe (step, arguments and code), of the sizes and dates of the
user's files that it reads, and of the tickets of the jobs before it. A result is current if its
receipt has the ticket of the present plan.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rsa_core.io.files import FORMAT_VERSION, reading, write_text


def checksum(path: str) -> str:
    with reading(Path(path), "a file"), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Receipt:
    """The receipt of the job that `job_file` describes. Its outputs are below the output folder."""

    def __init__(self, job_file: Path) -> None:
        self.output = job_file.parents[3]
        self.path = job_file.parents[2] / "receipts" / job_file.parent.name / job_file.name
        self.content: dict[str, Any] = {"ticket": None, "outputs": [], "ever": []}
        if self.path.exists():
            with reading(self.path, "JSON"):
                self.content = json.loads(self.path.read_text("utf-8"))

    def open(self, outputs: Iterable[str]) -> None:
        """Before a job: nothing is vouched for, but all that it ever wrote stays on record."""
        own = [str(Path(path).relative_to(self.output)) for path in outputs]
        ever = sorted({*self.content["ever"], *own})
        self._write({"ticket": None, "outputs": own, "ever": ever})

    def close(self, job: dict[str, Any], checksums: list[str]) -> None:
        own = {key: job[key] for key in ("ticket", "recipe", "after")}
        own["former"] = [
            *self.content.get("former", [])[-8:],
            *filter(None, [self.content["ticket"]]),
        ]
        self._write(
            self.content | own | {"inputs": dict(zip(job["files"], checksums, strict=True))}
        )

    def _write(self, content: dict[str, Any]) -> None:
        self.content = content | {"format_version": FORMAT_VERSION}
        write_text(self.path, json.dumps(self.content))
