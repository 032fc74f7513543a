"""One subject's patterns or sessions, to each region's RDMs from the odd and the even ones."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from rsa_core.base.errors import InputError
from rsa_core.geometry.estimation import estimate_rdms
from rsa_core.inference.reliability import halves, without_noise
from rsaflow.store.pattern_store import StoredPatterns
from rsa_core.io.rdm_files import write_rdms
from rsaflow.study.region_files import stored_regions
from rsaflow.study.sheets import RdmRow, read_listed
from rsa_core.rdms import RDMs
from rsaflow.settings import Roi


def run(
    regions: dict[str, tuple[list[Path], Roi | None]],
    sessions: dict[str, list[RdmRow]],
    order: list[str] | None,
    estimator: str | None,
    normalised: bool,
    exclude: list[str],
    out: Path,
) -> None:
    """Writes two RDMs for each region with enough data, whose entries and names are in `info`."""
    found: dict[tuple[str, str], RDMs] = {}
    for name, rows in sessions.items():
        if len(rows) > 1:
            rdms = RDMs.concatenate([read_listed(r, order) for r in rows], np.arange(len(rows)) % 2)
            kept = [condition for condition in rdms.conditions if condition not in exclude]
            found[name, name] = rdms.mean_by_name().reindex(kept)
    for name, (patterns, roi) in regions.items():
        stored = StoredPatterns(patterns, exclude)
        for label, region in stored_regions(stored, name, roi)[0].items():
            with suppress(InputError):  # a half may have too few runs for the estimator
                parts = halves(without_noise(stored, region.channels, normalised))
                both = [estimate_rdms(part, str(estimator), "none") for part in parts]
                found[name, label] = RDMs.concatenate(both)
    stack = RDMs.concatenate(list(found.values())) if found else RDMs(np.empty((0, 1)), "ab")
    stack.info = {"regions": list(found)}
    write_rdms(stack, out)
