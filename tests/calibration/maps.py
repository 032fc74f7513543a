"""Family-wise error of group maps on null groups: python -m tests.calibration.maps [N_GROUPS].

Each subject's patterns go through a real searchlight. In "signal" they carry a strong geometry of
the subject's own, which is unrelated to the model.
"""

import sys
from functools import cache

import nibabel as nib
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import distance_matrix

import rsa_core as rsa
from tests.samples import labels
from tests.surfaces import ball, gifti, mesh_image

N_SUBJECTS, K, SHAPE, N_VERTICES, N_TIMES = 8, 8, (8, 8, 6), 300, 12
MODEL = rsa.feature_model(np.random.default_rng(0).normal(size=(K, 3)), labels(K), "model")
DESIGN = labels(K) * 2, np.repeat([1, 2], K)
CASES = [
    ("volume", "whitened_pearson", "noise"),
    ("volume", "whitened_cosine", "signal"),
    ("volume", "cosine", "signal"),
    ("volume, coverage differs", "whitened_cosine", "signal"),
    ("surface", "whitened_cosine", "signal"),
    ("time", "whitened_cosine", "signal"),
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


def least_p(where, comparator, content, number):
    rng, results = np.random.default_rng([3, number]), []
    meshes = surface()[0] if where == "surface" else None
    mask = (
        gifti(np.ones(N_VERTICES), "L")
        if meshes
        else nib.Nifti1Image(np.ones(SHAPE), np.eye(4) * [4, 4, 4, 1])
    )
    for _ in range(N_SUBJECTS):
        values = smooth(rng, 2 * K, where)
        if content == "signal":
            values += np.tensordot(
                np.tile(rng.normal(size=(K, 4)), (2, 1)), smooth(rng, 4, where), 1
            )
        if "coverage" in where:
            values[:, : rng.integers(values.shape[1] // 2)] = np.nan
        patterns = rsa.Patterns(values, *DESIGN)
        if where == "time":
            results.append(rsa.estimate_movie(patterns))
        else:
            results.append(
                rsa.run_searchlight(
                    patterns, mask, MODEL, 6, comparator=comparator, surfaces=meshes
                )
            )
    if where == "time":
        return rsa.evaluate_movies(results, MODEL, comparator).peaks["p_fwe"][0]
    return rsa.group_map(results, surfaces=meshes).peaks["p_fwe"].min()


def error_rate(case, n_groups):
    return np.mean([least_p(*case, number) <= 0.05 for number in range(n_groups)])


if __name__ == "__main__":
    print("| Data | Comparator | Brain | Family-wise error |\n|---|---|---|---|")
    for case in CASES:
        rate = error_rate(case, int(sys.argv[1]) if sys.argv[1:] else 400)
        print(f"| {' | '.join(case)} | {rate:.3f} |", flush=True)
