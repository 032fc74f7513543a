import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal

import rsa_core as rsa
from rsa_core.glm.design import cosine_drift, task_regressors
from rsa_core.glm.events import Events
from rsa_core.glm.fit import prewhiten
from tests import peers

T_R, N_VOLUMES, SHAPE = 2.0, 160, (5, 4, 3)
AFFINE = np.diag([2.0, 3.0, 4.0, 1.0])
EVENTS = pd.DataFrame(
    {"onset": 6.3 + 12 * np.arange(24), "duration": 3.0, "trial_type": list("abcdbdacdcba") * 2}
)


def regressors(start_time=0.0, hrf="spm", table=EVENTS):
    events = Events(table.onset.to_numpy(), table.duration.to_numpy(), list(table.trial_type))
    return task_regressors(events, start_time + T_R * np.arange(N_VOLUMES), hrf)[0]


def simulate(rng, noise=1.0, start_time=0.0):
    betas = 3 * rng.normal(size=(4, np.prod(SHAPE)))
    errors = signal.lfilter([1], [1, -0.4], rng.normal(size=(N_VOLUMES, betas.shape[1])), axis=0)
    return 1000 + regressors(start_time) @ betas + noise * errors, betas


def image(series):
    return nib.Nifti1Image(series.T.reshape(*SHAPE, -1).astype(np.float32), AFFINE)


@pytest.mark.parametrize("hrf", ["spm", "glover"])
def test_regressors_match_nilearn(hrf):
    from nilearn.glm.first_level import make_first_level_design_matrix

    frame_times = 0.9 + T_R * np.arange(N_VOLUMES)
    theirs = make_first_level_design_matrix(
        frame_times, EVENTS, hrf, high_pass=1 / 128, oversampling=500
    )
    np.testing.assert_allclose(regressors(0.9, hrf), theirs[list("abcd")], atol=0.005)
    assert cosine_drift(T_R * np.arange(N_VOLUMES), 128).shape[1] == theirs.shape[1] - 4


def test_an_impulse_is_as_large_as_one_second():
    impulse = regressors(table=EVENTS.assign(duration=0.0, onset=EVENTS.onset + 0.5))
    np.testing.assert_allclose(impulse, regressors(table=EVENTS.assign(duration=1.0)), atol=0.003)


@pytest.mark.parametrize("noise", ["ar1", "ols"])
def test_fit_matches_nilearn(rng, noise):
    bold, mask = image(simulate(rng)[0]), nib.Nifti1Image(np.ones(SHAPE, "u1"), AFFINE)
    ours = rsa.fit_glm(bold, EVENTS, T_R, mask, noise=noise)
    model = peers.fit_glm(bold, EVENTS, T_R, mask, noise_model=noise)
    betas, residuals, dof = peers.glm_results(model, ours.conditions)
    assert ours.dof == dof
    assert np.corrcoef(ours.values.ravel(), betas.ravel())[0, 1] > 0.9999
    assert np.corrcoef(ours.residuals.ravel(), residuals.ravel())[0, 1] > 0.999


def test_fit_is_generalised_least_squares(rng):
    series = simulate(rng)[0].astype(np.float32).astype(float)
    design = np.hstack([regressors(), cosine_drift(T_R * np.arange(N_VOLUMES), 128)])
    ours = rsa.fit_glm(image(series), EVENTS, T_R)
    for voxel, y in enumerate(series.T[:10]):
        e = y - design @ np.linalg.lstsq(design, y)[0]
        rho = round(e[1:] @ e[:-1] / (e @ e) * N_VOLUMES / (N_VOLUMES - 1), 2)
        root = np.linalg.cholesky(linalg.toeplitz(rho ** np.arange(N_VOLUMES)) / (1 - rho**2))
        x, y = np.linalg.solve(root, design), np.linalg.solve(root, y)
        betas = np.linalg.lstsq(x, y)[0]
        np.testing.assert_allclose(ours.values[:, voxel], betas[:4], atol=1e-4)
        np.testing.assert_allclose(ours.residuals[:, voxel], y - x @ betas, atol=1e-4)


def test_whitening_is_exact_across_censored_volumes():
    volumes = np.array([2, 3, 4, 7, 8, 10])
    whitener = prewhiten(np.eye(6), 0.6, volumes)
    covariance = 0.6 ** np.abs(volumes - volumes[:, None]) / (1 - 0.36)
    np.testing.assert_allclose(whitener.T @ covariance @ whitener, np.eye(6), atol=1e-12)


def test_the_slice_time_reference_is_used(rng):
    series, betas = simulate(rng, 0.001, start_time=1.0)
    assert (
        np.abs(rsa.fit_glm(image(series), EVENTS, T_R, start_time=1.0).values - betas).max() < 0.01
    )
    assert np.abs(rsa.fit_glm(image(series), EVENTS, T_R).values - betas).max() > 0.1


def test_confounds_and_non_steady_volumes_leave_no_trace(rng, tmp_path):
    series, betas = simulate(rng, 0.001)
    names = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
    table = pd.DataFrame(rng.normal(size=(N_VOLUMES, 6)), columns=names)
    series += table.to_numpy() @ rng.normal(size=(6, series.shape[1])) * 5
    series[0] += 800
    table["non_steady_state_outlier00"] = np.eye(N_VOLUMES)[0]
    table.to_csv(tmp_path / "confounds.tsv", sep="\t", index=False)
    ours = rsa.fit_glm(image(series), EVENTS, T_R, confounds=tmp_path / "confounds.tsv")
    np.testing.assert_allclose(ours.values, betas, atol=0.01)
    assert ours.notes == ["Left out 1 non-steady-state volume."]


def test_empty_voxels_are_left_out_and_counted(rng):
    series = simulate(rng)[0]
    clean = rsa.fit_glm(image(series), EVENTS, T_R)
    series[:, 0], series[:, 1], series[7, 2], series[9, 3] = 0, 431.7, np.nan, np.inf
    ours = rsa.fit_glm(image(series), EVENTS, T_R)
    assert np.isnan(ours.values[:, :4]).all()
    np.testing.assert_allclose(ours.values[:, 4:], clean.values[:, 4:], atol=1e-5)
    assert ours.notes == ["Left out 4 constant or non-finite channels."]


def test_conditions_that_cannot_be_estimated_get_no_beta(rng):
    extra = {"onset": [50, 50, 317, 400], "duration": 1, "trial_type": ["x", "y", "late", "after"]}
    ours = rsa.fit_glm(image(simulate(rng)[0]), pd.concat([EVENTS, pd.DataFrame(extra)]), T_R)
    assert ours.conditions == list("abcd")
    assert '"after", "late", "x", "y"' in ours.notes[-1]


@pytest.mark.parametrize("name", ["bold.nii", "bold.nii.gz"])
def test_files_are_read_by_affine_and_with_their_scaling(rng, tmp_path, name):
    bold = image(simulate(rng)[0])
    mask = nib.Nifti1Image((rng.random(SHAPE) < 0.6).astype("u1"), AFFINE)
    turned = bold.as_reoriented([[1, -1], [2, 1], [0, -1]])
    turned.set_data_dtype(np.int16)
    turned.to_filename(tmp_path / name)
    expected = rsa.fit_glm(bold, EVENTS, T_R, noise="ols").values[:, mask.get_fdata().ravel() > 0]
    ours = rsa.fit_glm(tmp_path / name, EVENTS, T_R, mask, noise="ols")
    np.testing.assert_allclose(ours.values, expected, atol=0.002)


@pytest.mark.parametrize("name", ["bold.nii", "bold.nii.gz"])
def test_a_truncated_image_is_named(rng, tmp_path, name):
    path = tmp_path / name
    image(simulate(rng)[0]).to_filename(path)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(rsa.InputError, match=f"{name} cannot be read"):
        rsa.fit_glm(path, EVENTS, T_R)


def test_onsets_in_milliseconds_are_refused(rng):
    with pytest.raises(rsa.InputError, match="milliseconds"):
        rsa.fit_glm(image(simulate(rng)[0]), EVENTS.assign(onset=EVENTS.onset * 1000), T_R)


def test_separately_fitted_runs_stay_separate(rng):
    runs = [rsa.fit_glm(image(simulate(rng)[0]), EVENTS, T_R) for _ in range(3)]
    joined = rsa.Patterns.concatenate(runs)
    assert (len(set(joined.runs)), joined.dof) == (3, 3 * runs[0].dof)
