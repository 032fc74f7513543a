"""The files that a sheet lists, to the cache."""

from pathlib import Path

import numpy as np

from rsa_core.base import InputError, distinct, find, listing
from rsa_core.geometry.copies import refuse_copies
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsaflow.calls import Workspace
from rsaflow.config.data import Times
from rsaflow.store import layout
from rsaflow.store.pattern_store import write_patterns
from rsaflow.store.rdms import store_halves, store_rdms
from rsaflow.study.pattern_files import read_patterns
from rsaflow.study.problems import refusal
from rsaflow.study.sheets import ListedRdms, PatternRow, RdmRow

RdmRows = dict[str, dict[str, list[RdmRow]]]  # by subject and region


def average(
    job: Workspace, rows: RdmRows, order: list[str] | None, exclude: list[str], times: Times | None
) -> None:
    """To each subject's and region's mean RDM over sessions."""
    listed = ListedRdms(order, times)
    for subject, regions in rows.items():
        halves = {}
        for name, sessions in regions.items():
            parts = list(map(listed.read, sessions))
            is_movie, names = "window_s" in parts[0].info, [n for part in parts for n in part.names]
            rdms = RDMs.concatenate(parts, names if is_movie else [name] * len(sessions))
            excluded = set(find(exclude, rdms.conditions))
            rdms = rdms.reindex([c for i, c in enumerate(rdms.conditions) if i not in excluded])
            mean = rdms.mean_by_name()
            mean.info = {"sessions": len({row.run for row in sessions})}
            if is_movie:
                mean = mean[np.argsort(np.array(mean.names, float))]
                mean.info["window_s"] = 0
            store_rdms(mean, job.folder / layout.rdm_file(subject, name), as_table=not is_movie)
            if len(sessions) > 1 and not is_movie:
                alternating = RDMs(rdms.values, rdms.conditions, np.arange(len(rdms)) % 2)
                halves[name, name] = alternating.mean_by_name()
        store_halves(halves, job.folder / layout.halves_file(subject))


def gather(
    job: Workspace,
    rows: dict[str, list[PatternRow]],
    mask: list[Path],
    times: Times | None,
    may_repeat: bool,
) -> None:
    """To one subject's patterns. `rows` go by the name of the file to write."""
    for name, listed in rows.items():
        patterns, sites = read_patterns(listed, mask, times)
        if not may_repeat:
            refuse_copied_rows(patterns, listed)
        write_patterns(job.folder / name, patterns, sites, {}, listed[0].paths[0])


def refuse_copied_rows(patterns: Patterns, rows: list[PatternRow]) -> None:
    try:
        refuse_copies(patterns, simulated_runs=3)
    except InputError as cause:
        files = listing(distinct(str(row.paths[0]) for row in rows), 2)
        raise InputError(refusal("copies", f"{files}: {cause}")) from None
