"""All subjects' RDMs or movies, to the tables of one analysis."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

from rsa_core.base import InputError, located
from rsa_core.inference.evaluation import evaluate_group
from rsa_core.inference.group import Group
from rsa_core.inference.information import information_test
from rsa_core.inference.results import TABLES, Evaluation, by_region, with_corrections
from rsa_core.inference.timecourses import time_courses
from rsa_core.io.rdm_files import read_rdms
from rsa_core.rdms import RDMs
from rsaflow.calls import Workspace
from rsaflow.config.analysis import Inference, Pairs
from rsaflow.store.rdms import RdmFiles, read_group
from rsaflow.store.tables import COMPARISON, OVER_TIME, Results
from rsaflow.study.hypotheses import Hypotheses


def run(
    job: Workspace, rdms: RdmFiles, models: Hypotheses, how: Inference, unbiased: bool, seed: int
) -> None:
    regions = read_group(rdms)
    scored, comparison = models.read()
    resampling = how.generalize, how.n_bootstrap

    def attempt(region: RDMs) -> Evaluation | InputError:
        try:
            group = Group(region, scored, comparison, seed)
            return evaluate_group(group, *resampling, how.tests, how.n_permutations)
        except InputError as reason:
            return reason

    def informative(roi: str) -> dict[str, float | str]:
        return {"roi": roi} | information_test(regions[roi], *resampling, seed)

    with threadpool_limits(1), ThreadPoolExecutor(job.threads) as pool:
        results = dict(zip(regions, pool.map(attempt, regions.values()), strict=True))
        done = {roi: result for roi, result in results.items() if isinstance(result, Evaluation)}
        reasons = [f"{roi}: No comparison. {results[roi]}" for roi in results if roi not in done]
        if not done:
            raise InputError(reasons[0])
        rows = pool.map(informative, done if unbiased else ())
        columns = ["roi", "distance", "se", "dof", "p", "generalize"]
        information = pd.DataFrame(rows, columns=columns)

    group = Evaluation.combine(done, how.correction)
    tables = {name: getattr(group, name) for name in TABLES}
    tables["information"] = with_corrections(information, how.correction, "holm")
    info = how.model_dump() | models.info() | {"seed": seed} | group.info
    info["conditions"] = group.conditions
    Results(tables, info, reasons + group.notes).write(job.folder, COMPARISON)


def over_time(
    job: Workspace,
    rdms: RdmFiles,
    models: Hypotheses,
    pairs: Pairs,
    n_flips: int,
    seed: int,
    generalize: str | None,
) -> None:
    (scored, comparison), results = models.read(), {}
    for roi, files in rdms.items():
        movies = {subject: read_rdms(file) for subject, file in files.items()}
        with located(roi):
            results[roi] = time_courses(
                movies, scored, comparison, pairs, n_flips, seed, generalize
            )
    info = models.info() | {"n_permutations": n_flips, "seed": seed}
    info["regions"] = {roi: result.info for roi, result in results.items()}
    notes = [f"{roi}: {note}" for roi, result in results.items() for note in result.notes]
    tables = {schema.name: by_region(results, schema.name) for schema in OVER_TIME}
    Results(tables, info, notes).write(job.folder, OVER_TIME)
