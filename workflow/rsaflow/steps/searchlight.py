"""One subject's patterns, to maps."""

from dataclasses import replace
from pathlib import Path

from rsa_core.base import distinct
from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.map_algebra import mean_maps
from rsa_core.inference.maps import ScoreMaps, region_maps, score_maps
from rsa_core.io.mesh_files import read_meshes
from rsa_core.io.rdm_files import read_rdms
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsaflow.calls import Call, Workspace
from rsaflow.config.analysis import Method
from rsaflow.store.maps import MapFormat, Spheres, SubjectSpheres
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.store.score_maps import load_maps, store_maps
from rsaflow.study.hypotheses import Hypotheses


def run(job: Workspace, where: SubjectSpheres, measure: Call) -> None:
    stored = StoredPatterns(where.patterns, where.rows)
    assert stored.mask
    meshes = read_meshes(where.surfaces, stored.mask)
    maps = measure(Spheres(stored, stored.mask, meshes, where.radius_mm, job.threads))
    store_maps(job.folder, stored.mask, maps, where.format)


def derive(job: Workspace, source: Path, measure: Call, format: MapFormat) -> None:
    """Maps that follow from another searchlight's."""
    mask, maps = load_maps(source)
    store_maps(job.folder, mask, measure(maps), format)


def scores(
    spheres: Spheres, models: Hypotheses, method: Method, n_relabellings: int, seed: int
) -> ScoreMaps:
    fixed = [model for model in models.read()[0] if isinstance(model, RDMs)]
    return _scores(spheres, fixed, models, method, n_relabellings, seed)


def connectivity(
    spheres: Spheres,
    seeds: dict[str, tuple[str, list[Path]]],
    comparison: Hypotheses,
    method: Method,
    n_relabellings: int,
    seed: int,
) -> ScoreMaps:
    """Each half of the runs against the `seeds`, which are a region in each half's file of RDMs."""
    stored, maps = spheres.patterns, []
    assert isinstance(stored, StoredPatterns)
    for half in (0, 1):
        patterns = StoredPatterns(stored.paths, replace(stored.rows, half=half))
        others = [read_rdms(files[1 - half])[region] for region, files in seeds.values()]
        models = RDMs.concatenate([rdms.without_bias() for rdms in others], seeds)
        models = models.reindex(distinct(patterns.conditions))
        how = comparison, method, n_relabellings, seed
        maps.append(_scores(spheres._replace(patterns=patterns), [models], *how))
    mean = mean_maps(maps)
    return replace(mean, info=mean.info | {"seeds": {name: seeds[name][0] for name in seeds}})


def _scores(
    spheres: Spheres, models: list[RDMs], how: Hypotheses, method: Method, n: int, seed: int
) -> ScoreMaps:
    patterns, mask, meshes, radius_mm, threads = spheres
    estimation = Estimation(patterns, method.estimator, method.noise, method.folds, method.pairs)
    comparison = how.comparison()
    maps = score_maps(
        patterns, mask, meshes, models, radius_mm, estimation, comparison, threads, n, seed
    )
    return replace(maps, info=maps.info | how.info())


def each_sphere(spheres: Spheres, in_region: Call, name: str, scaled: bool) -> ScoreMaps:
    """The map of an analysis that says only what it does with one region."""

    def value_and_chance(patterns: Patterns) -> tuple[float, float]:
        found = in_region(patterns)
        return found[name], found.get("chance", 0)

    return replace(region_maps(*spheres[:4], value_and_chance, scaled), models=[name])
