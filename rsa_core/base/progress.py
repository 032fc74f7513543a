"""Progress on long computations, as plain lines at level INFO of the logger "rsa_core"."""

import logging
import time
from threading import Lock

EVERY_S = 10.0

log = logging.getLogger("rsa_core")


class Progress:
    """Call it with each amount of work done, from any thread. Short work prints nothing."""

    def __init__(self, task: str, total: int) -> None:
        self.task, self.total, self.done = task, total, 0
        self.printed = time.monotonic()
        self._first: tuple[float, int] | None = None  # the rate counts from here, after any set-up
        self._lock = Lock()

    def __call__(self, amount: int) -> None:
        with self._lock:
            self.done += amount
            now = time.monotonic()
            started, head_start = self._first = self._first or (now, self.done)
            has_rate = self.done > head_start and now - started > EVERY_S / 2
            if has_rate and now - self.printed >= EVERY_S:
                self.printed, share = now, self.done / self.total
                left = (now - started) * (self.total - self.done) / (self.done - head_start)
                wait = f"{left:.0f} s" if left < 120 else f"{left / 60:.0f} min"
                log.info(f"{self.task}: {share:.0%} of {self.total:,}, about {wait} left")
