"""How RDMs are estimated, compared with models, and tested."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from rsa_core.base import options
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.geometry.estimators import ESTIMATORS
from rsaflow.config.models import Transformation
from rsaflow.config.sections import Choice, Draws, Name, Place, Section, Several, Switched

EstimatorName: Any = Literal[*ESTIMATORS]
ComparatorName: Any = Literal[*COMPARATORS]
Pairs = list[tuple[Name, Name]]


@dataclass(frozen=True)
class Method:
    """How an analysis estimates its RDMs."""

    estimator: str
    noise: str | None
    folds: str
    window_s: float


class Searchlight(Section):
    radius_mm: Annotated[float, Field(gt=0)] = 6
    n_relabellings: Annotated[int, Field(ge=19, le=9999)] = options.MAP_RELABELLINGS


class Inference(Section):
    """The part of an analysis that only the group's tests depend on."""

    generalize: Choice[options.Generalize] | None = None
    n_bootstrap: Annotated[int, Field(ge=2, le=1_000_000)] = 1000
    tests: Several[Choice[options.TestName]] = []
    n_permutations: Draws = 5000
    correction: Choice[options.Correction] = "max_fdr"


class CoreAnalysis(Inference):
    """The keys of an analysis that are not those of a declared one."""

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
    searchlight: Switched[Searchlight] = None
