"""Maps as images, in the format of the data that they came from; and their cache."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from rsa_core.arrays import Array
from rsa_core.io.files import FORMAT_VERSION, atomic, check_format, write_sidecar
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
        arrays = [nib.gifti.GiftiDataArray(own, meta={"Name": name}) for own, name in maps]
        meta = {"AnatomicalStructurePrimary": STRUCTURES[side]} if side in STRUCTURES else {}
        images.append(nib.GiftiImage(darrays=arrays, meta=nib.gifti.GiftiMetaData(meta)))
    return images


def write_image(path: Path, image: Image) -> None:
    with atomic(path) as temporary:
        image.to_filename(temporary)


def write_map(
    paths: Sequence[Path],
    values: Brain,
    name: str,
    like: Path | None,
    info: Mapping[str, Any],
    sources: Iterable[object],
    notes: Iterable[str],
) -> None:
    """Write one map and its sidecar: a file for each hemisphere of GIFTI data, else one."""
    for path, image in zip(paths, as_images(values, [name], like), strict=True):
        write_image(path, image)
        write_sidecar(path, info, sources, notes)


def save_at_mask(path: Path, mask: Brain, **arrays: Array) -> None:
    """Cache a mask, with any arrays that hold values at its channels."""
    grids = {
        name: (list(map(int, shape)), affine.tolist())
        for name, (shape, affine) in mask.grids.items()
    }
    own: dict[str, Any] = {"mask": np.packbits(mask.data), "grids": json.dumps(grids)}
    own |= arrays
    with atomic(path) as temporary:
        np.savez(temporary, format_version=FORMAT_VERSION, **own)


def load_at_mask(path: Path, *names: str) -> tuple[Brain, list[Array]]:
    with np.load(path) as archive:
        check_format(path, int(archive["format_version"]))
        grids = {
            k: (tuple(s), np.array(a)) for k, (s, a) in json.loads(str(archive["grids"])).items()
        }
        n_sites = sum(int(np.prod(shape)) for shape, _ in grids.values())
        mask = Brain(np.unpackbits(archive["mask"], count=n_sites).view(bool), grids)
        return mask, [archive[name] for name in names]
