"""The runs of a BIDS study, with their fMRIPrep-style derivatives."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rsa_core.base import InputError, counted, find, listing, natural
from rsa_core.io.files import read_json
from rsaflow.config.data import Data
from rsaflow.study.alignment import check_aligned
from rsaflow.study.bids_names import IMAGES, Dataset, File
from rsaflow.study.problems import Problems
from rsaflow.study.runs import Run
from rsaflow.study.selection import chosen_runs

FIRST_WITH_START_TIME = [20, 2, 4]  # fMRIPrep's version


def preprocessed_folders(bids: Path) -> list[Path]:
    roots = sorted([*bids.glob("derivatives/*"), *bids.glob("derivatives/*/fmriprep")])
    return [root for root in roots if root.is_dir() and any(Dataset(root).series())]


def find_derivatives(data: Data) -> Path:
    assert data.bids
    if data.derivatives:
        nested = data.derivatives / "fmriprep"
        return nested if nested.is_dir() else data.derivatives
    if len(found := preprocessed_folders(data.bids)) != 1:
        raise InputError(
            f"{data.bids / 'derivatives'} holds {counted(len(found), 'folder')} of preprocessed "
            f"BOLD{': ' + listing(found) if found else ''}. Name one with data.derivatives."
        )
    return found[0]


def find_surfaces(root: Path, run: Run) -> list[Path]:
    """The subject's midthickness meshes in the space of a run, if the derivatives have them."""
    entities = File.parse(run.bold[0]).entities
    space = entities.get("space", "fsnative")
    density = {"91k": "32k", "170k": "59k"}.get(entities.get("den", ""), entities.get("den"))
    found: dict[str | None, Path] = {}
    for path in sorted(root.glob(f"sub-{run.subject}/**/anat/*_midthickness.surf.gii")):
        mesh = File.parse(path).entities
        if (mesh.get("space", "fsnative"), mesh.get("den")) == (space, density):
            found.setdefault(mesh.get("hemi"), path)
    return list(found.values())


def find_anatomy(root: Path, run: Run) -> Path | None:
    """The subject's T1-weighted image in the space of a run, or else the run's reference volume."""
    bold = File.parse(run.bold[0])
    space = bold.entities.get("space")
    for path in sorted(root.glob(f"sub-{run.subject}/**/anat/*_desc-preproc_T1w.nii*")):
        if File.parse(path).entities.get("space", "T1w") == space:
            return path
    for path in sorted(bold.path.parent.glob("*_boldref.nii*")):
        reference = File.parse(path)
        if (reference.run, reference.entities.get("space")) == (bold.run, space):
            return path
    return None


class BidsStudy:
    """A raw dataset beside its derivatives. `notes` say which runs are left out."""

    def __init__(self, data: Data) -> None:
        assert data.bids
        self.data = data
        self.raw = Dataset(data.bids)
        self.derived = Dataset(find_derivatives(data))
        self.notes: list[str] = []

    def runs(self, problems: Problems) -> list[Run]:
        """The sound runs of the chosen task and space."""
        runs, transforms = [], defaultdict[str, list[Path]](list)
        for files in self._series().values():
            with problems.noted():
                runs.append(self._describe(files))
            transforms[files[0].entities["sub"]] += self._to_anatomy(files[0])
        for of_subject in transforms.values():
            with problems.noted():
                check_aligned(of_subject)
        return runs

    def lacks_start_time(self, bold: File) -> bool:
        """Whether slice timing was, or by default would have been, corrected to an unknown time."""
        timing = self._derived_timing(bold)
        old = self._before_start_times and "SliceTiming" in self.raw.metadata(bold)
        return "StartTime" not in timing and bool(timing.get("SliceTimingCorrected", old))

    def metadata(self, bold: File) -> dict[str, Any]:
        return self.raw.metadata(bold) | self._derived_timing(bold)

    def _to_anatomy(self, bold: File) -> list[Path]:
        """The transform of a run that is still in its native space, if there is one."""
        if "space" in bold.entities or bold.extension not in IMAGES:
            return []
        texts = (file for file in self.derived.beside(bold) if file.extension == "txt")
        return [file.path for file in texts if file.entities.get("to") in ("T1w", "anat")][:1]

    def _series(self) -> dict[object, list[File]]:
        data, series = self.data, list(self.derived.series())
        if not series:
            raise InputError(
                f"{self.derived.root} has no preprocessed BOLD "
                "(sub-*/func/*_desc-preproc_bold.nii.gz). Check data.derivatives, and that "
                "fMRIPrep ran with --level full."
            )
        series = self._choose(series, "task", data.task, "task")
        tasks = {file.entities.get("task") for file in series}
        of_tasks = [file for file in self.raw.functional() if file.entities.get("task") in tasks]
        recorded = [f for f in of_tasks if f.suffix in ("bold", "events") and f.extension != "json"]
        known = {file.run: file for file in series}
        partial = {file.run: file for file in recorded if file.run not in known}
        known |= {run: f for run, f in partial.items() if not any(map(f.applies_to, known))}
        kept, self.notes = chosen_runs({run: f.identity for run, f in known.items()}, data)
        series = [file for file in series if file.run in kept]
        if not series:
            raise InputError(
                f"{self.derived.root} has no BOLD of the chosen subjects. Change them."
            )
        series = self._choose(series, "desc", [data.desc], "desc")
        # Single echoes in the scanner's space are not a space to choose from.
        series = [file for file in series if "echo" not in file.entities] or series
        series = self._choose(series, "space", filter(None, [data.space]), "space")
        series = self._choose(series, "res", filter(None, [data.resolution]), "resolution")
        by_run: dict[object, list[File]] = defaultdict(list)
        for file in sorted(series, key=lambda file: natural(file.path.name)):
            by_run[file.run].append(file)
        if lost := sorted((known[run].run_name for run in kept if run not in by_run), key=natural):
            runs = counted(len(lost), "run")
            self.notes.append(f"Left out {runs} without preprocessed BOLD: {listing(lost, 50)}.")
        return by_run

    def _choose(self, files: list[File], entity: str, wanted: Any, setting: str) -> list[File]:
        values, wanted = [file.entities.get(entity, "native") for file in files], list(wanted)
        known = sorted(set(values))
        if not wanted and len(known) == 1:
            return files
        found = find([label.removeprefix(f"{entity}-") for label in wanted], known)
        if not wanted or None in found:
            problem = f'no {setting} "{wanted[found.index(None)]}"' if wanted else None
            raise InputError(
                f"{self.derived.root} has {problem or f'more than one {setting}'}. Set "
                f"data.{setting} to one of {listing(known, 30)}."
            )
        chosen = {known[i] for i in found if i is not None}
        return [file for file, value in zip(files, values, strict=True) if value in chosen]

    def _describe(self, files: Sequence[File]) -> Run:
        bold, paths = files[0], [file.path for file in files]
        if len({file.entities.get("hemi") for file in files}) < len(files):
            what = "versions of one run. Keep one of them in that folder."
            if len({file.entities.get("echo") for file in files}) > 1:
                what = "the echoes of one run. Combine them, as fMRIPrep and tedana do."
            raise InputError(f"{listing(paths)} are {what}")
        events = self.raw.inherited(bold, "events", "tsv")
        if not events:
            raise InputError(
                f"There are no events for {bold.path}. Add {bold.run_name}_events.tsv to the raw "
                "dataset, or leave the run out with data.exclude_runs."
            )
        if len({(f.path.parent, len(f.entities)) for f in events[-2:]}) < len(events[-2:]):
            raise InputError(f"{listing(f.path for f in events[-2:])} fit the same run. Keep one.")
        beside = self.derived.beside(bold)
        confounds = next((file.path for file in reversed(beside) if file.is_confounds), None)
        masks = [file for file in beside if file.is_brain_mask and bold.extension in IMAGES]
        for key in ("space", "res"):
            masks = [file for file in masks if file.entities.get(key) == bold.entities.get(key)]
        mask = masks[0].path if masks else None
        identity = bold.entities["sub"], bold.entities.get("ses", ""), bold.run_name
        return Run(*identity, paths, events[-1].path, confounds, mask, *self._timing(bold))

    def _timing(self, bold: File) -> tuple[float | None, list[float] | None, float]:
        metadata, start = self.metadata(bold), self.data.start_time_s
        t_r, times = metadata.get("RepetitionTime"), metadata.get("VolumeTiming")
        if times is not None:
            if not isinstance(times, list) or not all(map(_is_number, times)):
                raise InputError(f"The VolumeTiming of {bold.path} must list seconds. Correct it.")
        elif t_r is None or not (_is_number(t_r) and 0 < t_r < 100):
            raise InputError(
                f"The RepetitionTime (TR) of {bold.path} is "
                f"{'missing' if t_r is None else repr(t_r)}. Give it as a number of seconds in the "
                "JSON sidecar."
            )
        if start is None:
            if self.lacks_start_time(bold):
                raise InputError(
                    f"The sidecar of {bold.path} has no StartTime, though its slice timing seems "
                    "corrected. Set data.start_time_s to the time of the reference slice: for "
                    "fMRIPrep half the TR, or 0 if it ran with --ignore slicetiming."
                )
            start = self._derived_timing(bold).get("StartTime", 0)
        if not _is_number(start):
            raise InputError(f"The StartTime of {bold.path} is {start!r}. Give it in seconds.")
        return None if times else t_r, times, float(start)

    def _derived_timing(self, bold: File) -> dict[str, Any]:
        """A surface's sidecar may lack what the same run's volume has."""
        others = [] if bold.extension in IMAGES else self.derived.beside(bold)
        files = [*(file for file in others if file.is_series and file.extension in IMAGES), bold]
        return {key: value for file in files for key, value in self.derived.metadata(file).items()}

    @cached_property
    def _before_start_times(self) -> bool:
        path = self.derived.root / "dataset_description.json"
        about = read_json(path) if path.is_file() else {}
        maker = str(about.get("GeneratedBy") or about.get("PipelineDescription"))
        found = re.search(r"(?i)fmriprep'.*?'Version': 'v?(\d+)\.(\d+)\.(\d+)", maker)
        return found is not None and list(map(int, found.groups())) < FIRST_WITH_START_TIME


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < float("inf")
