"""The cache of patterns: a record for each channel, so that any few can be read alone.

A part is three files: NAME.npy with the records, NAME.json with the labels, and for images
NAME.npz, the mask whose sites the records follow. Residuals are 16-bit integers
times a step for each channel.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rsa_core.base import Array, InputError, Progress, chunks, distinct
from rsa_core.io.images import check_lattice
from rsa_core.patterns import Patterns, of_rows
from rsa_core.regions.brains import Brain
from rsaflow.store.masks import load_at_mask, save_at_mask
from rsaflow.store.rows import NO_LEVEL, Rows, labels_only
from rsaflow.store.sidecars import read_sidecar, write_sidecar

LABELS = "conditions", "runs", "sessions"
STEPS = np.iinfo(np.int16).max


def mask_of(path: Path) -> Path:
    return path.with_suffix(".npz")


def write_patterns(
    path: Path, patterns: Patterns, mask: Brain | None, info: Mapping[str, Any], origin: Path
) -> None:
    """`origin` is the user's file that messages about these patterns name."""
    values, residuals = patterns.values, patterns.residuals
    fields: list[Any] = [("values", values.dtype, (len(values),))]
    if residuals is not None:
        fields += [("step", np.float32), ("residuals", np.int16, (len(residuals),))]
    record = np.dtype(fields)
    header = {"descr": record.descr, "fortran_order": False, "shape": (patterns.n_channels,)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in chunks(patterns.n_channels, 1024):
            records = np.empty(part.stop - part.start, record)
            records["values"] = values[:, part].T
            if residuals is not None:
                series = residuals[:, part].T
                records["step"] = step = np.abs(series).max(axis=1) / STEPS
                with np.errstate(invalid="ignore", divide="ignore"):  # a NaN step marks these
                    records["residuals"] = np.rint(series / step[:, None])
            file.write(records.data)
    if mask is not None:
        save_at_mask(mask_of(path), mask, **patterns.info, covariances=patterns.covariances)
    labels = {key: getattr(patterns, key) for key in (*LABELS, "factors", "dof")}
    labels["times"] = None if patterns.times is None else patterns.times.tolist()
    labels |= {"has_mask": mask is not None, "origin": origin.name}
    write_sidecar(path, {**info, **labels}, patterns.notes)


def read_fit(path: Path) -> tuple[Patterns, Brain]:
    """A GLM's `info` without its patterns, and the last volume of its run."""
    names = "design", "inflation", "censored", "displacement"
    mask, (baseline, *arrays) = load_at_mask(mask_of(path), "baseline", *names)
    run = Patterns(np.empty((0, 0)), [])
    run.info = dict(zip(names, arrays, strict=True))
    return run, mask.spread(np.nan_to_num(baseline), 0)


class StoredPatterns:
    """A subject's parts as one source of patterns, matched by affine.

    The channels are the sites in any part's mask. A part is NaN where it lacks one.
    """

    def __init__(self, paths: Sequence[Path], rows: Rows | None = None) -> None:
        self.paths, self.rows = paths, rows or Rows()
        parts = [read_sidecar(path)["Settings"] for path in paths]
        self._kept, labels = self.rows.of(_joined_labels(parts))
        self.conditions, self.runs, self.sessions = labels.conditions, labels.runs, labels.sessions
        self.factors, self._labels = labels.factors, labels
        self.times = None if parts[0]["times"] is None else np.array(parts[0]["times"])
        self.dof = sum(part["dof"] or 0 for part in parts) or None

        self.mask: Brain | None = None
        self._records = [np.arange(len(np.lib.format.open_memmap(paths[0], "r")))]
        if parts[0]["has_mask"]:
            masks = [load_at_mask(mask_of(path))[0] for path in paths]
            for mask, part in zip(masks, parts, strict=True):
                check_lattice(mask, masks[0], part["origin"])
            records = [mask.numbered().sampled(masks[0], fill=-1) for mask in masks]
            self.mask = masks[0].holding(np.any([r >= 0 for r in records], axis=0))
            self._records = [r[self.mask.data] for r in records]

    @cached_property
    def covariances(self) -> list[Array]:
        if not self.dof:  # there was no GLM
            return []
        runs = [load_at_mask(mask_of(path), "covariances")[1][0][0] for path in self.paths]
        return of_rows(runs, self._kept)

    @property
    def n_channels(self) -> int:
        return len(self._records[0])

    def select(self, channels: Array | slice) -> Patterns:
        values, residuals = [], []
        for path, numbers in zip(self.paths, self._records, strict=True):
            # The file is mapped anew each time, or all its pages would count as this job's memory.
            records = np.asarray(np.lib.format.open_memmap(path, "r")).take(numbers[channels])
            records["values"][numbers[channels] < 0] = np.nan
            values.append(records["values"])
            if self.dof:
                residuals.append(records["residuals"] * records["step"][:, None])
        noise = np.hstack(residuals).T if residuals else None
        kept = np.hstack(values).T[self._kept]
        patterns = copy(self._labels)  # which are not checked again
        patterns.values, patterns.residuals, patterns.dof = kept, noise, self.dof
        return patterns


class SubjectRegions(NamedTuple):
    """What an analysis of regions is given: some of one subject's, in the same patterns."""

    patterns: StoredPatterns
    channels: list[Array]  # of each region
    threads: int

    def each(self, measure: Callable[[int], Any]) -> list[Any]:
        """The result for each region's number, or the `InputError` that says why it has none."""
        results, progress = [], Progress("Regions", len(self.channels))
        for region in range(len(self.channels)):
            try:
                results.append(measure(region))
            except InputError as reason:
                results.append(reason)
            progress(1)
        return results


def _joined_labels(parts: list[dict[str, Any]]) -> Patterns:
    conditions, runs, sessions = ([x for part in parts for x in part[key]] for key in LABELS)
    factors = {}
    for name in distinct(name for part in parts for name in part["factors"]):
        each = (part["factors"].get(name, [NO_LEVEL] * len(part["runs"])) for part in parts)
        factors[name] = [level for levels in each for level in levels]
    return labels_only(conditions, runs, sessions, factors)
