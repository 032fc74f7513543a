"""Regions of another study as models: from its sheet of RDMs, or from rsaflow's results."""

import re
from pathlib import Path

from rsa_core.base import InputError, check_choice, distinct, listing
from rsa_core.io.rdm_files import read_rdms
from rsaflow.store.layout import safe
from rsaflow.study.sheets import RdmRow, read_rdm_sheet

Sessions = dict[str, list[RdmRow]]  # by subject
RESULT = re.compile(r"sub-(.+?)_roi-(.+?)_desc-(.+)_rdm\.(tsv|npz)")


def find_regions(source: Path, rois: list[str], analysis: str | None) -> dict[str, Sessions]:
    """The RDMs of each of some regions."""
    if source.is_dir():
        found = _of_results(source, analysis, rois)
    elif analysis:
        raise InputError(f'"analysis" is for a folder of results, and {source} is none. Remove it.')
    else:
        found = read_rdm_sheet(source, [])
    for roi in rois:
        check_choice(f"region in {source} called", roi, distinct(name for _, name in found))
    return {roi: {s: rows for (s, name), rows in found.items() if name == roi} for roi in rois}


def _of_results(
    folder: Path, analysis: str | None, rois: list[str]
) -> dict[tuple[str, str], list[RdmRow]]:
    files = {path: RESULT.fullmatch(path.name) for path in sorted(folder.glob("sub-*/rdm/*"))}
    named = {path: parts for path, parts in files.items() if parts}
    if not (analyses := distinct(parts[3] for parts in named.values())):
        raise InputError(
            f"{folder} holds no RDMs of rsaflow. Run that study first, or check the path."
        )
    if analysis is None and len(analyses) > 1:
        raise InputError(f'{folder} has the analyses {listing(analyses)}. Name one as "analysis".')
    check_choice(
        f"analysis in {folder} called",
        chosen := safe(analysis) if analysis else analyses[0],
        analyses,
    )
    found, spelt = {}, {safe(roi): roi for roi in rois}
    for path, (subject, roi, own, kind) in (
        (path, parts.groups()) for path, parts in named.items()
    ):
        if own == chosen and kind == "tsv":
            found[subject, spelt.get(roi, roi)] = [RdmRow("", path, None)]
        elif own == chosen and "window_s" not in (atlas := read_rdms(path)).info:
            found |= {(subject, name): [RdmRow("", path, i)] for i, name in enumerate(atlas.names)}
    if not found:
        raise InputError(f"{folder} holds movies, and a model needs one RDM. Give an fMRI study's.")
    return found
