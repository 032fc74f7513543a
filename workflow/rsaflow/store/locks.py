"""Locks on an output folder. The system frees them when their process ends, however it ends."""

import errno
import fcntl
from pathlib import Path
from typing import IO

_held: dict[Path, IO[str]] = {}


def lock(output: Path, name: str, shared: bool = False, wait: bool = False) -> bool:
    """Take a lock, or change its kind, until this process ends. False if another has it."""
    path = output.resolve() / "cache" / "locks" / name
    if path not in _held:
        path.parent.mkdir(parents=True, exist_ok=True)
        _held[path] = path.open("a+")
    try:
        fcntl.flock(
            _held[path], (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait)
        )
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):  # it has no locks
            raise
    return True
