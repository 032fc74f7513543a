"""The runs of a BIDS study, with their fMRIPrep-style derivatives."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rsa_core.errors import InputError, counted, listing
from rsa_core.io.files import read_json
from rsa_core.labels import excluded_subjects, find, natural
from rsa_core.settings import Data

RUN_ENTITIES = ("sub", "ses", "task", "acq", "ce", "rec", "dir", "run")
IMAGES = ("nii.gz", "nii")
SURFACES = ("func.gii", "dtseries.nii")
CONFOUNDS = ("desc-confounds_timeseries.tsv", "desc-confounds_regressors.tsv", "bold_confounds.tsv")


@dataclass(frozen=True)
class Run:
    subject: str
    session: str
    name: str  # the entities that identify the run, as in its file name
    bold: list[Path]  # one, or a GIFTI file for each hemisphere
    events: Path
    confounds: Path | None
    mask: Path | None
    t_r: float
    start_time: float


@dataclass(frozen=True)
class File:
    path: Path
    entities: dict[str, str]
    suffix: str
    extension: str

    @classmethod
    def parse(cls, path: Path) -> "File":
        stem, _, extension = path.name.partition(".")
        *parts, suffix = stem.split("_")
        entities = dict(part.split("-", 1) for part in parts if "-" in part)
        if "run" in entities:
            entities["run"] = entities["run"].lstrip("0") or "0"
        if "den" in entities:  # a mesh's density is its resolution
            entities["res"] = entities["den"]
        return cls(path, entities, suffix, extension)

    @property
    def run(self) -> tuple[str | None, ...]:
        return tuple(map(self.entities.get, RUN_ENTITIES))

    @property
    def run_name(self) -> str:
        parts = self.path.name.split("_")
        return "_".join(part for part in parts if part.split("-")[0] in RUN_ENTITIES)


class Dataset:
    """A BIDS folder. Each of its folders is listed once."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Check data.bids and data.derivatives.")
        self.root = root
        self.files = cache(self._files)

    @staticmethod
    def _files(folder: Path) -> list[File]:
        paths = sorted(folder.iterdir()) if folder.is_dir() else []
        return [File.parse(path) for path in paths if not path.name.startswith(".")]

    def functional(self) -> list[File]:
        folders = sorted([*self.root.glob("sub-*/func"), *self.root.glob("sub-*/ses-*/func")])
        return [file for folder in folders for file in self.files(folder) if "sub" in file.entities]

    def inherited(self, file: File, suffix: str, extension: str) -> list[File]:
        """The files that apply to `file` by the inheritance principle, the most general first."""
        folders = [self.root]
        for level in ("sub", "ses"):
            if level in file.entities:
                folders.append(folders[-1] / f"{level}-{file.entities[level]}")
        return [
            other
            for folder in (*folders, folders[-1] / "func")
            for other in sorted(self.files(folder), key=lambda other: len(other.entities))
            if (other.suffix, other.extension) == (suffix, extension)
            and other.entities.items() <= file.entities.items()
        ]

    def metadata(self, file: File) -> dict[str, Any]:
        sidecars = self.inherited(file, "bold", "json")
        return {key: value for one in sidecars for key, value in read_json(one.path).items()}


def find_derivatives(data: Data) -> Path:
    assert data.bids
    if data.derivatives:
        nested = data.derivatives / "fmriprep"
        return nested if nested.is_dir() else data.derivatives
    roots = [*data.bids.glob("derivatives/*"), *data.bids.glob("derivatives/*/fmriprep")]
    found = [root for root in sorted(roots) if root.is_dir() and _preprocessed(Dataset(root))]
    if len(found) != 1:
        raise InputError(
            f"{data.bids / 'derivatives'} holds {counted(len(found), 'folder')} of preprocessed "
            f"BOLD{': ' + listing(found) if found else ''}. Name one with data.derivatives."
        )
    return found[0]


def find_runs(data: Data) -> tuple[list[Run], list[str]]:
    """The runs of the chosen task and space, and notes on those that are left out."""
    assert data.bids
    raw, derived = Dataset(data.bids), Dataset(find_derivatives(data))
    excluded = {subject.removeprefix("sub-") for subject in data.exclude_subjects}
    series = _preprocessed(derived)
    if not series:
        raise InputError(
            f"{derived.root} has no preprocessed BOLD (sub-*/func/*_desc-preproc_bold.nii.gz). "
            "Check data.derivatives, and that fMRIPrep ran with --level full."
        )
    notes = excluded_subjects(excluded, {file.entities["sub"] for file in series})
    series = [file for file in series if file.entities["sub"] not in excluded]
    series = _choose(series, "task", data.task, "task", derived.root)
    series = _choose(series, "space", data.space, "space", derived.root)
    series = _choose(series, "res", data.resolution, "resolution", derived.root)

    by_run = defaultdict(list)
    for file in sorted(series, key=lambda file: natural(file.path.name)):
        by_run[file.run].append(file)
    for files in by_run.values():
        if len({file.entities.get("hemi") for file in files}) < len(files):
            raise InputError(
                f"{listing(file.path for file in files)} are versions of one run. Keep one of "
                "them in that folder."
            )
    task = series[0].entities.get("task")
    unprocessed = {
        file.run_name
        for file in raw.functional()
        if file.suffix in ("bold", "events") and file.extension != "json"
        if file.entities.get("task") == task and file.entities["sub"] not in excluded
        if not any(_covers(file, run) for run in ([file.run] if file.run in by_run else by_run))
    }
    if unprocessed:
        notes.append(
            f"Left out {counted(len(unprocessed), 'run')} without preprocessed BOLD: "
            f"{listing(sorted(unprocessed), 50)}."
        )
    return [_describe(files, raw, derived, data) for files in by_run.values()], notes


def _covers(file: File, run: tuple[str | None, ...]) -> bool:
    return all(own in (None, other) for own, other in zip(file.run, run, strict=True))


def find_surfaces(root: Path, run: Run) -> list[Path]:
    """The subject's midthickness meshes in the space of a run, if the derivatives have them."""
    entities = File.parse(run.bold[0]).entities
    space = entities.get("space", "fsnative")
    density = {"91k": "32k", "170k": "59k"}.get(entities.get("den", ""), entities.get("den"))
    found: dict[str | None, Path] = {}
    for path in sorted(root.glob(f"sub-{run.subject}/**/anat/*_midthickness.surf.gii")):
        own = File.parse(path).entities
        if (own.get("space", "fsnative"), own.get("den")) == (space, density):
            found.setdefault(own.get("hemi"), path)
    return list(found.values())


def _preprocessed(dataset: Dataset) -> list[File]:
    kinds: dict[str, tuple[object, ...]] = dict.fromkeys(
        IMAGES, (("bold", "preproc"), ("preproc", None))
    )
    kinds |= dict.fromkeys(SURFACES, (("bold", "preproc"), ("bold", None)))
    return [
        file
        for file in dataset.functional()
        if "echo" not in file.entities
        if (file.suffix, file.entities.get("desc")) in kinds.get(file.extension, ())
        if file.entities.get("part", "mag") == "mag"
    ]


def _choose(
    files: list[File], entity: str, wanted: str | None, setting: str, root: Path
) -> list[File]:
    values = [file.entities.get(entity, "native") for file in files]
    known = sorted(set(values))
    if wanted is None and len(known) == 1:
        return files
    (found,) = find([wanted], known) if wanted else [None]
    if found is None:
        problem = f'no {setting} "{wanted}"' if wanted else f"more than one {setting}"
        raise InputError(f"{root} has {problem}. Set data.{setting} to one of {listing(known)}.")
    return [file for file, value in zip(files, values, strict=True) if value == known[found]]


def _describe(files: list[File], raw: Dataset, derived: Dataset, data: Data) -> Run:
    bold = files[0]
    events = raw.inherited(bold, "events", "tsv")
    if not events:
        raise InputError(
            f"{raw.root} has no events for {bold.path.name}. Add {bold.run_name}_events.tsv, or "
            "check data.bids."
        )
    own = derived.metadata(bold)
    metadata = raw.metadata(bold) | own
    t_r = metadata.get("RepetitionTime")
    if not isinstance(t_r, int | float) or not 0 < t_r < 100:
        raise InputError(
            f"The RepetitionTime of {bold.path} is {'missing' if t_r is None else repr(t_r)}. "
            "Give it as a number of seconds in the JSON sidecar."
        )
    start_time = own.get("StartTime", 0) if data.start_time_s is None else data.start_time_s
    if own.get("SliceTimingCorrected") and "StartTime" not in own and data.start_time_s is None:
        raise InputError(
            f"{bold.path} is corrected for slice timing, but its sidecar has no StartTime. Set "
            "data.start_time_s to the time of the reference slice: for fMRIPrep, half the TR."
        )
    if not isinstance(start_time, int | float):
        raise InputError(f"The StartTime of {bold.path} is {start_time!r}. Give it in seconds.")

    beside = [file for file in derived.files(bold.path.parent) if file.run == bold.run]
    confounds = [file.path for file in beside if file.path.name.endswith(CONFOUNDS)]
    masks = [
        file.path
        for file in beside
        if (file.suffix, file.entities.get("desc")) in (("mask", "brain"), ("brainmask", None))
        if all(file.entities.get(key) == bold.entities.get(key) for key in ("space", "res"))
        if file.extension in IMAGES and bold.extension in IMAGES
    ]
    return Run(
        bold.entities["sub"],
        bold.entities.get("ses", ""),
        bold.run_name,
        [file.path for file in files],
        events[-1].path,
        confounds[-1] if confounds else None,
        masks[0] if masks else None,
        float(t_r),
        float(start_time),
    )
