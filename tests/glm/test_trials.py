import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.glm.design import cosine_drift, response
from rsa_core.glm.fit import prewhiten

TIMES = 2.0 * np.arange(150)
LABELS = [*"abababcdaefb", "c"]
EVENTS = pd.DataFrame({"onset": 7.3 * np.arange(13) ** 1.2, "duration": 2, "trial_type": LABELS})
EACH = response(TIMES[:, None] - EVENTS["onset"].to_numpy(), np.full(13, 2), "spm")


def image(series):
    return nib.Nifti1Image(np.float32(series.T.reshape(-1, 1, 1, len(series))), np.eye(4))


def least_squares(design, y, rho=0.0):
    design, y = (prewhiten(a.T, rho, np.arange(len(y))).T for a in (design, y[:, None]))
    return np.linalg.lstsq(design, y[:, 0])[0]


@pytest.mark.parametrize("noise", ["ols", "ar1"])
def test_least_squares_separate_is_a_model_for_each_trial(rng, noise):
    series = EACH @ rng.normal(size=(13, 5)) + 0.3 * rng.normal(size=(150, 5))
    shuffled = EVENTS.sample(frac=1, random_state=0)
    ours = rsa.fit_glm(image(series), shuffled, 2, trials="lss", noise=noise)
    assert ours.conditions == LABELS
    groups = np.array([[c == "a", c == "b", c not in "ab"] for c in LABELS])
    drift = cosine_drift(TIMES, 128)
    for channel, y in enumerate(series.T):
        shared = np.hstack([EACH @ groups, drift])
        rest = y - shared @ least_squares(shared, y)
        rho = round(rest[1:] @ rest[:-1] / (rest @ rest) * 150 / 149, 2) * (noise == "ar1")
        for trial in range(13):
            others = np.delete(EACH, trial, 1) @ np.delete(groups, trial, 0)
            beta = least_squares(np.column_stack([EACH[:, trial], others, drift]), y, rho)[0]
            assert_allclose(ours.values[trial, channel], beta, atol=1e-4)


def test_least_squares_all_recovers_each_trial(rng):
    truth = rng.normal(size=(13, 4))
    series = EACH @ truth + 1e-3 * rng.normal(size=(150, 4))
    ours = rsa.fit_glm(image(series), EVENTS[::-1], 2, trials="lsa")
    assert ours.conditions == LABELS
    assert_allclose(ours.values, truth, atol=0.01)


def test_separate_trials_may_outnumber_the_volumes(rng):
    events = pd.DataFrame({"onset": 1.4 * np.arange(200), "duration": 1, "trial_type": range(200)})
    bold = image(rng.normal(size=(150, 3)))
    assert rsa.fit_glm(bold, events, 2, trials="lss").values.shape == (200, 3)
    with pytest.raises(rsa.InputError, match=r"too few for 200 betas.*lss"):
        rsa.fit_glm(bold, events, 2)


def test_nuisance_rows_are_modelled_and_columns_combine(rng):
    events = EVENTS.assign(side=["l", "r"] * 6 + [None], kind=["show"] * 11 + ["Press"] * 2)
    truth = rng.normal(size=(7, 3))
    names = ["a_l", "b_r", "c_l", "d_r", "e_r", "f_l"]
    which = [names.index(f"{c}_{s}") for c, s in events[["trial_type", "side"]][:11].to_numpy()]
    series = EACH @ truth[[*which, 6, 6]] + 1e-3 * rng.normal(size=(150, 3))
    options = {"condition": ["trial_type", "side"], "nuisance": {"kind": ["press"]}}
    ours = rsa.fit_glm(image(series), events, 2, **options)
    assert ours.conditions == names and "Modelled 2 events as nuisance." in ours.notes
    assert_allclose(ours.values, truth[:6], atol=0.01)


def test_a_spike_leaks_into_no_other_volume(rng):
    series = EACH @ rng.normal(size=(13, 4)) + np.cumsum(rng.normal(size=(150, 4)), axis=0) / 9
    spike = np.eye(150)[40]
    calm, wild = (
        rsa.fit_glm(image(series + size * spike[:, None]), EVENTS, 2, confounds=spike)
        for size in (0, 1e4)
    )
    assert_allclose(wild.values, calm.values)
    assert len(wild.residuals) == 149 and "Left out 1 outlier volume." in wild.notes


def test_a_sparse_design_uses_its_volume_times(rng):
    kept = np.flatnonzero(np.arange(150) % 5 < 3)
    truth = rng.normal(size=(13, 3))
    series = (EACH @ truth)[kept] + 1e-3 * rng.normal(size=(len(kept), 3))
    ours = rsa.fit_glm(image(series), EVENTS, volume_times=TIMES[kept], trials="lsa")
    assert_allclose(ours.values, truth, atol=0.02)


def test_folds_by_repetition_pair_the_nth_showings(rng):
    conditions, values = [*"abcabbcac"], rng.normal(size=(9, 20))
    patterns = rsa.Patterns(values, conditions, [1] * 5 + [2] * 4)
    ours = rsa.estimate_rdms(patterns, noise="none", folds="repetitions")
    by_hand = rsa.Patterns(values, conditions, [1, 1, 1, 2, 2, 3, 2, 3, 3])
    assert_allclose(ours.values, rsa.estimate_rdms(by_hand, noise="none").values)
    assert "in one run" in ours.notes[0]
