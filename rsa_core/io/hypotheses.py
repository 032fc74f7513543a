"""The models and comparison of an analysis, from its settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rsa_core.geometry.transforms import Transform
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.models import (
    Flexible,
    manifold_model,
    select_model,
    weighted_model,
)
from rsa_core.io.model_files import read_model
from rsa_core.io.rdm_files import read_square
from rsa_core.labels import match
from rsa_core.rdms import RDMs
from rsa_core.settings import Model, Transformation


@dataclass(frozen=True)
class Hypotheses:
    """The models of one analysis, and how they are compared with the data."""

    scored: list[str]
    control_for: list[str]
    models: dict[str, Model]  # those two kinds, and their components
    comparator: str
    transform: Transformation | None
    sigma_k: Path | None

    def files(self) -> list[Path]:
        tables = [path for model in self.models.values() for path in model.files]
        return tables + ([self.sigma_k] if self.sigma_k else [])

    def info(self) -> dict[str, object]:
        """The options that are in use, for a sidecar."""
        transform = self.transform and self.transform.model_dump()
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

    def read(self, conditions: Iterable[Sequence[str]]) -> tuple[list[RDMs | Flexible], Comparison]:
        """The scored models and their comparison. The tables must cover each set of conditions."""
        tables = {name: read_model(name, m) for name, m in self.models.items() if m.files}
        for wanted in set(map(tuple, conditions)):
            for name, rdms in tables.items():
                match(wanted, rdms.conditions, f'{self.models[name].files[0]}: Model "{name}"')
        transform = Transform(**dict(self.transform)) if self.transform else None
        controls = [tables[name] for name in self.control_for]
        labels, sigma_k = read_square(self.sigma_k) if self.sigma_k else ([], None)
        comparison = Comparison(self.comparator, transform, controls, sigma_k, labels)
        return [_build(name, self.models[name], tables) for name in self.scored], comparison


def _build(name: str, model: Model, tables: Mapping[str, RDMs]) -> RDMs | Flexible:
    parts = [tables[part] for part in model.components or [name]]
    if model.manifold:
        row = model.manifold[0]
        return manifold_model(parts, name, len(row) if isinstance(row, list) else 1)
    if model.weighted:
        return weighted_model(parts, name)
    return select_model(parts, name) if model.select else parts[0]
