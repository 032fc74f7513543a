"""Run one job, and vouch that its results follow from what its fingerprint says."""

import logging
import shutil
from pathlib import Path

from rsa_core.base import InputError
from rsa_core.io.files import read_json
from rsaflow.calls import Call, Workspace, unpacked
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums, stamp
from rsaflow.store.code import code_digest
from rsaflow.store.entries import making
from rsaflow.store.locks import lock, locked

AGAIN = "changed while the workflow ran. Give the same command again."


def run_job(entry: Path, threads: int) -> None:
    """Make a cache entry from the job file of its name."""
    output = entry.parents[2]
    job = read_json(output / layout.JOB.format(key=entry.name))
    if code_digest(job["modules"]) != job["code"]:
        raise InputError(f"The installation of rsaflow {AGAIN}")
    checksums = Checksums(output)
    stamps = {Path(path): stamp(Path(path)) for path in job["versions"]}
    for (path, (_, mark)), version in zip(stamps.items(), job["versions"].values(), strict=True):
        if version != mark and version != checksums.version(path):
            raise InputError(f"{path} {AGAIN}")
        checksums.of(path, version)
    step = Call(**unpacked(job["call"], list(map(Path, job["files"]))))
    checkpoints = output / layout.ENTRY.format(rule="checkpoints", key=entry.name)
    with making(entry, checksums) as folder:
        step(Workspace(folder, threads, checkpoints))
        if changed := [path for path, before in stamps.items() if stamp(path) != before]:
            shutil.rmtree(checkpoints, ignore_errors=True)
            raise InputError(f"{changed[0]} {AGAIN}")
    shutil.rmtree(checkpoints, ignore_errors=True)


def main(folder: str, log_file: str, threads: str) -> int:
    """Progress goes to the terminal. An error goes to the log, which the run shows as it ends."""
    entry, log = Path(folder), logging.getLogger("rsa_core")
    terminal, file = logging.StreamHandler(), logging.FileHandler(log_file, "w", "utf-8", True)
    terminal.addFilter(lambda record: record.levelno < logging.ERROR)
    for handler in (terminal, file):
        job = {"job": f"{entry.parent.name} {entry.name.rpartition('_')[0]}"}
        handler.setFormatter(logging.Formatter("{job}: {message}", style="{", defaults=job))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        lock(entry.parents[2], "jobs", shared=True, wait=True)
        with locked(entry.parents[2], entry.name):
            if not entry.exists():  # participants that run side by side share their models' jobs
                run_job(entry, int(threads))
    except (InputError, OSError) as error:
        log.error(f"Error: {error}")
    except MemoryError:
        log.error("Error: there is not enough memory. Run fewer jobs at once, or ask for more.")
    except Exception:
        log.exception("Error: this is a fault in rsaflow. Please report it.")
    else:
        return 0
    return 1
