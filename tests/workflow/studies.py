"""A small BIDS study with a config."""

import numpy as np
import yaml

import rsa_core as rsa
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
