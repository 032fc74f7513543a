"""The cache. A job's results are a folder, named by the job's fingerprint, and never changed."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rsa_core.base import InputError
from rsa_core.io.files import read_json
from rsaflow.store.checksums import Checksums

CONTENTS = ".contents.json"  # the checksum of each file


@contextmanager
def making(entry: Path, checksums: Checksums) -> Iterator[Path]:
    """An empty folder, which becomes `entry` if the block succeeds."""
    folder = entry.with_name(f".partial-{entry.name}")
    shutil.rmtree(folder, ignore_errors=True)  # of a job that was killed
    folder.mkdir(parents=True)
    try:
        yield folder
        files = (path for path in folder.rglob("*") if path.is_file())
        contents = {str(path.relative_to(folder)): checksums.of(path) for path in files}
        (folder / CONTENTS).write_text(json.dumps(contents))
        checksums.save()
        folder.rename(entry)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_whole(entry: Path, checksums: Checksums) -> bool:
    """Whether an entry is there, and as its job left it."""
    try:
        contents = read_json(entry / CONTENTS)
        return all(checksums.of(entry / name) == content for name, content in contents.items())
    except InputError:
        return False
