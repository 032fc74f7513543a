"""Every setting, with its type and default. config/README.md explains them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from rsa_core import options
from rsa_core.errors import InputError, listing, suggestion
from rsa_core.labels import repeated

T = TypeVar("T")


def _place(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


def _label(value: object) -> object:
    if isinstance(value, int | float):
        raise ValueError(f"Put this label in quotes. Without them, YAML reads it as {value}.")
    return value


def _names(entries: object) -> object:
    if not isinstance(entries, Mapping):
        return {} if entries is None else entries
    names = [str(name).strip() for name in entries]
    if twice := repeated(name.casefold() for name in names):
        raise ValueError(f"Names become file names, so {listing(twice)} must differ beyond case.")
    if not all(0 < len(name) <= 100 for name in names):
        raise ValueError("A name needs from 1 to 100 characters.")
    return dict(zip(names, entries.values(), strict=True))


Place = Annotated[Path, AfterValidator(_place)]
Label = Annotated[str, BeforeValidator(_label)]
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Choice = Annotated[T, BeforeValidator(lambda v: v.strip().lower() if isinstance(v, str) else v)]
Several = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
Named = Annotated[dict[str, T], BeforeValidator(_names)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = cls.expand(given)
        if isinstance(given, Mapping) and (
            unknown := [k for k in given if k not in cls.model_fields]
        ):
            hints = (
                f'"{key}" is not a setting. {suggestion(key, cls.model_fields)}' for key in unknown
            )
            raise ValueError(" ".join(hints))
        return given

    @classmethod
    def expand(cls, given: Any) -> Any:
        """The full form of a section that was written in short."""
        return {} if given is None or given is True else given

    def one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"Give exactly one of {listing(keys)}.")

    def only_with(self, key: str, *others: str) -> None:
        for other in others:
            if getattr(self, key) is None and getattr(self, other) != self.default(other):
                raise ValueError(f'"{other}" applies only together with "{key}". Remove it.')

    @classmethod
    def default(cls, key: str) -> object:
        return cls.model_fields[key].default


class Times(Section):
    start_s: float = 0
    step_s: Annotated[float, Field(gt=0)]


class Data(Section):
    bids: Place | None = None
    derivatives: Place | None = None
    task: Label | None = None
    space: Label | None = None
    resolution: Name | None = None
    condition: str = "trial_type"
    start_time_s: float | None = None
    patterns: Place | None = None
    mask: Several[Place] = []
    times: Times | None = None
    surfaces: Several[
        Annotated[Literal["fsaverage5"] | Place, Field(union_mode="left_to_right")]
    ] = []
    shared_space: bool | None = None
    rdms: Place | None = None
    exclude_subjects: Several[Label] = []
    exclude_conditions: Several[Label] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.one_of("bids", "patterns", "rdms")
        self.only_with("bids", "derivatives", "task", "space", "resolution", "condition")
        self.only_with("bids", "start_time_s")
        self.only_with("patterns", "mask", "times")
        return self


class Glm(Section):
    hrf: Choice[options.HrfName] = "spm"
    noise: Choice[options.GlmNoise] = "ar1"
    high_pass_s: Annotated[float, Field(gt=1)] | None = 128
    confounds: Several[str] = ["motion"]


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
    features: Place | None = None
    metric: Choice[str] = "sqeuclidean"
    categories: Place | None = None
    column: str | None = None
    weighted: Literal[True] | Several[Name] | None = None
    select: Several[Name] | None = None
    manifold: list[Name] | list[list[Name]] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.weighted is True and not self.features:
            raise ValueError('"weighted: true" weighs the columns of "features". Add that table.')
        flexible = ["select", "manifold"] + ["weighted"] * (self.weighted is not True)
        self.one_of("rdm", "features", "categories", *flexible)
        self.only_with("features", "metric")
        self.only_with("categories", "column")
        if self.weighted is True and self.metric != self.default("metric"):
            raise ValueError('Weighted features are squared differences. Remove "metric".')
        if not (self.files or self.components):
            raise ValueError("List the models that it is made of.")
        if len({len(row) for row in self.manifold or () if isinstance(row, list)}) > 1:
            raise ValueError("Each row of a manifold needs as many models.")
        return self

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.rdm, self.features, self.categories) if path]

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
    lower: Annotated[float, Field(ge=0, le=1)] = options.THRESHOLDS[0]
    upper: Annotated[float, Field(ge=0, le=1)] = options.THRESHOLDS[1]

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower > self.upper:
            raise ValueError("lower must not be above upper.")
        if self.name in ("rank", "sqrt") and (self.lower, self.upper) != options.THRESHOLDS:
            raise ValueError(f"{self.name} has no thresholds. Remove them.")
        return self


class Searchlight(Section):
    radius_mm: Annotated[float, Field(gt=0)] = 6


class Inference(Section):
    """The part of an analysis that only the group's tests depend on."""

    generalize: Choice[options.Generalize] | None = None
    n_bootstrap: Annotated[int, Field(ge=2, le=1_000_000)] = 1000
    tests: Several[Choice[options.TestName]] = []
    n_permutations: Annotated[int, Field(ge=1, le=1_000_000)] = 5000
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
    searchlight: Annotated[
        Searchlight | None, BeforeValidator(lambda v: v or (v == {}) or None)
    ] = None


class Settings(Section):
    output: Place = Field(Path("results"), validate_default=True)
    seed: Annotated[int, Field(ge=0)] = 0
    data: Data
    glm: Glm = Field(default_factory=Glm)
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
        for place, names, fixed_only in uses:
            for name in names:
                if name not in self.models:
                    raise ValueError(
                        f'{place}: "{name}" is not a model. {suggestion(name, self.models)}'
                    )
                if fixed_only and not self.models[name].fixed:
                    raise ValueError(f'{place}: "{name}" has parameters. Name fixed models here.')
        return self


def parse_settings(config: object, base: Path | None = None) -> Settings:
    """Check a config. With `base`, its paths are taken from there."""
    try:
        return Settings.model_validate(config, context=base)
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(problem)}" for problem in error.errors())
        raise InputError(f"These settings need correcting:\n{problems}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        message = "This setting is required. Add it."
    elif problem["type"] == "path_type":
        message = f"It must be a path, not {problem['input']!r}."
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"It must hold settings, as in {{name: value}}, not {problem['input']!r}."
    elif problem["type"] != "value_error":
        message = f"{message}, not {problem['input']!r}."
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), message]))
