"""Every job of a study, and the results that each target asks for."""

from typing import Any

from rsa_core.plan import layout
from rsa_core.plan.analysis import AnalysisPlan
from rsa_core.plan.board import Board
from rsa_core.plan.checks import check_model, check_output, check_study
from rsa_core.plan.sources import Sources
from rsa_core.plan.survey import survey
from rsa_core.problems import Problems
from rsa_core.settings import Settings


class Plan(Board):
    """Checks a study and lays out its jobs. Nothing is written before `save`."""

    def __init__(self, settings: Settings, problems: Problems | None = None) -> None:
        super().__init__(settings.output)
        problems = problems or Problems()
        self.settings, self.study = settings, survey(settings.data, problems)
        with problems.noted():
            check_output(settings)
        before = len(problems.found)
        with problems.noted():
            if self.study.shown:
                check_study(settings, self.study)
        for name, model in settings.models.items():
            if model.files:
                check_model(name, model, self.study, problems)
        # An analysis of unsound parts would only repeat their problems.
        sound = self.study.shown and len(problems.found) == before
        sources, sections = Sources(self, settings, self.study, problems), {}
        self.choices: dict[str, list[str]] = {}
        for name, analysis in settings.analyses.items() if sound else ():
            with problems.noted(f"analyses.{name}"):
                plan = AnalysisPlan(sources, name, analysis)
                sections[name], self.choices[name] = plan.section, plan.choices
        problems.refuse()
        self.regions = sources.regions
        # What the user should hear at the end, and not only read in the report.
        self.remarks = {section.pop("no_group", "") for section in sections.values()} - {""}
        self._plan_report(sections)

    def _plan_report(self, sections: dict[str, dict[str, Any]]) -> None:
        out, description = self.path(layout.REPORT), self.path(layout.DESCRIPTION)
        patterns = {path.stem: path for path in self.targets["patterns"]}
        self.add("describe", "dataset", out=description)
        for target in ("patterns", "rdms", "tables", "maps"):
            self.targets[target].append(description)
        needs = [path for paths in self.targets.values() for path in paths]
        needs += [path for section in sections.values() for path in section["figures"].values()]
        own: dict[str, Any] = {
            "sections": sections,
            "patterns": patterns,
            "notes": self.study.notes,
        }
        self.add("report", "study", dict.fromkeys(needs), **own, out=out)
        self.targets["report"] = [out]
