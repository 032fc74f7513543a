"""One subject's patterns, to a map of decoding accuracy."""

from pathlib import Path

from rsa_core.analyses.decoding_maps import accuracy_maps
from rsa_core.io.map_files import save_at_mask, write_map
from rsa_core.io.mesh_files import read_meshes
from rsaflow.study.model_files import read_categories
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.settings import Model


def run(
    patterns: list[Path],
    categories: Model | None,
    radius_mm: float,
    exclude: list[str],
    surfaces: list[Path],
    like: Path | None,
    out: list[Path],
    out_cache: Path,
    threads: int,
) -> None:
    stored = StoredPatterns(patterns, exclude)
    groups = read_categories(categories) if categories else None
    mask = stored.mask
    assert mask
    maps = accuracy_maps(stored, mask, read_meshes(surfaces, mask), radius_mm, groups, threads)
    write_map(
        out, mask.spread(maps.scores[:, 0]), "accuracy", like, maps.info, patterns, maps.notes
    )
    save_at_mask(out_cache, mask, scores=maps.scores, chance=maps.chance, distance=maps.distance)
