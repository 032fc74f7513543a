"""One subject's patterns, to a map of scores for each model."""

from pathlib import Path

from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.maps import score_maps
from rsa_core.io.files import write_sidecar
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.io.images import write_volume
from rsa_core.io.pattern_store import StoredPatterns
from rsa_core.rdms import RDMs


def run(
    patterns: list[Path],
    hypotheses: Hypotheses,
    radius_mm: float,
    estimator: str,
    noise: str | None,
    folds: str,
    exclude: list[str],
    out: dict[str, Path],
    threads: int,
) -> None:
    stored = StoredPatterns(patterns, exclude)
    assert stored.mask
    estimation = Estimation(stored, estimator, noise, folds)
    models, comparison = hypotheses.read([estimation.folds.conditions])
    fixed = [model for model in models if isinstance(model, RDMs)]
    maps = score_maps(stored, stored.mask, fixed, radius_mm, estimation, comparison, threads)
    for i, name in enumerate(maps.models):
        write_volume(out[name], stored.mask._replace(data=maps.scores[..., i]))
        info = maps.info | hypotheses.info() | {"model": name}
        write_sidecar(out[name], info, patterns + hypotheses.of([name]).files(), maps.notes)
