"""The steps that serve every declared analysis."""

import json
from pathlib import Path

from rsa_core.base import InputError, Progress
from rsa_core.inference.reliability import without_noise
from rsa_core.io.files import read_json
from rsaflow.calls import Call, Workspace
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.store.rdms import region_names
from rsaflow.store.rows import Rows
from rsaflow.store.tables import Schema
from rsaflow.study.region_files import RoiEntry, stored_regions

ROWS = "regions.json"


def in_regions(
    job: Workspace, measure: Call, scaled: bool, rois: dict[str, RoiEntry], chosen: Rows
) -> None:
    """One subject's patterns, to each region's results, or the reason why it has none."""
    rows = []
    for name, entry in rois.items():
        stored = StoredPatterns(entry.patterns, chosen)
        regions = stored_regions(stored, name, entry.roi)[0]
        progress = Progress("Regions", len(regions))
        for label, region in regions.items():
            try:
                found = measure(without_noise(stored, region.channels, scaled))
                rows.append([name, label, found, found.pop("notes", [])])
            except InputError as reason:
                rows.append([name, label, None, [f"Left out. {reason}"]])
            progress(1)
    (job.folder / ROWS).write_text(json.dumps({"rows": rows}, default=lambda array: array.tolist()))


def combine(
    job: Workspace, how: Call, subjects: dict[str, Path], schemas: list[Schema], reads: list[Path]
) -> None:
    """All subjects' results, to tables. `reads` are files that the plan has read for it."""
    stored = [(s, row) for s, path in subjects.items() for row in read_json(path)["rows"]]
    names, rows, notes = region_names(tuple(row[:2]) for _, row in stored), [], []
    for subject, (entry, region, found, remarks) in stored:
        notes += [f"sub-{subject}, {names[entry, region]}: {remark}" for remark in remarks]
        if found is not None:
            rows.append({"subject": subject, "roi": names[entry, region]} | found)
    if stored and not rows:
        raise InputError(notes[0])
    results = how(rows)
    results.notes += notes
    results.write(job.folder, schemas)
