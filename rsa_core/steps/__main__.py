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


def main(job_file: str, log_file: str, threads: str = "1") -> int:
    job = json.loads(Path(job_file).read_text("utf-8"))
    run, arguments = import_module(f"rsa_core.steps.{job['step']}").run, job["arguments"]
    name = f"{job['step']} {Path(job_file).stem}"
    if "threads" in inspect.signature(run).parameters:
        arguments["threads"] = threads
    log.addHandler(logging.FileHandler(log_file, "w", "utf-8"))
    for handler in log.handlers:
        handler.setFormatter(
            logging.Formatter("{job}: {message}", style="{", defaults={"job": name})
        )
    try:
        validate_call(run)(**arguments)
    except (InputError, OSError) as error:
        log.error(f"Error: {error}")
    except Exception:
        log.exception("Error: this is a fault in rsaflow. Please report it.")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
