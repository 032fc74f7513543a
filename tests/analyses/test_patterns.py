"""Split halves and decoding."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

import rsa_core as rsa
from rsa_core.geometry.noise import Noise
from tests.samples import labels

GROUPS = {label: "xy"[i // 4] for i, label in enumerate(labels(8))}


def study(rng, signal, n_channels=30, k=8, n_runs=4):
    values = np.tile(signal * rng.normal(size=(k, n_channels)), (n_runs, 1))
    values += rng.normal(size=values.shape) + rng.normal(size=(len(values), 1))
    return rsa.Patterns(values, labels(k) * n_runs, np.repeat(range(n_runs), k))


def fingers(real_data):
    sheet = pd.read_csv(real_data / "fingers/patterns.tsv", sep="\t")
    for _, rows in sheet.groupby("subject"):
        values = [
            np.load(real_data / "fingers" / r.path)[r.index] for r in rows.itertuples(index=False)
        ]
        yield rsa.Patterns(values, rows["condition"], rows["run"])


def with_sklearn(patterns):
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    data = patterns.values, patterns.conditions
    return cross_val_score(lda, *data, groups=patterns.runs, cv=LeaveOneGroupOut()).mean()


def test_split_half_is_its_definition(rng):
    patterns = study(rng, 1)
    runs = patterns.values.reshape(4, 8, -1)
    odd, even = (runs[i::2].mean(axis=0) - runs[i::2].mean(axis=(0, 1)) for i in (0, 1))
    r, ours = np.corrcoef(odd, even)[:8, 8:], rsa.split_half(patterns)
    assert_allclose(
        [ours["within"], ours["between"]], [r.diagonal().mean(), r[np.eye(8) == 0].mean()]
    )
    assert ours["p"] < 0.002


@pytest.mark.parametrize("n_channels", [10, 60])
def test_decoding_is_a_discriminant_under_the_covariance_within_classes(rng, n_channels):
    patterns = study(rng, 0.5, n_channels)
    runs = patterns.values.reshape(4, 8, -1)
    runs, scores = runs - runs.mean(axis=1, keepdims=True), []
    for held_out in range(4):
        train = np.delete(runs, held_out, 0)
        scale = train.std(axis=(0, 1), ddof=1)
        train, test = train / scale, runs[held_out] / scale
        means = train.mean(axis=0)
        _, kept = Noise(np.vstack(train).T, 23, slice(None)).solve("shrinkage", means.T, False)
        within = np.vstack(train - means)
        weights = np.linalg.solve(
            kept * within.T @ within / 23 + (1 - kept) * np.eye(n_channels), means.T
        )
        scores.append(test @ weights - np.diag(means @ weights) / 2)
    ours, scores = rsa.decode(patterns), np.array(scores)
    assert_allclose(ours.confusion, np.eye(8)[scores.argmax(axis=2)].mean(axis=0))
    margins = (scores.diagonal(axis1=1, axis2=2) - scores.mean(axis=2)).mean(axis=0) * 8 / 7
    assert_allclose(ours.items["score"], margins)
    assert ours.accuracy == pytest.approx(ours.confusion.diagonal().mean())


def test_decoding_of_fingers_keeps_up_with_scikit_learn(real_data):
    some = [patterns.select(slice(0, None, 8)) for patterns in fingers(real_data)]
    ours = np.mean([rsa.decode(patterns, n_permutations=20).accuracy for patterns in some])
    assert ours > np.mean(list(map(with_sklearn, some))) - 0.05 > 0.3


def test_null_data_are_rarely_significant(rng):
    """Items that differ make any grouping of them decodable, and chance must know that."""
    results = [
        (
            rsa.split_half(noise := study(rng, 0), 99)["p"],
            rsa.decode(noise, None, 39).p,
            (own := rsa.decode(study(rng, 2), GROUPS, 39, hold_out="runs")).p,
            own.chance,
        )
        for _ in range(150)
    ]
    *p, chance = np.transpose(results)
    assert np.max(np.sum(np.array(p) <= 0.05, axis=1)) <= binom.ppf(0.995, 150, 0.05)
    assert chance.mean() > 0.8


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_a_centre_equals_the_decoding_of_its_sphere(rng, groups):
    patterns, mask = study(rng, 0.4, 60), nib.Nifti1Image(np.ones((5, 4, 3)), np.eye(4))
    patterns.values[:, 7] = np.nan
    found = rsa.decoding_searchlight(patterns, mask, groups, 1.8).get_fdata().ravel()
    voxels = np.argwhere(np.ones((5, 4, 3)))
    for centre in range(0, 60, 6):
        sphere = np.flatnonzero(np.linalg.norm(voxels - voxels[centre], axis=1) < 1.8)
        assert found[centre] == pytest.approx(
            rsa.decode(patterns.select(sphere), groups, 1).accuracy
        )
    assert np.isnan(found).sum() == 1


@pytest.mark.parametrize("noise", [1e-2, 1e-6])
@pytest.mark.parametrize(("k", "n_runs"), [(2, 2), (2, 120), (4, 3), (60, 4)])
def test_classes_that_are_almost_free_of_noise_are_decoded(k, n_runs, noise):
    rng, mask = np.random.default_rng(0), nib.Nifti1Image(np.ones((7, 7, 7)), np.eye(4))
    side = np.tile(np.arange(k) % 2, n_runs)
    values = rng.normal(size=(2, 343))[side] + noise * rng.normal(size=(k * n_runs, 343))
    patterns = rsa.Patterns(values, labels(k) * n_runs, np.arange(k * n_runs) // k)
    categories = dict(zip(labels(k), side, strict=False)) if k > 2 else None
    assert rsa.decode(patterns, categories, 3).accuracy == 1
    assert (rsa.decoding_searchlight(patterns, mask, categories, 3).get_fdata() == 1).all()
