import nibabel as nib
import numpy as np
from hypothesis import given, strategies as st

from rsa_core.regions.grids import Volume

DATA = Volume(np.ones((6, 7, 5), bool), nib.affines.from_matvec(np.diag([2, 2, 3]), [-5, 1, 2]))


@given(st.permutations([0, 1, 2]), st.lists(st.sampled_from([1, -1]), min_size=3, max_size=3))
def test_orientation_does_not_matter_even_midway_between_voxels(axes, signs):
    values = np.arange(1, 1 + 12 * 14 * 15, dtype="i4").reshape(12, 14, 15)
    fine = nib.Nifti1Image(values, nib.affines.from_matvec(np.eye(3), [-5.5, 0.5, 1.5]))
    turned = fine.as_reoriented(np.column_stack([axes, signs]))
    a, b = (Volume(np.asarray(image.dataobj), image.affine) for image in (fine, turned))
    assert (a.sampled(DATA) == b.sampled(DATA)).all()
    assert a.same_lattice(b) and not a.same_lattice(DATA)


def test_sampling_matches_nilearn(rng):
    from nilearn.image import resample_img

    affine = nib.affines.from_matvec(np.diag([-1.3, 1.7, 1.1]), [12.1, -4.2, -3.05])
    values = rng.integers(0, 9, (20, 20, 20)).astype("i4")
    expected = resample_img(
        nib.Nifti1Image(values, affine), DATA.affine, DATA.data.shape, "nearest"
    )
    assert (Volume(values, affine).sampled(DATA) == expected.get_fdata()).all()
