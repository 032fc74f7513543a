"""A whole config. config/README.md explains every setting."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, create_model, model_validator

from rsa_core.base import distinct, suggestion
from rsaflow.analyses import ANALYSES
from rsaflow.config.analysis import CoreAnalysis
from rsaflow.config.data import Data
from rsaflow.config.figures import Figures
from rsaflow.config.glm import Glm
from rsaflow.config.models import Model
from rsaflow.config.rois import Roi
from rsaflow.config.sections import Label, Named, Place, Section, Several, Switched

_Switched: Any = Switched
_SWITCHES: Any = {declared.key: (_Switched[declared.settings], None) for declared in ANALYSES}
SWITCHES = ("searchlight", *_SWITCHES)
Analysis: Any = create_model("Analysis", __base__=CoreAnalysis, **_SWITCHES)


class Settings(Section):
    title: Label | None = None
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

    @property
    def factors(self) -> list[str]:
        """Those that tell patterns apart."""
        names = []
        for analysis in self.analyses.values():
            names += [analysis.by, analysis.cells and analysis.cells.factor]
            for declared in ANALYSES:
                if settings := getattr(analysis, declared.key):
                    names += declared.factors(settings)
        return distinct(filter(None, names))

    @property
    def columns(self) -> list[str]:
        """The factors that only describe conditions, such as those that models are made from."""
        names = [model.factor for model in self.models.values()]
        for analysis in self.analyses.values():
            for declared in ANALYSES:
                if settings := getattr(analysis, declared.key):
                    names += declared.columns(settings)
        return distinct(filter(None, names))

    @model_validator(mode="after")
    def _known_models(self) -> Self:
        uses = [(f"models.{name}", model.components, True) for name, model in self.models.items()]
        for name, analysis in self.analyses.items():
            uses.append((f"analyses.{name}.models", analysis.models or [], False))
            paired = [model for pair in analysis.pairs for model in pair]
            uses.append((f"analyses.{name}.pairs", paired, True))
            uses.append((f"analyses.{name}.control_for", analysis.control_for, True))
        known = dict(self.models)
        for name, model in self.models.items():
            layer = model.model_copy(update={"weighted": None})
            known |= {f"{name}.{module}": layer for module in (*model.layers, *model.parts)}
        for place, names, fixed_only in uses:
            for name in names:
                if name not in known:
                    raise ValueError(f'{place}: "{name}" is not a model. {suggestion(name, known)}')
                if fixed_only and not known[name].fixed:
                    raise ValueError(f'{place}: "{name}" has parameters. Name fixed models here.')
                if fixed_only and known[name].region:
                    raise ValueError(f'{place}: "{name}" is a region. Name other models here.')
                if known[name].by_subject and not place.endswith((".models", ".pairs")):
                    raise ValueError(f'{place}: "{name}" differs by subject. Name shared models.')
        return self
