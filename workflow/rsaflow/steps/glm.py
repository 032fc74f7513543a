"""One subject's BOLD and events, to each run's betas and residuals."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

from rsa_core.api.first_level import fit_glm
from rsa_core.io.events import Labelling, read_events
from rsa_core.io.images import Scan
from rsaflow.calls import Workspace
from rsaflow.config.glm import Glm
from rsaflow.store.pattern_store import write_patterns
from rsaflow.study.runs import Run


def run(job: Workspace, runs: dict[str, Run], labelling: Labelling, settings: Glm) -> None:
    """`runs` go by the name of the file to write."""
    with threadpool_limits(1), ThreadPoolExecutor(job.threads) as pool:
        list(pool.map(lambda name: _fit(runs[name], labelling, settings, job.folder / name), runs))


def _fit(source: Run, labelling: Labelling, settings: Glm, out: Path) -> None:
    bold = Scan(source.bold)
    mask = Scan(source.mask).mask_for(bold) if source.mask else bold.whole
    patterns = fit_glm(
        bold,
        read_events(source.events, labelling),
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
    info = settings.model_dump() | {"t_r": source.t_r, "start_time": source.start_time}
    info |= {key: bool(patterns.info.pop(key)) for key in ("own_drift", "non_steady")}
    info["high_pass_s"] = None if info["own_drift"] else settings.high_pass_s
    write_patterns(out, patterns, mask, info, source.bold[0])
