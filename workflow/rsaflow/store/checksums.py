"""What files hold, without trusting their dates and without reading large ones again and again.

A stamp (name, size, dates and inode) changes whenever a file is written, whatever its dates are
then set to. So a large file's checksum is remembered under its stamp.
"""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from rsa_core.io.files import reading, write_text

SMALL_BYTES = 2**18  # files up to this size are read each time


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    with reading(path, "a file"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> tuple[int, str]:
    """A file's size, and its stamp."""
    with reading(path, "a file"):
        s = path.stat()
    return s.st_size, digest([path.name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino])


class Checksums:
    """The known stamps of an output folder. Each process adds a file of what it learns."""

    def __init__(self, output: Path) -> None:
        self.folder = output / "cache" / "checksums"
        self._known: dict[str, list[str]] = {}  # by stamp: size and name, checksum, version
        self._versions: dict[str, dict[str, str]] = defaultdict(dict)  # by the first two of those
        self._learnt: dict[str, list[str]] = {}
        for file in sorted(self.folder.glob("[!.]*.json")):
            with suppress(ValueError):  # what is lost is only worked out again
                self._known |= json.loads(file.read_bytes())
        for kind, content, version in self._known.values():
            if version:
                self._versions[kind].setdefault(content, version)

    def of(self, path: Path, version: str = "") -> str:
        """A file's SHA-256. For a job's input, give the `version` that the plan has for it."""
        size, mark = stamp(path)
        if size <= SMALL_BYTES:
            return checksum(path)
        _, content, known_version = self._known.get(mark) or ("", checksum(path), None)
        if known_version is None or (version and not known_version):
            self._known[mark] = self._learnt[mark] = [f"{size} {path.name}", content, version]
        return content

    def version(self, path: Path) -> str:
        """A name for an input's content: a small file's checksum, or a large one's first stamp.

        So new data are first read by the jobs that need them, side by side, and not by the plan. A
        file that may only have been moved or touched is read, and keeps its version if so.
        """
        size, mark = stamp(path)
        if size <= SMALL_BYTES:
            return checksum(path)
        if mark in self._known and (version := self._known[mark][2]):
            return version
        earlier = self._versions.get(f"{size} {path.name}")
        if earlier and (version := earlier.get(self.of(path), "")):
            self.of(path, version)
            return version
        return mark

    def is_known(self, path: Path) -> bool:
        size, mark = stamp(path)
        return size <= SMALL_BYTES or mark in self._known

    def save(self) -> None:
        if self._learnt:
            write_text(self.folder / f"{digest(self._learnt)}.json", json.dumps(self._learnt))
            self._learnt = {}
