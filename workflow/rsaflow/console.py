"""What the terminal shows of a run: its progress, while Snakemake's account goes to a log."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from typing import Any, TextIO

from rsaflow.store import layout

EVERY_S = 60  # the longest silence while jobs end


class Console(logging.Handler):
    """Snakemake writes its account here. That is held back until it is clear that jobs will run."""

    def __init__(self, shows_progress: bool) -> None:
        super().__init__()
        self.terminal, self.shows_progress = sys.stderr, shows_progress
        self.account: TextIO = StringIO()
        self.errors: list[str] = []
        self._running: dict[int, str] = {}
        self._shown, self._tenths = time.monotonic(), 0

    def write(self, text: str) -> None:
        self.account.write(text)

    def flush(self) -> None:
        self.account.flush()

    def emit(self, record: Any) -> None:
        event = getattr(record, "event", "")
        if hasattr(record, "output") and isinstance(self.account, StringIO) and not event:
            (path := record.output / layout.ACCOUNT).parent.mkdir(exist_ok=True)
            held, self.account = self.account.getvalue(), path.open("a", encoding="utf-8")
            self.write(held)
        elif record.name == "rsaflow":
            self._say(record.getMessage())
        elif "on user request" in record.getMessage():
            self._say("Interrupted. Give the same command again to go on.")
        elif event == "job_info":
            self._running[record.jobid] = record.rule_name
        elif event == "job_finished":
            self._running.pop(record.job_id, None)
        elif event == "progress" and self.shows_progress:
            self._progress(record.done, record.total)
        elif event in ("job_error", "group_error"):
            rule = self._running.pop(getattr(record, "jobid", -1), "a subject")
            self._say(f"A job of {rule} failed. Snakemake's account is in {self.account.name}")
            self.errors = [""]
        elif record.levelno >= logging.ERROR:
            self.errors.append(record.getMessage())

    def _progress(self, done: int, total: int) -> None:
        if 10 * done // total > self._tenths or time.monotonic() > self._shown + EVERY_S:
            self._shown, self._tenths = time.monotonic(), 10 * done // total
            rules = ", ".join(dict.fromkeys(self._running.values()))
            self._say(f"{done} of {total} jobs done" + (f"; running {rules}" if rules else ""))

    def _say(self, line: str) -> None:
        print(line, file=self.terminal, flush=True)


@contextmanager
def quiet_snakemake(shows_progress: bool) -> Iterator[None]:
    """If no job is to run, as for --dry-run or a mistaken option, the account is shown."""
    console = Console(shows_progress)
    for name in ("snakemake", "rsaflow"):
        logging.getLogger(name).addHandler(console)
    logging.getLogger("rsaflow").setLevel(logging.INFO)
    try:
        with redirect_stderr(console):  # type: ignore[type-var]
            yield
    except SystemExit as end:
        if isinstance(end.code, str):  # our own message says all
            raise
        if isinstance(console.account, StringIO):
            sys.stderr.write(console.account.getvalue() or "\n".join([*console.errors, ""]))
        elif end.code and "" not in console.errors:  # or else the failed jobs' logs say more
            print(*console.errors, sep="\n", file=sys.stderr)
        raise
    finally:
        for thread in threading.enumerate():  # its scheduler's, which would add a second's wait
            if isinstance(thread, threading.Timer):
                thread.cancel()
