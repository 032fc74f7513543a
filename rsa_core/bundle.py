"""Where the files that come with an installation are: in a checkout, or inside a wheel."""

from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
SNAKEFILE = ROOT / "workflow" / "Snakefile"
DEMO_CONFIG = ROOT / "config" / "config.yaml"
RESOURCES = ROOT / "resources"
PROFILES = ROOT / "workflow" / "profiles"


def templates() -> Path:
    """The folder of nilearn's brains. Its own loaders take a second to import."""
    spec = find_spec("nilearn")
    assert spec and spec.origin
    return Path(spec.origin).parent / "datasets" / "data"
