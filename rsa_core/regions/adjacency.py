"""Which channels touch, and where they are."""

from collections.abc import Mapping

import numpy as np

from rsa_core.base import Array
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.meshes import Mesh


def touching(mask: Brain, meshes: Mapping[str, Mesh]) -> Array:
    """Pairs (n, 2) of a mask's channels: voxels that share a face, and vertices an edge."""
    pairs = []
    for name, part in mask.numbered().parts():
        if name != VOLUME:
            pairs.append(part.data.ravel()[meshes[name].edges()])
            continue
        for axis in range(3):
            numbers = np.moveaxis(part.data, axis, 0)
            pairs.append(np.column_stack([numbers[:-1].ravel(), numbers[1:].ravel()]))
    return np.concatenate([some[(some >= 0).all(axis=1)] for some in pairs])


def places(mask: Brain, meshes: Mapping[str, Mesh], channels: Array) -> dict[str, Array]:
    """The part, the vertex (or NaN) and the millimetres of some of a mask's channels."""
    names, vertices, points = [], [], []
    for name, part in mask.parts():
        sites = np.argwhere(part.data)
        names.append(np.full(len(sites), name))
        if name == VOLUME:
            vertices.append(np.full(len(sites), np.nan))
            points.append(sites @ part.affine[:3, :3].T + part.affine[:3, 3])
        else:
            vertices.append(sites[:, 0].astype(object))
            points.append(meshes[name].points[sites[:, 0]])
    part_of, vertex, xyz = (np.concatenate(a)[channels] for a in (names, vertices, points))
    return {"part": part_of, "vertex": vertex} | dict(zip("xyz", xyz.round(2).T, strict=True))
