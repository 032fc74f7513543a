"""The steps that serve every declared analysis."""

import json
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError
from rsa_core.inference.reliability import without_noise
from rsaflow.calls import Call, Workspace
from rsaflow.store.pattern_store import StoredPatterns, SubjectRegions
from rsaflow.store.rdms import region_names
from rsaflow.store.rows import Rows
from rsaflow.store.tables import Schema
from rsaflow.study.region_files import RoiEntry, stored_regions

ROWS = "regions.json"
ARRAY = " array"  # stands for a large array, which has a file of its own
MOST_IN_JSON = 500


def in_regions(job: Workspace, measure: Call, rois: dict[str, RoiEntry], chosen: Rows) -> None:
    """One subject's patterns, to each region's results, or the reason why it has none."""
    alike: dict[tuple[Path, ...], list[str]] = {}  # entries that lie in the same patterns
    for name, entry in rois.items():
        alike.setdefault(tuple(entry.patterns), []).append(name)
    rows = []
    for paths, names in alike.items():
        stored = StoredPatterns(paths, chosen)
        regions = {
            (name, label): region.channels
            for name in names
            for label, region in stored_regions(stored, name, rois[name].roi)[0].items()
        }
        results = measure(SubjectRegions(stored, list(regions.values()), job.threads))
        for key, found in zip(regions, results, strict=True):
            if isinstance(found, InputError):
                rows.append([*key, None, [f"Left out. {found}"]])
            else:
                rows.append([*key, found, found.pop("notes", [])])
    _write_rows(job.folder, rows)


def own_job(job: Workspace, work: Call) -> None:
    _write_rows(job.folder, [work(job)])


def _write_rows(folder: Path, rows: list[Any]) -> None:
    numbers = count()

    def saved(array: Array) -> Any:
        if array.size <= MOST_IN_JSON:
            return array.tolist()
        np.save(folder / (name := f"{next(numbers)}.npy"), array)
        return {ARRAY: name}

    (folder / ROWS).write_text(json.dumps({"rows": rows}, default=saved))


def each_region(regions: SubjectRegions, measure: Call, scaled: bool) -> list[Any]:
    """For an analysis that says only what it does with one region's patterns."""
    patterns, channels, _ = regions
    return regions.each(lambda i: measure(without_noise(patterns, channels[i], scaled)))


def _read_rows(path: Path) -> list[Any]:
    def loaded(entry: dict[str, Any]) -> Any:
        return np.load(path.with_name(entry[ARRAY])) if ARRAY in entry else entry

    return json.loads(path.read_text(), object_hook=loaded)["rows"]


def combine(
    job: Workspace,
    how: Call,
    subjects: dict[str, Path],
    of_jobs: list[Path],
    schemas: list[Schema],
    reads: list[Path],
) -> None:
    """All subjects' results, to tables. `reads` are files that the plan has read for it."""
    stored = [(s, row) for s, path in subjects.items() for row in _read_rows(path)]
    names, rows, notes = region_names(tuple(row[:2]) for _, row in stored), [], []
    for subject, (entry, region, found, remarks) in stored:
        notes += [f"sub-{subject}, {names[entry, region]}: {remark}" for remark in remarks]
        if found is not None:
            rows.append({"subject": subject, "roi": names[entry, region]} | found)
    if stored and not rows:
        raise InputError(notes[0])
    results = how(rows + [row for path in of_jobs for row in _read_rows(path)])
    results.notes += notes
    results.write(job.folder, schemas)
