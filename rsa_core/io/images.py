"""NIfTI, GIFTI and CIFTI images, as values at the sites of a brain."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import nibabel as nib
import numpy as np
from isal import igzip

from rsa_core.base import Array, InputError, chunks, limits, listing, located
from rsa_core.io.files import reading
from rsa_core.io.image_kinds import hemisphere_of
from rsa_core.regions.brains import VOLUME, Brain, surface
from rsa_core.regions.grids import Volume

type Image = Any  # a nibabel image
type ImageLike = str | PathLike[str] | Image | Sequence[Any]  # several: one per hemisphere
STRUCTURES = {"L": "CortexLeft", "R": "CortexRight"}
VOLUMES_AT_ONCE = 16
ROUNDING = 1e-4  # of a mask's value
MILLIMETRES = {1: 1e3, 3: 1e-3}  # in a metre and a micron, by NIfTI's code for the unit


def name_of(image: Any) -> str:
    if isinstance(image, str | PathLike):
        return str(image)
    return load_image(image).get_filename() or "The image"


@contextmanager
def reading_image(image: Any) -> Iterator[None]:
    errors = nib.filebasedimages.ImageFileError, nib.spatialimages.HeaderDataError, ExpatError
    with reading(Path(name_of(image)), "an image", *errors):
        yield


def load_image(image: Any) -> Image:
    if isinstance(image, str | PathLike):
        with reading_image(image):
            loaded = nib.load(image)
        loaded.file_map["image"].filename = str(image)  # a GIFTI image does not keep its own
        return loaded
    if not isinstance(image, nib.filebasedimages.FileBasedImage):
        kind = type(image).__name__
        raise InputError(f"A {kind} is not an image. Give a path or a nibabel image.")
    return image


def hemisphere(image: Image) -> str:
    """The side of a GIFTI image, from its metadata or else its name."""
    stated = {part.meta.get("AnatomicalStructurePrimary") for part in (image, *image.darrays[:1])}
    name = image.get_filename() or ""
    sides = [side for side, structure in STRUCTURES.items() if structure in stated]
    side = sides[0] if sides else hemisphere_of(name)
    if hemisphere_of(name, by_words=False) not in (side, "cortex"):
        raise InputError(f"{name_of(image)} is named for one hemisphere, and holds the other.")
    return side


class Scan:
    """An image, or a GIFTI image for each hemisphere. Data stay on disk until they are read."""

    def __init__(self, source: ImageLike) -> None:
        if isinstance(source, Scan):
            source = source.images
        sources = source if isinstance(source, list | tuple) else [source]
        if not sources:
            raise InputError("The list of images is empty. Give a path or a nibabel image.")
        self.images: list[Image] = list(map(load_image, sources))
        self.name = " and ".join(map(name_of, self.images))
        self._layouts = list(map(_layout, self.images))
        parts = [name for layout, _ in self._layouts for name in layout.grids]
        if len(set(parts)) < len(parts) or len({n for _, n in self._layouts}) != 1:
            raise InputError(
                f"{listing(map(name_of, self.images))} must be one image, or the left and right "
                "hemisphere of one, named hemi-L and hemi-R."
            )
        self.n_volumes = self._layouts[0][1]

    @cached_property
    def whole(self) -> Brain:
        """The mask of all sites that the image has."""
        rows = Brain.of(dict(part for layout, _ in self._layouts for part in layout.parts()))
        return rows.holding(rows.data >= 0)

    @property
    def dtype(self) -> type:
        """The floats that hold its values."""
        first = self.images[0]
        is_gifti = isinstance(first, nib.GiftiImage)
        stored = first.darrays[0].data.dtype if is_gifti else first.get_data_dtype()
        return np.float64 if stored.itemsize > 4 else np.float32

    def series(self, mask: Brain, volumes: Array, dtype: type = np.float32) -> Array:
        """The values (channels, volumes) at a mask, for ascending `volumes`. NaN off the image."""
        shape = int(np.count_nonzero(mask.data)), len(volumes)
        limits.check_bytes(4 * math.prod(shape), self.name, "Give a brain mask, or split the run.")
        series: Array = np.empty(shape, dtype)
        found = np.zeros(len(series), bool)
        for image, (layout, _) in zip(self.images, self._layouts, strict=True):
            with located(name_of(image)):
                rows = layout.sampled(mask, fill=-1)[mask.data]
            found |= rows >= 0
            with reading_image(image):
                if isinstance(image, nib.GiftiImage | nib.Cifti2Image):
                    series[rows >= 0] = _matrix(image)[rows[rows >= 0]][:, volumes]
                else:
                    _read_volumes(image, rows, volumes, series)
        if not found.any():
            raise InputError(f"The mask is empty or misses {self.name}. Give one in its space.")
        series[~found] = np.nan
        return series

    def values(self, volume: int | None = None) -> Brain:
        """One volume, or the only one, with 0 where it has no finite value."""
        if volume is None and self.n_volumes != 1:
            raise InputError(
                f"{self.name} has {self.n_volumes} volumes or maps. Give one with one."
            )
        values = self.series(self.whole, np.array([volume or 0]), np.float64)[:, 0]
        return self.whole.spread(np.where(np.isfinite(values), values, 0), 0)

    def mask(self) -> Brain:
        """Its nonzero sites, which must all have one value, apart from rounding."""
        values = self.values().data
        top = values[np.argmax(np.abs(values))]
        inside = np.abs(values) > ROUNDING * abs(top)
        if not np.allclose(values[inside], top, ROUNDING, 0):
            raise InputError(
                f"{self.name} holds {len(np.unique(values[inside])):,} different values besides 0, "
                "so it is not clear which places are meant. Threshold it to a binary mask, or if "
                "it has parcels, give it as an atlas under rois."
            )
        return self.whole.holding(inside)

    def mask_for(self, scan: Scan) -> Brain:
        """This mask at the sites of another image."""
        mask = self.mask()
        with located(self.name):
            inside = mask.sampled(scan.whole).astype(bool) & scan.whole.data
        if not inside.any():
            raise InputError(
                f"{self.name} is empty or misses {scan.name}. Give a mask in its space."
            )
        return scan.whole.holding(inside)

    def file_order(self, mask: Brain) -> Array | slice:
        """The channels of a mask in the order of a CIFTI file's rows. Other orders are the same."""
        if not isinstance(self.images[0], nib.Cifti2Image):
            return slice(None)
        return np.argsort(self._layouts[0][0].data[mask.data])


def affine_mm(image: Image) -> Array:
    """A volume's affine in millimetres. A unit that gives voxels no possible size is a slip."""
    unit = int(image.header["xyzt_units"]) & 7 if isinstance(image.header, nib.Nifti1Header) else 0
    scaled = image.affine * np.array([*[MILLIMETRES.get(unit, 1)] * 3, 1])[:, None]
    return scaled if 0.01 <= nib.affines.voxel_sizes(scaled).max() <= 100 else image.affine


def check_lattice(grid: Any, reference: Any, place: object) -> None:
    if not grid.same_lattice(reference):
        raise InputError(
            f"{place} lies on other voxels or vertices than the subject's first image, so their "
            "patterns cannot be joined. Resample all of a subject's runs into one space."
        )


def cifti_rows(axis: Any) -> Brain:
    """The row of each site along a CIFTI file's brain axis, or −1."""
    parts = {}
    for side, structure in STRUCTURES.items():
        name = axis.to_cifti_brain_structure_name(structure)
        if name in axis.nvertices:
            rows, indices = np.full(axis.nvertices[name], -1), np.flatnonzero(axis.name == name)
            rows[axis.vertex[indices]] = indices
            parts[side] = surface(rows)
    if len(indices := np.flatnonzero(axis.volume_mask)):
        parts[VOLUME] = Volume(np.full(axis.volume_shape, -1), axis.affine)
        parts[VOLUME].data[tuple(axis.voxel[indices].T)] = indices
    if sum(np.count_nonzero(part.data >= 0) for part in parts.values()) < len(axis):
        raise InputError("It has surfaces other than the left and right cortex. Remove them.")
    return Brain.of(parts)


def _layout(image: Image) -> tuple[Brain, int]:
    """Where each site lies in one volume of the file, and the number of volumes."""
    name = name_of(image)
    if isinstance(image, nib.Cifti2Image):
        if not isinstance(axis := image.header.get_axis(1), nib.cifti2.BrainModelAxis):
            raise InputError(
                f"{name} holds parcels, and patterns need vertices. Give a dense file."
            )
        with located(name):
            return cifti_rows(axis), image.shape[0]
    if isinstance(image, nib.GiftiImage):
        if len({len(array.data) for array in image.darrays}) != 1:
            raise InputError(f"{name} does not hold values at vertices. Give a func.gii file.")
        n_volumes = sum(array.data[0].size for array in image.darrays)
        rows = surface(np.arange(len(image.darrays[0].data)))
        return Brain.of({hemisphere(image): rows}), n_volumes
    shape = image.shape if isinstance(image, nib.spatialimages.SpatialImage) else ()
    if len(shape) not in (3, 4) and shape[3:-1] != (1,):  # AFNI's betas are (x, y, z, 1, n)
        raise InputError(f"{name} is not a 3-D or 4-D volume. Give a NIfTI, GIFTI or CIFTI image.")
    if image.affine is None or not abs(np.linalg.det(image.affine)) > 0:
        raise InputError(f"{name} has no valid affine. Correct its header.")
    n_voxels, n_volumes = math.prod(image.shape[:3]), math.prod(image.shape[3:])
    limits.check(n_voxels, limits.SITES, f"{name} has {{}} voxels", "Crop it.")
    limits.check(n_volumes, limits.VOLUMES, f"{name} has {{}} volumes", "Split it.")
    if not math.prod(image.shape) or image.get_data_dtype().kind not in "biuf":
        raise InputError(f"{name} holds no real numbers. Replace it.")
    places = np.arange(n_voxels).reshape(image.shape[:3], order="F")
    return Brain.of({VOLUME: Volume(places, affine_mm(image))}), int(n_volumes)


def _matrix(image: Image) -> Array:
    if isinstance(image, nib.GiftiImage):
        return np.column_stack([array.data for array in image.darrays])
    return np.asanyarray(image.dataobj).T


def _read_volumes(image: Image, places: Array, volumes: Array, series: Array) -> None:
    batch = np.empty((VOLUMES_AT_ONCE, len(places)), series.dtype)
    values = _stream(image, places, set(volumes.tolist()))
    for part in chunks(len(volumes), VOLUMES_AT_ONCE):
        for row in range(part.stop - part.start):
            batch[row] = next(values)
        series[:, part] = batch[: part.stop - part.start].T
    next(values, None)  # reaching the end verifies the checksum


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
        for t in range(int(np.prod(image.shape[3:]))):
            if file.readinto(volume.view(np.uint8).data) != volume.nbytes:
                raise EOFError("it ends before its last volume")
            if t in wanted:
                values, slope, intercept = volume.take(places), proxy.slope, proxy.inter
                yield values if (slope, intercept) == (1, 0) else values * float(slope) + intercept
        file.read()
