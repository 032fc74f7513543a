"""What Python users pass, turned into what a public function's annotations name."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import wraps
from inspect import signature
from numbers import Real
from types import NoneType
from typing import Any, TypeAliasType, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from rsa_core.base.arrays import Array
from rsa_core.base.errors import InputError

MOST_COUNT = 1_000_000
FROM_ZERO = ("seed", "term", "volume", "values")  # other whole numbers are counts
WORDS = {int: "a whole number", float: "a finite number", str: "text", bool: "True or False"}
WORDS |= {Sequence: "a list", Mapping: "a dict", Iterable: "a list"}


def checked[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Let a function take 1e3 for a count, a Series for a list or a dict, and so on.

    Any other type raises `InputError`. A class takes part by a class method `accept`, which makes
    an instance from something else or returns None; and by a text `misplaced`, for the error.
    """
    parameters = signature(function)

    @wraps(function)
    def with_checks(*arguments: P.args, **named: P.kwargs) -> T:
        given = parameters.bind(*arguments, **named)
        for name, value in given.arguments.items():
            given.arguments[name] = converted(value, parameters.parameters[name].annotation, name)
        return function(*given.args, **given.kwargs)

    return with_checks


def converted(value: Any, annotation: Any, name: str) -> Any:
    """The argument `name` as the type of its annotation."""
    kinds = _alternatives(annotation)
    if name == "self" or any(kind in kinds for kind in (ArrayLike, Any, object)):
        return value
    classes = {kind: get_origin(kind) or kind for kind in kinds}
    if type(value) is str and str in kinds:  # a path, say, and not a list of one
        return value
    if any(isinstance(value, c) for c in classes.values() if c not in WORDS):
        return value
    for kind in sorted(kinds, key=lambda kind: classes[kind] not in WORDS):
        if (result := _as_kind(value, classes[kind], get_args(kind), name)) is not None:
            return result
    wanted = (WORDS.get(c, c.__name__) for c in classes.values() if c is not NoneType)
    shown = repr(value) if np.isscalar(value) or value is None else f"a {type(value).__name__}"
    cause = f"{name} needs {' or '.join(wanted)}, and got {shown[:60]}."
    raise InputError(f"{cause} {getattr(type(value), 'misplaced', '')}".strip())


def _alternatives(annotation: Any) -> list[Any]:
    if isinstance(annotation, TypeAliasType) and annotation is not ArrayLike:
        return [np.ndarray] if annotation is Array else _alternatives(annotation.__value__)
    if get_origin(annotation) is Union:
        return [kind for part in get_args(annotation) for kind in _alternatives(part)]
    return [annotation]


def as_numbers(values: Any, name: str) -> Array:
    """An array of real numbers, which keeps float32. pandas' missing values become NaN."""
    try:
        if hasattr(values, "to_numpy") and np.asarray(values).dtype == object:
            values = values.to_numpy(object, na_value=np.nan)
        array = (
            np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else np.asarray(values)
        )
        if array.dtype.kind in "biufOU" and values is not None:
            return array if array.dtype in (np.float32, np.float64) else array.astype(float)
    except TypeError, ValueError:
        pass
    raise InputError(f"The {name} must be real numbers, in rows of one length.")


def _as_kind(value: Any, kind: Any, of: tuple[Any, ...], name: str) -> Any:
    """None if the value cannot be one."""
    if kind in (int, float):
        return _number(value, kind, name)
    if kind is str:
        return str(value) if isinstance(value, str | Real | np.bool_) else None
    if kind is bool:
        return bool(value) if isinstance(value, int | np.bool_) else None
    if kind is Iterable:  # labels, which keep any index
        return value if _is_ordered(value) or isinstance(value, str | Mapping) else None
    if kind is Sequence:
        items = [value] if np.isscalar(value) else value if _is_ordered(value) else None
        if items is None or (getattr(items, "ndim", 1) > 1 and hasattr(items, "columns")):
            return None
        return [converted(item, of[0], name) for item in items]
    if kind is Mapping:
        return _mapping(value, of, name)
    if kind is np.ndarray:
        return as_numbers(value, name)
    if kind.__name__ == "DataFrame" and hasattr(value, "to_frame"):
        return value.to_frame()
    return kind.accept(value) if hasattr(kind, "accept") else None


def _is_ordered(value: Any) -> bool:
    unordered = isinstance(value, Set) and not hasattr(value, "mapping")  # a dict's keys have one
    listed = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    return listed and not (unordered or isinstance(value, Mapping | str | bytes))


def _number(value: Any, kind: type, name: str) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    if kind is float:
        return float(value) if name == "values" or abs(float(value)) < 1e12 else None
    if value % 1 != 0:
        return None
    least, most = (0, math.inf) if name in FROM_ZERO else (1, MOST_COUNT)
    if not least <= float(value) <= most:
        span = f"{least} or more" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} is {value}. It must be {span}.")
    return int(value)  # type: ignore[call-overload]


def _mapping(value: Any, of: tuple[Any, ...], name: str) -> dict[Any, Any] | None:
    if hasattr(value, "columns"):
        value = value.iloc[:, 0] if value.shape[1] == 1 else None
    if not hasattr(value, "items"):
        return None
    if hasattr(value, "hasnans") and value.hasnans and of[1] is str:
        raise InputError(f"{name} has missing values. Fill them in, or drop those rows.")
    items = {converted(k, of[0], name): converted(v, of[1], name) for k, v in value.items()}
    if len(items) < len(value):
        raise InputError(f"{name} has a label twice. Keep one entry for each.")
    return items
