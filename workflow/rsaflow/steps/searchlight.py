"""One subject's patterns, to maps."""

from dataclasses import replace

from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.maps import ScoreMaps, region_maps, score_maps
from rsa_core.io.mesh_files import read_meshes
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsaflow.calls import Call, Workspace
from rsaflow.config.analysis import Method
from rsaflow.store.maps import AT_MASK, Spheres, SubjectSpheres
from rsaflow.store.masks import save_at_mask
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.study.hypotheses import Hypotheses


def run(job: Workspace, where: SubjectSpheres, measure: Call) -> None:
    """Writes each of the maps that `measure` gives under its number, and the mean distance."""
    stored, write = StoredPatterns(where.patterns, where.exclude), where.format.write
    mask = stored.mask
    assert mask
    meshes = read_meshes(where.surfaces, mask)
    maps: ScoreMaps = measure(Spheres(stored, mask, meshes, where.radius_mm, job.threads))
    for i, (name, scores) in enumerate(zip(maps.models, maps.scores.T, strict=True)):
        info, chance = maps.info | {"model": name}, mask.spread(maps.chance[:, i])
        write(job.folder / str(i), mask.spread(scores), name, info, maps.notes, chance)
    distance, zero = mask.spread(maps.distance), mask.spread(0 * maps.distance)
    write(job.folder / "distance", distance, "distance", maps.info, maps.notes, zero)
    arrays = {"scores": maps.scores, "chance": maps.chance, "distance": maps.distance}
    if maps.relabelled is not None:
        arrays |= {f"relabelled{i}": maps.relabelled[:, i] for i in range(len(maps.models))}
    save_at_mask(job.folder / AT_MASK, mask, **arrays)


def scores(
    spheres: Spheres, models: Hypotheses, method: Method, n_relabellings: int, seed: int
) -> ScoreMaps:
    patterns, mask, meshes, radius_mm, threads = spheres
    estimation = Estimation(patterns, method.estimator, method.noise, method.folds)
    scored, comparison = models.read()
    fixed = [model for model in scored if isinstance(model, RDMs)]
    how = radius_mm, estimation, comparison, threads, n_relabellings, seed
    maps = score_maps(patterns, mask, meshes, fixed, *how)
    return replace(maps, info=maps.info | models.info())


def each_sphere(spheres: Spheres, in_region: Call, name: str, scaled: bool) -> ScoreMaps:
    """The map of an analysis that says only what it does with one region."""

    def value_and_chance(patterns: Patterns) -> tuple[float, float]:
        found = in_region(patterns)
        return found[name], found.get("chance", 0)

    return replace(region_maps(*spheres[:4], value_and_chance, scaled), models=[name])
