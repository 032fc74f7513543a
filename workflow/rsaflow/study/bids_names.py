"""The names of BIDS files, in any version of fMRIPrep, and which files apply to which."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from rsa_core.base import InputError
from rsa_core.io.files import read_json

RUN_ENTITIES = ("sub", "ses", "task", "acq", "ce", "rec", "dir", "run")
IMAGES = ("nii.gz", "nii")
SURFACES = ("func.gii", "dtseries.nii")
# Names before fMRIPrep 20, and how they would be today.
OLD_NAMES = [
    (re.compile(r"_bold(_space-\w+)\.([LR])\.func"), r"\1_hemi-\2_bold.func"),
    (re.compile(r"(_hemi-[LR])\.func"), r"\1_bold.func"),
    (re.compile(r"_bold(.*)_variant-(\w+)_preproc\."), r"\1_desc-\2_bold."),
    (re.compile(r"_bold(.*)_preproc\."), r"\1_desc-preproc_bold."),
    (re.compile(r"_bold(.*)_brainmask\.|_label-brain_mask\."), r"\1_desc-brain_mask."),
    (re.compile(r"_bold_confounds\.|_desc-confounds_regressors\."), "_desc-confounds_timeseries."),
    (re.compile(r"_cohort-"), "+"),
]


@dataclass(frozen=True)
class File:
    path: Path
    entities: dict[str, str]
    suffix: str
    extension: str

    @classmethod
    def parse(cls, path: Path) -> File:
        name = path.name
        for old, new in OLD_NAMES:
            name = old.sub(new, name) if old.search(name) else name
        stem, _, extension = name.partition(".")
        *parts, suffix = stem.split("_")
        entities = dict(part.split("-", 1) for part in parts if "-" in part)
        for index in entities.keys() & {"run", "echo"}:
            entities[index] = entities[index].lstrip("0") or "0"
        if "den" in entities:  # a mesh's density is its resolution
            entities["res"] = entities["den"]
        if suffix == "bold" and extension in SURFACES:
            entities.setdefault("desc", "preproc")
        return cls(path, entities, suffix, extension)

    @cached_property
    def run(self) -> tuple[str | None, ...]:
        return tuple(map(self.entities.get, RUN_ENTITIES))

    @property
    def identity(self) -> dict[str, str]:
        """The entities of its run, as the name spells them."""
        parts = (part.partition("-") for part in self.path.name.split("_"))
        return {key: label for key, _, label in parts if key in RUN_ENTITIES}

    @property
    def run_name(self) -> str:
        return "_".join(f"{key}-{label}" for key, label in self.identity.items())

    @property
    def is_series(self) -> bool:
        preprocessed = self.suffix == "bold" and "desc" in self.entities
        magnitude = self.entities.get("part", "mag") == "mag"
        return preprocessed and magnitude and self.extension in IMAGES + SURFACES

    @property
    def is_confounds(self) -> bool:
        kind = self.entities.get("desc", "confounds"), self.suffix, self.extension
        return kind == ("confounds", "timeseries", "tsv")

    @property
    def is_brain_mask(self) -> bool:
        brain = self.entities.get("desc") == "brain"
        return brain and self.suffix == "mask" and self.extension in IMAGES

    def applies_to(self, run: tuple[str | None, ...]) -> bool:
        labels = zip(self.run, run, strict=True)
        return self.run[0] == run[0] and all(label in (None, other) for label, other in labels)


class Dataset:
    """A BIDS folder. Each of its folders is listed once, and each sidecar read once."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Check data.bids and data.derivatives.")
        self.root = root
        self.files, self._json = cache(self._files), cache(read_json)

    def _files(self, *folders: str) -> list[File]:
        """The most general first."""
        folder = self.root.joinpath(*folders)
        paths = sorted(folder.iterdir(), key=str) if folder.is_dir() else []
        files = [File.parse(path) for path in paths if not path.name.startswith(".")]
        return sorted(files, key=lambda file: len(file.entities))

    def functional(self) -> Iterator[File]:
        for pattern in ("sub-*/func", "sub-*/ses-*/func"):
            for folder in self.root.glob(pattern):
                files = self.files(*folder.relative_to(self.root).parts)
                yield from (file for file in files if "sub" in file.entities)

    def series(self) -> Iterator[File]:
        return (file for file in self.functional() if file.is_series)

    def beside(self, file: File) -> list[File]:
        folders = file.path.parts[len(self.root.parts) : -1]
        return [other for other in self.files(*folders) if other.run == file.run]

    def inherited(self, file: File, suffix: str, extension: str) -> list[File]:
        """The files that apply to `file` by the inheritance principle, the most general first.

        A combined series takes what its first echo has.
        """
        entities = ({"echo": "1", "part": "mag"} | file.entities).items()
        levels = [f"{key}-{file.entities[key]}" for key in ("sub", "ses") if key in file.entities]
        levels.append("func")
        above = [other for depth in range(len(levels) + 1) for other in self.files(*levels[:depth])]
        of_kind = [f for f in above if f.suffix == suffix and f.extension == extension]
        return [other for other in of_kind if other.entities.items() <= entities]

    def metadata(self, file: File) -> dict[str, Any]:
        sidecars = self.inherited(file, "bold", "json")
        return {key: value for one in sidecars for key, value in self._json(one.path).items()}
