"""Every job of a study. Planning reads the user's tables and headers, and writes nothing."""

from contextlib import suppress
from pathlib import Path

from rsa_core.base import InputError, counted, listing, located
from rsa_core.io.files import read_json
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config_files import parse_settings
from rsaflow.plan import checks, steps
from rsaflow.plan.analysis import plan_analysis
from rsaflow.plan.applicability import check_data_settings
from rsaflow.plan.models import plan_models
from rsaflow.plan.patterns import plan_patterns
from rsaflow.plan.plan import Plan
from rsaflow.plan.rdms import Aids, check_looks, figure_aids
from rsaflow.report.contents import Contents, Overview
from rsaflow.settings import Settings
from rsaflow.steps.publish import Result
from rsaflow.store import layout
from rsaflow.study.discover import discover
from rsaflow.study.problems import Problems
from rsaflow.study.selection import plain
from rsaflow.study.study import Study


def make_plan(config: object, place: object) -> Plan:
    """The plan of a config, or an error that lists every problem. `place` names the config."""
    misspelt, problems = list[str](), Problems()
    with located(place):
        settings = parse_settings(config, None, misspelt)
    problems.found += [f"{place}: {complaint}" for complaint in misspelt]
    study = discover(settings.data, problems, settings.factors, settings.columns, settings.rois)
    study.pools_trials = settings.glm.trials == "pooled"
    study.notes += _pooled_tasks(settings, study)
    with problems.noted():
        checks.check_output(settings)
    plan, before = Plan(settings, study, problems), len(problems.found)
    with problems.noted():
        if study.shown:
            checks.check_study(settings, study)
            check_data_settings(plan)
            plan.participants = _participants(settings.participants, study)
    plan.settings = plan_models(plan, problems)
    in_parts = any(analysis.by or analysis.cells for analysis in settings.analyses.values())
    for name, model in plan.settings.models.items():
        if model.files and model.files[0].parent not in plan.jobs:
            checks.check_model(name, model, study, problems, whole=not in_parts)
    aids: Aids = None, {}
    # An analysis of unsound parts would only repeat their problems.
    lacks_factors = before and (settings.factors or settings.columns)
    if sound := study.shown and len(problems.found) == before and not lacks_factors:
        with problems.noted("figures"):
            aids = figure_aids(plan.settings, study.conditions)
    plan_patterns(plan, problems)
    analyses = {}
    for name in settings.analyses if sound else ():
        with problems.noted(f"analyses.{name}"):
            analyses[name] = plan_analysis(plan, name, aids)
    scored = {model for contents in analyses.values() for model in contents.models}
    if sound and not problems.found:
        with problems.noted("figures"):
            check_looks(plan, scored, aids)
    problems.refuse()
    for name, model in settings.models.items():
        if (
            model.reinstatement
            and name not in scored
            and not any(a.models for a in settings.analyses.values())
        ):
            raise InputError(
                f"models.{name}: Reinstatement needs an analysis whose cells lie between levels "
                "that have the same items. Add one, as with cells: {between: phase}."
            )
    _plan_report(plan, analyses)
    checks.check_inputs_stay(plan)
    return plan


def _pooled_tasks(settings: Settings, study: Study) -> list[str]:
    tasks = sorted({run.entities.get("task", "native") for run in study.runs})
    pooling = [
        name
        for name, analysis in settings.analyses.items()
        if "task" not in (analysis.by, analysis.cells and analysis.cells.factor)
    ]
    note = (
        f"The tasks {listing(tasks)} are pooled in the RDMs of {listing(pooling)}: a label that "
        "several have is one condition, and its runs of all tasks count as repeats. To keep them "
        "apart, set by: task."
    )
    return [note] if len(tasks) > 1 and pooling else []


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


def _plan_quality(plan: Plan) -> dict[str, Path]:
    """The figure of each subject that has runs or regions to show."""
    figures = {}
    for subject, patterns in plan.patterns.items() if plan.study.has_images else ():
        surfaces = plan.anatomy.surfaces_if_any(subject)
        rois = {} if surfaces is None else {n: e.roi for n, e in plan.rois_of(subject).items()}
        if rois or plan.study.runs:
            figure = call(steps.draw_subject.run, patterns, rois, surfaces or [])
            cost = costs.maps(plan.checks.size(subject), len(rois))
            figures[subject] = png = plan.draw("subject", figure, cost, subject) / "quality.png"
            plan.publish_figure(layout.SUBJECT_FIGURE.format(subject=layout.safe(subject)), png)
    return figures


def _plan_report(plan: Plan, analyses: dict[str, Contents]) -> None:
    study = plan.study
    text = f"The study has {counted(len(study.subjects), 'subject')}"
    if not study.rdms:
        text += f", {counted(sum(map(len, study.shown.values())), 'run')} in all,"
    text += f" and {counted(len(study.conditions), 'condition')}."
    vector = plan.settings.figures.format
    overview = Overview(_title(plan.settings), text, study.notes, plan.patterns, vector)
    step = call(steps.report.run, overview, analyses, _plan_quality(plan))
    n_parts = sum(len(contents.levels) or 1 for contents in analyses.values())
    cost = costs.Cost(200e6 + 100e6 * n_parts + 3e6 * len(study.subjects), 60 + len(study.subjects))
    folder = plan.add("write_report", step, cost)
    for name in (*layout.REPORT_FILES, layout.WORKBOOK):
        plan.publish_alone(name, Result(folder / name))


def _title(settings: Settings) -> str:
    """The config's, or else the BIDS dataset's name."""
    name, root = settings.title, settings.data.bids
    if not name and root and (description := root / layout.DESCRIPTION).is_file():
        with suppress(InputError):  # nothing else depends on this file
            name = read_json(description).get("Name")
    return str(name or "Representational similarity analysis")
