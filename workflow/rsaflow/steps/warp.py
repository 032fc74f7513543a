"""One subject's maps, to the group's space."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec

from rsa_core.base import InputError, located
from rsa_core.inference.map_algebra import resampled
from rsa_core.io.images import Scan
from rsa_core.io.warps import coarsened, field_of, interpolation, read_transform
from rsa_core.regions.brains import VOLUME
from rsa_core.regions.grids import Volume
from rsaflow.calls import Workspace
from rsaflow.store.maps import MapFormat
from rsaflow.store.score_maps import load_maps, store_maps
from rsaflow.study.spaces import Warp

MNI_BOX = Volume(np.broadcast_to(True, (193, 229, 193)), from_matvec(np.eye(3), [-96, -132, -78]))


def run(job: Workspace, source: Path, warp: Warp, space: str, format: MapFormat) -> None:
    (mask, maps), transform = load_maps(source), read_transform(warp.transform)
    template = dict(Scan(warp.template).whole.parts())[VOLUME] if warp.template else None
    if not (box := template or field_of(transform) or (MNI_BOX if "MNI152" in space else None)):
        way_out = f"Name an image in {space} as searchlight.template."
        raise InputError(f"{warp.transform} has no grid. {way_out}")
    grid = coarsened(box, warp.voxel_mm)
    known = np.asarray(np.isfinite(maps.scores).any(axis=1))
    with located(warp.transform):
        sites, weights = interpolation(mask, transform, grid, known)
    warped = resampled(maps, weights)
    store_maps(job.folder, sites, replace(warped, info=maps.info | {"space": space}), format)
