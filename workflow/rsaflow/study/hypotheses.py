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
from rsaflow.study.model_files import read_model
from rsa_core.rdms import RDMs
from rsaflow.settings import Model, Transformation


@dataclass(frozen=True)
class Hypotheses:
    """The models of one analysis, and how they are compared with the data."""

    scored: list[str]
    control_for: list[str]
    models: dict[str, Model]  # those two kinds, and their components
    comparator: str
    transform: Transformation | None
    sigma_k: Path | None
    subjects: list[str] = field(default_factory=list)  # for models that differ between them

    def files(self) -> list[Path]:
        tables = [path for name in self.models for _, m in self._versions(name) for path in m.files]
        return list(dict.fromkeys(tables + ([self.sigma_k] if self.sigma_k else [])))

    def info(self) -> dict[str, object]:
        """The options that are in use, for a sidecar."""
        transform: Any = self.transform and vars(Transform(**dict(self.transform)))
        if transform and transform["name"] in ("rank", "sqrt"):
            transform = transform["name"]
        info: dict[str, object] = {"comparator": self.comparator, "transform": transform}
        info |= {"control_for": self.control_for, "sigma_k": self.sigma_k}
        return {key: value for key, value in info.items() if value}

    def of(self, scored: Sequence[str]) -> "Hypotheses":
        """The same for just these models, so that a job depends on no others."""
        needed = {*scored, *self.control_for}
        needed.update(part for name in scored for part in self.models[name].components)
        models = {name: model for name, model in self.models.items() if name in needed}
        return replace(self, scored=list(scored), models=models)

    def of_subject(self, subject: str) -> "Hypotheses":
        models = {name: model.of(subject) for name, model in self.models.items()}
        return replace(self, models=models, subjects=[])

    def rdms(self, name: str) -> RDMs:
        """What a model's files hold: of a model that differs by subject, an RDM for each."""
        parts = {subject: read_model(name, model) for subject, model in self._versions(name)}
        return parts[""] if "" in parts else RDMs.concatenate(list(parts.values()), parts)

    def read(self) -> tuple[list[AnyModel], Comparison]:
        """The scored models and their comparison."""
        tables = {name: self.rdms(name) for name, m in self.models.items() if m.files}
        transform = Transform(**dict(self.transform)) if self.transform else None
        controls = [tables[name] for name in self.control_for]
        (sigma_k,), labels, _ = read_squares(self.sigma_k) if self.sigma_k else ([None], [], [])
        comparison = Comparison(self.comparator, transform, controls, sigma_k, labels)
        return [_build(name, self.models[name], tables) for name in self.scored], comparison

    def _versions(self, name: str) -> list[tuple[str, Model]]:
        model = self.models[name]
        return [(s, model.of(s)) for s in self.subjects] if model.by_subject else [("", model)]


def _build(name: str, model: Model, tables: Mapping[str, RDMs]) -> AnyModel:
    parts = [tables[part] for part in model.components or [name]]
    if model.by_subject:
        return subject_model(parts[0], name)
    if model.manifold:
        row = model.manifold[0]
        return manifold_model(parts, name, len(row) if isinstance(row, list) else 1)
    if model.weighted:
        return weighted_model(parts, name)
    return select_model(parts, name) if model.select else parts[0]
