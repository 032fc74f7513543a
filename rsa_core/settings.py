"""Every setting, with its type and default. config/README.md explains them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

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


class Data(Section):
    bids: Place | None = None
    derivatives: Place | None = None
    task: Label | None = None
    space: Label | None = None
    resolution: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None
    condition: str = "trial_type"
    start_time_s: float | None = None
    patterns: Place | None = None
    mask: Place | None = None
    rdms: Place | None = None
    exclude_subjects: Several[Label] = []
    exclude_conditions: Several[Label] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.one_of("bids", "patterns", "rdms")
        self.only_with("bids", "derivatives", "task", "space", "resolution", "condition")
        self.only_with("bids", "start_time_s")
        self.only_with("patterns", "mask")
        return self


class Glm(Section):
    hrf: Choice[options.HrfName] = "spm"
    noise: Choice[options.GlmNoise] = "ar1"
    high_pass_s: Annotated[float, Field(gt=1)] | None = 128
    confounds: Several[str] = ["motion"]


class Roi(Section):
    mask: Place | None = None
    atlas: Place | None = None
    labels: Place | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"mask": given} if isinstance(given, str | Path) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.one_of("mask", "atlas")
        self.only_with("atlas", "labels")
        return self


class Model(Section):
    rdm: Place | None = None
    features: Place | None = None
    metric: Choice[str] = "sqeuclidean"
    categories: Place | None = None
    column: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.one_of("rdm", "features", "categories")
        self.only_with("features", "metric")
        self.only_with("categories", "column")
        return self

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.rdm, self.features, self.categories) if path]


class Searchlight(Section):
    radius_mm: Annotated[float, Field(gt=0)] = 6


class Analysis(Section):
    model_scale: Choice[options.ModelScale] = "interval"
    iid_errors: bool = False
    estimator: Choice[options.EstimatorName] | None = None
    noise: Choice[options.NoiseName] | None = None
    comparator: Choice[options.ComparatorName] | None = None
    generalize: Choice[options.Generalize] | None = None
    n_bootstrap: Annotated[int, Field(ge=2, le=1_000_000)] = 1000
    correction: Choice[options.Correction] = "holm_fdr"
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
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"It must hold settings, as in {{name: value}}, not {problem['input']!r}."
    elif problem["type"] != "value_error":
        message = f"{message}, not {problem['input']!r}."
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), message]))
