"""All subjects' RDMs, to the tables of one analysis."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

from rsa_core.base import InputError
from rsa_core.inference.evaluation import evaluate_group
from rsa_core.inference.group import Group
from rsa_core.inference.information import information_test
from rsa_core.inference.results import TABLES, Evaluation, with_corrections
from rsa_core.rdms import RDMs
from rsaflow.calls import Workspace
from rsaflow.config.analysis import Inference
from rsaflow.store.rdms import RdmFiles, read_group
from rsaflow.store.tables import COMPARISON, Results
from rsaflow.study.hypotheses import Hypotheses


def run(
    job: Workspace,
    rdms: RdmFiles,
    models: Hypotheses,
    settings: Inference,
    unbiased: bool,
    seed: int,
) -> None:
    regions = read_group(rdms)
    scored, comparison = models.read()
    resampling = settings.generalize, settings.n_bootstrap

    def attempt(region: RDMs) -> Evaluation | InputError:
        try:
            group = Group(region, scored, comparison, seed)
            return evaluate_group(group, *resampling, settings.tests, settings.n_permutations)
        except InputError as reason:
            return reason

    with threadpool_limits(1), ThreadPoolExecutor(job.threads) as pool:
        results = dict(zip(regions, pool.map(attempt, regions.values()), strict=True))
        done = {roi: result for roi, result in results.items() if isinstance(result, Evaluation)}
        reasons = [
            f"{roi}: No comparison. {why}" for roi, why in results.items() if roi not in done
        ]
        if not done:
            raise InputError(reasons[0])
        rows = pool.map(
            lambda roi: {"roi": roi} | information_test(regions[roi], *resampling, seed),
            done if unbiased else (),
        )
        information = pd.DataFrame(
            rows, columns=["roi", "distance", "se", "dof", "p", "generalize"]
        )

    group = Evaluation.combine(done, settings.correction)
    tables = {name: getattr(group, name) for name in TABLES}
    tables["information"] = with_corrections(information, settings.correction, "holm")
    info = settings.model_dump() | models.info() | {"seed": seed} | group.info
    info["conditions"] = group.conditions
    Results(tables, info, reasons + group.notes).write(job.folder, COMPARISON)
