"""Calls that are planned in one process and made in another.

Every `Path` among a call's arguments is a file that it reads. So a job's inputs are found, not
listed, and none can be forgotten.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec

from pydantic import BaseModel, TypeAdapter

Arguments = ParamSpec("Arguments")
FILE = " file"  # no label starts with a space, so no user's mapping has this key


class Workspace(NamedTuple):
    """What a step is given when it runs."""

    folder: Path  # for all that it writes
    threads: int


@dataclass(frozen=True)
class Call:
    """A function with all its arguments but the first."""

    module: str
    function: str
    arguments: dict[str, Any]

    def __call__(self, first: Any) -> Any:
        return self._bound(first)

    @cached_property
    def _bound(self) -> Callable[[Any], Any]:
        """Arguments come back from JSON as the types that the function declares."""
        function = getattr(import_module(self.module), self.function)
        typed = {
            name: TypeAdapter(function.__annotations__[name]).validate_python(value)
            for name, value in self.arguments.items()
        }
        return partial(function, **typed)


def call(
    function: Callable[Concatenate[Any, Arguments], Any],
    *_: Arguments.args,
    **arguments: Arguments.kwargs,
) -> Call:
    """Plan a call of a module's function. Give the arguments by name; mypy checks them."""
    return Call(function.__module__, function.__name__, arguments)


class PackedCall:
    """A call as JSON `content`, in which each file is its number among `files`.

    `by_name` has the numbers of the files below each argument or field, such as "bold".
    `modules` are those of the functions that take part.
    """

    def __init__(self, planned: Call) -> None:
        self.files: dict[Path, int] = {}
        self.by_name: dict[str, list[int]] = defaultdict(list)
        self.modules: set[str] = set()
        self.content = self._pack(planned, ())

    def _pack(self, value: Any, names: tuple[str, ...]) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Path):
            number = self.files.setdefault(value, len(self.files))
            for name in names:
                self.by_name[name].append(number)
            return {FILE: number}
        if isinstance(value, Call):
            self.modules.add(value.module)
            return vars(value) | {"arguments": self._fields(value.arguments, names)}
        if isinstance(value, BaseModel) or is_dataclass(value):
            return self._fields(vars(value), names)
        if isinstance(value, Mapping):
            return {key: self._pack(item, names) for key, item in value.items()}
        return [self._pack(item, names) for item in value]

    def _fields(self, fields: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self._pack(value, (*names, name)) for name, value in fields.items()}


def unpacked(content: Any, files: list[Path]) -> Any:
    """Packed content with its files back in place."""
    if isinstance(content, list):
        return [unpacked(item, files) for item in content]
    if not isinstance(content, dict):
        return content
    if FILE in content:
        return files[content[FILE]]
    return {key: unpacked(item, files) for key, item in content.items()}
