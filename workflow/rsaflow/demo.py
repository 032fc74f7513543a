"""The demo: a small simulated study whose answer is known."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rsa_core.base import InputError
from rsa_core.io.files import write_text
from rsaflow import bundle
from rsaflow.config.models import Model

DATA = Path("demo-data")  # as config/config.yaml names it
# A slab of the left hemisphere in MNI space, from the fusiform gyrus to the intraparietal sulcus.
CENTRES_MM = {"ventral": (-33.0, -54.0, -15.0), "dorsal": (-27.0, -60.0, 45.0)}
SIMULATION: dict[str, Any] = {"shape": (16, 16, 30), "centre_mm": (-30, -57, 15)}
SIMULATION |= {"signal": 0.25, "individuality": 1.8}  # for scores like a real study's
TRUE_MODELS = {
    "ventral": Model(categories=bundle.RESOURCES / "conditions.tsv", column="category"),
    "dorsal": Model(features=bundle.RESOURCES / "shape.tsv"),
}


def simulate_demo(root: Path) -> None:
    """Write the demo's study to `root`, whole or not at all."""
    from rsa_core.simulate import Simulation, Truth, simulate_study
    from rsaflow.study.model_files import read_model

    regions = {roi: Truth(read_model(roi, m), CENTRES_MM[roi]) for roi, m in TRUE_MODELS.items()}
    with TemporaryDirectory(prefix=".demo-", dir=root.parent) as temporary:
        simulate_study(Path(temporary) / "study", regions, Simulation(**SIMULATION))
        (Path(temporary) / "study").rename(root)


def simulate_if_named(config: dict[str, Any]) -> None:
    """The demo's data are made when a config first asks for them."""
    data = config.get("data")
    if isinstance(data, dict) and data.get("bids") == str(DATA) and not DATA.exists():
        simulate_demo(DATA)


def copy_demo(folder: Path) -> Path:
    """Put the demo's config and models in `folder`, and return the config's path."""
    sources = [bundle.DEMO_CONFIG, *sorted(bundle.RESOURCES.glob("*.tsv"))]
    copies = {folder / file.relative_to(bundle.ROOT): file.read_text("utf-8") for file in sources}
    for path, text in copies.items():
        if path.exists() and path.read_text("utf-8") != text:
            raise InputError(f"{path} exists and is not the demo's. Choose another folder.")
    if (results := folder / "results").exists() and not (folder / DATA).exists():
        raise InputError(f"{results} exists and is not the demo's. Choose another folder.")
    for path, text in copies.items():
        if not path.exists():
            write_text(path, text)
    return next(iter(copies))
