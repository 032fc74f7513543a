"""What the parts of a plan share: of the whole study, and of one analysis."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rsa_core.base import distinct
from rsa_core.figures.looks import Looks
from rsaflow import costs
from rsaflow.analyses.declaration import Context
from rsaflow.calls import Call, call
from rsaflow.config.models import Model
from rsaflow.plan import steps
from rsaflow.plan.schedule import Schedule
from rsaflow.report.contents import Contents
from rsaflow.settings import Settings
from rsaflow.steps.publish import Result
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.rdms import region_names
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
        self.features: dict[str, Model] = {}  # the models that have some, as they give them
        self.layers: dict[str, list[str]] = {}  # the models of each network
        self.steps: set[str] = set()  # of recurrent layers that are each one model over time
        self.measured: list[str] = []  # the models that are regions of another study
        self.choices: list[str] = []  # defaults, with their reasons
        self.remarks: list[str] = []  # what the user should hear at the end

    @property
    def inputs(self) -> list[Path]:
        return list(dict.fromkeys(file for job in self.jobs.values() for file in job.reads))

    @property
    def regions(self) -> list[str]:
        return distinct([*self.rois, *(roi for _, roi in self.study.rdms)])

    @property
    def region_keys(self) -> dict[str, tuple[str, str]]:
        """The ROI entry and the parcel of each region, by the name that it has in tables."""
        keys = ((e, region) for e in self.regions for region in self.checks.names.get(e, [e]))
        return {name: key for key, name in region_names(keys).items()}

    @cached_property
    def anatomy(self) -> Anatomy:
        return Anatomy(self.study, self.settings.data)

    def rois_of(self, subject: str, part: Study | None = None) -> dict[str, RoiEntry]:
        """In a `part` of the study, a sheet may list no arrays for some."""
        rois = {name: entries[subject] for name, entries in self.rois.items() if subject in entries}
        if part is None or self.study.has_images:
            return rois
        return {name: entry for name, entry in rois.items() if (subject, name) in part.patterns}

    def cost_of_regions(self, subject: str) -> costs.Cost:
        size, parcels = self.checks.size(subject), self.checks.parcels
        shares = [share for name in self.rois_of(subject) for share in parcels.get(name, [1])]
        return costs.estimate(size, [int(share * size.channels) for share in shares])

    def draw(self, what: str, figures: Call, cost: costs.Cost, subject: str | None = None) -> Path:
        chosen = self.settings.figures
        models = [] if subject else list(self.settings.models)
        looks = Looks(models, chosen.order, chosen.colours, chosen.names, chosen.width_mm)
        step = call(steps.draw.run, figures, chosen.format, looks)
        return self.add(f"draw_{what}", step, cost, subject)

    def publish_figure(self, stem: str, png: Path) -> None:
        vector = f".{self.settings.figures.format}"
        self.publish(f"{stem}.png", png)
        self.publish_alone(stem + vector, Result(png.with_suffix(vector)))


@dataclass(kw_only=True)
class Scope(Context):
    """One analysis, or one `level` of it.

    Its jobs go into the `plan`, and their results into the report's `contents`.
    """

    name: str
    plan: Plan
    contents: Contents
    level: str | None = None
    unjoined: dict[str, Path] = field(default_factory=dict)  # a level's tables, by their name to be

    def named(self, template: str, entity: str = "", **names: str) -> str:
        """A result's name, with the level and any further `entity` before its desc."""
        entities = [f"level-{safe(self.level)}" if self.level else "", entity, "desc-"]
        template = template.replace("desc-", "_".join(filter(None, entities)))
        return template.format(analysis=safe(self.name), **{k: safe(v) for k, v in names.items()})

    def leave_out(self, note: str) -> None:
        """Say what is left out: in the report, and to `check`."""
        self.contents.left_out.append(note)
        level = f" at {self.level}" if self.level else ""
        self.plan.choices.append(f"  Note{level}: {note}")

    def tabulate(
        self, rule: str, step: Call, cost: costs.Cost, schemas: list[Schema]
    ) -> dict[str, Path]:
        folder = self.plan.add(rule, step, cost, target="tables")
        tables = {schema.name: folder / f"{schema.name}.tsv" for schema in schemas}
        for name, file in tables.items():
            self.publish_table(layout.GROUP_TABLE, name, file)
        return tables

    def publish_table(
        self, template: str, name: str, file: Path, sources: Iterable[Path] | None = None
    ) -> None:
        """That of a level is published later, joined with the other levels'."""
        published = template.format(analysis=safe(self.name), table=name)
        self.contents.tables[name] = file
        if self.level:
            self.unjoined[published] = file
        else:
            self.plan.publish(published, file, sources, self.contents.left_out)

    def draw(self, what: str, figures: Call, cost: costs.Cost, names: Iterable[str]) -> Path:
        folder = self.plan.draw(what, figures, cost)
        for name in names:
            self.contents.figures[name] = png = folder / f"{name}.png"
            self.plan.publish_figure(self.named(layout.FIGURE) + name, png)
        return folder
