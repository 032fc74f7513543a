"""Family-wise error of group maps on null groups: python -m tests.calibration.maps [N_GROUPS].

Each subject's patterns go through a real searchlight. In "signal" they carry a strong geometry of
the subject's own, which is unrelated to the model. In "shared", all subjects have that one
geometry. In "varying", each also has the model's, with a weight of either sign.
"""

import sys
from functools import cache

import nibabel as nib
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import distance_matrix
from threadpoolctl import threadpool_limits

import rsa_core as rsa
from tests.samples import labels
from tests.surfaces import ball, gifti, mesh_image

SHAPE, N_VERTICES, N_TIMES = (8, 8, 6), 300, 12
CASES = [
    ("volume", "whitened_pearson", "noise", 8, 8),
    ("volume", "cosine", "signal", 8, 8),
    ("volume, coverage differs", "whitened_cosine", "signal", 8, 8),
    ("volume", "whitened_pearson", "noise", 8, 12),
    ("volume", "whitened_pearson", "shared", 8, 12),
    ("volume", "whitened_pearson", "varying", 8, 12),
    ("volume", "rho_a", "shared", 8, 16),
    ("volume, coverage differs", "whitened_cosine", "shared", 8, 12),
    ("volume", "whitened_pearson", "shared", 1, 12),
    ("surface", "whitened_pearson", "shared", 8, 12),
    ("time", "whitened_cosine", "signal", 8, 8),
    ("time", "whitened_pearson", "shared", 8, 12),
    ("time", "whitened_pearson", "varying", 8, 12),
]


@cache
def surface():
    mesh = ball(N_VERTICES)
    return mesh_image(mesh, "L"), np.exp(-((distance_matrix(mesh.points, mesh.points) / 4) ** 2))


def smooth(rng, n, where):
    if where == "surface":
        return rng.normal(size=(n, N_VERTICES)) @ surface()[1]
    if where == "time":
        return gaussian_filter(rng.normal(size=(n, 10, N_TIMES)), 1, axes=2)
    return gaussian_filter(rng.normal(size=(n, *SHAPE)), 0.7, axes=(1, 2, 3)).reshape(n, -1)


def least_p(where, comparator, content, n_subjects, k, number):
    """With the content "planted", the model's geometry is in the first third of the places."""
    rng, results = np.random.default_rng([3, number]), []
    meshes = surface()[0] if where == "surface" else None
    mask = (
        gifti(np.ones(N_VERTICES), "L")
        if meshes
        else nib.Nifti1Image(np.ones(SHAPE), np.eye(4) * [4, 4, 4, 1])
    )
    features, shared = rng.normal(size=(k, 3)), rng.normal(size=(k, 4))
    model = rsa.feature_model(features, labels(k), "model")

    def signal(geometry):
        return np.tensordot(np.tile(geometry, (2, 1)), smooth(rng, geometry.shape[1], where), 1)

    for _ in range(n_subjects):
        values = smooth(rng, 2 * k, where)
        if content != "noise":
            values += signal(rng.normal(size=(k, 4)) if content == "signal" else shared)
        if content == "varying":  # a pattern that changes its sign between runs gives −distances
            sign = np.repeat([1, rng.choice([-1, 1])], k)
            values += (signal(features).T * sign).T * rng.uniform(0, 1.2)
        if content == "planted":
            values[..., : values.shape[-1] // 3] += (
                2 * signal(features)[..., : values.shape[-1] // 3]
            )
        if "coverage" in where:
            values[:, : rng.integers(values.shape[1] // 2)] = np.nan
        patterns = rsa.Patterns(values, labels(k) * 2, np.repeat([1, 2], k))
        if where == "time":
            results.append(rsa.estimate_movie(patterns))
        else:
            results.append(
                rsa.run_searchlight(
                    patterns, mask, model, 6, comparator=comparator, surfaces=meshes, seed=number
                )
            )
    if where == "time":
        tests = rsa.evaluate_movies(results, model, comparator, n_permutations=999, seed=number)
        return tests.peaks["p_fwe"][tests.peaks["test"] == "model"].min()
    return rsa.group_map(results, surfaces=meshes, seed=number).peaks["p_fwe"].min()


def error_rate(case, n_groups):
    return np.mean([least_p(*case, number) <= 0.05 for number in range(n_groups)])


if __name__ == "__main__":
    print("| Data | Comparator | Brain | S | K | Family-wise error |\n|---|---|---|---|---|---|")
    for case in CASES:
        with threadpool_limits(1):
            rate = error_rate(case, int(sys.argv[1]) if sys.argv[1:] else 300)
        print(f"| {' | '.join(map(str, case))} | {rate:.3f} |", flush=True)
