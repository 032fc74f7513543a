"""A run of a BIDS study."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    subject: str
    session: str
    name: str  # the entities that identify the run, as in its file name
    bold: list[Path]  # one, or a GIFTI file for each hemisphere
    events: Path
    confounds: Path | None
    mask: Path | None
    t_r: float | None
    volume_times: list[float] | None  # of a sparse design
    start_time: float
    compcor_masks: Path | None = None  # the confounds' sidecar, if the GLM reads it

    @property
    def entities(self) -> dict[str, str]:
        """Those that may be factors, such as the task."""
        pairs = (part.split("-", 1) for part in self.name.split("_"))
        return {key: label for key, label in pairs if key not in ("sub", "ses", "run")}
