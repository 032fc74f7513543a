"""One subject's patterns, to the split-half correlations or the decoding of each region."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from rsa_core.base.errors import InputError
from rsa_core.inference.reliability import without_noise
from rsa_core.io.files import as_json, write_text
from rsaflow.study.model_files import read_categories
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.study.region_files import stored_regions
from rsa_core.patterns import Patterns
from rsa_core.base.progress import Progress
from rsaflow.settings import Model, Roi


def run(
    regions: dict[str, tuple[list[Path], Roi | None]],
    decoding: bool,
    categories: Model | None,
    n_permutations: int,
    exclude: list[str],
    seed: int,
    out: Path,
) -> None:
    """Writes each ROI entry and region with its results, or with the reason why it has none."""
    groups, rows = read_categories(categories) if categories else None, []
    for entry, (patterns, roi) in regions.items():
        stored = StoredPatterns(patterns, exclude)
        own = stored_regions(stored, entry, roi)[0]
        progress = Progress("Regions", len(own))
        for label, region in own.items():
            try:
                selected = without_noise(stored, region.channels, scaled=not decoding)
                found = _analysed(selected, decoding, groups, n_permutations, seed)
            except InputError as reason:
                found = {"notes": [f"Left out. {reason}"]}
            rows.append({"entry": entry, "region": label} | found)
            progress(1)
    write_text(out, as_json({"regions": rows}))


def _analysed(patterns: Patterns, decoding: bool, groups: Any, *options: int) -> dict[str, Any]:
    if not decoding:
        from rsa_core.analyses.split_half import split_half

        return split_half(patterns, *options) | {"notes": []}
    from rsa_core.analyses.decoding import decode

    result = decode(patterns, groups, *options)
    return asdict(result) | {"confusion": result.confusion.tolist()}
