"""Imports run one way, and the library knows nothing of the pipeline."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

from rsaflow.store.code import PACKAGES

MATHEMATICS = ["base", "kernels", "patterns", "rdms", "geometry", "regions", "glm", "inference"]
LIBRARY = [*MATHEMATICS, "analyses", "io", "learning", "figures", "api", "simulate"]
PIPELINE = ["bundle", "calls", "costs", "config", "store", "study", "report", "analyses", "steps"]
PIPELINE += [
    "settings",
    "config_files",
    "plan",
]  # the commands follow, in any order without circles
ORDER = [f"rsa_core.{part}" for part in LIBRARY] + [f"rsaflow.{part}" for part in PIPELINE]
FILES = {
    ".".join([name, *path.relative_to(root).with_suffix("").parts]).removesuffix(".__init__"): path
    for name, root in PACKAGES.items()
    for path in root.rglob("*.py")
}


def imports(module):
    """Wherever they stand: also in functions, and for type checkers alone."""
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in FILES else node.module for name in names}
    return found


def level(module):
    part = ".".join(module.split(".")[:2])
    return -1 if part in PACKAGES else ORDER.index(part) if part in ORDER else len(ORDER)


def test_imports_run_one_way():
    for module in FILES:
        assert all(level(used) <= level(module) for used in imports(module) & FILES.keys()), module


def test_there_is_no_circle_of_imports():
    graph = {module: imports(module) & FILES.keys() for module in FILES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


def test_the_library_knows_no_config_and_its_mathematics_no_files():
    for module in (name for name in FILES if name.startswith("rsa_core.")):
        packages = {used.split(".")[0] for used in imports(module)}
        assert not packages & {"rsaflow", "snakemake", "pydantic", "yaml"}, module
        assert level(module) > len(MATHEMATICS) or "nibabel" not in packages, module
        assert module.endswith(("networks", "architectures")) or not packages & {
            "torch",
            "timm",
            "transformers",
        }, module


def test_fingerprints_can_follow_every_import():
    """They follow `from a.module import name`, and not the names that a package loads lazily."""
    for module, path in FILES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            names = {alias.name for alias in getattr(node, "names", ()) if hasattr(alias, "name")}
            if isinstance(node, ast.Import):
                assert not any(name.startswith(("rsa_core.", "rsaflow")) for name in names), module
                assert "rsa_core" not in names or path.stem in ("code", "session"), module
            elif isinstance(node, ast.ImportFrom) and node.module in (
                "rsa_core",
                "rsa_core.figures",
            ):
                assert all(f"{node.module}.{n}" in FILES for n in names - {"__version__"}), module


def test_importing_loads_little_and_sets_up_no_logging():
    program = """
import logging, sys, rsa_core
assert "numpy" not in sys.modules
assert all(getattr(rsa_core, name) for name in rsa_core.__all__)
assert all(getattr(rsa_core.figures, name) for name in rsa_core.figures.__all__)
log = logging.getLogger("rsa_core")
assert not log.handlers and not log.level and log.propagate and "rsaflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_planning_loads_neither_pandas_nor_matplotlib_nor_numba():
    program = "import sys, rsaflow.plan.planner, rsaflow.plan.build; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "matplotlib", "numba"} & set(loaded)
