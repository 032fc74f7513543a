"""The way from each subject's own space to the group's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsa_core.base import InputError, listing
from rsa_core.io.image_kinds import kind_of, space_of
from rsa_core.io.images import Scan
from rsa_core.regions.brains import VOLUME
from rsaflow.config.analysis import Searchlight
from rsaflow.study.anatomy import Anatomy, for_subject
from rsaflow.study.bids import find_derivatives
from rsaflow.study.bids_names import File

ANATOMICAL = ("t1w", "anat", "individual")
AFFINES = (".txt", ".mat", ".tfm")


@dataclass(frozen=True)
class Warp:
    """Without a `template`, the grid is that of the transform's field, or else MNI's box."""

    transform: Path
    template: Path | None
    voxel_mm: float


def find_warps(anatomy: Anatomy, settings: Searchlight) -> dict[str, Warp]:
    """Each subject's. All lead to one grid, with voxels about as large as the first subject's."""
    transforms = _find_transforms(anatomy, settings)
    if (image := settings.template) and (kind_of(image) != "nifti" or Scan(image).n_volumes > 1):
        raise InputError(f"The template {image} must be one volume. Name such a NIfTI file.")
    _, affine = Scan(anatomy.first[anatomy.study.subjects[0]]).whole.grids[VOLUME]
    voxel_mm = round(abs(float(np.linalg.det(affine[:3, :3]))) ** (1 / 3), 3)
    return {s: Warp(path, settings.template, voxel_mm) for s, path in transforms.items()}


def _find_transforms(anatomy: Anatomy, settings: Searchlight) -> dict[str, Path]:
    """Each subject's, from the space of its data to `group_space`."""
    space, subjects = str(settings.group_space), anatomy.study.subjects
    if anatomy.kind != "nifti":
        raise InputError("group_space is for volumes. Surfaces share a space by their mesh.")
    own = {subject: space_of(anatomy.first[subject][0]) for subject in subjects}
    if space.casefold() in map(_kind, own.values()):
        raise InputError(f"The data are in the space {space} already. Remove group_space.")
    if settings.transforms:
        found = {subject: for_subject([settings.transforms], subject)[0] for subject in subjects}
        if len(set(found.values())) < len(found):
            raise InputError("Each subject needs a transform. Put {subject} in the path.")
    elif anatomy.study.runs:
        found = {subject: _of_fmriprep(anatomy, subject, space) for subject in subjects}
    else:
        raise InputError(f"Name the transforms to {space} with searchlight.transforms.")
    if lacking := [subject for subject in subjects if not found[subject].is_file()]:
        raise InputError(
            f"Subject {listing(lacking, 20)} has no transform such as {found[lacking[0]]}. Name "
            "them with searchlight.transforms, or leave the subject out with data.exclude_subjects."
        )
    for subject, path in found.items():
        data_space = own[subject] or ("native" if anatomy.study.runs else None)
        _check_ends(path, data_space, space)
        if path.suffix in AFFINES and not (settings.template or space.startswith("MNI152")):
            raise InputError(
                f"{path} has no grid. Name an image in {space} as searchlight.template."
            )
    return found


def _of_fmriprep(anatomy: Anatomy, subject: str, space: str) -> Path:
    root, end = find_derivatives(anatomy.data), f"_from-T1w_to-{space}_mode-image_xfm.h5"
    found = sorted(p for p in root.glob(f"sub-{subject}/**/anat/*.h5") if p.name.endswith(end))
    if len(found) > 1:
        raise InputError(
            f"{listing(found)} all lead to {space}. Name one as searchlight.transforms."
        )
    return found[0] if found else root / f"sub-{subject}" / "anat" / f"sub-{subject}{end}"


def _check_ends(transform: Path, data_space: str | None, group_space: str) -> None:
    """A transform whose name has other spaces would put every map in the wrong place."""
    entities = File.parse(transform).entities
    start, end = entities.get("from"), entities.get("to")
    starts_elsewhere = start and data_space and _kind(start) != _kind(data_space)
    if starts_elsewhere or (end and _kind(end) != _kind(group_space)):
        raise InputError(
            f"{transform} leads from {start} to {end}, but the maps must go from "
            f"{data_space or 'their own space'} to {group_space}. Use data in the space where it "
            "starts (fMRIPrep's space-T1w), or name other searchlight.transforms."
        )


def _kind(space: str | None) -> str:
    name = str(space).casefold()
    return "t1w" if name in ANATOMICAL else "native" if name in ("boldref", "scanner") else name
