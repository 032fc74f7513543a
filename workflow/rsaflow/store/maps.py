"""Maps with their sidecars, and the arrays that later jobs read in their place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsa_core.io.map_files import as_images
from rsa_core.regions.brains import Brain
from rsaflow.config.sections import Surfaces
from rsaflow.store.masks import save_at_mask
from rsaflow.store.sidecars import write_sidecar

AT_MASK = "maps.npz"  # a searchlight's values at its mask


def store_at_mask(folder: Path, mask: Brain, maps: Any) -> None:
    """Keep a searchlight's `ScoreMaps` for the group's tests."""
    arrays = {"scores": maps.scores, "chance": maps.chance, "distance": maps.distance}
    save_at_mask(folder / AT_MASK, mask, **arrays)


@dataclass(frozen=True)
class MapFormat:
    """Maps keep the format of the data."""

    extension: str
    hemispheres: list[str]  # as they stand in file names; [""] but for GIFTI
    like: Path | None  # the CIFTI file whose rows they take

    def files(self, stem: Path) -> list[Path]:
        return [Path(f"{stem}{hemisphere}{self.extension}") for hemisphere in self.hemispheres]

    def write(
        self, stem: Path, values: Brain, name: str, info: Mapping[str, Any], notes: Iterable[str]
    ) -> None:
        images = as_images(values, [name], self.like)
        for file, image in zip(self.files(stem), images, strict=True):
            image.to_filename(file)
            write_sidecar(file, info, notes)


@dataclass(frozen=True)
class SubjectSpheres:
    """Where one subject's searchlight goes."""

    patterns: list[Path]
    exclude: list[str]  # conditions
    surfaces: Surfaces
    radius_mm: float
    format: MapFormat


@dataclass(frozen=True)
class GroupTest:
    """Of one of `models` against chance, of two against each other, or with none, of the distance.

    With a `term`, it is of that covariate's effect on the same.
    """

    title: str
    models: list[int]
    term: int | None = None
