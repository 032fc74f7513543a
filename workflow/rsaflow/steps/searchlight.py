"""One subject's patterns, to a map of scores for each model."""

from pathlib import Path

from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.maps import score_maps
from rsaflow.study.hypotheses import Hypotheses
from rsa_core.io.map_files import save_at_mask, write_map
from rsa_core.io.mesh_files import read_meshes
from rsaflow.store.pattern_store import StoredPatterns
from rsa_core.rdms import RDMs


def run(
    patterns: list[Path],
    hypotheses: Hypotheses,
    radius_mm: float,
    estimator: str,
    noise: str | None,
    folds: str,
    exclude: list[str],
    surfaces: list[Path],
    like: Path | None,
    out: dict[str, list[Path]],
    out_distance: list[Path],
    out_cache: Path,
    threads: int,
) -> None:
    stored = StoredPatterns(patterns, exclude)
    mask, estimation = stored.mask, Estimation(stored, estimator, noise, folds)
    assert mask
    models, comparison = hypotheses.read()
    fixed, meshes = [m for m in models if isinstance(m, RDMs)], read_meshes(surfaces, mask)
    maps = score_maps(stored, mask, meshes, fixed, radius_mm, estimation, comparison, threads)
    info, sources = maps.info | hypotheses.info(), patterns + surfaces
    for name, scores in zip(maps.models, maps.scores.T, strict=True):
        own = sources + hypotheses.of([name]).files()
        write_map(
            out[name], mask.spread(scores), name, like, info | {"model": name}, own, maps.notes
        )
    if out_distance:
        distance = mask.spread(maps.distance)
        write_map(out_distance, distance, "distance", like, maps.info, sources, maps.notes)
    save_at_mask(out_cache, mask, scores=maps.scores, chance=maps.chance, distance=maps.distance)
