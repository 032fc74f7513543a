"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import nibabel as nib
import numpy as np

BIN = Path(sys.executable).parent
AFFINE = np.diag([2.0, 2, 2, 1])
BRAIN = (97, 115, 97), (35.5, 45, 35.1)  # a 2 mm grid, and radii that give 235,000 voxels


@dataclass
class Cells:
    """A row of any table."""

    HEADER: tuple
    cells: list
    agrees: bool = True

    def __str__(self):
        return f"| {' | '.join(self.cells)} |"


@dataclass
class Cost:
    """The time and memory of a large job, beside its goal."""

    HEADER = "Job", "Time", "Peak memory", "Goal"

    job: str
    time: float
    peak_gb: float
    goal: str
    agrees: bool = True

    def __str__(self):
        return f"| {self.job} | {seconds(self.time)} | {self.peak_gb:.2f} GB | {self.goal} |"


@dataclass
class Row:
    HEADER = "Workload", "rsaflow", "Peer", "Ratio", "Target", "Agreement"

    workload: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    agreement: str
    agrees: bool

    def __str__(self):
        ratio = self.theirs / self.ours
        cells = [
            self.workload,
            seconds(self.ours),
            f"{self.peer}, {seconds(self.theirs)}",
            f"{ratio:,.{int(ratio < 100) + int(ratio < 3)}f}×",
            f"{self.target:,}×" if self.target else "",
            self.agreement + ("" if self.agrees else " DISAGREES"),
        ]
        return f"| {' | '.join(cells)} |"


def seconds(value):
    unit, factor = ("s", 1) if value >= 0.1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{value * factor:.3g}'):,g} {unit}"


def timed(function, repeats=3, clock=time.process_time):
    """The result, and the least CPU time of some calls. The first serves as the warm-up."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = function()
        times.append(clock() - start)
    return result, min(times)


def measured(*words):
    """The wall time of a command, and the peak megabytes of its largest process."""
    return in_new_process(_measured, words)  # a command inherits its parent's peak


def _measured(words):
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, words
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def peak_gb():
    """This process's peak resident memory, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def ellipsoid(shape, radii):
    places = np.moveaxis(np.indices(shape), 0, -1) - (np.array(shape) - 1) / 2
    return nib.Nifti1Image((np.linalg.norm(places / radii, axis=-1) <= 1).astype("u1"), AFFINE)
