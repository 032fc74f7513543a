"""What the parts of one analysis's plan share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rsaflow.calls import Call
from rsaflow.costs import Cost, Size
from rsaflow.plan.jobs import Schedule
from rsaflow.plan.patterns import Subjects
from rsaflow.report.contents import Contents
from rsaflow.settings import Settings
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.tables import Schema
from rsaflow.study.anatomy import Anatomy
from rsaflow.study.study import Study


@dataclass
class Scope:
    """One analysis. Its jobs go on the `schedule`, and what they give into the report's `contents`."""

    name: str
    schedule: Schedule
    settings: Settings
    study: Study
    subjects: Subjects
    contents: Contents = field(default_factory=Contents)
    choices: list[str] = field(default_factory=list)  # defaults, with their reasons
    remarks: list[str] = field(default_factory=list)  # what the user should hear at the end

    @property
    def analysis(self) -> Any:
        return self.settings.analyses[self.name]

    @cached_property
    def size(self) -> Size:
        """Of the largest subject, with all conditions."""
        largest = max(map(self.subjects.checks.size, self.study.subjects), key=lambda s: s.channels)
        return replace(largest, conditions=len(self.study.conditions))

    @cached_property
    def anatomy(self) -> Anatomy:
        return Anatomy(self.study, self.settings.data)

    def named(self, template: str, **names: str) -> str:
        return template.format(analysis=safe(self.name), **{k: safe(v) for k, v in names.items()})

    def add_tables(
        self, rule: str, step: Call, cost: Cost, schemas: Iterable[Schema]
    ) -> dict[str, Path]:
        folder = self.schedule.add(rule, step, cost, target="tables")
        tables = {schema.name: folder / f"{schema.name}.tsv" for schema in schemas}
        for name, file in tables.items():
            self.schedule.publish(self.named(layout.GROUP_TABLE, table=name), file)
        self.contents.tables |= tables
        return tables

    def add_figures(self, rule: str, step: Call, cost: Cost, names: Iterable[str]) -> Path:
        folder = self.schedule.add(rule, step, cost)
        for name in names:
            self.contents.figures[name] = png = folder / f"{name}.png"
            self.schedule.publish_figure(self.named(layout.FIGURE) + name, png)
        return folder
