"""The jobs of one analysis: at each of its levels, and across those."""

from collections import Counter
from dataclasses import replace
from functools import partial

from rsa_core.base import InputError, check_choice, distinct, located
from rsaflow import costs
from rsaflow.analyses import ANALYSES, sensors
from rsaflow.analyses.declaration import Analysis, Work
from rsaflow.calls import Call, call
from rsaflow.config.analysis import CoreAnalysis
from rsaflow.config.sections import Section
from rsaflow.plan import comparison, group_maps, rdms, searchlights, steps
from rsaflow.plan.applicability import check_analysis_settings
from rsaflow.plan.hypotheses import Library, choose_models, notes_on_models
from rsaflow.plan.plan import Plan, Scope
from rsaflow.plan.searchlights import Searchlight
from rsaflow.report.contents import Contents, DeclaredText
from rsaflow.steps import declared
from rsaflow.study.levels import Design, designs_of
from rsaflow.study.problems import refusal
from rsaflow.study.suspicions import misspelt_level


def plan_analysis(plan: Plan, name: str, aids: rdms.Aids) -> Contents:
    settings, scopes, maps = plan.settings.analyses[name], {}, {}
    asked = [analysis for analysis in ANALYSES if getattr(settings, analysis.key)]
    of_sensors = settings.searchlight if plan.study.sensors else None
    if of_sensors:
        settings = settings.model_copy(update={"searchlight": None})
    at_levels = [analysis for analysis in asked if not analysis.across_levels]
    plan.choices.append(f"Analysis {name}:")
    for level, design in designs_of(plan.study, settings).items():
        scopes[level] = scope = _scope(plan, name, settings, design, level if settings.by else None)
        check_analysis_settings(scope, asked)
        maps[level] = _plan_level(scope, at_levels, aids)
        if of_sensors:
            _plan_declared(scope, sensors.ANALYSIS, of_sensors)
    if settings.by:
        contents = Contents(scope.contents.models, by=settings.by)
        contents.levels = {level: each.contents for level, each in scopes.items()}
        scope = replace(scope, study=plan.study, contents=contents, level=None, unjoined={})
        _plan_joined_tables(scope, scopes)
    scope.levels = scopes
    for analysis in (analysis for analysis in asked if analysis.across_levels):
        work = _plan_declared(scope, analysis)
        if work.map_contrasts:
            group_maps.plan_contrasts(scope, maps, work.map_contrasts)
    return scope.contents


def _scope(
    plan: Plan, name: str, settings: CoreAnalysis, design: Design, level: str | None
) -> Scope:
    compared = design.compared
    method, reason = design.method(settings)
    if level:
        plan.choices.append(f"  Level {level} of {settings.by}:")
    if settings.rdms:
        plan.choices.append(f"  Estimator: {method.estimator}, because {reason}.")
    if (cells := design.cells) and cells.levels:
        n_conditions = Counter(cells.levels.values())
        if (cause := misspelt_level(n_conditions)) and "levels" not in plan.settings.data.confirm:
            raise InputError(refusal("levels", cause))
        sizes = ", ".join(f'"{name}" ({n})' for name, n in n_conditions.items())
        plan.choices.append(f"  Cells: {cells.kind} these levels, of so many conditions: {sizes}.")
    library = Library(plan, settings, design, method)
    models, seeds, are_read = choose_models(library)
    largest = max(map(plan.checks.size, compared.subjects), key=lambda size: size.channels)
    size = replace(largest, conditions=len(compared.conditions))
    n_regions = sum(len(plan.checks.parcels.get(roi, [0])) for roi in plan.regions)
    regions = _regions(plan, settings)
    context = design.study, plan.settings.data, plan.settings.seed, settings, size, n_regions
    scope = Scope(
        *context,
        *(models, method, regions, compared, seeds, are_read),
        *(plan.cost_of_regions, plan.checks.size, library),
        name=name,
        plan=plan,
        contents=Contents([*models.scored, *seeds]),
        level=level,
    )
    scope.map_tests = partial(searchlights.map_tests, scope)
    scope.plan_halves = partial(rdms.plan_halves, scope)
    for note in design.notes:
        scope.leave_out(note)
    return scope


def _regions(plan: Plan, settings: CoreAnalysis) -> list[str]:
    regions = list(plan.region_keys)
    for name, parts in settings.combine.items():
        with located(f"combine.{name}"):
            if name in regions or len(set(parts)) < len(parts):
                raise InputError("It needs a name of its own, and each part once.")
            for part in parts:
                check_choice("region", part, regions)
    return [*regions, *settings.combine]


def _plan_level(scope: Scope, asked: list[Analysis], aids: rdms.Aids) -> list[Searchlight]:
    settings, study, models, contents = scope.settings, scope.study, scope.models, scope.contents
    fixed = models.fixed() if settings.searchlight else models
    nothing_to_map = settings.searchlight and not any(analysis.maps for analysis in asked)
    if not (settings.rdms or asked):
        raise InputError("With rdms: false there is nothing to do. Add an analysis of patterns.")
    if not (fixed.scored or scope.seeds) and nothing_to_map:
        raise InputError("Searchlights need a fixed model to score. Add one.")
    contents.notes += notes_on_models(models, fixed)
    if settings.rdms:
        scope.rdms, scope.halves = rdms.plan_rdms(scope)
    seeds = rdms.plan_seeds(scope)
    if scope.rdms and contents.models and study.has_time:
        scope.scores = contents.noted["Group"] = comparison.plan_time_courses(scope, models, seeds)
    elif scope.rdms and contents.models:
        scope.scores = contents.noted["Group"] = comparison.plan_comparison(scope, seeds)
    if scope.rdms:
        rdms.plan_rdm_figures(scope, aids)
    maps, terms = [], None
    if settings.searchlight and fixed.scored:
        maps.append(searchlights.plan_scores(scope, fixed))
    if settings.searchlight and seeds:
        maps.append(searchlights.plan_connectivity(scope, seeds))
    for analysis in asked:
        work = _plan_declared(scope, analysis)
        terms = terms or work.map_terms
        if analysis.maps and work.has_maps(bool(settings.searchlight)):
            maps.append(searchlights.plan_declared_maps(scope, analysis, work))
    return group_maps.plan_group_maps(scope, maps, terms) if maps else []


def _plan_declared(scope: Scope, analysis: Analysis, settings: Section | None = None) -> Work:
    """Its jobs in each subject's regions, its tables, and its figure."""
    plan, key, files = scope.plan, analysis.key, {}
    with located(key):
        if scope.study.has_time and not analysis.over_time:
            raise InputError("It does not apply to data with a time axis. Remove it.")
        if analysis.needs_rdms and not scope.settings.rdms:
            raise InputError("It needs the RDMs. Remove it, or remove rdms: false.")
        work = analysis.plan(settings or getattr(scope.settings, key), scope)
    scope.contents.notes += work.notes
    scope.contents.references.append(analysis.references)
    by_region = work.in_region or work.in_regions
    if not work.combine or (by_region and not scope.n_regions):
        return work
    for subject in scope.study.subjects:
        if by_region and (rois := plan.rois_of(subject, scope.study)):
            measure, cost = _in_regions(scope, work, subject)
            step = call(declared.in_regions, measure, rois, scope.study.rows_of(subject))
            files[subject] = plan.add(f"{key}_subject", step, cost, subject) / declared.ROWS
    of_jobs = []
    for job in work.jobs:
        folder = plan.add(job.rule, call(declared.own_job, job.call), job.cost, target="tables")
        of_jobs.append(folder / declared.ROWS)
        for name, file in job.published.items():
            plan.publish(scope.named(name), folder / file)
    schemas, draw, findings, methods = work.variant or (
        analysis.tables,
        analysis.draw,
        analysis.findings,
        analysis.methods,
    )
    step = call(declared.combine, work.combine, files, of_jobs, schemas, work.reads)
    tables = scope.tabulate(key, step, work.cost.plus(seconds=60), schemas)
    figure = call(steps.draw.declared, call(draw), tables)
    scope.draw(key, figure, costs.rdms(scope.size, 40 * scope.n_regions), list(tables)[:1])
    scope.contents.declared.append(DeclaredText(tables, call(findings), call(methods)))
    return work


def _in_regions(scope: Scope, work: Work, subject: str) -> tuple[Call, costs.Cost]:
    if work.in_regions:
        return work.in_regions(subject)
    assert work.in_region
    cost = scope.region_cost(subject)
    cost = cost.plus(200e6, 7 * cost.seconds + scope.n_regions * work.region_seconds)
    return call(declared.each_region, work.in_region, work.scaled), cost


def _plan_joined_tables(scope: Scope, levels: dict[str, Scope]) -> None:
    """Each table of all levels in one. Those of the group need not wait for any figure."""
    names = distinct(name for level in levels.values() for name in level.unjoined)
    notes = [f"{k}: {note}" for k, level in levels.items() for note in level.contents.left_out]
    for target, in_group in (("tables", True), ("report", False)):
        if some := [name for name in names if name.startswith("group/") == in_group]:
            parts = [
                {k: v.unjoined[name] for k, v in levels.items() if name in v.unjoined}
                for name in some
            ]
            step = call(steps.levels.join, str(scope.settings.by), parts)
            folder = scope.plan.add("join_levels", step, scope.reading(1), target=target)
            for i, name in enumerate(some):
                scope.plan.publish(name, folder / f"{i}.tsv", parts[i].values(), notes)
