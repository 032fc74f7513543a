"""Small surface data."""

import nibabel as nib
import numpy as np
from scipy.spatial import ConvexHull

from rsa_core.regions.meshes import Mesh

SIDES = {"L": "CortexLeft", "R": "CortexRight"}


def ball(n_vertices=300, radius=20.0):
    """Evenly spread vertices on a sphere, where distances along the surface are known."""
    i = np.arange(n_vertices) + 0.5
    height, angle = 1 - 2 * i / n_vertices, np.pi * (1 + 5**0.5) * i
    ring = np.sqrt(1 - height**2)
    points = radius * np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
    return Mesh(points, ConvexHull(points).simplices)


def gifti(columns, side=None):
    """An image of values (maps, vertices)."""
    arrays = [nib.gifti.GiftiDataArray(np.float32(row)) for row in np.atleast_2d(columns)]
    meta = {"AnatomicalStructurePrimary": SIDES[side]} if side else {}
    return nib.GiftiImage(darrays=arrays, meta=nib.gifti.GiftiMetaData(meta))


def mesh_image(mesh, side):
    image = gifti(np.zeros((0, 0)), side)
    image.add_gifti_data_array(nib.gifti.GiftiDataArray(np.float32(mesh.points), "pointset"))
    image.add_gifti_data_array(nib.gifti.GiftiDataArray(np.int32(mesh.faces), "triangle"))
    return image


def cifti_axis(n_vertices=300):
    """Right before left, a medial wall, and a block of voxels in Fortran order."""
    axis = nib.cifti2.BrainModelAxis
    right, left = (axis.from_surface(np.arange(20, n_vertices), n_vertices, SIDES[s]) for s in "RL")
    voxels = np.indices((4, 4, 4)).T.reshape(-1, 3) + 1
    block = axis("thalamus_left", voxels, affine=np.diag([4.0, 4, 4, 1]), volume_shape=(6, 6, 6))
    return right + left + block


def cifti(values, axis):
    return nib.Cifti2Image(np.float32(values), (nib.cifti2.SeriesAxis(0, 2, len(values)), axis))
