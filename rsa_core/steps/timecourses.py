"""All subjects' RDM movies, to the time courses of one analysis."""

from pathlib import Path

import pandas as pd

from rsa_core.errors import located
from rsa_core.inference.timecourses import time_courses
from rsa_core.io.files import write_sidecar
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.tables import write_table


def run(
    rdms: dict[str, dict[str, Path]],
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
    sources = [file for files in rdms.values() for file in files.values()] + hypotheses.files()
    notes = [f"{roi}: {note}" for roi, result in results.items() for note in result.notes]
    for name, path in out.items():
        parts = {roi: getattr(result, name) for roi, result in results.items()}
        table = pd.concat(parts, names=["roi"]).reset_index(level=0)
        write_table(path, list(table.columns), table.itertuples(index=False))
        write_sidecar(path, info, sources, notes)
