"""A group map of 20 subjects and 235,000 voxels, per sign flip. Also two threads against one."""

import time
from functools import partial

import nibabel as nib
import numpy as np
from scipy.ndimage import gaussian_filter

import rsa_core as rsa
from tests.benchmarks.searchlight import METHODS, make_study
from tests.benchmarks.timing import AFFINE, BRAIN, Row, ellipsoid, timed


def group_map():
    from nilearn.maskers import NiftiMasker
    from nilearn.mass_univariate import permuted_ols

    rng, mask = np.random.default_rng(0), ellipsoid(*BRAIN)
    inside = mask.get_fdata() > 0
    effects = gaussian_filter(rng.standard_normal((20, *BRAIN[0]), "f4"), 1.5, axes=(1, 2, 3))
    effects += 0.1 * ellipsoid(BRAIN[0], (8, 8, 8)).get_fdata()
    images = [nib.Nifti1Image(np.where(inside, own, np.nan), AFFINE) for own in effects]
    ours, time = timed(lambda: rsa.group_map(images, n_permutations=499, chance=0), 1)
    peer = partial(permuted_ols, np.ones((20, 1)), effects[:, inside], model_intercept=False)
    options = {"masker": NiftiMasker(mask).fit(), "tfce": True, "two_sided_test": False}
    theirs, slow = timed(lambda: peer(n_perm=19, random_state=0, **options), 1)
    error = np.abs(ours.maps["t"].get_fdata()[inside] - theirs["t"][0]).max()
    r = np.corrcoef(ours.maps["tfce"].get_fdata()[inside], theirs["tfce"][0])[0, 1]
    agreement = f"t within {error:.0e}; TFCE r = {r:.4f}"
    return Row("Group map", time / 500, "nilearn", slow / 20, 25, agreement, r > 0.99)


def rows():
    yield group_map()
    study = make_study()
    for method in METHODS:
        search = partial(rsa.run_searchlight, *study, 6, *method, generalize="subjects")
        (one, slow), (two, fast) = (
            timed(partial(search, threads=n), 3, time.perf_counter) for n in (1, 2)
        )
        same = np.array_equal(one.get_fdata(), two.get_fdata(), equal_nan=True)
        name = f"Two threads, wall time: {method[0]}, noise {method[1]}"
        yield Row(name, fast, "one thread", slow, 1.7, "identical", same)
