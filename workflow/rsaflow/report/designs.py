"""The paragraph of the methods on an analysis's levels, cells, regions and spaces."""

from typing import Any

from rsa_core.base import listing
from rsaflow.report.methods import Used


def paragraph(used: Used, by: str | None, levels: list[str]) -> list[str]:
    """One, or none for a plain analysis."""
    sentences = []
    if by:
        sentences.append(
            f"We analysed each level of {by} ({listing(levels, 12)}) on its own, and corrected "
            "p values within each level."
        )
    if any("between run" in kept for kept in used["pairs_kept"]):
        sentences.append(
            "Only pairs of trials from different runs counted, since trials of one run share noise "
            "by their spacing [@Mumford2014]."
        )
    for cells in used["cells"][:1]:
        sentences += _of_cells(cells)
    for combined in used["combine"]:
        means = "; ".join(f"{name} of {listing(parts)}" for name, parts in combined.items())
        sentences.append(f"Each subject's scores were averaged over regions: {means}.")
    for seeds in used["seeds"][:1]:
        sentences.append(
            f"For representational connectivity, each subject's own RDM in "
            f"{listing(seeds.values())} was a model. It came from the odd runs and was scored on "
            "the even ones, and the other way round, so that noise which regions share could not "
            "make them alike [@Henriksson2015]."
        )
    if used["contrasted"]:
        sentences.append(
            "Differences between the levels' maps were tested over subjects, two-sided."
        )
    for space in used["space"]:
        sentences.append(
            "Searchlights ran in each subject's own space. Their maps, less the chance level, were "
            f"then interpolated linearly into {space}."
        )
    return [" ".join(sentences)] if sentences else []


def _of_cells(cells: dict[str, Any]) -> list[str]:
    sentences = []
    if cells.get("between", "run") != "run":
        sentences.append(f"Only pairs from different levels of {cells['between']} counted.")
    if "within" in cells:
        sentences.append(f"Only pairs from the same level of {cells['within']} counted.")
    if "mask" in cells:
        sentences.append(f"Only the pairs that the mask {cells['mask']} marks counted.")
    if cells["items"]:
        sentences.append(
            "An item was resampled as one at all its levels, and its distance from itself entered "
            "no model of the items."
        )
    return sentences
