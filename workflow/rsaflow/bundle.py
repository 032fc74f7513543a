"""Where the files that come with an installation are: in a checkout, or inside a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
SNAKEFILE = ROOT / "workflow" / "Snakefile"
DEMO_CONFIG = ROOT / "config" / "config.yaml"
RESOURCES = ROOT / "resources"
PROFILES = ROOT / "workflow" / "profiles"
