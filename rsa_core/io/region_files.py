"""Masks and atlases, as sets of a subject's channels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsa_core.arrays import Array
from rsa_core.errors import InputError, counted, listing
from rsa_core.io import images
from rsa_core.io.tables import read_table
from rsa_core.labels import repeated
from rsa_core.regions.grids import Volume
from rsa_core.settings import Roi


class Region(NamedTuple):
    channels: Array
    outside: int  # voxels of the region that the subject's data do not cover


def read_regions(name: str, roi: Roi, data: Volume) -> tuple[dict[str, Region], list[str]]:
    """The regions of an ROI entry among the voxels of `data`, and notes on what is left out."""
    path = roi.mask or roi.atlas
    assert path
    volume, notes = images.read_volume(path), []
    values = np.unique(volume.data[volume.data != 0])
    if roi.mask:
        if len(values) > 1:
            raise InputError(
                f"{path} holds {len(values)} different values besides 0, so it is not clear which "
                f"voxels are meant. Threshold it, or write rois.{name} as {{atlas: ...}}."
            )
        names, numbers = {1: name}, (volume.data != 0).astype(int)
    else:
        if np.abs(values - np.rint(values)).max(initial=0) > 0.01:
            raise InputError(f"{path} holds fractions. An atlas needs a whole number per parcel.")
        numbers, present = np.rint(volume.data).astype(int), np.rint(values).astype(int).tolist()
        names = _parcel_names(roi.labels) if roi.labels else {i: f"{name}-{i}" for i in present}
        if not names or (present and not set(present) & set(names)):
            raise InputError(f"{path} has no parcel that {roi.labels or 'it'} lists. Check both.")
        if unnamed := sorted(set(present) - set(names)):
            notes.append(
                f"Left out {counted(len(unnamed), 'parcel')} that {roi.labels} does not name: "
                f"{listing(unnamed)}."
            )

    sampled = Volume(numbers, volume.affine).sampled(data)
    inside = sampled[data.data]
    if len(values) and not inside.any():
        raise InputError(
            f"{path} does not overlap the subject's data. Check that both are in the same space, "
            "or leave the subject out with data.exclude_subjects."
        )
    # Voxels beyond the data's field of view are counted by their volume.
    beyond = numbers[
        (numbers != 0) & (data._replace(data=np.ones_like(data.data)).sampled(volume) == 0)
    ]
    ratio = abs(np.linalg.det(volume.affine) / np.linalg.det(data.affine))
    uncovered = sampled[~data.data & (sampled != 0)]
    regions = {
        label: Region(
            np.flatnonzero(inside == i),
            int(np.count_nonzero(uncovered == i) + round(np.count_nonzero(beyond == i) * ratio)),
        )
        for i, label in names.items()
    }
    return regions, notes


def _parcel_names(path: Path) -> dict[int, str]:
    table = read_table(path, needs=["index", "name"])
    indices, names = table.numbers([table.position("index")])[:, 0], table.labels("name")
    if (indices % 1 != 0).any() or len(set(indices)) < len(indices):
        raise InputError(f"{path}: each index must be a whole number, and stand once. Correct it.")
    twice = set(repeated(names))
    return {
        int(index): f"{name}-{index:.0f}" if name in twice else name
        for index, name in sorted(zip(indices, names, strict=True))
        if index != 0
    }
