"""One subject's patterns, to the RDMs of one ROI entry."""

from pathlib import Path

import numpy as np

from rsa_core.errors import counted, listing
from rsa_core.geometry.estimation import Estimation
from rsa_core.io.pattern_store import StoredPatterns
from rsa_core.io.rdm_files import write_rdms
from rsa_core.io.region_files import Region, read_regions
from rsa_core.labels import natural
from rsa_core.rdms import RDMs
from rsa_core.settings import Roi


def run(
    patterns: list[Path],
    name: str,
    roi: Roi | None,
    estimator: str,
    noise: str | None,
    folds: str,
    exclude: list[str],
    out: Path,
) -> None:
    stored = StoredPatterns(patterns, exclude)
    regions, notes = {name: Region(np.arange(stored.n_channels), 0)}, list[str]()
    if roi and stored.mask:
        regions, notes = read_regions(name, roi, stored.mask)
    estimation = Estimation(stored, estimator, noise, folds)
    parts = [estimation.rdms(stored, region.channels) for region in regions.values()]
    rdms = RDMs.concatenate(parts, regions)

    counts = {label: part.info for label, part in zip(regions, parts, strict=True)}
    for label, region in regions.items():
        counts[label]["channels_left_out"] += region.outside
    if left_out := sum(count["channels_left_out"] for count in counts.values()):
        notes.append(f"Left out {counted(left_out, 'channel')} without data in every run.")
    if empty := [label for label, count in counts.items() if not count["channels"]]:
        notes.append(f"No data in {counted(len(empty), 'region')}: {listing(empty)}.")
    sources = [*patterns, *filter(None, dict(roi or {}).values())]
    rdms.info = estimation.info | {"sources": list(map(str, sources))}
    for key in ("channels", "channels_left_out", "pairs_left_out"):
        by_region = {label: count[key] for label, count in counts.items()}
        rdms.info[key] = by_region if roi and roi.atlas else by_region[name]
    rdms.notes += notes
    write_rdms(rdms.reindex(sorted(rdms.conditions, key=natural)), out)
