"""Run one job: python -m rsa_core.steps JOB_FILE LOG_FILE [THREADS]."""

import inspect
import json
import logging
import sys
from importlib import import_module
from pathlib import Path

from pydantic import validate_call

from rsa_core.errors import InputError
from rsa_core.progress import log


def run_job(file: Path, threads: int) -> None:
    job = json.loads(file.read_text("utf-8"))
    run, arguments = import_module(f"rsa_core.steps.{job['step']}").run, job["arguments"]
    if "threads" in inspect.signature(run).parameters:
        arguments["threads"] = threads
    validate_call(run)(**arguments)


def main(job_file: str, log_file: str, threads: str = "1") -> int:
    name = f"{Path(job_file).parent.name} {Path(job_file).stem}"
    log.addHandler(logging.FileHandler(log_file, "w", "utf-8"))
    for handler in log.handlers:
        handler.setFormatter(
            logging.Formatter("{job}: {message}", style="{", defaults={"job": name})
        )
    try:
        run_job(Path(job_file), int(threads))
    except (InputError, OSError) as error:
        log.error(f"Error: {error}")
    except Exception:
        log.exception("Error: this is a fault in rsaflow. Please report it.")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
