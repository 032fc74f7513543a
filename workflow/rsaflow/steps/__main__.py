"""Run one job: python -m rsaflow.steps JOB_FILE LOG_FILE THREADS [OUTPUT ...]."""

import gc
import inspect
import json
import logging
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from pydantic import validate_call

from rsa_core.base.errors import InputError
from rsaflow.store.locks import lock
from rsaflow.store.receipts import Receipt, checksum
from rsa_core.base.progress import log


def run_job(file: Path, threads: int, outputs: Iterable[str] = ()) -> None:
    job, receipt = json.loads(file.read_text("utf-8")), Receipt(file)
    run, arguments = import_module(f"rsaflow.steps.{job['step']}").run, job["arguments"]
    if "threads" in inspect.signature(run).parameters:
        arguments["threads"] = threads
    receipt.open(outputs)
    checksums = list(map(checksum, job["files"]))
    validate_call(run)(**arguments)
    receipt.close(job, checksums)


def main(job_file: str, log_file: str, threads: str, *outputs: str) -> int:
    file = Path(job_file)
    log.addHandler(logging.FileHandler(log_file, "w", "utf-8"))
    for handler in log.handlers:
        name = {"job": f"{file.parent.name} {file.stem}"}
        handler.setFormatter(logging.Formatter("{job}: {message}", style="{", defaults=name))
    try:
        lock(file.parents[3], "jobs", shared=True, wait=True)
        run_job(file, int(threads), outputs)
    except (InputError, OSError) as error:
        log.error(f"Error: {error}")
    except MemoryError:
        log.error("Error: there is not enough memory. Run fewer jobs at once, or ask for more.")
    except Exception:
        log.exception("Error: this is a fault in rsaflow. Please report it.")
    else:
        return 0
    return 1


if __name__ == "__main__":
    # Searching the libraries for garbage, as they load and at exit, takes a quarter of a short job.
    gc.set_threshold(100_000)
    status = main(*sys.argv[1:])
    gc.freeze()
    sys.exit(status)
