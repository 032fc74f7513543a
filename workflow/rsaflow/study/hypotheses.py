"""The models and comparison of an analysis, from its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.geometry.transforms import Transform
from rsa_core.inference.cells import Cells
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.models import (
    AnyModel,
    category_model,
    feature_model,
    manifold_model,
    on_common_pairs,
    step_model,
    subject_model,
    weighted_model,
)
from rsa_core.io.matrix_files import read_squares
from rsa_core.rdms import RDMs
from rsaflow.config.models import Model, Transformation
from rsaflow.study.designs import SHARED, ChosenCells, Values
from rsaflow.study.model_files import read_model


@dataclass(frozen=True)
class Column:
    """The values of a column of the events or the sheet: by subject, or as `SHARED`."""

    conditions: list[str]
    values: dict[str, Values]

    def rdms(self, name: str, metric: str) -> RDMs:
        """A condition without a value has no distances."""
        parts = []
        for values in self.values.values():
            if len(values) < 2:
                parts.append(RDMs([np.nan], self.conditions[:2]))
            elif isinstance(next(iter(values.values())), str):
                parts.append(category_model(values, values))
            else:
                parts.append(feature_model(list(values.values()), values, name, metric))
        names = [subject or name for subject in self.values]
        return RDMs.concatenate(parts, names).reindex(self.conditions)

    def of_subject(self, subject: str) -> Column:
        return Column(
            self.conditions, {SHARED: self.values.get(subject, self.values.get(SHARED, {}))}
        )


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
    cells: ChosenCells | None = None
    columns: dict[str, Column] = field(default_factory=dict)  # by model
    common_pairs: bool = False  # whether each model loses the pairs that another lacks

    def files(self) -> list[Path]:
        versions = [model for each in self.by_subject.values() for model in each.values()]
        tables = [path for model in (*self.models.values(), *versions) for path in model.files]
        mask = self.cells.choice.mask if self.cells else None
        return list(dict.fromkeys(filter(None, [*tables, self.sigma_k, mask])))

    def info(self) -> dict[str, object]:
        """The options that are in use, for a sidecar."""
        transform: Any = self.transform and vars(Transform(**dict(self.transform)))
        if transform and transform["name"] in ("rank", "sqrt"):
            transform = transform["name"]
        info: dict[str, object] = {"comparator": self.comparator, "transform": transform}
        info |= {"control_for": self.control_for, "sigma_k": self.sigma_k and self.sigma_k.name}
        info["cells"] = self.cells and self.cells.info()
        return {key: value for key, value in info.items() if value}

    def of(self, scored: Sequence[str]) -> Hypotheses:
        """The same for just these models, so that a job depends on no others."""
        needed = {*scored, *self.control_for}
        needed.update(part for name in scored for part in self.models[name].components)
        models = {name: model for name, model in self.models.items() if name in needed}
        by_subject = {name: each for name, each in self.by_subject.items() if name in needed}
        columns = {name: column for name, column in self.columns.items() if name in needed}
        changes: dict[str, Any] = {"models": models, "by_subject": by_subject, "columns": columns}
        return replace(self, scored=list(scored), **changes)

    def fixed(self) -> Hypotheses:
        return self.of([name for name in self.scored if self.models[name].fixed])

    def shared(self) -> Hypotheses:
        """The same for the fixed models that all subjects share."""
        return self.of([name for name in self.fixed().scored if name not in self.by_subject])

    def of_subject(self, subject: str) -> Hypotheses:
        versions = {name: each[subject] for name, each in self.by_subject.items()}
        columns = {name: column.of_subject(subject) for name, column in self.columns.items()}
        return replace(self, models=self.models | versions, by_subject={}, columns=columns)

    def rdms(self, name: str) -> RDMs:
        """A model over the data's conditions: of one that differs by subject, an RDM for each."""
        model, cells = self.models[name], self._cells
        if model.reinstatement:
            return (cells or Cells()).reinstatement(name)
        same_item = 0 if name in self.control_for else np.nan
        if name in self.columns:
            rdms = self.columns[name].rdms(name, model.metric)
            if cells and cells.items and cells.between and name not in self.control_for:
                rdms.values[:, cells.reinstatement().reindex(rdms.conditions).values[0] == 0] = (
                    np.nan
                )
        elif versions := self.by_subject.get(name):
            rdms = RDMs.concatenate([read_model(name, m) for m in versions.values()], versions)
        else:
            rdms = read_model(name, model)
        return cells.expanded(rdms, same_item) if cells else rdms

    @property
    def _cells(self) -> Cells | None:
        return self.cells.read() if self.cells else None

    def read(self) -> tuple[list[AnyModel], Comparison]:
        """The scored models and their comparison."""
        tables = {name: self.rdms(name) for name, m in self.models.items() if not m.components}
        if self.common_pairs:
            joined = on_common_pairs(RDMs.concatenate([tables[name] for name in self.scored]))
            tables |= {name: joined[name] for name in self.scored}
        return [self._build(name, tables) for name in self.scored], self.comparison()

    def comparison(self) -> Comparison:
        transform = Transform(**dict(self.transform)) if self.transform else None
        controls = list(map(self.rdms, self.control_for))
        (sigma_k,), labels, _ = read_squares(self.sigma_k) if self.sigma_k else ([None], [], [])
        return Comparison(self.comparator, transform, controls, sigma_k, labels, self._cells)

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
        return step_model(parts, model.step_times_s, name) if model.select else parts[0]
