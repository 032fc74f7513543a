"""One run's BOLD and events, to betas and residuals."""

from pathlib import Path

from rsa_core.api.first_level import fit_glm
from rsaflow.study.bids import Run
from rsa_core.io.events import Labelling, read_events
from rsa_core.io.images import Scan
from rsaflow.store.pattern_store import write_patterns
from rsaflow.settings import Glm


def run(source: Run, labelling: Labelling, settings: Glm, out: Path) -> None:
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
    info["own_drift"] = bool(patterns.info.pop("own_drift"))
    info["high_pass_s"] = None if info["own_drift"] else settings.high_pass_s
    info["non_steady"] = any("non-steady-state" in note for note in patterns.notes)
    sources = filter(None, [*source.bold, source.events, source.confounds, source.mask])
    write_patterns(out, patterns, mask, info, sources)
