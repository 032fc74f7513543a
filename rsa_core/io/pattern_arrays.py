"""Arrays of patterns, in NumPy, MATLAB and HDF5 files."""

import math
from pathlib import Path

import numpy as np

from rsa_core.base import Array, InputError, limits
from rsa_core.io.array_files import open_array
from rsa_core.io.files import pick, reading
from rsa_core.io.matlab_files import mat_shapes, read_mat

GLMSINGLE = ("betasmd", "modelmd")  # its betas in Python and in MATLAB, with trials last


class PatternArray:
    """Observations × channels (× times). Its `shape` is known before its values are read.

    Parameters
    ----------
    path : Path
    key : str, optional
        The variable to take. By default GLMsingle's betas, or else the only matrix.
    """

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.path, shapes = path, _shapes(path)
        names = [name for name in GLMSINGLE if name in shapes and path.suffix.lower() != ".npy"]
        self.trials_last = bool(names) and key in (None, *names)
        names = names or [name for name, shape in shapes.items() if sum(n > 1 for n in shape) > 1]
        names = names if names and key is None else list(shapes)
        if not names:
            raise InputError(f"{path} has no variable that is an array of numbers. Save one in it.")
        self.name = names[pick(path, names, key)]
        self.shape = self._stored = shape = shapes[self.name]
        if self.trials_last:
            self.shape = shape[-1], math.prod(shape[:-1])
        elif len(shape) == 1 or (len(shape) == 2 and shape[1] == 1 and path.suffix == ".mat"):
            self.shape = 1, shape[0]
        if len(self.shape) not in (2, 3) or not math.prod(shape):
            raise InputError(
                f"{path} has shape {shape}. Save observations × channels, or observations × "
                "channels × times."
            )

    def read(self) -> Array:
        if self.path.suffix.lower() == ".npy":
            return open_array(self.path).reshape(self.shape)
        limits.check_bytes(4 * math.prod(self.shape), self.path, "Save each region apart.")
        if self.path.suffix.lower() == ".mat":
            values = read_mat(self.path, [self.name])[self.name]
        else:
            import h5py

            with reading(self.path, "an HDF5 file"), h5py.File(self.path) as file:
                values = file[self.name][()]
        values = np.reshape(values, self._stored)
        if values.dtype.kind not in "biuf":
            raise InputError(f"{self.path} holds values of type {values.dtype}. Save real numbers.")
        return (np.moveaxis(values, -1, 0) if self.trials_last else values).reshape(self.shape)


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    if path.suffix.lower() == ".npy":
        return {path.stem: open_array(path).shape}
    if path.suffix.lower() == ".mat":
        return mat_shapes(path)
    import h5py

    with reading(path, "an HDF5 file"), h5py.File(path) as file:
        arrays = {name: item for name, item in file.items() if getattr(item, "shape", None)}
        return {name: item.shape for name, item in arrays.items() if item.dtype.kind in "biuf"}
