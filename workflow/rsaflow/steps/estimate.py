"""One subject's patterns, to the RDMs of each region, and to those of the odd and the even runs."""

from contextlib import suppress

from rsa_core.base import InputError, Progress, counted, limits, listing
from rsa_core.geometry.estimation import Estimation, estimate_rdms
from rsa_core.geometry.estimators import ESTIMATORS
from rsa_core.inference.reliability import halves, without_noise
from rsa_core.rdms import RDMs
from rsa_core.regions.windows import rdm_movie
from rsaflow.calls import Workspace
from rsaflow.config.analysis import Method
from rsaflow.store import layout
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.store.rdms import store_halves, store_rdms
from rsaflow.store.rows import Rows
from rsaflow.study.region_files import Region, RoiEntry, stored_regions


def run(
    job: Workspace, subject: str, rois: dict[str, RoiEntry], method: Method, rows: Rows
) -> None:
    normalised = (method.noise or ESTIMATORS[method.estimator].default_noise) != "none"
    split, halved = {}, "repetitions" if method.folds == "repetitions" else "runs"
    for name, entry in rois.items():
        stored = StoredPatterns(entry.patterns, rows)
        out = job.folder / layout.rdm_file(subject, name)
        estimation = Estimation(stored, method.estimator, method.noise, method.folds, method.pairs)
        if stored.times is not None:
            store_rdms(rdm_movie(stored, estimation, method.window_s), out, as_table=False)
            continue
        regions, notes = stored_regions(stored, name, entry.roi)
        is_atlas = bool(entry.roi and entry.roi.atlas)
        rdms = _estimated(stored, estimation, regions, is_atlas)
        rdms.notes += notes
        store_rdms(rdms, out, as_table=not is_atlas)
        for label, region in regions.items():
            with suppress(InputError):  # a half may have too few runs for the estimator
                parts = halves(without_noise(stored, region.channels, normalised), halved)
                both = [
                    estimate_rdms(part, method.estimator, "none", method.folds) for part in parts
                ]
                split[name, label] = RDMs.concatenate(both)
    store_halves(split, job.folder / layout.halves_file(subject))


def _estimated(
    stored: StoredPatterns, estimation: Estimation, regions: dict[str, Region], is_atlas: bool
) -> RDMs:
    size = 4 * len(regions) * estimation.folds.n_conditions**2
    limits.check_bytes(size, f"The RDMs of {len(regions):,} regions", "Use fewer regions.")
    counts, parts, progress = {}, [], Progress("Regions", len(regions))
    for label, region in regions.items():
        parts.append(estimation.rdms(stored, region.channels))
        counts[label] = parts[-1].info
        counts[label]["channels_left_out"] += region.outside
        progress(1)
    rdms = RDMs.concatenate(parts, regions)
    if left_out := sum(count["channels_left_out"] for count in counts.values()):
        rdms.notes.append(f"Left out {counted(left_out, 'channel')} without data in every run.")
    if empty := [label for label, count in counts.items() if not count["channels"]]:
        rdms.notes.append(f"No data in {counted(len(empty), 'region')}: {listing(empty)}.")
    rdms.info = dict(estimation.info)
    for key in ("channels", "channels_left_out", "pairs_left_out"):
        by_region = {label: count[key] for label, count in counts.items()}
        rdms.info[key] = by_region if is_atlas else parts[0].info[key]
    return rdms
