"""How RDMs are estimated, compared with models, and tested."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from rsa_core.base import options
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.geometry.estimators import ESTIMATORS
from rsaflow.config.models import Transformation
from rsaflow.config.sections import (
    Choice,
    Draws,
    Label,
    Name,
    Named,
    Place,
    Section,
    Several,
    Switched,
)

EstimatorName: Any = Literal[*ESTIMATORS]
ComparatorName: Any = Literal[*COMPARATORS]
Pairs = list[tuple[Name, Name]]
Combined = dict[str, list[str]]  # regions, and the parts whose scores they average


@dataclass(frozen=True)
class Method:
    """How an analysis estimates its RDMs."""

    estimator: str
    noise: str | None
    folds: str
    window_s: float
    pairs: list[tuple[str, str]]  # that are kept, such as ("between", "run")


class Searchlight(Section):
    radius_mm: Annotated[float, Field(gt=0)] = 6
    n_relabellings: Annotated[int, Field(ge=19, le=9999)] = options.MAP_RELABELLINGS
    group_space: Label | None = None
    transforms: Place | None = None
    template: Place | None = None

    @model_validator(mode="after")
    def _space(self) -> Self:
        self.only_with("group_space", "transforms", "template")
        return self


class CellChoice(Section):
    between: Name | None = None
    within: Name | None = None
    mask: Place | None = None

    @model_validator(mode="after")
    def _some(self) -> Self:
        if (self.between and self.within) or not (self.factor or self.mask):
            raise ValueError('Give a factor as "between" or as "within", or a "mask", or both.')
        return self

    @property
    def factor(self) -> str | None:
        return self.between or self.within


class Inference(Section):
    """The part of an analysis that only the group's tests depend on."""

    generalize: Choice[options.Generalize] | None = None
    n_bootstrap: Annotated[int, Field(ge=2, le=1_000_000)] = 1000
    tests: Several[Choice[options.TestName]] = []
    n_permutations: Draws = 5000
    correction: Choice[options.Correction] = "max_fdr"


class CoreAnalysis(Inference):
    """The keys of an analysis that are not those of a declared one."""

    rdms: bool = True
    model_scale: Choice[options.ModelScale] = "interval"
    iid_errors: bool = False
    estimator: Choice[EstimatorName] | None = None
    noise: Choice[options.NoiseName] | None = None
    folds: Choice[options.FoldName] = "runs"
    models: Annotated[Several[Name], Field(min_length=1)] | None = None
    comparator: Choice[ComparatorName] | None = None
    transform: Transformation | None = None
    control_for: Several[Name] = []
    sigma_k: Place | None = None
    window_s: Annotated[float, Field(ge=0)] = 0
    pairs: Pairs = []
    by: Name | None = None
    cells: CellChoice | None = None
    combine: Named[Annotated[Several[Name], Field(min_length=2)]] = {}
    searchlight: Switched[Searchlight] = None

    @property
    def mapping(self) -> Searchlight:
        """How maps reach the group, also those that take no searchlight."""
        return self.searchlight or Searchlight()

    @property
    def inference(self) -> Inference:
        return Inference(**self.model_dump(include=set(Inference.model_fields)))
