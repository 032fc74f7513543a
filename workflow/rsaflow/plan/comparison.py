"""The jobs that compare models across subjects."""

from pathlib import Path

from rsaflow import costs
from rsaflow.calls import call
from rsaflow.plan import steps
from rsaflow.plan.plan import Scope
from rsaflow.store.layout import safe
from rsaflow.store.rdms import Regions, Seeds
from rsaflow.store.tables import COMPARISON, OVER_TIME
from rsaflow.study.hypotheses import Hypotheses


def plan_comparison(scope: Scope, seeds: Seeds | None) -> Path:
    """Returns the table of each subject's scores."""
    plan, models, rdms = scope.plan, scope.models, scope.rdms
    inference = scope.settings.inference
    regions = Regions(rdms, scope.settings.combine, seeds)
    step = call(steps.compare_models.run, regions, models, inference, scope.unbiased, scope.seed)
    tables = scope.tabulate("compare_models", step, scope.comparing(models, 1), COMPARISON)
    atlases = [name for name, roi in plan.settings.rois.items() if roi.atlas]
    names = ["models", "modelmap"] if models.scored else ["models"]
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


def plan_time_courses(scope: Scope, models: Hypotheses, seeds: Seeds | None) -> Path:
    """Returns the table of each subject's scores."""
    pairs, n = scope.settings.pairs, scope.settings.n_permutations
    tests = pairs, n, scope.seed, scope.settings.generalize
    regions = Regions(scope.rdms, scope.settings.combine, seeds)
    latencies = scope.settings.n_bootstrap, scope.unbiased
    step = call(steps.compare_models.over_time, regions, models, *tests, *latencies)
    tables = scope.tabulate("time_courses", step, scope.comparing(models, scope.n_times), OVER_TIME)
    names = ["timecourses", "pairs"] if pairs else ["timecourses"]
    if models.fixed().scored or (models.scored and scope.unbiased):
        names.append("latencies")
    figure = call(steps.draw_models.timecourses, tables, scope.time_unit, names)
    scope.draw("time_courses", figure, costs.Cost(200e6, 30), names)
    return tables["subjects"]
