"""NIfTI images: masks, atlases, and series that are streamed a volume at a time."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib

from rsa_core.arrays import Array, chunks
from rsa_core.errors import InputError
from rsa_core.io.files import atomic, reading
from rsa_core.regions.grids import Volume

Image: TypeAlias = Any  # a nibabel image
ImageLike: TypeAlias = str | PathLike[str] | Image
VOLUMES_AT_ONCE = 16


def name_of(image: ImageLike) -> str:
    return str(image) if isinstance(image, str | PathLike) else image.get_filename() or "The image"


@contextmanager
def _reading(image: ImageLike) -> Iterator[None]:
    errors = nib.filebasedimages.ImageFileError, nib.spatialimages.HeaderDataError
    with reading(Path(name_of(image)), "a NIfTI image", *errors, zlib.error, isal_zlib.error):
        yield


def open_image(image: ImageLike) -> Image:
    """The image with its header read, and its data still on disk."""
    if isinstance(image, str | PathLike):
        with _reading(image):
            image = nib.load(image)
    if not isinstance(image, nib.spatialimages.SpatialImage) or image.ndim not in (3, 4):
        name = name_of(image) if hasattr(image, "get_filename") else f"A {type(image).__name__}"
        raise InputError(f"{name} is not a 3-D or 4-D volume. Give a NIfTI image.")
    if image.affine is None or not abs(np.linalg.det(image.affine)) > 0:
        raise InputError(f"{name_of(image)} has no valid affine. Correct its header.")
    return image


def count_volumes(image: Image) -> int:
    return int(image.shape[3]) if image.ndim == 4 else 1


def whole_grid(image: Image) -> Volume:
    return Volume(np.ones(image.shape[:3], bool), image.affine)


def read_volume(source: ImageLike) -> Volume:
    """A single volume, with 0 for values that are not finite."""
    image = open_image(source)
    if count_volumes(image) != 1:
        raise InputError(f"{name_of(image)} has {count_volumes(image)} volumes. Give a 3-D image.")
    with _reading(image):
        data = np.asanyarray(image.dataobj).reshape(image.shape[:3])
    return Volume(np.where(np.isfinite(data), data, 0), image.affine)


def read_mask(source: ImageLike) -> Volume:
    volume = read_volume(source)
    return Volume(volume.data != 0, volume.affine)


def mask_on_grid(path: Path, image: Image) -> Volume:
    """A mask, resampled to the voxels of `image`."""
    grid = whole_grid(image)
    inside = read_mask(path).sampled(grid).astype(bool)
    if not inside.any():
        raise InputError(f"{path} is empty or misses {name_of(image)}. Give a mask in its space.")
    return grid._replace(data=inside)


def check_lattice(grid: Volume, reference: Volume, path: Path) -> None:
    if not grid.same_lattice(reference):
        raise InputError(
            f"{path} lies on other voxels than the subject's first image, so their patterns cannot "
            "be joined. Resample all of a subject's runs into one space, such as T1w."
        )


def read_series(image: Image, mask: Volume, volumes: Array, dtype: type = np.float32) -> Array:
    """The values (voxels, volumes) at a mask's voxels, for ascending `volumes`. NaN outside."""
    shape = image.shape[:3]
    in_file = Volume(np.arange(np.prod(shape)).reshape(shape, order="F"), image.affine)
    places = in_file.sampled(mask, fill=-1)[mask.data]
    if not (places >= 0).any():
        raise InputError(f"The mask is empty or misses {name_of(image)}. Give one in its space.")
    series: Array = np.empty((len(places), len(volumes)), dtype)
    batch: Array = np.empty((VOLUMES_AT_ONCE, len(places)), dtype)
    with _reading(image):
        values = _stream(image, places, set(volumes.tolist()))
        for part in chunks(len(volumes), VOLUMES_AT_ONCE):
            for row in range(part.stop - part.start):
                batch[row] = next(values)
            series[:, part] = batch[: part.stop - part.start].T
        next(values, None)  # reaching the end verifies the checksum
    series[places < 0] = np.nan
    return series


def _stream(image: Image, places: Array, wanted: set[int]) -> Iterator[Array]:
    """The values of each wanted volume at flat Fortran-order `places`."""
    proxy = image.dataobj
    path = getattr(proxy, "file_like", None)
    if not (isinstance(path, str) and path.lower().endswith((".nii", ".nii.gz"))):
        data = np.asanyarray(proxy).reshape(*image.shape[:3], -1)
        yield from (data[..., t].ravel(order="F").take(places) for t in sorted(wanted))
        return
    volume = np.empty(np.prod(image.shape[:3]), proxy.dtype)
    with igzip.open(path) if path.lower().endswith(".gz") else Path(path).open("rb") as file:
        file.read(proxy.offset)
        for t in range(count_volumes(image)):
            if file.readinto(volume.view(np.uint8).data) != volume.nbytes:
                raise EOFError("it ends before its last volume")
            if t in wanted:
                values, slope, intercept = volume.take(places), proxy.slope, proxy.inter
                yield values if (slope, intercept) == (1, 0) else values * float(slope) + intercept
        file.read()


def as_image(volume: Volume) -> Image:
    data = volume.data.view(np.uint8) if volume.data.dtype == bool else volume.data
    image = nib.Nifti1Image(data, volume.affine)
    image.header.set_xyzt_units("mm")
    return image


def write_volume(path: Path, volume: Volume) -> None:
    with atomic(path) as temporary:
        as_image(volume).to_filename(temporary)
