import os
import subprocess

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

import rsa_core as rsa
from rsa_core.io.map_labels import label_map
from tests.warps import write_random_warp

GRID = from_matvec(np.diag([2.0, 2, 2]), [-20, -24, -18])
OWN = from_matvec([[-2.5, 0.2, 0], [0.2, 2.5, 0], [0, 0, 3]], [36, -40, -36])


def as_map(values, affine, chance=0):
    image = nib.Nifti1Image(values[..., None].astype("f4"), affine)
    label_map(image, ["model"], chance)
    return image


def places(shape, affine):
    return apply_affine(affine, np.stack(np.indices(shape), -1))


def test_a_ramp_arrives_where_the_transform_says_and_less_its_chance(tmp_path, rng):
    shape, slope = (21, 25, 19), np.array([1, -2, 0.5])
    to_subject = write_random_warp(tmp_path / "warp.h5", rng, shape, GRID, 5)
    ramp = as_map(places((30, 32, 26), OWN) @ slope, OWN, chance=0.25)
    warped = rsa.warp_map(ramp, tmp_path / "warp.h5", nib.Nifti1Image(np.ones(shape), GRID))
    expected = to_subject(places(shape, GRID)) @ slope - 0.25
    assert_allclose(warped.get_fdata()[..., 0], expected, atol=1e-3)
    assert_allclose(warped.affine, GRID)


def test_places_without_data_do_not_leak_into_their_neighbours(tmp_path, rng):
    write_random_warp(tmp_path / "warp.h5", rng, (21, 25, 19), GRID, 3)
    ball = np.linalg.norm(places((30, 32, 26), OWN), axis=-1) < 10
    template = nib.Nifti1Image(np.ones((21, 25, 19)), GRID)
    warped = rsa.warp_map(as_map(np.where(ball, 2, np.nan), OWN), tmp_path / "warp.h5", template)
    values = warped.get_fdata()
    assert_allclose(values[np.isfinite(values)], 2, rtol=1e-5)
    assert_allclose(8 * np.isfinite(values).sum(), 4 / 3 * np.pi * 10**3, rtol=0.25)


def test_a_file_that_is_no_transform_is_named(tmp_path):
    for name in ("warp.h5", "warp.txt", "warp.mat", "warp.nii.gz"):
        (tmp_path / name).write_text("not a transform")
        with pytest.raises(rsa.InputError, match=name):
            rsa.warp_map(
                as_map(np.ones((2, 2, 2)), OWN), tmp_path / name, as_map(np.ones((2, 2, 2)), GRID)
            )


REGISTER = """
import ants
fixed, moving = ants.image_read("template.nii"), ants.image_read("own.nii")
found = ants.registration(fixed, moving, "SyN", write_composite_transform=True, outprefix="to_")
ants.apply_transforms(fixed, ants.image_read("map.nii"), found["fwdtransforms"]).to_file("ants.nii")
"""


@pytest.mark.ants
def test_the_warp_is_that_of_ants(tmp_path, rng):
    def brain(points):
        inside = np.linalg.norm(points / [15, 19, 13], axis=-1) < 1
        return gaussian_filter(inside * (2 + np.sin(points / 3).prod(axis=-1)), 0.7)

    own = places((30, 32, 26), OWN)
    template = nib.Nifti1Image(brain(places((21, 25, 19), GRID)), GRID)
    template.to_filename(tmp_path / "template.nii")
    nib.save(
        nib.Nifti1Image(brain(0.9 * own + 2 * np.sin(own / 9) + [3, -2, 4]), OWN),
        tmp_path / "own.nii",
    )
    values = gaussian_filter(rng.normal(size=own.shape[:3]), 1)
    nib.save(nib.Nifti1Image(values, OWN), tmp_path / "map.nii")
    subprocess.run([os.environ["RSAFLOW_WITH_ANTS"], "-c", REGISTER], cwd=tmp_path, check=True)
    ours = rsa.warp_map(as_map(values, OWN), tmp_path / "to_Composite.h5", template).get_fdata()
    theirs, inside = nib.load(tmp_path / "ants.nii").get_fdata(), template.get_fdata() > 0.1
    assert_allclose(ours[inside, 0], theirs[inside], atol=1e-3 * values.std())
