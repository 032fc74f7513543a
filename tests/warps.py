"""Composite transforms, as ANTs and fMRIPrep store them."""

import h5py
import numpy as np
from nibabel.affines import apply_affine, from_matvec, voxel_sizes

LPS = np.diag([-1.0, -1, 1, 1])


def write_composite(path, affine, field, grid):
    """A template's point goes along the `field` (x, y, z, 3) on `grid`, then through `affine`."""
    matrix, placed, sizes = LPS @ affine @ LPS, LPS @ grid, voxel_sizes(grid)
    about_field = [*field.shape[:3], *placed[:3, 3], *sizes, *(placed[:3, :3] / sizes).ravel()]
    parts = [
        ("Composite", None, None),
        ("Affine", [*matrix[:3, :3].ravel(), *matrix[:3, 3]], [0.0] * 3),
        ("DisplacementField", (field * [-1, -1, 1]).transpose(2, 1, 0, 3).ravel(), about_field),
    ]
    with h5py.File(path, "w") as file:
        for i, (kind, parameters, fixed) in enumerate(parts):
            group = file.create_group(f"TransformGroup/{i}")
            group["TransformType"] = [f"{kind}Transform_double_3_3".encode()]
            if parameters is not None:
                group["TransformParameters"] = np.array(parameters, float)
                group["TransformFixedParameters"] = np.array(fixed, float)


def write_random_warp(path, rng, shape, grid, shift_mm):
    """Returns the function that takes the template's millimetres to the subject's."""
    direction = rng.normal(size=3)
    stretch = np.eye(3) + 0.05 * rng.normal(size=(3, 3))
    affine = from_matvec(stretch, shift_mm * direction / np.linalg.norm(direction))
    waves, phases = rng.normal(size=(3, 3)) / 15, rng.uniform(0, 6, 3)

    def bend(points):
        return 2 * np.sin(points @ waves + phases)

    write_composite(path, affine, bend(apply_affine(grid, np.stack(np.indices(shape), -1))), grid)
    return lambda points: apply_affine(affine, points + bend(points))
