"""A study of realistic size: the time to plan it, and each rule's memory beside its request.

All runs share one image. One subject's jobs run, and the others get links to the results.
"""

import json
import os
import re
import sys
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np

import rsa_core as rsa
from rsa_core.io.tables import write_table
from rsaflow.session import LAUNCH
from tests.benchmarks.timing import AFFINE, BIN, BRAIN, ellipsoid, in_new_process, measured, seconds
from tests.samples import labels
from tests.workflow.running import build_here

SPACE = "space-MNI152NLin2009cAsym"
CONFIG = {
    "data": {"confirm": "copies", "bids": "bids"},
    "glm": {"confounds": []},
    "rois": {"atlas": {"atlas": "400.nii.gz"}},
    "models": {f"m{i}": {"rdm": f"m{i}.tsv"} for i in range(10)},
    "analyses": {
        "main": {},
        "maps": {"searchlight": {}, "models": ["m0"], "n_permutations": 500, "n_bootstrap": 2},
    },
}


@dataclass
class Step:
    HEADER = "Step", "Threads", "Wall time", "Peak memory", "Request"

    name: str
    threads: int
    time: float
    peak_mb: float
    request_mb: float | None = None

    @property
    def agrees(self):
        return self.peak_mb < (self.request_mb or np.inf)

    def __str__(self):
        request = f"{self.request_mb / 1e3:.2f} GB" if self.request_mb else ""
        return (
            f"| {self.name} | {self.threads} | {seconds(self.time)} | {self.peak_mb / 1e3:.2f} GB "
            f"| {request} |"
        )


def write_files():
    rng, mask = np.random.default_rng(0), ellipsoid(*BRAIN)
    inside = mask.get_fdata() > 0
    mask.to_filename("mask.nii.gz")
    bold = np.zeros((*BRAIN[0], 300), np.int16, order="F")
    bold[inside] = rng.integers(950, 1050, (inside.sum(), 300), np.int16)
    nib.Nifti1Image(bold, AFFINE).to_filename("bold.nii.gz")
    for n in (400, 1000):
        parcels = np.zeros(BRAIN[0], np.int16)
        parcels[inside] = 1 + np.arange(inside.sum()) * n // inside.sum()
        nib.Nifti1Image(parcels, AFFINE).to_filename(f"{n}.nii.gz")
    for name in CONFIG["models"]:
        rsa.write_rdms(rsa.RDMs(rng.random(4186), labels(92)), f"{name}.tsv")


def add_subjects(numbers):
    for subject, run in ((s, r) for s in numbers for r in range(8)):
        name = f"sub-{subject:03}/func/sub-{subject:03}_task-x_run-{run}"
        order = np.random.default_rng([subject, run]).permutation(labels(92))
        rows = zip(6.2 * np.arange(92), [2] * 92, order, strict=True)
        write_table(Path(f"bids/{name}_events.tsv"), ["onset", "duration", "trial_type"], rows)
        link("bold.nii.gz", f"bids/derivatives/fmriprep/{name}_{SPACE}_desc-preproc_bold.nii.gz")
        link("mask.nii.gz", f"bids/derivatives/fmriprep/{name}_{SPACE}_desc-brain_mask.nii.gz")
    Path("bids/task-x_bold.json").write_text('{"RepetitionTime": 2}')


def link(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    os.link(source, target)


def run_jobs():
    (build := build_here(".", CONFIG)).save()
    steps, by_subject = {}, {}
    for job in build.jobs.values():
        if job.subject:
            by_subject.setdefault((job.rule, job.subject), []).append(job)
        if job.subject in (None, "000"):
            threads, base, each, _ = job.cost.request()
            threads = min(threads, 2)
            cost = measured(sys.executable, *LAUNCH, build.entry(job), "log", str(threads))
            steps.setdefault(job.rule, Step(job.rule, threads, *cost, base + each * threads))
        else:
            first = by_subject[job.rule, "000"][len(by_subject[job.rule, job.subject]) - 1]
            for file in build.entry(first).iterdir():
                link(file, build.entry(job) / re.sub(r"\b000(?=[_,])", job.subject, file.name))
    return steps.values()


def rows():
    with TemporaryDirectory() as folder, chdir(folder):
        in_new_process(write_files)
        add_subjects(range(30))
        yield from run_jobs()
        add_subjects(range(30, 200))
        large = CONFIG | {"output": "large", "rois": {"atlas": {"atlas": "1000.nii.gz"}}}
        Path("large.yaml").write_text(
            json.dumps(large | {"analyses": {"main": {"searchlight": {}}}})
        )
        yield Step("check: 200 subjects", 1, *measured(BIN / "rsaflow", "check", "large.yaml"))
        dry = BIN / "rsaflow", "run", "large.yaml", "--dry-run", "--quiet", "all"
        yield Step("dry run: 200 subjects, 1,000 parcels", 1, *measured(*dry))
