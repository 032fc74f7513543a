"""The models of an analysis, and the jobs that compare them across subjects."""

from pathlib import Path

from rsa_core.base import InputError, distinct, listing, options
from rsa_core.geometry.comparators import default_comparator
from rsa_core.inference.resampling import population
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.analysis import CoreAnalysis, Inference
from rsaflow.plan import steps
from rsaflow.plan.checks import check_hypotheses
from rsaflow.plan.plan import Plan, Scope
from rsaflow.store.layout import safe
from rsaflow.store.tables import COMPARISON, OVER_TIME
from rsaflow.study.hypotheses import Hypotheses

USUAL_TIMES = 500  # samples of a time axis, for a job's request


def choose_models(plan: Plan, settings: CoreAnalysis, estimator: str | None) -> Hypotheses:
    models, study, controls = plan.settings.models, plan.study, settings.control_for
    scored = [name for name in distinct(settings.models or models) if name not in controls]
    if controls and not scored:
        raise InputError("control_for names every model, and leaves none to score.")
    if any(a == b or not {a, b} <= set(scored) for a, b in settings.pairs):
        raise InputError(f"Each of pairs needs two of the scored models: {listing(scored)}.")
    altered = bool(settings.transform or controls)
    comparator = settings.comparator or default_comparator(estimator, settings.model_scale, altered)
    differing = [name for name in scored if models[name].by_subject]
    versions = {name: {s: models[name].of(s) for s in study.subjects} for name in differing}
    models = {name: model.of(study.subjects[0]) for name, model in models.items()}
    comparison = comparator, settings.transform, settings.sigma_k
    hypotheses = Hypotheses(scored, controls, models, *comparison, versions).of(scored)
    if scored and not any(file.parent in plan.jobs for file in hypotheses.files()):
        check_hypotheses(hypotheses, study)
    reason = f"model_scale is {settings.model_scale}"
    if settings.model_scale == "ratio" and comparator != "whitened_cosine":
        reason += ", but these distances have no meaningful zero"
    reason = "the config names it" if settings.comparator else reason
    plan.choices.append(f"  Comparator: {comparator}, because {reason}.")
    if scored:
        generalize = population(settings.generalize, len(study.shown), len(study.conditions))
        plan.choices.append(f"  Tests generalise to {options.POPULATIONS[generalize]}.")
    return hypotheses


def notes_on_models(models: Hypotheses, fixed: Hypotheses) -> list[str]:
    fitted = [name for name in models.scored if name not in fixed.scored]
    notes = {
        "is partialled out, and not scored.": models.control_for,
        "differs between subjects, and so may pass the noise ceiling.": list(models.by_subject),
        "is fitted across subjects, and so has no map or time course.": fitted,
    }
    return [f"{listing(names)} {note}" for note, names in notes.items() if names]


def plan_comparison(scope: Scope) -> Path:
    """Returns the table of each subject's scores."""
    plan, models, rdms = scope.plan, scope.models, scope.rdms
    inference = Inference(**scope.settings.model_dump(include=set(Inference.model_fields)))
    step = call(steps.compare_models.run, rdms, models, inference, scope.unbiased, scope.seed)
    tables = scope.tabulate("compare_models", step, _cost(scope, models, 1), COMPARISON)
    atlases = [name for name, roi in plan.settings.rois.items() if roi.atlas]
    names = ["models", "modelmap"]
    if not all(model.fixed for model in models.models.values()):
        names.append("weights")
    if len(rdms) > 1 or atlases:
        names.append("regions")
    cost = costs.rdms(scope.size, 4 * len(models.models)).plus(150e6)
    scope.draw("models", call(steps.draw_models.run, tables, models, names), cost, names)
    for name in atlases:
        subject, entry = next(iter(plan.rois[name].items()))
        if (surfaces := plan.anatomy.surfaces_if_any(subject)) is not None:
            look = surfaces, plan.anatomy.template
            figure = call(steps.draw_maps.atlas, tables["models"], name, entry, look)
            scope.draw("atlas", figure, costs.maps(scope.size, 12), [f"atlas-{safe(name)}"])
    return tables["subjects"]


def plan_time_courses(scope: Scope, models: Hypotheses) -> Path:
    """Returns the table of each subject's scores."""
    pairs, n = scope.settings.pairs, scope.settings.n_permutations
    tests = pairs, n, scope.seed, scope.settings.generalize
    step = call(steps.compare_models.over_time, scope.rdms, models, *tests)
    tables = scope.tabulate("time_courses", step, _cost(scope, models, USUAL_TIMES), OVER_TIME)
    figure = call(steps.draw_models.timecourses, tables, "s" if scope.data.times else "samples")
    scope.draw("time_courses", figure, costs.Cost(200e6, 30), ["timecourses"])
    return tables["subjects"]


def _cost(scope: Scope, models: Hypotheses, n_times: int) -> costs.Cost:
    fitted = not all(model.fixed for model in models.models.values())
    slow = fitted or not models.comparator.endswith(("pearson", "cosine"))
    sizes = len(scope.study.subjects), n_times * scope.n_regions, len(models.models)
    draws = scope.settings.n_bootstrap, scope.settings.n_permutations * (4 if n_times > 1 else 1)
    return costs.group(scope.size, *sizes, *draws, slow)
