"""Imports run one way, and the mathematics knows nothing of files, settings or Snakemake."""

import re

from rsaflow import bundle

MATHEMATICS = [["geometry"], ["regions", "glm"], ["inference"], ["analyses"]]
ABOVE = [
    ["sections"],
    ["settings"],
    ["io", "figures", "report", "api"],
    ["simulate"],
    ["demo", "steps"],
    ["plan"],
    ["cli"],
]
LEVEL = {part: i for i, parts in enumerate(MATHEMATICS + ABOVE, 1) for part in parts}


def test_imports_run_one_way():
    for path in (package := bundle.ROOT / "rsa_core").rglob("*.py"):
        own = LEVEL.get(path.relative_to(package).parts[0].removesuffix(".py"), 0)
        text = path.read_text()
        used = re.findall(r"from rsa_core(?:\.| import )(\w+)", text)
        assert all(LEVEL.get(part, 0) <= own for part in used), path
        if own <= len(MATHEMATICS):
            assert not re.search(r"(from|import) (snakemake|pydantic|nibabel|yaml)", text), path
        assert path.name == "networks.py" or not re.search("import (torch|timm)", text), path
