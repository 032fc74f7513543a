"""The jobs of one analysis."""

from rsa_core.base import InputError, located
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsaflow import costs
from rsaflow.analyses import ANALYSES
from rsaflow.analyses.declaration import Analysis, Context, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Method
from rsaflow.plan import steps
from rsaflow.plan.comparison import (
    choose_hypotheses,
    fixed_models,
    plan_comparison,
    plan_time_courses,
)
from rsaflow.plan.rdms import Aids, plan_rdm_figures, plan_rdms
from rsaflow.plan.scope import Scope
from rsaflow.plan.searchlights import plan_declared_searchlight, plan_maps, plan_searchlight
from rsaflow.report.contents import DeclaredText
from rsaflow.steps import declared


def plan_analysis(scope: Scope, aids: Aids) -> None:
    settings, study = scope.analysis, scope.study
    estimator, reason = study.estimator(settings, scope.settings.glm)
    scope.choices.append(f"Estimator: {estimator or 'none'}, because {reason}.")
    method, unbiased = (
        Method(str(estimator), settings.noise, settings.folds),
        estimator in CROSSVALIDATED,
    )
    models = choose_hypotheses(scope, estimator)
    scope.contents.models = models.scored
    asked = [analysis for analysis in ANALYSES if getattr(settings, analysis.key)]
    fixed = fixed_models(scope, models) if settings.searchlight or study.has_time else models
    nothing_to_map = settings.searchlight and not any(analysis.maps for analysis in asked)
    if not fixed.scored and (nothing_to_map or (study.has_time and models.scored)):
        raise InputError("Searchlights and time courses need a fixed model to score. Add one.")

    (rdms, halves), scores = plan_rdms(scope, method), None
    if rdms and models.scored:
        scores = (
            plan_time_courses(scope, rdms, fixed)
            if study.has_time
            else plan_comparison(scope, rdms, models, unbiased)
        )
        scope.contents.noted["Group"] = scores
    if rdms:
        plan_rdm_figures(scope, rdms, halves, models, aids)
    searchlights, terms = [], None
    if settings.searchlight and fixed.scored:
        searchlights.append(plan_searchlight(scope, fixed, method, unbiased))

    about = (
        study,
        scope.settings.data,
        settings,
        scope.settings.seed,
        scope.size,
        scope.subjects.n_regions,
    )
    context = Context(*about, models, unbiased, rdms, halves, scores)
    for analysis in asked:
        with located(analysis.key):
            if study.has_time and not analysis.over_time:
                raise InputError("It does not apply to data with a time axis. Remove it.")
            work = analysis.plan(getattr(settings, analysis.key), context)
        scope.contents.notes += work.notes
        terms = terms or work.map_terms
        if rdms or not work.in_region:
            _plan_declared(scope, analysis, work)
        if settings.searchlight and analysis.maps:
            searchlights.append(plan_declared_searchlight(scope, analysis, work))
    if searchlights:
        plan_maps(scope, searchlights, terms)


def _plan_declared(scope: Scope, analysis: Analysis, work: Work) -> None:
    """Its jobs in each subject's regions, its tables, and its figure."""
    if not work.combine:
        return
    files, n_regions = {}, scope.subjects.n_regions
    for subject in scope.study.subjects:
        if work.in_region and (rois := scope.subjects.rois_of(subject)):
            exclude, cost = (
                scope.study.excluded_of(subject),
                scope.subjects.cost_of_regions(subject),
            )
            step = call(
                declared.in_regions,
                measure=work.in_region,
                scaled=work.scaled,
                rois=rois,
                exclude=exclude,
            )
            cost = cost.plus(200e6, 7 * cost.seconds + n_regions * work.region_seconds)
            files[subject] = (
                scope.schedule.add(f"{analysis.key}_subject", step, cost, subject) / declared.ROWS
            )
    step = call(
        declared.combine,
        how=work.combine,
        subjects=files,
        schemas=analysis.tables,
        reads=work.reads,
    )
    tables = scope.add_tables(analysis.key, step, work.cost.plus(seconds=60), analysis.tables)
    step = call(
        steps.draw_declared.run,
        draw=call(analysis.draw),
        tables=tables,
        vector=scope.schedule.vector,
    )
    scope.add_figures(
        f"draw_{analysis.key}", step, costs.rdms(scope.size, 40 * n_regions), list(tables)[:1]
    )
    text = DeclaredText(
        tables, call(analysis.findings), call(analysis.methods), analysis.references
    )
    scope.contents.declared.append(text)
