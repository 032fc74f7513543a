"""Maps as images, in the format of the data that they came from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from rsa_core.io.files import atomic
from rsa_core.io.images import STRUCTURES, Image, cifti_rows, load_image
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume


def as_nifti(volume: Volume) -> Image:
    data = volume.data.view(np.uint8) if volume.data.dtype == bool else volume.data
    image = nib.Nifti1Image(data, volume.affine)
    image.header.set_xyzt_units("mm")
    return image


def as_images(values: Brain, names: Sequence[str], like: Any = None) -> list[Image]:
    """Values (sites,) or (sites, maps) as an image for each part, or as one `like` a CIFTI file."""
    columns = values.data.reshape(len(values.data), -1)
    if like is not None and isinstance(like := load_image(like), nib.Cifti2Image):
        axis = like.header.get_axis(1)
        rows = cifti_rows(axis).sampled(values, fill=-1)
        data = np.full((columns.shape[1], len(axis)), np.nan, np.float32)
        data[:, rows[rows >= 0]] = columns[rows >= 0].T
        image = nib.Cifti2Image(data, (nib.cifti2.ScalarAxis(names), axis))
        image.nifti_header.set_intent("ConnDenseScalar")
        return [image]
    images = []
    for side, part in values.parts():
        if side == VOLUME:
            images.append(as_nifti(part))
            continue
        maps = zip(part.data.reshape(len(part.data), -1).T.astype(np.float32), names, strict=True)
        arrays = [nib.gifti.GiftiDataArray(data, meta={"Name": name}) for data, name in maps]
        meta = {"AnatomicalStructurePrimary": STRUCTURES[side]} if side in STRUCTURES else {}
        images.append(nib.GiftiImage(darrays=arrays, meta=nib.gifti.GiftiMetaData(meta)))
    return images


def write_image(path: Path, image: Image) -> None:
    with atomic(path) as temporary:
        image.to_filename(temporary)
