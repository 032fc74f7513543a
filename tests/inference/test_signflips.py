from itertools import pairwise, product

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, stats

import rsa_core as rsa
from rsa_core.base import progress
from rsa_core.inference.signflips import FlippedT, sign_flip_test
from tests.samples import labels, make_patterns

LINE = np.column_stack([np.arange(29), np.arange(1, 30)])


def enhanced(t):
    """TFCE along a line: the integral of √extent × height², a piece at a time."""
    result, heights = np.zeros(len(t)), np.unique([0, *t[t > 0]])
    for low, high in pairwise(heights):
        clusters, _ = ndimage.label(t >= high)
        result += (clusters > 0) * np.bincount(clusters)[clusters] ** 0.5 * (high**3 - low**3) / 3
    return result


@pytest.mark.parametrize("two_sided", [False, True])
def test_a_small_group_gets_the_exact_test(rng, two_sided):
    effects = rng.normal(size=(6, 30)) + 2 * np.sin(np.arange(30) / 4)
    ours = sign_flip_test(effects, LINE, two_sided, threads=2)
    flipped = (stats.ttest_1samp(effects.T * s, 0, axis=1)[0] for s in product([1, -1], repeat=6))
    maps = np.array([enhanced(t) + two_sided * enhanced(-t) for t in flipped])
    assert ours.info["sign_flips"] == 64
    assert_allclose(ours.t, stats.ttest_1samp(effects, 0)[0])
    assert_allclose(np.abs(ours.enhanced), maps[0], rtol=1e-3)
    assert_allclose(ours.p, np.mean(maps.max(axis=1) >= maps[0][:, None] - 1e-9, axis=1))


def test_coverage_may_differ_between_subjects(rng):
    effects = rng.normal(1, 1, (10, 30))
    effects[:4, :10] = effects[:6, 25:] = np.nan
    ours = sign_flip_test(effects, LINE, n_permutations=200)
    expected = stats.ttest_1samp(effects[:, :25], 0, nan_policy="omit", alternative="greater")
    assert_allclose(ours.t[:25], expected.statistic)
    assert np.isnan(ours.p[25:]).all() and ours.info["channels_left_out"] == 5
    equivalent = FlippedT(effects[:, :25])(np.ones((1, 10), "f4"))[0]
    assert_allclose(stats.t.sf(equivalent, 9), expected.pvalue, rtol=0.01)


def test_threads_and_identical_subjects_are_safe(rng):
    effects = rng.normal(0.3, 1, (14, 20_000))
    effects[:, :5], effects[:, 5:9] = 0.2, 0
    line = np.column_stack([np.arange(19_999), np.arange(1, 20_000)])
    one, three = (sign_flip_test(effects, line, n_permutations=400, threads=n) for n in (1, 3))
    assert (one.p == three.p).all() and np.isfinite(one.t).all() and one.peaks[0] < 5


def test_group_maps_take_off_chance_and_match_by_affine(rng):
    mask = nib.Nifti1Image(np.ones((4, 5, 3)), np.diag([3, 3, 3, 1]))
    models = rsa.RDMs(rng.random((2, 15)), labels(6), ["a", "b"])
    subjects = [make_patterns(rng, n_channels=60) for _ in range(5)]
    maps = [rsa.run_searchlight(p, mask, models, 4, comparator="cosine") for p in subjects]
    effects = np.array([m.get_fdata() - m.extra["chance"].get_fdata() for m in maps])
    result = rsa.group_map(maps, "b")
    assert_allclose(result.maps["effect"].get_fdata(), effects.mean(axis=0)[..., 1], atol=1e-6)
    plain = [nib.Nifti1Image(effect[..., 1], mask.affine) for effect in effects]
    plain[2] = plain[2].as_reoriented([[2, -1], [0, 1], [1, -1]])
    again = rsa.group_map(plain, chance=0)
    assert_allclose(again.maps["t"].get_fdata(), result.maps["t"].get_fdata(), atol=1e-4)
    difference = np.mean([m.get_fdata() @ [1, -1] for m in maps], axis=0)
    assert_allclose(rsa.group_map(maps, "a", "b").maps["effect"].get_fdata(), difference, atol=1e-6)
    with pytest.raises(rsa.InputError, match="Name one"):
        rsa.group_map(maps)


def test_long_work_shows_its_progress(rng, monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "EVERY_S", 0)
    monkeypatch.setattr(progress.log, "info", lines.append)
    sign_flip_test(rng.normal(size=(8, 20_000)), LINE)
    assert lines[-1] == "Sign flips: 100% of 256, about 0 s left"
    mask = nib.Nifti1Image(np.ones((9, 5, 3)), np.diag([3, 3, 3, 1]))
    rsa.run_searchlight(
        make_patterns(rng, n_channels=135), mask, rsa.RDMs(rng.random(15), labels(6))
    )
    assert lines[-1].startswith("Searchlight centres: 100% of 135")
