"""Every job of a study. Planning reads the user's tables and headers, and writes nothing."""

from dataclasses import dataclass
from pathlib import Path

from rsa_core.base import InputError, counted, listing, located
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config_files import parse_settings
from rsaflow.plan import steps
from rsaflow.plan.analysis import plan_analysis
from rsaflow.plan.checks import check_inputs_stay, check_model, check_output, check_study
from rsaflow.plan.jobs import Schedule
from rsaflow.plan.models import plan_models
from rsaflow.plan.patterns import Subjects, plan_patterns
from rsaflow.plan.rdms import Aids, figure_aids
from rsaflow.plan.scope import Scope
from rsaflow.settings import Settings
from rsaflow.steps.publish import Result
from rsaflow.store import layout
from rsaflow.study.anatomy import Anatomy
from rsaflow.study.discover import discover
from rsaflow.study.problems import Problems
from rsaflow.study.selection import plain
from rsaflow.study.study import Study


@dataclass(frozen=True)
class Plan:
    settings: Settings  # as they were given
    study: Study
    schedule: Schedule
    analyses: list[Scope]
    participants: list[str] | None  # whose jobs alone are to run

    @property
    def inputs(self) -> list[Path]:
        return list(
            dict.fromkeys(file for job in self.schedule.jobs.values() for file in job.reads)
        )

    @property
    def remarks(self) -> list[str]:
        return list(dict.fromkeys(remark for scope in self.analyses for remark in scope.remarks))


def make_plan(config: object, place: object) -> Plan:
    """The plan of a config, or an error that lists every problem. `place` names the config."""
    misspelt, problems = list[str](), Problems()
    with located(place):
        given = parse_settings(config, None, misspelt)
    problems.found += [f"{place}: {complaint}" for complaint in misspelt]
    study, participants = discover(given.data, problems), None
    with problems.noted():
        check_output(given)
    before = len(problems.found)
    with problems.noted():
        if study.shown:
            check_study(given, study)
            participants = _participants(given.participants, study)
    schedule = Schedule(given.output, given.figures.format)
    settings = plan_models(schedule, given, study.conditions, problems)
    for name, model in settings.models.items():
        if model.files and model.files[0].parent not in schedule.jobs:
            check_model(name, model, study, problems)
    aids: Aids = None, {}
    # An analysis of unsound parts would only repeat their problems.
    if sound := study.shown and len(problems.found) == before:
        with problems.noted("figures"):
            aids = figure_aids(settings, study.conditions)
    subjects = plan_patterns(schedule, settings, study, problems)
    analyses = [Scope(name, schedule, settings, study, subjects) for name in settings.analyses]
    for scope in analyses if sound else ():
        with problems.noted(f"analyses.{scope.name}"):
            plan_analysis(scope, aids)
    problems.refuse()
    _plan_report(schedule, subjects, analyses, _plan_quality(schedule, settings, subjects))
    plan = Plan(given, study, schedule, analyses, participants)
    check_inputs_stay(plan.inputs, schedule)
    return plan


def _participants(labels: list[str], study: Study) -> list[str] | None:
    known = {plain(subject): subject for subject in study.subjects}
    wanted = [plain(label.removeprefix("sub-")) for label in labels]
    wanted = list(known) if wanted == ["*"] else wanted
    if unknown := [label for label in wanted if label not in known]:
        raise InputError(
            f"There is no participant {listing(unknown)}. The subjects are "
            f"{listing(known.values(), 20)}."
        )
    return sorted({known[label] for label in wanted}) or None


def _plan_quality(schedule: Schedule, settings: Settings, subjects: Subjects) -> dict[str, Path]:
    """The figure of each subject that has runs or regions to show."""
    figures, study = dict[str, Path](), subjects.study
    if not study.has_images:
        return figures
    anatomy = Anatomy(study, settings.data)
    for subject, patterns in subjects.patterns.items():
        surfaces = anatomy.surfaces_if_any(subject)
        rois = {} if surfaces is None else {n: e.roi for n, e in subjects.rois_of(subject).items()}
        if rois or study.runs:
            step = call(
                steps.draw_subject.run,
                patterns=patterns,
                rois=rois,
                surfaces=surfaces or [],
                vector=schedule.vector,
            )
            cost = costs.maps(subjects.checks.size(subject), len(rois))
            figures[subject] = schedule.add("draw_subject", step, cost, subject) / "quality.png"
            stem = layout.SUBJECT_FIGURE.format(subject=layout.safe(subject))
            schedule.publish_figure(stem, figures[subject])
    return figures


def _plan_report(
    schedule: Schedule, subjects: Subjects, analyses: list[Scope], quality: dict[str, Path]
) -> None:
    study = subjects.study
    text = f"The study has {counted(len(study.subjects), 'subject')}"
    if not study.rdms:
        text += f", {counted(sum(map(len, study.shown.values())), 'run')} in all,"
    text += f" and {counted(len(study.conditions), 'condition')}."
    contents = {scope.name: scope.contents for scope in analyses}
    step = call(
        steps.report.run,
        study=text,
        analyses=contents,
        patterns=subjects.patterns,
        quality=quality,
        notes=study.notes,
    )
    cost = costs.Cost(100e6 + 2e6 * len(study.subjects), 30 + len(study.subjects))
    folder = schedule.add("write_report", step, cost)
    for name in layout.REPORT_FILES:
        schedule.publish_alone(name, Result(folder / name))
