"""Where the data are, and which of them count."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rsaflow.config.sections import Choice, Label, Name, Order, Place, Section, Several, Surfaces

# Values of the condition column, or values by column.
Rows = Annotated[
    dict[str, Several[Name]],
    BeforeValidator(lambda v: v if isinstance(v, Mapping) else {} if v in (None, []) else {"": v}),
]
Suspicion = Literal["tr", "onsets", "spaces", "rows", "copies", "levels"]
SOURCES = ("bids", "patterns", "spm", "feat", "rdms", "epochs")


class Times(Section):
    start_s: float = 0
    step_s: Annotated[float, Field(gt=0)]


class Data(Section):
    bids: Place | None = None
    derivatives: Place | None = None
    task: Several[Label] = []
    space: Label | None = None
    resolution: Name | None = None
    desc: Label = "preproc"
    condition: Annotated[Several[Name], Field(min_length=1)] = ["trial_type"]
    nuisance: Rows = {}
    ignore: Rows = {}
    start_time_s: float | None = None
    patterns: Place | None = None
    spm: Place | None = None
    feat: Place | None = None
    epochs: Place | None = None
    n_blocks: Annotated[int, Field(ge=2)] | None = None
    mask: Several[Place] = []
    times: Times | None = None
    surfaces: Surfaces = []
    shared_space: bool | None = None
    rdms: Place | None = None
    order: Order | None = None
    factors: Place | None = None
    confirm: Several[Choice[Suspicion]] = []
    subjects: Several[Label] = []
    runs: Several[Label] = []
    conditions: Several[Label] = []
    exclude_subjects: Several[Label] = []
    exclude_runs: Several[Label] = []
    exclude_conditions: Several[Label] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.one_of(*SOURCES)
        self.only_with("bids", "derivatives", "task", "space", "resolution")
        self.only_with("epochs", "n_blocks")
        if not self.epochs:
            self.only_with("bids", "condition")
        self.only_with("bids", "desc", "nuisance", "ignore", "start_time_s")
        if not (self.spm or self.feat):
            self.only_with("patterns", "mask", *([] if self.rdms else ["times"]))
        return self

    @property
    def source(self) -> Path:
        return next(filter(None, (getattr(self, key) for key in SOURCES)))
