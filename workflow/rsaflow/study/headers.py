"""What images' headers say, and whether the files are whole, without reading their data."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import igzip

from rsa_core.io.image_kinds import kind_of
from rsa_core.io.images import Scan, reading_image
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume

HEADER_BYTES = 352


class Header(NamedTuple):
    n_volumes: int | None  # a GIFTI file tells only once it is read whole
    grid: Volume | None  # of a volume; its data are a placeholder
    n_bytes: int  # without compression

    def whole(self) -> Brain:
        assert self.grid
        return Brain.of({VOLUME: self.grid})


class Headers:
    """A study's files mostly share a few headers, and each of those is parsed once."""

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
            if (start := stream.read(HEADER_BYTES)) not in self._parsed:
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
    affine = getattr(image, "affine", None)
    grid = None if affine is None else Volume(np.broadcast_to(True, image.shape[:3]), affine)
    return Header(scan.n_volumes, grid, getattr(image.dataobj, "offset", 0) + n_bytes)
