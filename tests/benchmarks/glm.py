"""One .nii.gz run of 235,000 voxels, 300 volumes and 92 conditions, to betas and residuals."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd

import rsa_core as rsa
from rsa_core.glm.design import task_regressors
from rsa_core.io.events import read_events
from tests.benchmarks.timing import AFFINE, BRAIN, Row, ellipsoid, in_new_process, peak_gb, timed
from tests.samples import labels

T_R, N_VOLUMES, CONDITIONS = 2.0, 300, labels(92)
SAMPLE = slice(None, None, 50)


def write_run(folder, background=False, seed=0):
    rng, mask = np.random.default_rng(seed), ellipsoid(*BRAIN)
    inside = mask.get_fdata() > 0
    onsets = 10 + 6 * np.arange(92) + rng.random(92)
    events = pd.DataFrame(
        {"onset": onsets, "duration": 2, "trial_type": rng.permutation(CONDITIONS)}
    )
    design, _ = task_regressors(read_events(events), T_R * np.arange(N_VOLUMES), "spm")
    betas = 3 * np.random.default_rng(0).standard_normal((92, inside.sum()), np.float32)
    bold, noise = np.zeros((*inside.shape, N_VOLUMES), np.float32, order="F"), 0
    for t in range(N_VOLUMES):
        noise = 0.3 * noise + rng.standard_normal(inside.sum(), np.float32)
        if background:
            bold[..., t] = 20 * rng.random(inside.shape, np.float32)
        bold[..., t][inside] = 1000 + 10 * (design[t] @ betas + noise)
    nib.Nifti1Image(bold, AFFINE).to_filename(folder / "bold.nii.gz")
    mask.to_filename(folder / "mask.nii.gz")
    events.to_csv(folder / "events.tsv", sep="\t", index=False)


def ours(bold, events, mask):
    def fit():
        patterns = rsa.fit_glm(bold, events, T_R, mask)
        return patterns.values[:, SAMPLE].copy(), patterns.residuals[:, SAMPLE].copy()

    return *timed(fit), peak_gb()


def theirs(bold, events, mask):
    from tests import peers

    warnings.simplefilter("ignore")
    table = pd.read_csv(events, sep="\t")
    small = nib.load(bold).slicer[45:50, 55:60, 45:50]
    peers.fit_glm(small, table, T_R, False)  # the warm-up
    model, time = timed(lambda: peers.fit_glm(bold, table, T_R, mask), 1)
    peak = peak_gb()
    return [part[:, SAMPLE] for part in peers.glm_results(model, CONDITIONS)[:2]], time, peak


def rows():
    for background, target in ((False, 8), (True, None)):
        with TemporaryDirectory() as name:
            files = [Path(name) / file for file in ("bold.nii.gz", "events.tsv", "mask.nii.gz")]
            write_run(Path(name), background)
            own, own_time, own_peak = in_new_process(ours, *files)
            other, other_time, other_peak = in_new_process(theirs, *files)
        r = [np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(own, other, strict=True)]
        yield Row(
            f"GLM, {'noise' if background else 'zeros'} outside the mask ({own_peak:.2f} GB)",
            own_time,
            f"nilearn ({other_peak:.1f} GB)",
            other_time,
            target,
            f"r = {r[0]:.4f} (betas), {r[1]:.4f} (residuals)",
            min(r) > 0.99,
        )
