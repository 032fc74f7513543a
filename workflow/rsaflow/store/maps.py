"""Maps with their sidecars, and the arrays that later jobs read in their place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rsa_core.inference.terms import Terms
from rsa_core.io.map_files import as_images
from rsa_core.io.map_labels import label_map
from rsa_core.patterns import PatternSource
from rsa_core.regions.brains import Brain
from rsa_core.regions.meshes import Mesh
from rsaflow.calls import Call
from rsaflow.config.sections import Surfaces
from rsaflow.store.layout import safe
from rsaflow.store.rows import Rows
from rsaflow.store.sidecars import write_sidecar

AT_MASK = "maps.npz"  # a searchlight's values at its mask


class Spheres(NamedTuple):
    """What a searchlight is given."""

    patterns: PatternSource
    mask: Brain
    meshes: Mapping[str, Mesh]
    radius_mm: float
    threads: int


class SubjectMaps(NamedTuple):
    """What a test of the group's maps is given."""

    files: dict[str, Path]  # for `load_maps`, by subject
    meshes: Mapping[str, Mesh]
    options: dict[str, Any]  # n_permutations, seed and threads
    earlier: list[dict[str, Brain]]  # the maps of the tests before this one


@dataclass(frozen=True)
class MapFormat:
    """Maps keep the format of the data."""

    extension: str
    hemispheres: list[str]  # as they stand in file names; [""] but for GIFTI
    like: Path | None  # the CIFTI file whose rows they take

    def files(self, stem: Path) -> list[Path]:
        return [Path(f"{stem}{hemisphere}{self.extension}") for hemisphere in self.hemispheres]

    def write(
        self,
        stem: Path,
        values: Brain,
        name: str,
        info: Mapping[str, Any],
        notes: Iterable[str],
        chance: Brain | None = None,
    ) -> None:
        images = as_images(values, [name], self.like)
        if chance is not None:
            for image, levels in zip(images, as_images(chance, [name], self.like), strict=True):
                label_map(image, [name], levels)
        for file, image in zip(self.files(stem), images, strict=True):
            image.to_filename(file)
            write_sidecar(file, info, notes)


@dataclass(frozen=True)
class SubjectSpheres:
    """Where one subject's searchlight goes."""

    patterns: list[Path]
    rows: Rows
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
    generalize: str = "subjects"
    tested: bool = True  # or only averaged
    own: Call | None = None  # a test of another kind: from `SubjectMaps` to a `GroupMap`
    classes: tuple[str, ...] = ()  # if its values are their numbers, from 1


@dataclass(frozen=True)
class DrawnMap:
    """The files of a map to draw. One that was tested has those of its t, its p values and
    peaks."""

    effect: list[Path]
    classes: tuple[str, ...] = ()
    t: list[Path] | None = None
    logp: list[Path] | None = None
    peaks: Path | None = None


def pair_name(a: str, b: str) -> str:
    """The test of two models' difference, in file names."""
    return f"pair-{safe(a)}-vs-{safe(b)}"


@dataclass(frozen=True)
class GroupTesting:
    """What a searchlight's tests share."""

    surfaces: Surfaces
    format: MapFormat
    terms: Terms | None
    n_permutations: int
    seed: int
