"""The analyses around RSA at a small and a large size, and decoding beside scikit-learn."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import rsa_core as rsa
from tests.analyses.test_patterns import fingers, study, with_sklearn
from tests.benchmarks.searchlight import make_study
from tests.benchmarks.timing import Cells, Cost, Row, in_new_process, peak_gb, seconds, timed
from tests.samples import labels


def cases(rng, k, n_runs, n_channels, n_subjects, n_regions):
    """For each analysis: its size in words, and a call."""
    patterns, pairs = study(rng, 0.3, n_channels, k, n_runs), k * (k - 1) // 2
    regions = {
        str(r): rsa.RDMs(rng.random((n_subjects, pairs)), labels(k)) for r in range(n_regions)
    }
    effects, people = (pd.DataFrame(rng.normal(size=(n_subjects, n))) for n in (100 * n_regions, 2))
    models = rsa.RDMs.concatenate(
        [rsa.feature_model(rng.normal(size=(k, 3)), labels(k), n) for n in "abc"]
    )
    light, mask, _ = make_study(k, n_runs, 810, radii=(6, 7, 6))
    one, group = f"{k} conditions, {n_runs} runs", f"{n_subjects} subjects, {n_regions} regions"
    return {
        "Split halves": (f"{one}, {n_channels:,} channels", lambda: rsa.split_half(patterns)),
        "Decoding": ("the same", lambda: rsa.decode(patterns)),
        "Decoding searchlight": (
            f"{one}, {light.n_channels:,} centres",
            lambda: rsa.decoding_searchlight(light, mask),
        ),
        "Between regions": (f"{group}, {k} conditions", lambda: rsa.between_regions(regions)),
        "Identification": ("the same", lambda: rsa.identify(regions)),
        "Covariates": (
            f"{n_subjects} subjects, {100 * n_regions:,} measures",
            lambda: rsa.regress(effects, people.add_prefix("c")),
        ),
        "Power": (
            f"90 studies of {k} conditions",
            lambda: rsa.power(models, conditions=[k], n_studies=10),
        ),
    }


def million_units(path):
    return timed(lambda: rsa.feature_model(np.load(path, "r"), labels(92)), 1)[1], peak_gb()


def rows():
    if folder := os.environ.get("RSAFLOW_TEST_DATA"):
        subjects = list(fingers(Path(folder)))
        ours, time = timed(lambda: np.mean([rsa.decode(own).accuracy for own in subjects]), 2)
        theirs, slow = timed(lambda: np.mean(list(map(with_sklearn, subjects))), 1)
        agreement = f"accuracy {ours:.3f} and {theirs:.3f}"
        name = "Decoding of fingers; ours with its permutations"
        yield Row(name, time, "scikit-learn", slow, 10, agreement, ours > theirs - 0.05)
    with TemporaryDirectory() as folder:
        np.save(
            path := Path(folder, "units.npy"), np.random.default_rng(0).random((92, 10**6), "f4")
        )
        yield Cost(
            "Features: 92 × 1,000,000 units, 0.37 GB on disk",
            *in_new_process(million_units, path),
            "",
        )
    rng = np.random.default_rng(0)
    small, large = cases(rng, 8, 6, 200, 8, 3), cases(rng, 92, 8, 2000, 30, 20)
    for name in small:
        (a, first), (b, second) = small[name], large[name]
        cells = [name, a, seconds(timed(first, 2)[1]), b, seconds(timed(second, 1)[1])]
        yield Cells(("Analysis", "Small", "Time", "Large", "Time"), cells)
