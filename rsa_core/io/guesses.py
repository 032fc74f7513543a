"""What readers had to guess about a table. It is logged, at level DEBUG of "rsa_core.guesses"."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

log = logging.getLogger("rsa_core.guesses")


def guess(path: Path, what: str, answer: str) -> None:
    log.debug("%s: %s %s", path, what, answer)


class _Record(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.guesses: dict[Path, dict[str, str]] = defaultdict(dict)

    def emit(self, record: Any) -> None:
        path, what, answer = record.args
        self.guesses[path][what] = answer


@contextmanager
def recorded_guesses() -> Iterator[dict[Path, dict[str, str]]]:
    """The last answers for each table that the block reads."""
    record, level = _Record(), log.level
    log.addHandler(record)
    log.setLevel(logging.DEBUG)
    try:
        yield record.guesses
    finally:
        log.removeHandler(record)
        log.setLevel(level)
