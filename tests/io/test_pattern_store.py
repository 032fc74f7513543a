import nibabel as nib
import numpy as np
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.regions.brains import Brain
from rsa_core.regions.grids import Volume
from rsaflow.store.pattern_store import StoredPatterns, write_patterns
from tests.samples import make_patterns


def test_runs_are_joined_by_affine_and_keep_their_distances(rng, tmp_path):
    shape = (4, 3, 5)
    runs = [make_patterns(rng, n_runs=1, n_channels=60) for _ in range(2)]
    runs[1].runs = ["second"] * 6
    numbers = nib.Nifti1Image(np.arange(60, dtype="i4").reshape(shape), np.diag([2.0, 2, 3, 1]))
    turned = numbers.as_reoriented([[2, -1], [0, 1], [1, -1]])
    order = np.asarray(turned.dataobj)
    paths = [tmp_path / "a.npy", tmp_path / "b.npy"]
    write_patterns(
        paths[0],
        runs[0],
        Brain.of({"volume": Volume(np.ones(shape, bool), numbers.affine)}),
        {},
        paths[0],
    )
    second, mask = runs[1].select(order[order >= 5]), Volume(order >= 5, turned.affine)
    write_patterns(paths[1], second, Brain.of({"volume": mask}), {}, paths[1])

    ours = rsa.estimate_rdms(StoredPatterns(paths).select(slice(None)))
    expected = rsa.estimate_rdms(rsa.Patterns.concatenate(runs).select(slice(5, None)))
    assert_allclose(ours.values, expected.values, atol=2e-5)
    assert ours.info["channels_left_out"] == 5
