"""Config files, read as they were typed. YAML's own rules would change labels on the way in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rsa_core.base import InputError
from rsa_core.io.files import reading
from rsaflow.config.sections import Typed
from rsaflow.settings import SWITCHES

TAG = "tag:yaml.org,2002:"


class _Integer(Typed, int):
    pass


class _Float(Typed, float):
    pass


class _Loader(yaml.SafeLoader):
    """Keys are text, and none may stand twice. A switch with nothing after it is on."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> object:
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                place = f"{key.start_mark.name}, line {key.start_mark.line + 1}"
                raise InputError(f'{place}: "{name}" stands twice. Rename or remove one.')
            seen.add(name)
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{TAG}merge":
                key.tag = f"{TAG}str"
            if name in SWITCHES and (value.tag, value.value) == (f"{TAG}null", ""):
                value.tag, value.value = f"{TAG}bool", "true"
        return super().construct_mapping(node, deep)

    def number(self, node: yaml.ScalarNode) -> Typed:
        number: Typed
        if node.tag == f"{TAG}int":
            number = _Integer(self.construct_yaml_int(node))
        else:
            number = _Float(self.construct_yaml_float(node))
        number.text = node.value
        return number


_Loader.add_constructor(f"{TAG}int", _Loader.number)
_Loader.add_constructor(f"{TAG}float", _Loader.number)


def read_config(path: Path) -> object:
    with reading(path, "YAML", yaml.YAMLError), path.open(encoding="utf-8-sig") as file:
        return yaml.load(file, _Loader)


def as_typed(config: dict[Any, Any], files: list[Path]) -> dict[Any, Any]:
    """A config that Snakemake merged from `files`, with each entry as we read it there."""
    readings = [
        pair
        for file in reversed(files)
        for pair in _entries(read_config(file), yaml.safe_load(file.read_text("utf-8-sig")))
    ]

    def mended(entry: tuple[Any, Any]) -> tuple[Any, Any]:
        for ours, theirs in readings:
            if entry == theirs:
                return ours
        key, value = entry
        return key, dict(map(mended, value.items())) if isinstance(value, dict) else value

    return dict(map(mended, config.items()))


def _entries(ours: Any, theirs: Any) -> Iterator[tuple[tuple[Any, Any], tuple[Any, Any]]]:
    """Each key and value of a file in both readings, the outer ones first."""
    if isinstance(ours, dict) and len(ours) == len(theirs):
        pairs = list(zip(ours.items(), theirs.items(), strict=True))
        yield from pairs
        for (_, our_value), (_, their_value) in pairs:
            yield from _entries(our_value, their_value)
