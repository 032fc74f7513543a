"""Run one job: python -m rsa_core.steps JOB_FILE LOG_FILE [THREADS]."""

import inspect
import json
import sys
import traceback
from importlib import import_module
from pathlib import Path

from pydantic import validate_call

from rsa_core.errors import InputError


def main(job_file: str, log_file: str, threads: str = "1") -> int:
    job = json.loads(Path(job_file).read_text("utf-8"))
    run, arguments = import_module(f"rsa_core.steps.{job['step']}").run, job["arguments"]
    if "threads" in inspect.signature(run).parameters:
        arguments["threads"] = threads
    problem = ""
    try:
        validate_call(run)(**arguments)
    except (InputError, OSError) as error:
        problem = f"Error in {job['step']} for {Path(job_file).stem}: {error}\n"
    except Exception:
        problem = traceback.format_exc()
    sys.stderr.write(problem)
    Path(log_file).write_text(problem, "utf-8")
    return bool(problem)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
