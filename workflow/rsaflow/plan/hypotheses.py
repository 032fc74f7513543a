"""The models of an analysis, and how they are compared."""

from rsa_core.base import InputError, check_choice, distinct, listing, located, options
from rsa_core.geometry.comparators import default_comparator
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.inference.resampling import population
from rsaflow.config.analysis import CoreAnalysis, Method
from rsaflow.config.models import Model
from rsaflow.plan.checks import check_hypotheses, check_varies_within_runs
from rsaflow.plan.plan import Plan
from rsaflow.study.designs import SHARED, column_values
from rsaflow.study.hypotheses import Column, Hypotheses
from rsaflow.study.levels import Design


def choose_models(
    plan: Plan, settings: CoreAnalysis, design: Design, method: Method
) -> tuple[Hypotheses, dict[str, str], bool]:
    """Also the region of each model that is one, and whether the plan has read the others."""
    models, study, controls = plan.settings.models, design.compared, settings.control_for
    listed = settings.models or [name for name in models if _applies(models[name], design)]
    scored = [name for name in distinct(listed) if name not in controls]
    if controls and not scored:
        raise InputError("control_for names every model, and leaves none to score.")
    if any(a == b or not {a, b} <= set(scored) for a, b in settings.pairs):
        raise InputError(f"Each of pairs needs two of the scored models: {listing(scored)}.")
    seeds = {name: region for name in scored if (region := models[name].region)}
    for name, region in seeds.items():
        with located(f"models.{name}"):
            check_choice("region", region, plan.region_keys)
    comparator = _comparator(plan, settings, method)
    own = {name: model.of(study.subjects[0]) for name, model in models.items()}
    comparison = comparator, settings.transform, settings.sigma_k
    hypotheses = Hypotheses(scored, controls, own, *comparison, cells=design.cells)
    hypotheses = hypotheses.of([name for name in scored if name not in seeds])
    for name in hypotheses.models:
        if column := models[name].factor:
            with located(f"models.{name}"):
                hypotheses.columns[name] = Column(study.conditions, column_values(study, column))
            if method.estimator not in CROSSVALIDATED and name not in controls and not study.rdms:
                check_varies_within_runs(name, column, study)
        if models[name].by_subject or (column and SHARED not in hypotheses.columns[name].values):
            if name not in scored or any(name in m.components for m in hypotheses.models.values()):
                raise InputError(
                    f'Model "{name}" differs by subject, so it is no control or component. To '
                    "allow for it, score it and add regression."
                )
            hypotheses.by_subject[name] = {s: models[name].of(s) for s in study.subjects}
    are_read = not any(file.parent in plan.jobs for file in hypotheses.files())
    if hypotheses.scored and are_read:
        check_hypotheses(hypotheses, study)
    if scored:
        items = set(design.cells.items.values()) if design.cells else None
        generalize = population(
            settings.generalize, len(study.shown), len(items or study.conditions)
        )
        plan.choices.append(f"  Tests generalise to {options.POPULATIONS[generalize]}.")
    return hypotheses, seeds, are_read


def _applies(model: Model, design: Design) -> bool:
    """Reinstatement needs the same items at two levels."""
    cells = design.cells
    return not model.reinstatement or bool(cells and cells.items and cells.choice.between)


def _comparator(plan: Plan, settings: CoreAnalysis, method: Method) -> str:
    altered = bool(settings.transform or settings.control_for)
    estimator = None if method.estimator == "none" else method.estimator
    comparator = settings.comparator or default_comparator(estimator, settings.model_scale, altered)
    reason = f"model_scale is {settings.model_scale}"
    if settings.model_scale == "ratio" and comparator != "whitened_cosine":
        reason += ", but these distances have no meaningful zero"
    reason = "the config names it" if settings.comparator else reason
    plan.choices.append(f"  Comparator: {comparator}, because {reason}.")
    return comparator


def notes_on_models(models: Hypotheses, fixed: Hypotheses) -> list[str]:
    fitted = [name for name in models.scored if name not in fixed.scored]
    notes = {
        "is partialled out, and not scored.": models.control_for,
        "differs between subjects, and so may pass the noise ceiling.": list(models.by_subject),
        "is fitted across subjects, and so has no map or time course.": fitted,
    }
    return [f"{listing(names)} {note}" for note, names in notes.items() if names]
