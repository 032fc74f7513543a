"""One subject's patterns, to the RDMs of one ROI entry."""

from pathlib import Path

from rsa_core.base import limits
from rsa_core.base.errors import counted, listing
from rsa_core.geometry.estimation import Estimation
from rsaflow.store.pattern_store import StoredPatterns
from rsa_core.io.rdm_files import write_rdms
from rsaflow.study.region_files import stored_regions
from rsa_core.base.labels import natural
from rsa_core.base.progress import Progress
from rsa_core.rdms import RDMs
from rsa_core.regions.windows import rdm_movie
from rsaflow.settings import Roi


def run(
    patterns: list[Path],
    name: str,
    roi: Roi | None,
    estimator: str,
    noise: str | None,
    folds: str,
    exclude: list[str],
    window_s: float,
    out: Path,
) -> None:
    stored = StoredPatterns(patterns, exclude)
    estimation = Estimation(stored, estimator, noise, folds)
    if stored.times is None:
        rdms = _regions(stored, estimation, name, roi)
    else:
        rdms = rdm_movie(stored, estimation, window_s)
    rdms.info["sources"] = list(map(str, patterns + (roi.files if roi else [])))
    write_rdms(rdms.reindex(sorted(rdms.conditions, key=natural)), out)


def _regions(stored: StoredPatterns, estimation: Estimation, name: str, roi: Roi | None) -> RDMs:
    regions, notes = stored_regions(stored, name, roi)
    size = 4 * len(regions) * estimation.folds.n_conditions**2
    limits.check_bytes(size, f"The RDMs of {len(regions):,} regions", "Use fewer regions.")
    counts, parts, progress = {}, [], Progress("Regions", len(regions))
    for label, region in regions.items():
        parts.append(estimation.rdms(stored, region.channels))
        counts[label] = parts[-1].info
        counts[label]["channels_left_out"] += region.outside
        progress(1)
    if left_out := sum(count["channels_left_out"] for count in counts.values()):
        notes.append(f"Left out {counted(left_out, 'channel')} without data in every run.")
    if empty := [label for label, count in counts.items() if not count["channels"]]:
        notes.append(f"No data in {counted(len(empty), 'region')}: {listing(empty)}.")
    rdms = RDMs.concatenate(parts, regions)
    rdms.info, rdms.notes = dict(estimation.info), rdms.notes + notes
    for key in ("channels", "channels_left_out", "pairs_left_out"):
        by_region = {label: count[key] for label, count in counts.items()}
        rdms.info[key] = by_region if roi and roi.atlas else by_region[name]
    return rdms
