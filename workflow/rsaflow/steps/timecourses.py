"""All subjects' RDM movies, to the time courses of one analysis."""

from pathlib import Path

from rsa_core.base.errors import located
from rsa_core.inference.results import by_region
from rsa_core.inference.timecourses import time_courses
from rsaflow.study.hypotheses import Hypotheses
from rsa_core.io.rdm_files import RdmFiles, all_files, read_rdms
from rsaflow.store.results import write_results


def run(
    rdms: RdmFiles,
    hypotheses: Hypotheses,
    pairs: list[tuple[str, str]],
    n_permutations: int,
    seed: int,
    out: dict[str, Path],
) -> None:
    (models, comparison), results = hypotheses.read(), {}
    for roi, files in rdms.items():
        movies = {subject: read_rdms(file) for subject, file in files.items()}
        with located(roi):
            results[roi] = time_courses(movies, models, comparison, pairs, n_permutations, seed)
    info = hypotheses.info() | {"n_permutations": n_permutations, "seed": seed}
    info["regions"] = {roi: result.info for roi, result in results.items()}
    sources = all_files(rdms) + hypotheses.files()
    notes = [f"{roi}: {note}" for roi, result in results.items() for note in result.notes]
    tables = {name: by_region(results, name) for name in out}
    write_results(out, tables, info, sources, notes)
