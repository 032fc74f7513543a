"""One subject's patterns, to a map of scores for each model."""

from pathlib import Path

from rsa_core.inference.maps import score_maps
from rsa_core.io.files import write_sidecar
from rsa_core.io.images import write_volume
from rsa_core.io.model_files import read_models
from rsa_core.io.pattern_store import StoredPatterns
from rsa_core.settings import Model


def run(
    patterns: list[Path],
    models: dict[str, Model],
    radius_mm: float,
    estimator: str,
    noise: str | None,
    comparator: str,
    exclude: list[str],
    out: dict[str, Path],
    threads: int,
) -> None:
    stored = StoredPatterns(patterns, exclude)
    assert stored.mask
    maps = score_maps(
        stored, stored.mask, read_models(models), radius_mm, estimator, noise, comparator, threads
    )
    for i, name in enumerate(models):
        write_volume(out[name], stored.mask._replace(data=maps.scores[..., i]))
        sources = [*patterns, *models[name].files]
        write_sidecar(out[name], maps.info | {"model": name}, sources, maps.notes)
