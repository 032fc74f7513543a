"""From a subject's own space to a template's, through a transform of ANTs, ITK or fMRIPrep."""

from itertools import product
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from nibabel.filebasedimages import ImageFileError
from scipy import sparse

from rsa_core.base import Array, InputError
from rsa_core.io.files import reading
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume


def read_transform(path: Path) -> Any:
    """What takes the template's millimetres to the subject's, as a transform of images needs."""
    import nitransforms as nt
    from nitransforms.io.base import TransformFileError, TransformIOError
    from scipy.io.matlab import MatReadError

    errors: Any = TransformFileError, TransformIOError, MatReadError, ImageFileError
    errors += KeyError, IndexError, TypeError
    kind = "a transform of ANTs or ITK (.h5, .txt, .mat or .nii.gz)"
    with reading(path, kind, *errors), catch_warnings(action="ignore"):  # an affine has no grid
        path.stat()
        if path.suffix == ".h5":
            return nt.TransformChain.from_filename(path, fmt="itk")
        if path.name.endswith((".nii", ".nii.gz")):
            return nt.TransformChain([nt.DenseFieldTransform.from_filename(path, fmt="itk")])
        return nt.TransformChain([nt.linear.load(path, fmt="itk")])


def field_of(transform: Any) -> Volume | None:
    """The grid of a transform's first step, if that is a warp. It is the template's."""
    grid = transform[0].reference if hasattr(transform[0], "_field") else None
    return None if grid is None else Volume(np.broadcast_to(True, grid.shape[:3]), grid.affine)


def coarsened(grid: Volume, voxel_mm: float) -> Volume:
    """The same box, with voxels of about this size, unless they are larger already."""
    step = np.maximum(np.rint(voxel_mm / voxel_sizes(grid.affine)), 1).astype(int)
    data = grid.data[:: step[0], :: step[1], :: step[2]]
    return Volume(data, grid.affine @ np.diag([*step, 1]))


def interpolation(mask: Brain, transform: Any, grid: Volume, known: Array) -> tuple[Brain, Any]:
    """The sites of `grid` that a mask's `known` channels reach, and weights (sites, channels).

    The weights are trilinear, among those channels. A site needs half of its weight from them.
    """
    if list(mask.grids) != [VOLUME]:
        raise InputError("Only volumes are warped. Surfaces share a space through their mesh.")
    numbers = dict(mask.spread(np.where(known, np.arange(len(known)), -1), -1).parts())[VOLUME]
    points = apply_affine(grid.affine, np.indices(grid.data.shape).reshape(3, -1).T)
    sites = np.arange(len(points))
    if field := field_of(transform):
        sites = np.flatnonzero(field.sampled(grid))
    places = apply_affine(np.linalg.inv(numbers.affine), np.asarray(transform.map(points[sites])))
    near = ((places > -1) & (places < numbers.data.shape)).all(axis=1)
    sites, places, padded = sites[near], places[near], np.pad(numbers.data, 1, constant_values=-1)
    weights, low = sparse.csr_array((len(points), len(known))), np.floor(places).astype(int)
    for corner in product((0, 1), repeat=3):
        channel, weight = padded[*(low + corner + 1).T], np.prod(1 - abs(places - low - corner), 1)
        inside = channel >= 0
        weights += sparse.csr_array(
            (weight[inside], (sites[inside], channel[inside])), weights.shape
        )
    total = weights.sum(axis=1)
    if not (reached := total >= 0.5).any():
        raise InputError("The transform takes the template past the subject's data. Check both.")
    scaled = (sparse.diags_array(1 / total[reached]) @ weights[reached]).astype(np.float32)
    return Brain.of({VOLUME: Volume(reached.reshape(grid.data.shape), grid.affine)}), scaled
