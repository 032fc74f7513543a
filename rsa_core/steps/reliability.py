"""One subject's patterns or sessions, to each region's split-half reliability."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from rsa_core.errors import InputError
from rsa_core.geometry.estimation import estimate_rdms
from rsa_core.inference.reliability import correlation, halves, without_noise
from rsa_core.io.files import as_json, write_text
from rsa_core.io.pattern_store import StoredPatterns
from rsa_core.io.region_files import stored_regions
from rsa_core.io.sheets import RdmRow, read_listed
from rsa_core.rdms import RDMs
from rsa_core.settings import Roi


def run(
    regions: dict[str, tuple[list[Path], Roi | None]],
    sessions: dict[str, list[RdmRow]],
    order: list[str] | None,
    estimator: str | None,
    normalised: bool,
    exclude: list[str],
    out: Path,
) -> None:
    """Writes, by ROI entry and region, the r between odd and even runs, where there are enough."""
    found: dict[str, dict[str, float]] = {}
    for name, rows in sessions.items():
        rdms = RDMs.concatenate([read_listed(row, order) for row in rows], np.arange(len(rows)) % 2)
        rdms = rdms.mean_by_name().reindex([c for c in rdms.conditions if c not in exclude])
        found[name] = {name: correlation(*rdms.values)} if len(rdms) == 2 else {}
    for name, (patterns, roi) in regions.items():
        stored, found[name] = StoredPatterns(patterns, exclude), {}
        for label, region in stored_regions(stored, name, roi)[0].items():
            with suppress(InputError):  # a half may have too few runs for the estimator
                parts = halves(without_noise(stored, region.channels, normalised))
                if parts[1].runs:
                    both = [estimate_rdms(part, str(estimator), "none") for part in parts]
                    found[name][label] = correlation(*RDMs.concatenate(both).values)
    known = {name: {k: r for k, r in own.items() if r == r} for name, own in found.items()}
    write_text(out, as_json(known))
