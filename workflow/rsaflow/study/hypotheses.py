"""The models and comparison of an analysis, from its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rsa_core.geometry.transforms import Transform
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.models import (
    AnyModel,
    manifold_model,
    select_model,
    subject_model,
    weighted_model,
)
from rsa_core.io.matrix_files import read_squares
from rsa_core.rdms import RDMs
from rsaflow.config.models import Model, Transformation
from rsaflow.study.model_files import read_model


@dataclass(frozen=True)
class Hypotheses:
    """The models of one analysis, and how they are compared with the data."""

    scored: list[str]
    control_for: list[str]
    models: dict[str, Model]  # those two kinds, and their components
    comparator: str
    transform: Transformation | None
    sigma_k: Path | None
    # Of a model that differs between subjects, each one's version. `models` holds the first's.
    by_subject: dict[str, dict[str, Model]] = field(default_factory=dict)

    def files(self) -> list[Path]:
        versions = [model for each in self.by_subject.values() for model in each.values()]
        tables = [path for model in (*self.models.values(), *versions) for path in model.files]
        return list(dict.fromkeys(filter(None, [*tables, self.sigma_k])))

    def info(self) -> dict[str, object]:
        """The options that are in use, for a sidecar."""
        transform: Any = self.transform and vars(Transform(**dict(self.transform)))
        if transform and transform["name"] in ("rank", "sqrt"):
            transform = transform["name"]
        info: dict[str, object] = {"comparator": self.comparator, "transform": transform}
        info |= {"control_for": self.control_for, "sigma_k": self.sigma_k and self.sigma_k.name}
        return {key: value for key, value in info.items() if value}

    def of(self, scored: Sequence[str]) -> "Hypotheses":
        """The same for just these models, so that a job depends on no others."""
        needed = {*scored, *self.control_for}
        needed.update(part for name in scored for part in self.models[name].components)
        models = {name: model for name, model in self.models.items() if name in needed}
        by_subject = {name: each for name, each in self.by_subject.items() if name in needed}
        return replace(self, scored=list(scored), models=models, by_subject=by_subject)

    def shared(self) -> "Hypotheses":
        """The same for the fixed models that all subjects share."""
        fixed = [name for name in self.scored if self.models[name].fixed]
        return self.of([name for name in fixed if name not in self.by_subject])

    def of_subject(self, subject: str) -> "Hypotheses":
        versions = {name: each[subject] for name, each in self.by_subject.items()}
        return replace(self, models=self.models | versions, by_subject={})

    def rdms(self, name: str) -> RDMs:
        """What a model's files hold: of a model that differs by subject, an RDM for each."""
        if versions := self.by_subject.get(name):
            return RDMs.concatenate([read_model(name, m) for m in versions.values()], versions)
        return read_model(name, self.models[name])

    def read(self) -> tuple[list[AnyModel], Comparison]:
        """The scored models and their comparison."""
        tables = {name: self.rdms(name) for name, m in self.models.items() if m.files}
        transform = Transform(**dict(self.transform)) if self.transform else None
        controls = [tables[name] for name in self.control_for]
        (sigma_k,), labels, _ = read_squares(self.sigma_k) if self.sigma_k else ([None], [], [])
        comparison = Comparison(self.comparator, transform, controls, sigma_k, labels)
        return [self._build(name, tables) for name in self.scored], comparison

    def _build(self, name: str, tables: Mapping[str, RDMs]) -> AnyModel:
        model = self.models[name]
        parts = [tables[part] for part in model.components or [name]]
        if name in self.by_subject:
            return subject_model(parts[0], name)
        if model.manifold:
            row = model.manifold[0]
            return manifold_model(parts, name, len(row) if isinstance(row, list) else 1)
        if model.weighted:
            return weighted_model(parts, name)
        return select_model(parts, name) if model.select else parts[0]
