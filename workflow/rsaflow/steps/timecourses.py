"""All subjects' RDM movies, to the time courses of one analysis."""

from rsa_core.base import located
from rsa_core.inference.results import by_region
from rsa_core.inference.timecourses import time_courses
from rsa_core.io.rdm_files import read_rdms
from rsaflow.calls import Workspace
from rsaflow.store.rdms import RdmFiles
from rsaflow.store.tables import OVER_TIME, Results
from rsaflow.study.hypotheses import Hypotheses


def run(
    job: Workspace,
    rdms: RdmFiles,
    models: Hypotheses,
    pairs: list[tuple[str, str]],
    n_permutations: int,
    seed: int,
) -> None:
    (scored, comparison), results = models.read(), {}
    for roi, files in rdms.items():
        movies = {subject: read_rdms(file) for subject, file in files.items()}
        with located(roi):
            results[roi] = time_courses(movies, scored, comparison, pairs, n_permutations, seed)
    info = models.info() | {"n_permutations": n_permutations, "seed": seed}
    info["regions"] = {roi: result.info for roi, result in results.items()}
    notes = [f"{roi}: {note}" for roi, result in results.items() for note in result.notes]
    tables = {schema.name: by_region(results, schema.name) for schema in OVER_TIME}
    Results(tables, info, notes).write(job.folder, OVER_TIME)
