"""What the parts of a plan share: of the whole study, and of one analysis."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rsa_core.base import distinct
from rsaflow import costs
from rsaflow.analyses.declaration import Context
from rsaflow.calls import Call, call
from rsaflow.plan import steps
from rsaflow.plan.schedule import Schedule
from rsaflow.report.contents import Contents
from rsaflow.settings import Settings
from rsaflow.steps.publish import Result
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.tables import Schema
from rsaflow.study.anatomy import Anatomy
from rsaflow.study.file_checks import FileChecks
from rsaflow.study.problems import Problems
from rsaflow.study.region_files import RoiEntry
from rsaflow.study.study import Study


class Plan(Schedule):
    def __init__(self, settings: Settings, study: Study, problems: Problems) -> None:
        super().__init__(settings.output)
        self.given = self.settings = settings  # the latter comes to name networks' layers
        self.study, self.checks = study, FileChecks(study, problems)
        self.participants: list[str] | None = None  # whose jobs alone are to run
        self.patterns: dict[str, list[Path]] = {}  # by subject
        self.rois: dict[str, dict[str, RoiEntry]] = defaultdict(dict)  # by name and subject
        self.choices: list[str] = []  # defaults, with their reasons
        self.remarks: list[str] = []  # what the user should hear at the end

    @property
    def inputs(self) -> list[Path]:
        return list(dict.fromkeys(file for job in self.jobs.values() for file in job.reads))

    @property
    def regions(self) -> list[str]:
        return distinct([*self.rois, *(roi for _, roi in self.study.rdms)])

    @cached_property
    def anatomy(self) -> Anatomy:
        return Anatomy(self.study, self.settings.data)

    def rois_of(self, subject: str) -> dict[str, RoiEntry]:
        return {name: entries[subject] for name, entries in self.rois.items() if subject in entries}

    def cost_of_regions(self, subject: str) -> costs.Cost:
        size, parcels = self.checks.size(subject), self.checks.parcels
        shares = [share for name in self.rois_of(subject) for share in parcels.get(name, [1])]
        return costs.estimate(size, [int(share * size.channels) for share in shares])

    def draw(self, what: str, figures: Call, cost: costs.Cost, subject: str | None = None) -> Path:
        step = call(steps.draw.run, figures, self.settings.figures.format)
        return self.add(f"draw_{what}", step, cost, subject)

    def publish_figure(self, stem: str, png: Path) -> None:
        vector = f".{self.settings.figures.format}"
        self.publish(f"{stem}.png", png)
        self.publish_alone(stem + vector, Result(png.with_suffix(vector)))


@dataclass(kw_only=True)
class Scope(Context):
    """One analysis. Its jobs go into the `plan`, and their results into the report's `contents`."""

    name: str
    plan: Plan
    contents: Contents

    def named(self, template: str, **names: str) -> str:
        return template.format(analysis=safe(self.name), **{k: safe(v) for k, v in names.items()})

    def tabulate(
        self, rule: str, step: Call, cost: costs.Cost, schemas: list[Schema]
    ) -> dict[str, Path]:
        folder = self.plan.add(rule, step, cost, target="tables")
        tables = {schema.name: folder / f"{schema.name}.tsv" for schema in schemas}
        for name, file in tables.items():
            self.plan.publish(self.named(layout.GROUP_TABLE, table=name), file)
        self.contents.tables |= tables
        return tables

    def draw(self, what: str, figures: Call, cost: costs.Cost, names: Iterable[str]) -> Path:
        folder = self.plan.draw(what, figures, cost)
        for name in names:
            self.contents.figures[name] = png = folder / f"{name}.png"
            self.plan.publish_figure(self.named(layout.FIGURE) + name, png)
        return folder
