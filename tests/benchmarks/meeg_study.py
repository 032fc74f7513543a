"""20 subjects × 92 conditions × 10 repeats × 306 channels × 600 samples, from epochs to the
report."""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rsa_core as rsa
from tests.benchmarks.timing import BIN, Cost, in_new_process, measured
from tests.calibration.dynamics import bump
from tests.epochs import make_epochs
from tests.samples import labels

MODELS = ["early", "late", "absent"]
CONFIG = {
    "data": {"epochs": "sub-{subject}_epo.fif"},
    "models": {m: {"rdm": f"{m}.tsv"} for m in MODELS},
}


def write_study(folder, n_subjects=20):
    rng, times = np.random.default_rng(0), np.arange(600) / 1000 - 0.1
    features, noise = rng.normal(size=(3, 92, 4)), rng.standard_normal((920, 306, 600), "f4")
    for name, x in zip(MODELS, features, strict=True):
        rsa.write_rdms(rsa.feature_model(x, labels(92)), folder / f"{name}.tsv")
    types = ["grad", "grad", "mag"] * 102
    for subject in range(n_subjects):
        codes = 0.05 * features[:2] @ rng.normal(size=(2, 4, 306))
        signal = codes[0, ..., None] * bump(times, 0.1) + codes[1, ..., None] * bump(times, 0.25)
        values = noise[rng.permutation(920)].reshape(10, 92, 306, 600) + signal
        values *= 1e-13
        epochs = make_epochs(values.reshape(noise.shape), labels(92) * 10, types, rate=1000)
        epochs.save(folder / f"sub-{subject:02}_epo.fif", verbose="error")
    (folder / "study.yaml").write_text(json.dumps(CONFIG))


def rows():
    with TemporaryDirectory() as folder, chdir(folder):
        in_new_process(write_study, Path(folder))
        time, peak_mb = measured(BIN / "rsaflow", "run", "study.yaml", "--cores", "2")
        yield Cost(
            "Epochs of 20 subjects, to the report; wall time", time, peak_mb / 1e3, "600 s, 4 GB"
        )
