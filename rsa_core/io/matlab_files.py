"""MATLAB files of any format, in the form that SciPy gives to those of format 7."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rsa_core.base import natural
from rsa_core.io.files import reading

NUMBERS = ("double", "single", "logical", "int", "uint")  # how MATLAB's classes start


def read_mat(
    path: Path, names: Sequence[str] | None = None, skip: Sequence[str] = ()
) -> dict[str, Any]:
    """The variables of a MATLAB file, without their axes of length 1.

    Parameters
    ----------
    path : Path
    names : sequence of str, optional
        The variables to read. By default, all.
    skip : sequence of str
        Fields of structs that are not needed.

    Returns
    -------
    dict
        A struct has its fields as attributes, and their names in `_fieldnames`.
    """
    import h5py
    import pymatreader
    from scipy.io import loadmat

    with _reading(path):
        if h5py.is_hdf5(path):  # format 7.3
            variables = pymatreader.read_mat(path, names, skip)
            return {name: _as_scipy(variables[name]) for name in sorted(variables, key=natural)}
        # Of older files, pymatreader would lose all but the first structs of a 2-D array.
        with path.open("rb") as file:
            return loadmat(file, squeeze_me=True, struct_as_record=False, variable_names=names)


def mat_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each variable of numbers, without reading any."""
    from pymatreader import whosmat

    with _reading(path):
        return {name: shape for name, shape, kind in whosmat(path) if kind.startswith(NUMBERS)}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    errors = MatReadError, IndexError, TypeError, KeyError, RuntimeError
    with reading(path, "a MATLAB file", *errors), warnings.catch_warnings(action="ignore"):
        path.stat()
        yield


def _as_scipy(value: Any) -> Any:
    """pymatreader gives a struct as a dict, cells as a list, and structs as lists by field."""
    if isinstance(value, list):
        return np.fromiter(map(_as_scipy, value), object)
    if not isinstance(value, dict):
        return value
    lengths = {len(field) if isinstance(field, list) else 0 for field in value.values()}
    if len(lengths) == 1 and (n := lengths.pop()):
        return _as_scipy([{name: field[i] for name, field in value.items()} for i in range(n)])
    fields = {name: _as_scipy(value[name]) for name in sorted(value, key=natural)}
    return SimpleNamespace(**fields, _fieldnames=list(fields))
