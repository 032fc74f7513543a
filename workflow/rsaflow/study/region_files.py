"""Masks and atlases, as sets of a subject's channels."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np

from rsa_core.base import Array, InputError, counted, listing, located, repeated
from rsa_core.io.guesses import guess
from rsa_core.io.image_kinds import hemisphere_of
from rsa_core.io.images import Scan, reading_image
from rsa_core.io.tables import read_rows, read_table
from rsa_core.regions.brains import VOLUME, Brain, surface
from rsaflow.config.rois import Roi

SIDES: tuple[Any, ...] = "left", "right"
COLOUR_ENTRY = re.compile(r"(\d+)\s+(\S+)(\s+\d+){0,4}")
NO_PARCEL = re.compile(r"(?i).*medial[_ .-]?wall.*|(.*[_ .-])?(\?\?\?|unknown)|background")


@dataclass(frozen=True)
class RoiEntry:
    """One subject's stored patterns, and which of their channels: without an `roi`, all."""

    patterns: list[Path]
    roi: Roi | None


class Region(NamedTuple):
    channels: Array
    outside: int  # sites of the region that the subject's data do not cover


def stored_regions(stored: Any, name: str, roi: Roi | None) -> tuple[dict[str, Region], list[str]]:
    """The regions of an entry in a subject's stored patterns. Without an `roi`, all channels."""
    if roi and stored.mask:
        return read_regions(name, roi, stored.mask)
    return {name: Region(np.arange(stored.n_channels), 0)}, []


def read_regions(name: str, roi: Roi, data: Brain) -> tuple[dict[str, Region], list[str]]:
    """The regions of an ROI entry among the sites of `data`, and notes on what is left out."""
    found: list[tuple[str, str, Region]] = []
    notes: list[str] = []
    empty = True
    for path in roi.mask or roi.atlas or ():
        numbers, names = _mask(name, path) if roi.mask else _atlas(name, path, roi, notes)
        empty &= not np.isin(numbers.data, list(names)).any()
        with located(path):
            sampled = numbers.sampled(data, fill=-1)
        inside, uncovered = sampled[data.data], sampled[~data.data & np.isin(sampled, list(names))]
        beyond, ratio = _beyond(numbers, data, list(names))
        order, lost, far = np.argsort(inside, kind="stable"), _counts(uncovered), _counts(beyond)
        starts, ends = (np.searchsorted(inside[order], list(names), s) for s in SIDES)
        for (i, label), start, end in zip(names.items(), starts, ends, strict=True):
            region = Region(order[start:end], lost.get(i, 0) + round(far.get(i, 0) * ratio))
            found.append((next(iter(numbers.grids)), label, region))
    if not empty and not any(len(region.channels) for *_, region in found):
        raise InputError(
            f"{' and '.join(map(str, roi.mask or roi.atlas or ()))} does not overlap the subject's "
            "data. Check that both are in the same space and hemisphere, or leave the subject out "
            "with data.exclude_subjects."
        )
    if roi.mask:
        channels = np.unique(np.concatenate([region.channels for *_, region in found]))
        return {name: Region(channels, sum(region.outside for *_, region in found))}, notes
    twice = set(repeated(label for _, label, _ in found))
    regions = {f"{side}_{label}" if label in twice else label: r for side, label, r in found}
    if len(regions) < len(found):
        raise InputError(f"The files of rois.{name} repeat parcels. Give one for each hemisphere.")
    return regions, notes


def painted(regions: Mapping[str, Region], data: Brain) -> Array:
    """At each site of `data`, the number of its region from 0, or −1."""
    numbers = np.full(np.count_nonzero(data.data), -1)
    for i, region in enumerate(regions.values()):
        numbers[region.channels] = i
    return data.spread(numbers, -1).data


def _counts(numbers: Array) -> dict[int, int]:
    labels, counts = np.unique(numbers, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def _beyond(numbers: Brain, data: Brain, labels: list[int]) -> tuple[Array, float]:
    """The labels at sites beyond the data's field of view, and the size of one in channels."""
    seen = data.holding(np.ones_like(data.data)).sampled(numbers)
    sizes = [abs(np.linalg.det(b.grids[VOLUME][1])) for b in (numbers, data) if VOLUME in b.grids]
    ratio = sizes[0] / sizes[1] if len(sizes) == 2 else 1
    return numbers.data[(seen == 0) & np.isin(numbers.data, labels)], ratio


def _mask(name: str, path: Path) -> tuple[Brain, dict[int, str]]:
    mask = Scan(path).mask()
    return mask.holding(mask.data.astype(int)), {1: name}


def _atlas(name: str, path: Path, roi: Roi, notes: list[str]) -> tuple[Brain, dict[int, str]]:
    values, in_file = _labelled(path, roi.map)
    if np.abs(values.data - np.rint(values.data)).max() > 0.01:
        raise InputError(f"{path} holds fractions. An atlas needs a whole number per parcel.")
    numbers = values.holding(np.rint(values.data).astype(int))
    present = [i for i in np.unique(numbers.data).tolist() if i > 0 or i in in_file]
    if roi.labels:
        names = _colour_table(roi.labels, present) or _parcel_names(roi.labels)
    else:
        names = {i: in_file.get(i, f"{name}-{i}") for i in present}
    walls = {i: names.pop(i) for i in list(names) if NO_PARCEL.fullmatch(names[i])}
    if shown := [label for i, label in walls.items() if i > 0 and i in present]:
        notes.append(f"Left out {listing(shown)} of {path.name}, which is no parcel.")
    present = [i for i in present if i not in walls]
    if not set(present) & set(names):
        raise InputError(f"{path} has no parcel that {roi.labels or 'it'} names. Check it.")
    if roi.labels and (unnamed := sorted(set(present) - set(names) - {0})):
        parcels = f"{counted(len(unnamed), 'parcel')} that {roi.labels.name} does not name"
        notes.append(f"Left out {parcels}: {listing(unnamed)}.")
    twice = set(repeated(names.values()))
    return numbers, {i: f"{label}-{i}" if label in twice else label for i, label in names.items()}


def _labelled(path: Path, which: int | None) -> tuple[Brain, dict[int, str]]:
    """An atlas's numbers, and the names that the file itself gives them."""
    if path.suffix == ".annot":
        with reading_image(path):
            numbers, _, names = nib.freesurfer.read_annot(path)
        brain = Brain.of({hemisphere_of(path.name): surface(numbers)})
        return brain, {i: name.decode() for i, name in enumerate(names)}
    scan = Scan(path)
    if not (scan.n_volumes == 1 if which is None else which < scan.n_volumes):
        raise InputError(f'{path} holds {scan.n_volumes} maps. Pick one with "map", from 0.')
    (image,), in_file = scan.images, {}
    if isinstance(image, nib.GiftiImage):
        in_file = image.labeltable.get_labels_as_dict()
    elif isinstance(image, nib.Cifti2Image) and hasattr(axis := image.header.get_axis(0), "label"):
        in_file = {key: name for key, (name, _) in axis.label[which or 0].items() if key}
    return scan.values(which), {int(key): str(name) for key, name in in_file.items()}


def _colour_table(path: Path, present: list[int]) -> dict[int, str]:
    """FreeSurfer's lines of a number, a name and a colour. They cover many atlases at once."""
    lines = (" ".join(row).partition("#")[0].strip() for row, _ in read_rows(path))
    entries = [COLOUR_ENTRY.fullmatch(line) for line in lines if line]
    if not all(entries):
        return {}
    guess(path, "separator", "spaces")
    guess(path, "layout", "a colour table, without a header")
    names = {int(entry[1]): entry[2] for entry in entries if entry}
    # An atlas without any of these parcels is refused later.
    return {i: names[i] for i in present if i > 0 and i in names} or {0: "unknown"}


def _parcel_names(path: Path) -> dict[int, str]:
    table = read_table(path, needs=["index", "name"])
    indices, names = table.numbers([table.position("index")])[:, 0], table.labels("name")
    if (indices % 1 != 0).any() or len(set(indices)) < len(indices):
        raise InputError(f"{path}: each index must be a whole number, and stand once. Correct it.")
    parcels = sorted(zip(indices, names, strict=True))
    return {int(index): name for index, name in parcels if index > 0}
