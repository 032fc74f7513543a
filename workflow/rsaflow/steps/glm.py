"""One subject's BOLD and events, to each run's betas and residuals."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from threadpoolctl import threadpool_limits

from rsa_core.api.first_level import fit_glm
from rsa_core.base import Array, InputError
from rsa_core.io.events import Labelling, events_table, read_events
from rsa_core.io.images import Scan
from rsa_core.patterns import is_same_scan
from rsaflow.calls import Workspace
from rsaflow.config.glm import Glm
from rsaflow.store.pattern_store import write_patterns
from rsaflow.study.problems import refusal
from rsaflow.study.runs import Run

SAMPLED_SITES = 50_000


def run(
    job: Workspace, runs: dict[str, Run], labelling: Labelling, settings: Glm, may_repeat: bool
) -> None:
    """`runs` go by the name of the file to write."""
    with threadpool_limits(1), ThreadPoolExecutor(job.threads) as pool:
        samples = pool.map(
            lambda name: _fit(runs[name], labelling, settings, job.folder / name), runs
        )
        fitted = list(zip(runs.values(), samples, strict=True))
    for (first, ours), (second, theirs) in () if may_repeat else combinations(fitted, 2):
        if is_same_scan(ours, theirs):
            cause = (
                f"{second.bold[0]} is a copy of {first.bold[0]}, so these runs are not independent."
            )
            way_out = "Replace it, or leave it out with data.exclude_runs."
            raise InputError(refusal("copies", f"{cause} {way_out}"))


def _fit(source: Run, labelling: Labelling, settings: Glm, out: Path) -> Array:
    """Returns a sample of the scan at some sites of its grid."""
    bold, table = Scan(source.bold), events_table(source.events)
    in_table = {name: usual for name, usual in labelling.factors.items() if table.has(name)}
    mask = Scan(source.mask).mask_for(bold) if source.mask else bold.whole
    patterns = fit_glm(
        bold,
        read_events(table, replace(labelling, factors=in_table)),
        source.t_r,
        mask,
        confounds=source.confounds,
        confound_columns=settings.confounds,
        censor_fd_mm=settings.censor_fd_mm,
        trials=settings.trials,
        volume_times=source.volume_times,
        hrf=settings.hrf,
        noise=settings.noise,
        high_pass_s=settings.high_pass_s,
        start_time=source.start_time,
        run=source.name,
        session=source.session,
    )
    for name, label in source.entities.items():
        patterns.factors.setdefault(name, [label] * len(patterns.runs))
    info = settings.model_dump() | {"t_r": source.t_r, "start_time": source.start_time}
    info |= {key: bool(patterns.info.pop(key)) for key in ("own_drift", "non_steady")}
    info["high_pass_s"] = None if info["own_drift"] else settings.high_pass_s
    sample = mask.spread(patterns.info.pop("sample")).data
    write_patterns(out, patterns, mask, info, source.bold[0])
    return sample[:: len(sample) // SAMPLED_SITES + 1].copy()
