"""The models of an analysis, and how they are compared."""

from dataclasses import replace

from rsa_core.base import InputError, check_choice, distinct, listing, located, options
from rsa_core.geometry.comparators import default_comparator
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.inference.resampling import population
from rsaflow.config.analysis import CoreAnalysis, Method
from rsaflow.config.models import Model
from rsaflow.plan.checks import check_hypotheses, check_varies_within_runs
from rsaflow.plan.plan import Plan
from rsaflow.study.designs import SHARED, column_values
from rsaflow.study.feature_spaces import Spaces
from rsaflow.study.hypotheses import Column, Hypotheses
from rsaflow.study.levels import Design


class Library:
    """The config's models, as one analysis would compare them."""

    def __init__(self, plan: Plan, settings: CoreAnalysis, design: Design, method: Method) -> None:
        self.plan, self.settings, self.design, self.method = plan, settings, design, method
        self.comparator, self.reason = _comparator(settings, method)
        models = plan.settings.models
        self.measured = plan.measured
        usual = [
            name for name in models if _applies(models[name], design) and name not in plan.steps
        ]
        listed = settings.models or usual
        self.scored = [name for name in distinct(listed) if name not in settings.control_for]

    def hypotheses(self, names: list[str] | None) -> tuple[Hypotheses, bool]:
        """Without those that are regions; and whether the plan can read them."""
        models, settings, study = self.plan.settings.models, self.settings, self.design.compared
        scored = [name for name in self._spelt(names) if not models[name].region]
        own = {name: model.of(study.subjects[0]) for name, model in models.items()}
        comparison = self.comparator, settings.transform, settings.sigma_k
        chosen = Hypotheses(scored, settings.control_for, own, *comparison, cells=self.design.cells)
        chosen = chosen.of(scored)
        for name in chosen.models:
            if column := models[name].factor:
                with located(f"models.{name}"):
                    chosen.columns[name] = Column(study.conditions, column_values(study, column))
                is_biased = self.method.estimator not in CROSSVALIDATED and not study.rdms
                if is_biased and name not in settings.control_for:
                    check_varies_within_runs(name, column, study)
            if models[name].by_subject or (column and SHARED not in chosen.columns[name].values):
                if name not in scored or any(name in m.components for m in chosen.models.values()):
                    raise InputError(
                        f'Model "{name}" differs by subject, so it is no control or component. To '
                        "allow for it, score it and add regression."
                    )
                chosen.by_subject[name] = {s: models[name].of(s) for s in study.subjects}
        return chosen, not any(file.parent in self.plan.jobs for file in chosen.files())

    def spaces(self, names: list[str] | None, project: bool) -> tuple[Spaces, bool]:
        """By default, those of the analysis's models that are no mix of others."""
        models, features, layers = self.plan.settings.models, self.plan.features, self.plan.layers
        spelt = distinct(part for name in self._spelt(names) for part in layers.get(name, [name]))
        mixed = [name for name in spelt if models[name].components]
        if names and mixed:
            raise InputError(f"{listing(mixed)} is made of other models. Name those instead.")
        spelt = [name for name in spelt if name not in mixed and not models[name].region]
        if not spelt:
            raise InputError("It needs models with features. Add some.")
        others, are_read = self.hypotheses([name for name in spelt if name not in features])
        tables = {name: features[name] for name in spelt if name in features}
        are_read &= not any(self.plan.settings.models[n].rdm for n in tables)  # made by a job
        return Spaces(
            spelt, tables, replace(others, control_for=[]).of(others.scored), project
        ), are_read

    def _spelt(self, names: list[str] | None) -> list[str]:
        """A network's name stands for its layers, unless it is their weighted sum."""
        if names is None:
            return self.scored
        models, layers = self.plan.settings.models, self.plan.layers
        for name in names:
            check_choice("model", name, [*models, *layers])
            if name in models and (models[name].region or models[name].reinstatement):
                raise InputError(f'"{name}" has no second moment of its own. Name other models.')
        spelt = (part for n in names for part in ([n] if n in models else layers[n]))
        return distinct(spelt)


def choose_models(library: Library) -> tuple[Hypotheses, dict[str, str], bool]:
    """Those to compare with the RDMs. Also the region of each model that is one, and whether the
    plan has read the others."""
    plan, settings, design, scored = library.plan, library.settings, library.design, library.scored
    models, study = plan.settings.models, design.compared
    if fitted := [name for name in settings.control_for if not models[name].fixed]:
        raise InputError(
            f"control_for needs fixed models, and {listing(fitted)} has steps. Name those."
        )
    if settings.control_for and not scored:
        raise InputError("control_for names every model, and leaves none to score.")
    if any(a == b or not {a, b} <= set(scored) for a, b in settings.pairs):
        raise InputError(f"Each of pairs needs two of the scored models: {listing(scored)}.")
    if not settings.rdms:
        return library.hypotheses([])[0], {}, True
    seeds = {name: region for name in scored if (region := models[name].region)}
    for name, region in seeds.items():
        with located(f"models.{name}"):
            check_choice("region", region, plan.region_keys)
    plan.choices.append(f"  Comparator: {library.comparator}, because {library.reason}.")
    hypotheses, are_read = library.hypotheses(None)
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


def _comparator(settings: CoreAnalysis, method: Method) -> tuple[str, str]:
    altered = bool(settings.transform or settings.control_for)
    estimator = None if method.estimator == "none" else method.estimator
    comparator = settings.comparator or default_comparator(estimator, settings.model_scale, altered)
    reason = f"model_scale is {settings.model_scale}"
    if settings.model_scale == "ratio" and comparator != "whitened_cosine":
        reason += ", but these distances have no meaningful zero"
    return comparator, "the config names it" if settings.comparator else reason


def notes_on_models(models: Hypotheses, fixed: Hypotheses) -> list[str]:
    fitted = [name for name in models.scored if name not in fixed.scored]
    notes = {
        "is partialled out, and not scored.": models.control_for,
        "differs between subjects, and so may pass the noise ceiling.": list(models.by_subject),
        "is fitted across subjects, and so has no map.": fitted,
    }
    return [f"{listing(names)} {note}" for note, names in notes.items() if names]
