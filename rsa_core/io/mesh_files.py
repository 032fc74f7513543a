"""Meshes of the cortex, from GIFTI or FreeSurfer files."""

from collections.abc import Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from rsa_core.base import InputError
from rsa_core.io.image_kinds import hemisphere_of, kind_of
from rsa_core.io.images import hemisphere, load_image, name_of, reading_image
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.meshes import Mesh

FSAVERAGE5 = "fsaverage5"  # the one mesh that needs no file


def templates() -> Path:
    """The folder of nilearn's brains. Its own loaders take a second to import."""
    spec = find_spec("nilearn")
    assert spec and spec.origin
    return Path(spec.origin).parent / "datasets" / "data"


def read_meshes(sources: Any, mask: Brain) -> dict[str, Mesh]:
    """The mesh of each hemisphere of `mask`, from paths, GIFTI images or "fsaverage5"."""
    sizes = {side: shape[0] for side, (shape, _) in mask.grids.items() if side != VOLUME}
    given: Sequence[Any] = sources if isinstance(sources, list | tuple) else [sources]
    meshes: dict[str, tuple[str, Mesh]] = {}
    for source in given if sizes and sources is not None else ():
        meshes |= _fsaverage5() if Path(name_of(source)) == Path(FSAVERAGE5) else _read(source)
    if list(sizes) == ["cortex"] and len(meshes) == 1:
        meshes = {"cortex": meshes.popitem()[1]}
    for side, size in sizes.items():
        if side not in meshes:
            raise InputError(
                f'There is no mesh for the hemisphere "{side}". Give the midthickness surfaces, '
                "named hemi-L and hemi-R like the data, with data.surfaces."
            )
        name, mesh = meshes[side]
        if len(mesh.points) != size:
            cause = f"{name} has {len(mesh.points):,} vertices and the data have {size:,}."
            raise InputError(f"{cause} Give the mesh that the data are on.")
    return {side: meshes[side][1] for side in sizes}


def _read(source: Any) -> dict[str, tuple[str, Mesh]]:
    name = name_of(source)
    if isinstance(source, str | PathLike) and kind_of(Path(source)) != "gifti":
        with reading_image(source):
            side, arrays = hemisphere_of(name), nib.freesurfer.read_geometry(source)
    else:
        image = load_image(source)
        side, arrays = hemisphere(image), image.agg_data(("pointset", "triangle"))
    points, faces = map(np.asarray, arrays)
    shaped = points.shape[1:] == faces.shape[1:] == (3,) and len(faces)
    if not (shaped and 0 <= faces.min() <= faces.max() < len(points) and np.isfinite(points).all()):
        raise InputError(f"{name} is not a mesh of triangles. Give a surf.gii file.")
    return {side: (name, Mesh(points.astype(float), faces.astype(np.int64)))}


def _fsaverage5() -> dict[str, tuple[str, Mesh]]:
    """Midway between the white and pial surfaces that come with nilearn."""
    meshes = {}
    for side, word in (("L", "left"), ("R", "right")):
        files = (templates() / FSAVERAGE5 / f"{kind}_{word}.gii.gz" for kind in ("white", "pial"))
        white, pial = (_read(file)[side][1] for file in files)
        meshes[side] = FSAVERAGE5, Mesh((white.points + pial.points) / 2, white.faces)
    return meshes
