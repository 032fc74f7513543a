"""Config files."""

from pathlib import Path

import yaml

from rsa_core.errors import InputError
from rsa_core.io.files import reading


class _Loader(yaml.SafeLoader):
    """Refuses a key that stands twice, where YAML's loaders keep the last and say nothing."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> object:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(
                    f'{key.start_mark.name}, line {key.start_mark.line + 1}: "{key.value}" stands '
                    "twice. Rename or remove one."
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> object:
    with reading(path, "YAML", yaml.YAMLError), path.open(encoding="utf-8-sig") as file:
        return yaml.load(file, _Loader)
