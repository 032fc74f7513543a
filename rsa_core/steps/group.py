"""All subjects' RDMs, to the tables of one analysis."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rsa_core.errors import InputError, located
from rsa_core.inference.evaluation import Evaluation, evaluate
from rsa_core.inference.models import align
from rsa_core.io.files import write_sidecar
from rsa_core.io.model_files import read_models
from rsa_core.io.rdm_files import read_group
from rsa_core.io.tables import write_table
from rsa_core.rdms import RDMs
from rsa_core.settings import Model


def run(
    rdms: dict[str, dict[str, Path]],
    models: dict[str, Model],
    inference: dict[str, Any],
    out: dict[str, Path],
    threads: int,
) -> None:
    regions, model_rdms = read_group(rdms), read_models(models)
    for conditions in {tuple(region.conditions) for region in regions.values()}:
        for model, model_rdm in zip(models.values(), model_rdms, strict=True):
            with located(model.files[0]):
                align(model_rdm, conditions)

    def attempt(region: RDMs) -> Evaluation | InputError:
        try:
            return evaluate(region, model_rdms, **inference)
        except InputError as reason:
            return reason

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        results = dict(zip(regions, pool.map(attempt, regions.values()), strict=True))
    done = {roi: result for roi, result in results.items() if isinstance(result, Evaluation)}
    reasons = [f"{roi}: No comparison. {why}" for roi, why in results.items() if roi not in done]
    if not done:
        raise InputError(reasons[0])

    group = Evaluation.combine(done, inference["correction"])
    sources = [file for files in rdms.values() for file in files.values()]
    sources += [file for model in models.values() for file in model.files]
    for name, path in out.items():
        table = getattr(group, name)
        write_table(path, list(table.columns), table.itertuples(index=False))
        write_sidecar(path, inference | {"regions": group.info}, sources, reasons + group.notes)
