"""A small BIDS study with a config."""

import numpy as np
import yaml

import rsa_core as rsa
from rsa_core.io.tables import write_table
from rsa_core.simulate import Simulation, Truth, simulate_study
from tests.samples import labels

MODEL = rsa.feature_model(np.random.default_rng(0).normal(size=(6, 3)), labels(6))
CONFIG = {
    "data": {"bids": "bids"},
    "rois": {"ball": "bids/derivatives/rois/ball.nii.gz"},
    "models": {"a": {"rdm": "a.tsv"}, "b": {"rdm": "b.tsv"}, "c": {"rdm": "c.tsv"}},
    "analyses": {"main": {"n_bootstrap": 20}},
}


def write_study(folder, n_subjects, n_runs):
    design = Simulation(n_subjects, n_runs, shape=(8, 7, 6))
    simulate_study(folder / "bids", {"ball": Truth(MODEL, (3, 0, 0), 6)}, design)
    for power, name in enumerate("abc", 1):
        rsa.write_rdms(rsa.RDMs(MODEL.values**power, MODEL.conditions), folder / f"{name}.tsv")
    (folder / "study.yaml").write_text(yaml.safe_dump(CONFIG))
    return folder


SHEET = {
    "data": {"patterns": "patterns.tsv"},
    "models": {"a": {"rdm": "a.tsv"}},
    "analyses": {"main": {"comparator": "pearson", "n_bootstrap": 20}},
}


def betas(seed, n_channels=64):
    """Four runs of the six conditions."""
    rng = np.random.default_rng(seed)
    return np.tile(rng.normal(size=(6, n_channels)), (4, 1)) + rng.normal(size=(24, n_channels))


def write_sheet(folder, *files):
    """A sheet with a file of `betas` for each subject, and the model of SHEET."""
    rows = [
        (f"0{subject}", i // 6, MODEL.conditions[i % 6], file, i)
        for subject, file in enumerate(files, 1)
        for i in range(24)
    ]
    write_table(folder / "patterns.tsv", ["subject", "run", "condition", "path", "index"], rows)
    rsa.write_rdms(MODEL, folder / "a.tsv")
    return folder


def write_arrays(folder, n_channels=64):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in (1, 2):
        np.save(folder / f"{seed}.npy", betas(seed, n_channels))
    return write_sheet(folder, "1.npy", "2.npy")


def score(values, model=MODEL, **method):
    """What SHEET should give for one subject's betas."""
    patterns = rsa.Patterns(values, MODEL.conditions * 4, np.arange(24) // 6)
    return np.corrcoef(rsa.estimate_rdms(patterns, **method).values, model.values)[0, 1]


def changed(config, **settings):
    return config | {"analyses": {"main": config["analyses"]["main"] | settings}}
