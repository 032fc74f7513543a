"""Every setting, with its type and default. config/README.md explains them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rsa_core.base import options
from rsa_core.base.errors import suggestion
from rsaflow.config.sections import (
    Choice,
    Label,
    Name,
    Named,
    Place,
    Section,
    Several,
    Switched,
)

# Values of the condition column, or values by column.
Rows = Annotated[
    dict[str, Several[Name]],
    BeforeValidator(lambda v: v if isinstance(v, Mapping) else {"": v} if v else {}),
]
# Conditions in order, or a file that lists them.
Order = Annotated[list[Name] | Place, Field(union_mode="left_to_right")]
Draws = Annotated[int, Field(ge=1, le=1_000_000)]
SOURCES = ("bids", "patterns", "spm", "feat", "rdms")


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
    mask: Several[Place] = []
    times: Times | None = None
    surfaces: Several[
        Annotated[Literal["fsaverage5"] | Place, Field(union_mode="left_to_right")]
    ] = []
    shared_space: bool | None = None
    rdms: Place | None = None
    order: Order | None = None
    subjects: Several[Label] = []
    runs: Several[Label] = []
    conditions: Several[Label] = []
    exclude_subjects: Several[Label] = []
    exclude_runs: Several[Label] = []
    exclude_conditions: Several[Label] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.one_of(*SOURCES)
        self.only_with("bids", "derivatives", "task", "space", "resolution", "condition")
        self.only_with("bids", "desc", "nuisance", "ignore", "start_time_s")
        self.only_with("rdms", "order")
        if not (self.spm or self.feat):
            self.only_with("patterns", "mask", "times")
        return self

    @property
    def source(self) -> Path:
        return next(filter(None, (getattr(self, key) for key in SOURCES)))


class Glm(Section):
    hrf: Choice[options.HrfName] = "spm"
    noise: Choice[options.GlmNoise] = "ar1"
    high_pass_s: Annotated[float, Field(gt=1)] | None = 128
    confounds: Several[str] = ["motion"]
    censor_fd_mm: Annotated[float, Field(gt=0)] | None = None
    trials: Choice[options.Trials] = "pooled"


class Roi(Section):
    mask: Annotated[Several[Place], Field(min_length=1)] | None = None
    atlas: Annotated[Several[Place], Field(min_length=1)] | None = None
    map: Annotated[int, Field(ge=0)] | None = None
    labels: Place | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"mask": given} if isinstance(given, str | Path | list) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.one_of("mask", "atlas")
        self.only_with("atlas", "labels", "map")
        return self

    @property
    def files(self) -> list[Path]:
        return [*(self.mask or self.atlas or ()), *filter(None, [self.labels])]


class Model(Section):
    rdm: Place | None = None
    kind: Choice[options.MatrixKind] = "dissimilarity"
    order: Order | None = None
    key: Name | None = None
    features: Place | None = None
    metric: Choice[str] = "sqeuclidean"
    categories: Place | None = None
    column: str | None = None
    network: str | None = None
    stimuli: Place | None = None
    layers: Several[Name] = []
    weighted: Literal[True] | Several[Name] | None = None
    select: Several[Name] | None = None
    manifold: list[Name] | list[list[Name]] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.weighted is True and not (self.features or self.network):
            raise ValueError('"weighted: true" weighs the columns of "features". Add that table.')
        flexible = ["select", "manifold"] + ["weighted"] * (self.weighted is not True)
        self.one_of("rdm", "features", "categories", "network", *flexible)
        self.only_with("network", "stimuli", "layers")
        if self.network and not (self.stimuli and self.layers):
            raise ValueError('A network needs "stimuli", a folder of pictures, and its "layers".')
        self.only_with("rdm", "kind")
        if self.categories and self.order:
            raise ValueError('A table of categories names its conditions. Remove "order".')
        if not self.files:
            self.only_with("rdm", "order", "key")
        if not self.network:
            self.only_with("features", "metric")
        self.only_with("categories", "column")
        if self.weighted is True and self.features and self.metric != self.default("metric"):
            raise ValueError('Weighted features are squared differences. Remove "metric".')
        if self.weighted and self.by_subject:
            raise ValueError("A model for each subject cannot be weighted. Remove one of the two.")
        if not (self.files or self.components or self.network):
            raise ValueError("List the models that it is made of.")
        if len({len(row) for row in self.manifold or () if isinstance(row, list)}) > 1:
            raise ValueError("Each row of a manifold needs as many models.")
        return self

    @property
    def files(self) -> list[Path]:
        """Its table, and the file that orders the table's conditions."""
        tables = [path for path in (self.rdm, self.features, self.categories) if path]
        return [*tables, self.order] if tables and isinstance(self.order, Path) else tables

    @property
    def by_subject(self) -> bool:
        return any("{subject}" in str(path) for path in self.files)

    def of(self, subject: str) -> "Model":
        paths = {key: value for key, value in self if isinstance(value, Path)}
        own = {key: Path(str(path).replace("{subject}", subject)) for key, path in paths.items()}
        return self.model_copy(update=own)

    @property
    def components(self) -> list[str]:
        listed = self.select or self.manifold or self.weighted
        rows = listed if isinstance(listed, list) else []
        return [name for row in rows for name in (row if isinstance(row, list) else [row])]

    @property
    def fixed(self) -> bool:
        return not (self.weighted or self.components)


class Transformation(Section):
    name: Choice[options.TransformName]
    lower: Annotated[float, Field(ge=0, le=1)] | None = None
    upper: Annotated[float, Field(ge=0, le=1)] = options.UPPER_QUANTILE

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (options.default_lower(self.name) if self.lower is None else self.lower) > self.upper:
            raise ValueError("lower must not be above upper.")
        if self.name in ("rank", "sqrt") and (self.lower or self.upper != self.default("upper")):
            raise ValueError(f"{self.name} has no thresholds. Remove them.")
        return self


class Searchlight(Section):
    radius_mm: Annotated[float, Field(gt=0)] = 6


class SplitHalf(Section):
    n_permutations: Draws = 1000


class Decoding(Section):
    categories: Place | None = None
    column: str | None = None
    rating: Place | None = None
    rating_column: str = "rating"
    n_permutations: Draws = 200

    @model_validator(mode="after")
    def _columns(self) -> Self:
        self.only_with("categories", "column")
        self.only_with("rating", "rating_column")
        return self


class BetweenRegions(Section):
    across: Choice[Literal["subjects", "runs"]] | None = None
    n_permutations: Draws = 1000


class Identification(Section):
    rois: Several[Name] = []
    steps: Annotated[int, Field(ge=1, le=50)] = 10


class Covariates(Section):
    columns: Annotated[Several[Name], Field(min_length=1)]
    table: Place | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"columns": given} if isinstance(given, str | list) else given


class Power(Section):
    subjects: Annotated[Several[Annotated[int, Field(ge=1, le=500)]], Field(min_length=1)] = [
        5,
        10,
        20,
    ]
    conditions: Several[int] = []
    noise: Annotated[Several[Annotated[float, Field(ge=0)]], Field(min_length=1)] = [4, 8, 16]
    studies: Draws = 50


class Inference(Section):
    """The part of an analysis that only the group's tests depend on."""

    generalize: Choice[options.Generalize] | None = None
    n_bootstrap: Annotated[int, Field(ge=2, le=1_000_000)] = 1000
    tests: Several[Choice[options.TestName]] = []
    n_permutations: Draws = 5000
    correction: Choice[options.Correction] = "holm_fdr"


class Analysis(Inference):
    model_scale: Choice[options.ModelScale] = "interval"
    iid_errors: bool = False
    estimator: Choice[options.EstimatorName] | None = None
    noise: Choice[options.NoiseName] | None = None
    folds: Choice[options.FoldName] = "runs"
    models: Annotated[Several[Name], Field(min_length=1)] | None = None
    comparator: Choice[options.ComparatorName] | None = None
    transform: Transformation | None = None
    control_for: Several[Name] = []
    sigma_k: Place | None = None
    window_s: Annotated[float, Field(ge=0)] = 0
    pairs: list[tuple[Name, Name]] = []
    searchlight: Switched[Searchlight] = None
    split_half: Switched[SplitHalf] = None
    decoding: Switched[Decoding] = None
    between_regions: Switched[BetweenRegions] = None
    identification: Switched[Identification] = None
    covariates: Switched[Covariates] = None
    power: Switched[Power] = None


class Figures(Section):
    format: Choice[Literal["svg", "pdf"]] = "svg"
    categories: Place | None = None
    column: str | None = None
    icons: Place | None = None

    @model_validator(mode="after")
    def _column(self) -> Self:
        self.only_with("categories", "column")
        return self


class Settings(Section):
    output: Place = Path("results")
    seed: Annotated[int, Field(ge=0)] = 0
    participants: Several[Label] = []
    data: Data
    glm: Glm = Field(default_factory=Glm)
    figures: Figures = Field(default_factory=Figures)
    rois: Named[Roi] = {}
    models: Named[Model] = {}
    analyses: Annotated[Named[Analysis], Field(min_length=1)] = Field(
        default_factory=lambda: {"main": Analysis()}
    )

    @model_validator(mode="after")
    def _known_models(self) -> Self:
        uses = [(f"models.{name}", model.components, True) for name, model in self.models.items()]
        for name, analysis in self.analyses.items():
            uses.append((f"analyses.{name}.models", analysis.models or [], False))
            uses.append(
                (f"analyses.{name}.pairs", [m for pair in analysis.pairs for m in pair], True)
            )
            uses.append((f"analyses.{name}.control_for", analysis.control_for, True))
        known = dict(self.models)
        for name, model in self.models.items():
            layer = model.model_copy(update={"weighted": None})
            known |= {f"{name}.{own}": layer for own in model.layers}
        for place, names, fixed_only in uses:
            for name in names:
                if name not in known:
                    raise ValueError(f'{place}: "{name}" is not a model. {suggestion(name, known)}')
                if fixed_only and not known[name].fixed:
                    raise ValueError(f'{place}: "{name}" has parameters. Name fixed models here.')
                if known[name].by_subject and not place.endswith((".models", ".pairs")):
                    raise ValueError(f'{place}: "{name}" differs by subject. Name shared models.')
        return self
