"""One subject's patterns, to a map of scores for each model."""

from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.maps import score_maps
from rsa_core.io.mesh_files import read_meshes
from rsa_core.rdms import RDMs
from rsaflow.calls import Workspace
from rsaflow.config.analysis import Method
from rsaflow.store.maps import SubjectSpheres, store_at_mask
from rsaflow.store.pattern_store import StoredPatterns
from rsaflow.study.hypotheses import Hypotheses


def run(job: Workspace, spheres: SubjectSpheres, models: Hypotheses, method: Method) -> None:
    stored = StoredPatterns(spheres.patterns, spheres.exclude)
    mask, estimation = stored.mask, Estimation(stored, method.estimator, method.noise, method.folds)
    assert mask
    scored, comparison = models.read()
    fixed, meshes = [m for m in scored if isinstance(m, RDMs)], read_meshes(spheres.surfaces, mask)
    radius_mm, write = spheres.radius_mm, spheres.format.write
    maps = score_maps(stored, mask, meshes, fixed, radius_mm, estimation, comparison, job.threads)
    for i, name in enumerate(maps.models):
        info = maps.info | models.info() | {"model": name}
        write(job.folder / str(i), mask.spread(maps.scores[:, i]), name, info, maps.notes)
    write(job.folder / "distance", mask.spread(maps.distance), "distance", maps.info, maps.notes)
    store_at_mask(job.folder, mask, maps)
