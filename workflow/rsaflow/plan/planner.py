"""Every job of a study, and the results that each target asks for."""

import hashlib
from pathlib import Path
from typing import Any

from rsa_core.base.errors import InputError, counted, listing
from rsaflow.study.selection import plain
from rsaflow.plan import costs, layout
from rsaflow.plan.analysis import AnalysisPlan
from rsaflow.plan.checks import check_model, check_output, check_study, figure_aids
from rsaflow.plan.models import plan_models
from rsaflow.plan.schedule import Schedule
from rsaflow.plan.sources import Sources
from rsaflow.study.discover import survey
from rsaflow.study.problems import Problems
from rsaflow.settings import Settings

TARGETS = ("patterns", "rdms", "tables", "maps", "report")


class Plan(Schedule):
    """Checks a study and lays out its jobs. Nothing is written before `save`."""

    def __init__(self, settings: Settings, problems: Problems | None = None) -> None:
        super().__init__(settings)
        problems = problems or Problems()
        self.given, self.study = settings, survey(settings.data, problems)
        self.subjects: list[str] | None = None  # whose own jobs alone are to run
        with problems.noted():
            check_output(settings)
        aids: dict[str, Any] = {"categories": None, "icons": {}}
        before = len(problems.found)
        with problems.noted():
            if self.study.shown:
                check_study(settings, self.study)
                self.subjects = self._participants()
        self.settings = settings = plan_models(self, settings, self.study.conditions, problems)
        for name, model in settings.models.items():
            if model.files and model.rdm not in self.made:
                check_model(name, model, self.study, problems)
        # An analysis of unsound parts would only repeat their problems.
        if sound := self.study.shown and len(problems.found) == before:
            with problems.noted("figures"):
                aids = figure_aids(settings, self.study)
        sources, sections = Sources(self, settings, self.study, problems), {}
        self.choices: dict[str, list[str]] = {}
        for name, analysis in settings.analyses.items() if sound else ():
            with problems.noted(f"analyses.{name}"):
                plan = AnalysisPlan(sources, name, analysis, aids)
                sections[name], self.choices[name] = plan.section, plan.choices
        problems.refuse()
        self.regions = sources.regions
        self._plan_report(sources, sections)

    def save(self) -> None:
        """Write the jobs' files, and plan for each target a last job that takes stock."""
        files = self.save_jobs(self.subjects)
        tickets = {str(path.relative_to(self.output)): own for path, own in files.tickets.items()}
        own = {s: set(self.own[s]) for s in self.subjects or ()}
        for target in TARGETS:
            results, key = self.targets[target], target
            if own:
                mine = set().union(*own.values())
                results = sorted(mine) if target == "report" else [p for p in results if p in mine]
                key += "-" + hashlib.sha256(repr(self.subjects).encode()).hexdigest()[:12]
            stock = self.path(layout.STOCK, key=key)
            arguments = {
                "settings": self.given.model_dump(exclude={"participants"}),
                "out": stock,
            }
            arguments |= {"tickets": tickets, "results": results, "complete": not own}
            self.add("record", key, arguments, costs.Cost(seconds=60), needs=results)
            files.save(
                self.jobs.pop(("record", key)), self.path(layout.JOB, rule="record", key=key)
            )
            self.board.targets[target] = list(map(str, [stock, *results]))

    def _participants(self) -> list[str] | None:
        known = {plain(subject): subject for subject in self.study.subjects}
        wanted = [plain(label.removeprefix("sub-")) for label in self.given.participants]
        wanted = list(known) if wanted == ["*"] else wanted
        if unknown := [label for label in wanted if label not in known]:
            raise InputError(
                f"There is no participant {listing(unknown)}. The subjects are "
                f"{listing(known.values(), 20)}."
            )
        return sorted({known[label] for label in wanted}) or None

    def _plan_report(self, sources: Sources, sections: dict[str, dict[str, Any]]) -> None:
        study, quality = self.study, sources.plan_quality()
        needs: list[Path] = [path for paths in self.targets.values() for path in paths]
        for section in sections.values():
            needs += [*section["figures"].values(), *section["tables"].values()]
        text = f"The study has {counted(len(study.subjects), 'subject')}"
        if not study.rdms:
            text += f", {counted(sum(map(len, study.shown.values())), 'run')} in all,"
        text += f" and {counted(len(study.conditions), 'condition')}."
        own: dict[str, Any] = {
            "study": text,
            "analyses": sections,
            "patterns": sources.stored,
            "quality": quality,
        }
        own |= {"notes": study.notes, "out": (out := self.path(layout.REPORT))}
        own |= {
            "out_methods": self.path(layout.METHODS),
            "out_references": self.path(layout.REFERENCES),
        }
        cost = costs.Cost(100e6 + 2e6 * len(study.subjects), 30 + len(study.subjects))
        self.add("report", "study", own, cost, needs=[*needs, *quality.values()])
        self.targets["report"] = [out]
