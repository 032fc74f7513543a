"""Locks on an output folder. The system frees them when their process ends, however it ends."""

import errno
import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rsa_core.base import InputError
from rsaflow.store.layout import safe

FOLDER = "cache/locks"
_held: dict[Path, IO[str]] = {}


def lock(output: Path, name: str, shared: bool = False, wait: bool = False) -> bool:
    """Take a lock, or change its kind, until this process ends. False if another has it."""
    path = output.resolve() / FOLDER / name
    if path not in _held:
        path.parent.mkdir(parents=True, exist_ok=True)
        _held[path] = path.open("a+")
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(_held[path], kind if wait else kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):  # it has no locks
            raise
    return True


@contextmanager
def locked(output: Path, name: str) -> Iterator[None]:
    """Wait for a lock, and hold it for a block."""
    lock(output, name, wait=True)
    try:
        yield
    finally:
        _held.pop(output.resolve() / FOLDER / name).close()


def take_folder(output: Path, subjects: list[str] | None) -> None:
    """A run has the folder to itself, unless it is for some participants and has just those."""
    theirs = (lock(output, f"sub-{safe(subject)}") for subject in subjects or ())
    if not (lock(output, "run", shared=bool(subjects)) and all(theirs)):
        raise InputError(
            f"Another run is writing to {output}. Wait for it to end, or choose another output."
        )
    if not subjects and not lock(output, "jobs"):
        logging.getLogger("rsaflow").warning("Waiting for the jobs of a run that was stopped.")
        lock(output, "jobs", wait=True)
    lock(output, "jobs", shared=True, wait=True)
