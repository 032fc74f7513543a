"""Subjects' scores and mean distances, to their regressions on covariates."""

from pathlib import Path

import numpy as np
import pandas as pd

from rsa_core.analyses.covariates import Terms, regress
from rsa_core.io.rdm_files import RdmFiles, all_files, read_group
from rsaflow.store.results import read_result, write_results
from rsa_core.rdms import mean_rdm


def run(
    scores: Path | None,
    rdms: RdmFiles,
    terms: Terms,
    n_permutations: int,
    seed: int,
    out: dict[str, Path],
) -> None:
    parts = []
    if scores:
        own = read_result(scores).rename(columns={"model": "measure"})
        parts.append(own.assign(value=own.pop("score") - own.pop("chance")))
    for roi, group in read_group(rdms).items():
        measured = np.isfinite(group.values).any(axis=1)
        shared = np.isfinite(group.values[measured]).all(axis=0)
        columns = {"subject": group.names, "roi": roi, "measure": "mean distance"}
        parts.append(pd.DataFrame(columns | {"value": mean_rdm(group.values[:, shared].T)}))
    values = pd.concat(parts)
    effects = values.pivot(index="subject", columns=["roi", "measure"], values="value")
    tables = {"covariates": regress(effects, terms, n_permutations, seed), "measures": values}
    info = {"terms": terms.names, "subjects": terms.subjects, "design": terms.values}
    sources = filter(None, [scores, *all_files(rdms)])
    write_results(out, tables, info | {"n_permutations": n_permutations}, sources, [])
