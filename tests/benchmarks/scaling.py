"""Every step and interface on a small study, a usual one, and ten times that along each axis."""

import json
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import rsa_core as rsa
from rsa_core.io.map_files import as_nifti
from rsa_core.simulate import Simulation, Truth, simulate_study
from rsaflow import bundle
from rsaflow.plan.schedule import with_needs
from rsaflow.runner import run_job
from tests.benchmarks.timing import BIN, Cells, in_new_process, measured, timed
from tests.samples import labels
from tests.workflow.running import build_here

SMALL = {"conditions": 7, "subjects": 4, "runs": 4, "voxels": 500, "regions": 2, "models": 2}
USUAL = {"conditions": 29, "subjects": 7, "runs": 5, "voxels": 3000, "regions": 7, "models": 4}
SHAPES = {"Small": SMALL, "Usual": USUAL} | {
    f"10× {axis}": USUAL | {axis: 10 * n} for axis, n in USUAL.items()
}
EXTRAS = {"split_half": {}, "between_regions": {}, "identification": {}, "power": {"studies": 4}}


def write_study(conditions, subjects, runs, voxels, regions, models):
    rng, side = np.random.default_rng(0), (voxels * 6 / np.pi) ** (1 / 3)
    names, ids = [f"m{i}" for i in range(models)], [f"{s + 1:02}" for s in range(subjects)]
    for name in names:
        model = rsa.feature_model(rng.normal(size=(conditions, 3)), labels(conditions))
        rsa.write_rdms(model, f"{name}.tsv")
    shape = round(0.9 * side), round(1.2 * side), round(side / 1.08)
    design = Simulation(subjects, runs, 1, shape, trial_s=4, duration_s=2)
    simulate_study(Path("bids"), {"ball": Truth(model, (0, 0, 0), 12)}, design)
    inside = design.brain.data
    parcels = inside * (1 + (inside.cumsum().reshape(shape) - 1) * regions // inside.sum())
    as_nifti(design.brain._replace(data=parcels.astype("i2"))).to_filename("atlas.nii.gz")
    people = pd.DataFrame({"subject": ids, "age": rng.integers(20, 70, subjects)})
    people.to_csv("bids/participants.tsv", sep="\t", index=False)
    main = {"models": names, "searchlight": {}, "n_permutations": 300, "covariates": ["age"]}
    main |= EXTRAS | {"decoding": {"n_permutations": 20}}
    config = {"data": {"bids": "bids"}, "rois": {"atlas": {"atlas": "atlas.nii.gz"}}}
    config["models"] = {name: {"rdm": f"{name}.tsv"} for name in names}
    config["models"]["mix"] = {"weighted": names}
    config["analyses"] = {"main": main, "fitted": {"models": ["mix"], "n_bootstrap": 100}}
    Path("study.yaml").write_text(json.dumps(config))


def in_python():
    """The CPU time of each step's jobs, all in this process."""
    times, config = Counter(), json.loads(Path("study.yaml").read_text())
    build, times["check"] = timed(lambda: build_here(".", config), 1)
    build.save()
    needed = with_needs([build.publishers["report"]])
    for job in (job for job in build.jobs.values() if job in needed):
        step = "figures" if job.rule.startswith("draw_") else job.rule.removesuffix("_subject")
        times[step] += timed(lambda job=job: run_job(build.entry(job), 1), 1)[1]
    return times, len(needed)


def rows():
    columns = {}
    commands = {
        "`rsaflow run`": [BIN / "rsaflow", "run", "study.yaml"],
        "`snakemake`": [BIN / "snakemake", "-s", bundle.SNAKEFILE, "--configfile", "study.yaml"],
    }
    for name, shape in SHAPES.items():
        with TemporaryDirectory() as folder, chdir(folder):
            in_new_process(write_study, *shape.values())
            times, n_jobs = in_new_process(in_python)
            times["All, in Python"] = sum(times.values())
            cells = columns[name] = {step: f"{time:.1f}" for step, time in times.items()}
            for label, words in list(commands.items())[: 1 if "×" in name else 2]:
                shutil.rmtree("results")
                time, peak_mb = measured(*words, "--cores", "2", "--quiet", "all")
                cells[f"{label}, wall time"] = f"{time:.1f}"
            cells |= {"Jobs": f"{n_jobs:,}", "Largest job, GB": f"{peak_mb / 1e3:.2f}"}
    for step in columns["Usual"]:
        yield Cells(("Seconds", *columns), [step, *(c.get(step, "") for c in columns.values())])
