"""The models of an analysis, and the jobs that compare them across subjects."""

from pathlib import Path

from rsa_core.base import InputError, distinct, listing, options
from rsa_core.geometry.comparators import default_comparator
from rsa_core.inference.resampling import population
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.analysis import Inference
from rsaflow.plan import steps
from rsaflow.plan.checks import check_hypotheses
from rsaflow.plan.scope import Scope
from rsaflow.store.layout import safe
from rsaflow.store.rdms import RdmFiles
from rsaflow.store.tables import COMPARISON, OVER_TIME
from rsaflow.study.hypotheses import Hypotheses

USUAL_TIMES = 500  # samples of a time axis, for a job's request


def choose_hypotheses(scope: Scope, estimator: str | None) -> Hypotheses:
    analysis, models, study, notes = (
        scope.analysis,
        scope.settings.models,
        scope.study,
        scope.contents.notes,
    )
    controls = analysis.control_for
    scored = [name for name in distinct(analysis.models or models) if name not in controls]
    if controls and not scored:
        raise InputError("control_for names every model, and leaves none to score.")
    if controls:
        notes.append(f"{listing(controls)} is partialled out, and not scored.")
    if any(a == b or not {a, b} <= set(scored) for a, b in analysis.pairs):
        raise InputError(f"Each of pairs needs two of the scored models: {listing(scored)}.")
    altered = bool(analysis.transform or controls)
    comparator = analysis.comparator or default_comparator(estimator, analysis.model_scale, altered)
    versions = {
        n: {s: models[n].of(s) for s in study.subjects} for n in scored if models[n].by_subject
    }
    if versions:
        notes.append(
            f"{listing(versions)} differs between subjects, and so may pass the noise ceiling."
        )
    models = {name: model.of(study.subjects[0]) for name, model in models.items()}
    comparison = comparator, analysis.transform, analysis.sigma_k
    hypotheses = Hypotheses(scored, controls, models, *comparison, versions).of(scored)
    if scored and not any(file.parent in scope.schedule.jobs for file in hypotheses.files()):
        check_hypotheses(hypotheses, study)
    reason = f"model_scale is {analysis.model_scale}"
    if analysis.model_scale == "ratio" and comparator != "whitened_cosine":
        reason += ", but these distances have no meaningful zero"
    reason = "the config names it" if analysis.comparator else reason
    scope.choices.append(f"Comparator: {comparator}, because {reason}.")
    if scored and not study.has_time:
        generalize = population(analysis.generalize, len(study.shown), len(study.conditions))
        scope.choices.append(f"Tests generalise to {options.POPULATIONS[generalize]}.")
    return hypotheses


def fixed_models(scope: Scope, models: Hypotheses) -> Hypotheses:
    """Those that can be scored in one subject alone, as maps and time courses need."""
    if fitted := [name for name in models.scored if not models.models[name].fixed]:
        note = f"{listing(fitted)} is fitted across subjects, and so has no map or time course."
        scope.contents.notes.append(note)
    return models.of([name for name in models.scored if name not in fitted])


def plan_comparison(scope: Scope, rdms: RdmFiles, models: Hypotheses, unbiased: bool) -> Path:
    """Returns the table of each subject's scores."""
    settings, seed, vector = scope.analysis, scope.settings.seed, scope.schedule.vector
    inference = Inference(**{key: getattr(settings, key) for key in Inference.model_fields})
    step = call(
        steps.compare_models.run,
        rdms=rdms,
        models=models,
        settings=inference,
        unbiased=unbiased,
        seed=seed,
    )
    tables = scope.add_tables("compare_models", step, _cost(scope, models, 1), COMPARISON)
    atlases = [name for name, roi in scope.settings.rois.items() if roi.atlas]
    figures = ["models", "modelmap"]
    if not all(model.fixed for model in models.models.values()):
        figures.append("weights")
    if len(rdms) > 1 or atlases:
        figures.append("regions")
    drawn = {name: path for name, path in tables.items() if name != "information"}
    step = call(steps.draw_models.run, tables=drawn, models=models, figures=figures, vector=vector)
    scope.add_figures(
        "draw_models", step, costs.rdms(scope.size, 4 * len(models.models)).plus(150e6), figures
    )
    for name in atlases:
        subject, entry = next(iter(scope.subjects.rois[name].items()))
        if (surfaces := scope.anatomy.surfaces_if_any(subject)) is not None:
            table, template = tables["models"], scope.anatomy.template
            step = call(
                steps.draw_atlas.run,
                table=table,
                name=name,
                atlas=entry,
                surfaces=surfaces,
                anatomy=template,
                vector=vector,
            )
            scope.add_figures(
                "draw_atlas", step, costs.maps(scope.size, 12), [f"atlas-{safe(name)}"]
            )
    return tables["subjects"]


def plan_time_courses(scope: Scope, rdms: RdmFiles, models: Hypotheses) -> Path:
    """Returns the table of each subject's scores."""
    pairs, n, seed = scope.analysis.pairs, scope.analysis.n_permutations, scope.settings.seed
    step = call(
        steps.timecourses.run, rdms=rdms, models=models, pairs=pairs, n_permutations=n, seed=seed
    )
    tables = scope.add_tables("time_courses", step, _cost(scope, models, USUAL_TIMES), OVER_TIME)
    unit = "s" if scope.settings.data.times else "samples"
    step = call(steps.draw_timecourses.run, tables=tables, unit=unit, vector=scope.schedule.vector)
    scope.add_figures("draw_time_courses", step, costs.Cost(200e6, 30), ["timecourses"])
    return tables["subjects"]


def _cost(scope: Scope, models: Hypotheses, n_times: int) -> costs.Cost:
    fitted = not all(model.fixed for model in models.models.values())
    slow = fitted or not models.comparator.endswith(("pearson", "cosine"))
    sizes = len(scope.study.subjects), n_times * scope.subjects.n_regions, len(models.models)
    return costs.group(scope.size, *sizes, scope.analysis.n_bootstrap, slow)
