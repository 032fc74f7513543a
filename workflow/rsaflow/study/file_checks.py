"""Checks of a study's images and arrays, by their headers, against its tables."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np
from isal import igzip

from rsa_core.base import InputError, located
from rsa_core.glm.design import check_timing, frame_times
from rsa_core.io.array_files import open_array
from rsa_core.io.confounds import check_confounds
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.images import Image, Scan, affine_mm, check_lattice, reading_image
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume
from rsaflow.config.glm import Glm
from rsaflow.config.rois import Roi
from rsaflow.costs import Size
from rsaflow.study.problems import Problems
from rsaflow.study.region_files import read_regions
from rsaflow.study.runs import Run
from rsaflow.study.sheets import PatternRow, checked_indices
from rsaflow.study.study import Study

USUAL_VOLUMES, USUAL_VERTICES = 600, 330_000  # where a header does not tell
HEADER_BYTES = 544  # of NIfTI-2; NIfTI-1 has fewer
NIFTI_1_BYTES = 348
SECONDS = {8: 1, 16: 1e-3, 24: 1e-6}  # by NIfTI's code for the unit of time


class Header(NamedTuple):
    n_volumes: int | None  # a GIFTI file tells only once it is read whole
    grid: Volume | None  # of a volume; its data are a placeholder
    n_bytes: int  # without compression
    t_r: float | None = None  # in seconds

    def whole(self) -> Brain:
        assert self.grid
        return Brain.of({VOLUME: self.grid})


class Headers:
    """What images' headers say, and whether the files are whole, without reading their data.

    A study's files mostly share a few headers, and each of those is parsed once.
    """

    def __init__(self) -> None:
        self._parsed: dict[bytes, Header] = {}
        self.of = cache(self._read)

    def _read(self, path: Path) -> Header:
        with reading_image(path), path.open("rb") as file:
            size, packed = file.seek(0, os.SEEK_END), path.suffix.lower() == ".gz"
            file.seek(max(0, size - 64))
            end = file.read()
            if not size:
                raise EOFError("it is empty")
            if path.suffix == ".gii" and b"</GIFTI>" not in end:
                raise EOFError("it ends before its data do")
            if kind_of(path) == "gifti":
                return Header(None, None, size)
            if not path.name.lower().endswith((".nii", ".nii.gz")):
                return _parse(path)
            file.seek(0)
            stream = igzip.open(file) if packed else file
            start = stream.read(HEADER_BYTES)
            if b"n+1" in start[344:NIFTI_1_BYTES]:
                start = start[:NIFTI_1_BYTES]
            if start not in self._parsed:
                self._parsed[start] = _parse(path)
            header = self._parsed[start]
            if packed:  # gzip ends with the length of its last part, which as a rule is all of it
                whole = int.from_bytes(end[-4:], "little") == header.n_bytes % 2**32
                size = header.n_bytes if whole else stream.seek(0, os.SEEK_END)
            if size < header.n_bytes:
                raise EOFError("it ends before its last volume")
        return header


def _parse(path: Path) -> Header:
    scan = Scan(path)
    (image,) = scan.images
    n_bytes = int(np.prod(image.shape)) * image.get_data_dtype().itemsize
    grid = None
    if hasattr(image, "affine"):
        grid = Volume(np.broadcast_to(True, image.shape[:3]), affine_mm(image))
    n_bytes += getattr(image.dataobj, "offset", 0)
    return Header(scan.n_volumes, grid, n_bytes, _t_r(image))


def _t_r(image: Image) -> float | None:
    """Many programs leave 0 or 1 there, or no unit: that is no TR."""
    if not isinstance(image.header, nib.Nifti1Header) or image.ndim != 4:
        return None
    step, unit = float(image.header["pixdim"][4]), int(image.header["xyzt_units"]) & 0x38
    return step * SECONDS[unit] if unit in SECONDS and step > 0 and step != 1 else None


class FileChecks:
    def __init__(self, study: Study, problems: Problems) -> None:
        self.study, self.problems, self.header = study, problems, Headers().of
        self._first: dict[str, Header] = {}  # of each subject
        self._masks: dict[str, list[Path]] = {}
        self._share: float | None = None  # of the first subject's grid that its mask holds
        self._sizes: dict[str, Size] = defaultdict(Size)
        self.parcels: dict[str, list[float]] = {}  # by ROI entry, as shares of the channels
        self.names: dict[str, list[str]] = {}  # of those parcels

    def size(self, subject: str) -> Size:
        """A subject's size, once its runs or patterns are checked."""
        size = self._sizes[subject]
        if not size.conditions and subject in self.study.shown:
            size.conditions = len(self.study.of_subject(subject))
            size.rows = sum(map(len, self.study.shown[subject].values()))
            if size.sites:
                if self._share is None:
                    self._share = 1.0
                    with self.problems.noted():
                        self._share = float(self._mask(subject).data.mean()) if size.streamed else 1
                size.channels = int(min(1, 1.1 * self._share) * size.sites)
        return size

    def run(self, run: Run, glm: Glm) -> None:
        noted, n_volumes = self.problems.noted, None
        with noted():
            n_volumes = [self._image(run.subject, path) for path in run.bold][0]  # noqa: RUF015
        self._sizes[run.subject].volumes[run.name] = n_volumes or USUAL_VOLUMES
        masks = [run.mask] if run.mask else []
        self._masks.setdefault(run.subject, masks)
        self.whole(masks)
        with noted():
            if run.confounds:
                censor = bool(glm.censor_fd_mm)
                check_confounds(run.confounds, glm.confounds, n_volumes, censor, glm.high_pass_s)
            elif glm.confounds or glm.censor_fd_mm:
                cause = f"There is no *_desc-confounds_timeseries.tsv beside {run.bold[0]}."
                raise InputError(f"{cause} Add it, or set glm.confounds to [].")
        if n_volumes is not None and run.name in self.study.events:
            with noted():
                with located(run.bold[0]):
                    if n_volumes == 1:
                        raise InputError("It has one volume. Give the run's whole series.")
                    times = frame_times(n_volumes, run.t_r, run.volume_times)
                with located(run.events):
                    check_timing(self.study.events[run.name], run.start_time + times)

    def patterns(self, subject: str, rows: list[PatternRow], mask: list[Path]) -> None:
        self.whole(self._masks.setdefault(subject, mask))
        indices: dict[tuple[Path, str | None], list[int | None]] = {}
        for row in rows:
            for path in row.paths:
                indices.setdefault((path, row.key), []).append(row.index)
        for (path, key), wanted in indices.items():
            with self.problems.noted():
                is_array = kind_of(path) == "array"
                length = self._array(subject, path, key) if is_array else self._image(subject, path)
                if length:
                    checked_indices(path, wanted, length, "pattern")

    def region(self, name: str, roi: Roi, subject: str) -> None:
        """Each subject's files must be whole. The first's are also laid over the data."""
        self.whole(roi.mask or roi.atlas or ())
        with self.problems.noted():
            first = self._first.get(subject)
            if name not in self.parcels and first and first.grid:
                self.parcels[name], mask = [1], self._mask(subject)
                regions, n = read_regions(name, roi, mask)[0], mask.data.sum()
                self.parcels[name] = [min(1, 1.5 * len(r.channels) / n) for r in regions.values()]
                self.names[name] = list(regions)

    def whole(self, images: Iterable[Path]) -> None:
        for path in images:
            with self.problems.noted():
                self.header(path)

    def _image(self, subject: str, path: Path) -> int | None:
        header = self.header(path)
        first = self._first.setdefault(subject, header)
        if header is not first and header.grid and first.grid:
            check_lattice(header.grid, first.grid, path)
        size = self._sizes[subject]
        size.streamed = header.grid is not None
        size.sites = header.grid.data.size if header.grid else USUAL_VERTICES
        if not header.grid or header.n_bytes > 6 * size.sites * (header.n_volumes or 1):
            size.value_bytes = 8
        return header.n_volumes

    def _array(self, subject: str, path: Path, key: str | None) -> int:
        (n_rows, *channels), size = self.study.array(path, key).shape, self._sizes[subject]
        size.channels = max(size.channels, int(np.prod(channels)))
        size.times = max(size.times, channels[1] if len(channels) > 1 else 0)
        if self.study.sensors:
            return n_rows
        size.in_parts &= (is_npy := path.suffix.lower() == ".npy")
        if not is_npy or np.result_type(open_array(path), np.float32) != np.float32:
            size.value_bytes = 8
        return n_rows

    def _mask(self, subject: str) -> Brain:
        paths = self._masks.get(subject)
        return Scan(paths).mask() if paths else self._first[subject].whole()
