"""Calls that are planned in one process and made in another.

Every `Path` among a call's arguments is a file that it reads. So a job's inputs are found, not
listed, and none can be forgotten.
"""

from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any, Concatenate, NamedTuple

from pydantic import BaseModel, TypeAdapter

FILE = " file"  # no label starts with a space, so no user's mapping has this key


class Workspace(NamedTuple):
    """What a step is given when it runs."""

    folder: Path  # for all that it writes
    threads: int
    checkpoints: Path = Path()  # a folder to make, if need be, which outlasts a job that is killed


@dataclass(frozen=True)
class Call:
    """A function with all its arguments but the first."""

    module: str
    function: str
    arguments: tuple[Any, ...]

    def __call__(self, first: Any) -> Any:
        function, arguments = self._typed
        return function(first, *arguments)

    @cached_property
    def _typed(self) -> tuple[Callable[..., Any], list[Any]]:
        """Arguments come back from JSON as the types that the function declares."""
        function = getattr(import_module(self.module), self.function)
        declared = signature(function, annotation_format=Format.FORWARDREF)
        _, *parameters = declared.parameters.values()
        pairs = zip(parameters, self.arguments, strict=False)
        return function, [TypeAdapter(p.annotation).validate_python(value) for p, value in pairs]


def call[**P](
    step: Callable[Concatenate[Any, P], Any], *arguments: P.args, **named: P.kwargs
) -> Call:
    """Plan a call of a module's function. mypy checks the arguments against it."""
    assert not named, "Give the arguments in order."
    return Call(step.__module__, step.__name__, arguments)


class PackedCall:
    """A call as JSON `content`, in which each file is its number among `files`.

    `fields` says in which field each file stands, such as "bold". `modules` are those of the
    functions that take part.
    """

    def __init__(self, planned: object) -> None:
        self.files: dict[Path, int] = {}
        self.fields: dict[Path, str] = {}
        self.modules: set[str] = set()
        self.content = self._pack(planned, "")

    def _pack(self, value: Any, field: str) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Path):
            self.fields[value] = field
            return {FILE: self.files.setdefault(value, len(self.files))}
        if isinstance(value, Call):
            self.modules.add(value.module)
        if isinstance(value, BaseModel) or is_dataclass(value):
            return {name: self._pack(item, name) for name, item in vars(value).items()}
        if isinstance(value, Mapping):
            return {key: self._pack(item, field) for key, item in value.items()}
        return [self._pack(item, field) for item in value]


def unpacked(content: Any, files: list[Path]) -> Any:
    """Packed content with its files back in place."""
    if isinstance(content, list):
        return [unpacked(item, files) for item in content]
    if not isinstance(content, dict):
        return content
    if FILE in content:
        return files[content[FILE]]
    return {key: unpacked(item, files) for key, item in content.items()}
