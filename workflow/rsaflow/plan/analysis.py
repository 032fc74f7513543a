"""The jobs of one analysis."""

from dataclasses import replace

from rsa_core.base import InputError, located
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsaflow import costs
from rsaflow.analyses import ANALYSES
from rsaflow.analyses.declaration import Analysis, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Method
from rsaflow.plan import comparison, rdms, searchlights, steps
from rsaflow.plan.applicability import check_analysis_settings
from rsaflow.plan.plan import Plan, Scope
from rsaflow.report.contents import Contents, DeclaredText
from rsaflow.steps import declared


def plan_analysis(plan: Plan, name: str, aids: rdms.Aids) -> Contents:
    settings, study = plan.settings.analyses[name], plan.study
    estimator, reason = study.estimator(settings)
    plan.choices += [f"Analysis {name}:", f"  Estimator: {estimator or 'none'}, because {reason}."]
    folds = settings.folds if estimator in CROSSVALIDATED else "runs"
    method = Method(str(estimator), settings.noise, folds, settings.window_s)
    models = fixed = comparison.choose_models(plan, settings, estimator)
    if settings.searchlight or study.has_time:
        fixed = models.of([model for model in models.scored if models.models[model].fixed])
    asked = [analysis for analysis in ANALYSES if getattr(settings, analysis.key)]
    nothing_to_map = settings.searchlight and not any(analysis.maps for analysis in asked)
    if not fixed.scored and (nothing_to_map or (study.has_time and models.scored)):
        raise InputError("Searchlights and time courses need a fixed model to score. Add one.")

    largest = max(map(plan.checks.size, study.subjects), key=lambda size: size.channels)
    size = replace(largest, conditions=len(study.conditions))
    n_regions = sum(len(plan.checks.parcels.get(roi, [0])) for roi in plan.regions)
    contents = Contents(models.scored, comparison.notes_on_models(models, fixed))
    context = study, plan.settings.data, plan.settings.seed, settings, size, n_regions, models
    scope = Scope(*context, estimator in CROSSVALIDATED, name=name, plan=plan, contents=contents)
    check_analysis_settings(scope, estimator, asked)
    scope.rdms, scope.halves = rdms.plan_rdms(scope, method)
    if scope.rdms and models.scored and study.has_time:
        scope.scores = contents.noted["Group"] = comparison.plan_time_courses(scope, fixed)
    elif scope.rdms and models.scored:
        scope.scores = contents.noted["Group"] = comparison.plan_comparison(scope)
    if scope.rdms:
        rdms.plan_rdm_figures(scope, aids)
    maps, terms = [], None
    if settings.searchlight and fixed.scored:
        maps.append(searchlights.plan_scores(scope, fixed, method))
    for analysis in asked:
        with located(analysis.key):
            if study.has_time and not analysis.over_time:
                raise InputError("It does not apply to data with a time axis. Remove it.")
            work = analysis.plan(getattr(settings, analysis.key), scope)
        contents.notes += work.notes
        terms = terms or work.map_terms
        _plan_declared(scope, analysis, work)
        if settings.searchlight and analysis.maps:
            maps.append(searchlights.plan_declared_maps(scope, analysis.key, analysis.maps, work))
    if maps:
        searchlights.plan_group_maps(scope, maps, terms)
    return contents


def _plan_declared(scope: Scope, analysis: Analysis, work: Work) -> None:
    """Its jobs in each subject's regions, its tables, and its figure."""
    plan, key, files = scope.plan, analysis.key, {}
    if not work.combine or (work.in_region and not scope.n_regions):
        return
    for subject in filter(plan.rois_of, scope.study.subjects):
        if work.in_region:
            rois, exclude = plan.rois_of(subject), scope.study.excluded_of(subject)
            step = call(declared.in_regions, work.in_region, work.scaled, rois, exclude)
            cost = plan.cost_of_regions(subject)
            cost = cost.plus(200e6, 7 * cost.seconds + scope.n_regions * work.region_seconds)
            files[subject] = plan.add(f"{key}_subject", step, cost, subject) / declared.ROWS
    step = call(declared.combine, work.combine, files, analysis.tables, work.reads)
    tables = scope.tabulate(key, step, work.cost.plus(seconds=60), analysis.tables)
    figure = call(steps.draw.declared, call(analysis.draw), tables)
    scope.draw(key, figure, costs.rdms(scope.size, 40 * scope.n_regions), list(tables)[:1])
    texts = call(analysis.findings), call(analysis.methods), analysis.references
    scope.contents.declared.append(DeclaredText(tables, *texts))
