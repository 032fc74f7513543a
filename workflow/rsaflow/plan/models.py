"""Models whose RDMs take a job to make: a network's layers, and large arrays of features."""

from importlib.util import find_spec
from pathlib import Path

from rsa_core.base import InputError, distinct, match
from rsa_core.io.array_files import open_array, read_order
from rsa_core.io.stimuli import find_pictures
from rsa_core.learning.networks import NEEDS_EXTRA
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.models import Model, OwnNetwork
from rsaflow.plan.plan import Plan
from rsaflow.settings import Settings
from rsaflow.steps import model as step
from rsaflow.store import layout
from rsaflow.study.designs import SHARED, column_values
from rsaflow.study.model_files import read_texts, with_order
from rsaflow.study.other_studies import find_regions
from rsaflow.study.problems import Problems
from rsaflow.study.sheets import ListedRdms

LARGE_BYTES = 2**25


def plan_models(plan: Plan, problems: Problems) -> Settings:
    """The settings with such models as the files that their jobs will write.

    A network becomes a model "name.layer" for each layer, and its own name stands for all of those.
    """
    settings, models = plan.settings, dict[str, Model]()
    layers: dict[str, list[str]] = {}
    for name, model in settings.models.items():
        with problems.noted():
            model = with_order(model, settings.data.order, "".join(plan.study.subjects[:1]))
        if model.features:
            plan.features[name] = model
        if model.step_times_s and not plan.study.has_time and plan.study.shown:
            problems.found.append(
                f"models.{name}: step_times_s needs data with a time axis. Remove it."
            )
        if not (model.network or model.rdms or _is_large(model)):
            models[name] = model
            continue
        with problems.noted(f"models.{name}"):
            made, groups = _plan_parts(plan, name, model)
            models |= made
            layers |= groups

    def spelt(names: list[str]) -> list[str]:
        return [part for name in names for part in layers.get(name, [name])]

    for name, model in models.items():
        for key in ("weighted", "select", "manifold"):
            if getattr(model, key) == model.components:
                models[name] = model.model_copy(update={key: spelt(model.components)})
    analyses = {}
    for name, analysis in settings.analyses.items():
        scored, controls = analysis.models and spelt(analysis.models), spelt(analysis.control_for)
        analyses[name] = analysis.model_copy(update={"models": scored, "control_for": controls})
    return settings.model_copy(update={"models": models, "analyses": analyses})


def _plan_parts(
    plan: Plan, name: str, model: Model
) -> tuple[dict[str, Model], dict[str, list[str]]]:
    """The models that one entry gives, and the names that stand for several of those."""
    file = _plan_job(plan, name, model, plan.study.conditions) / step.FILE
    plan.publish(layout.MODEL_RDMS.format(model=layout.safe(name)), file)
    parts = {f"{name}.{part}": Model(rdm=file, key=part) for part in model.parts}
    models, groups = parts.copy() or {name: Model(rdm=file)}, {}
    if model.rdms:
        plan.measured += list(models)
    if model.network:  # its squared distances stand for its features
        squared = model.model_copy(update={"metric": "sqeuclidean"})
        file = _plan_job(plan, name, squared, plan.study.conditions) / step.FILE
        plan.features |= {part: Model(rdm=file, key=own.key) for part, own in models.items()}
        plan.layers[name] = list(models)
    for layer in (f"{name}.{layer}" for layer in model.layers if model.steps):
        steps = [part for part in parts if part.rpartition(".")[0] == layer]
        if plan.study.has_time:  # the layer is one model, of which each time takes one step
            models[layer] = Model(select=steps, step_times_s=model.step_times_s)
            plan.steps.update(steps)
        else:
            groups[layer] = plan.layers[layer] = steps
    if model.weighted:
        models[name] = Model(weighted=list(parts))
    elif parts:
        groups[name] = [part for part in models if part not in plan.steps]
    return models, groups


def _is_large(model: Model) -> bool:
    if not (model.features and model.order) or model.weighted or model.by_subject:
        return False
    path = model.features
    return path.suffix == ".npy" and path.is_file() and path.stat().st_size > LARGE_BYTES


def _plan_job(plan: Plan, name: str, model: Model, conditions: list[str]) -> Path:
    if model.features and model.order:
        order, n_rows = read_order(model.order), len(open_array(model.features))
        if n_rows != len(order):
            raise InputError(f"{model.features} has {n_rows} rows for {len(order)} conditions.")
        match(conditions, order, str(model.features))
        size = model.features.stat().st_size
        cost = costs.Cost(200e6 + size + 40 * n_rows**2, size * n_rows / costs.FLOPS)
        return plan.add("feature_model", call(step.of_features, name, model), cost, target="")
    if model.rdms:
        return _plan_regions(plan, model.rdms, model, conditions)
    assert model.network
    how, k = (model.layers, model.metric), len(conditions)
    if isinstance(model.network, OwnNetwork):
        assert model.stimuli
        stimuli = find_pictures(model.stimuli, conditions)
        layers = call(step.of_module, model.network, stimuli, *how, model.steps, plan.settings.seed)
    elif model.reads_text:
        layers = call(step.of_text, name, model.network, _texts(plan, model), *how)
    else:
        assert model.stimuli
        layers = call(
            step.of_network, model.network, find_pictures(model.stimuli, conditions), *how
        )
    if not find_spec("transformers" if model.reads_text else "timm"):
        raise InputError(NEEDS_EXTRA)
    cost = costs.Cost(3e9 + k * k * (40 + 12 * len(model.parts)), 300 + k)
    return plan.add("network_model", layers, cost, target="")


def _plan_regions(plan: Plan, source: Path, model: Model, conditions: list[str]) -> Path:
    regions = find_regions(source, model.roi, model.analysis)
    order = read_order(given) if (given := model.order or plan.settings.data.order) else None
    listed = ListedRdms(order)
    for roi, subjects in regions.items():
        each = [listed.read(row) for rows in subjects.values() for row in rows]
        if any("window_s" in rdm.info for rdm in each):
            raise InputError(f"{source} lists movies, and a model needs one RDM.")
        match(
            conditions,
            distinct(c for rdm in each for c in rdm.conditions),
            f"{source}: {roi}",
        )
    cost = costs.rdms(costs.Size(conditions=len(conditions)), 4 * max(map(len, regions.values())))
    return plan.add("feature_model", call(step.of_regions, regions, order), cost, target="")


def _texts(plan: Plan, model: Model) -> dict[str, str]:
    """Each condition's word or sentence."""
    conditions, source = plan.study.conditions, f'The column "{model.column}"'
    if model.stimuli:
        texts, source = read_texts(model.stimuli, model.column), str(model.stimuli)
    elif model.factor:
        values = column_values(plan.study, model.factor)
        if SHARED not in values:
            raise InputError(f"{source} differs between subjects. Give each text a condition.")
        texts = {c: v if isinstance(v, str) else f"{v:g}" for c, v in values[SHARED].items()}
    else:
        texts = dict(zip(conditions, conditions, strict=True))
    found = match(conditions, list(texts), source)
    # Word processors leave no-break spaces, which some tokenisers read as signs of their own.
    listed = [text.replace("\N{NO-BREAK SPACE}", " ") for text in texts.values()]
    return {condition: listed[i] for condition, i in zip(conditions, found, strict=True)}
