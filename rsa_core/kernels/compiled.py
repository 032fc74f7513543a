"""Numba kernels, for the loops that BLAS cannot do."""

import hashlib
from collections.abc import Callable
from functools import wraps
from threading import Lock
from types import FunctionType
from typing import Any

import numpy as np

OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, without the GIL and with a cache on disk.

    Numba numbers the cached variants of a function as they arrive, so jobs that start together
    can swap them. Here each argument signature and CPU has a name, and so a file, of its own.
    """
    variants: dict[tuple[object, ...], Callable[..., Any]] = {}
    lock = Lock()

    @wraps(function)
    def call(*args: Any) -> Any:
        key = tuple(
            (a.dtype.str, a.ndim, a.flags.c_contiguous, a.flags.fnc, a.flags.writeable)
            if isinstance(a, np.ndarray)
            else type(a).__name__
            for a in args
        )
        with lock:
            if key not in variants:
                variants[key] = _compile(function, key)
        return variants[key](*args)

    return call


def _compile(function: Callable[..., Any], key: object) -> Callable[..., Any]:
    import numba
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    identity = repr((key, get_host_cpu_name(), get_host_cpu_features().flatten()))
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:12]
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(copy)
    except RuntimeError:  # neither the installation nor the home folder is writable
        return numba.njit(nogil=True, **OPTIONS)(copy)
