"""Models whose RDMs take a job to make: a network's layers, and large arrays of features."""

from importlib.util import find_spec
from pathlib import Path

from rsa_core.api.networks import NEEDS_EXTRA
from rsa_core.base.errors import InputError
from rsa_core.io.array_files import open_array, read_order
from rsa_core.io.stimuli import find_pictures
from rsa_core.base.labels import match
from rsaflow.plan import costs, layout
from rsaflow.plan.schedule import Schedule
from rsaflow.study.problems import Problems
from rsaflow.settings import Model, Settings

LARGE_BYTES = 2**25


def plan_models(
    plan: Schedule, settings: Settings, conditions: list[str], problems: Problems
) -> Settings:
    """The settings with such models as the files that their jobs will write.

    A network becomes a model "name.layer" for each layer, and its own name stands for all of those.
    """
    models: dict[str, Model] = {}
    parts: dict[str, list[str]] = {}
    for name, model in settings.models.items():
        if not (model.network or _is_large(model)):
            models[name] = model
            continue
        out = plan.path(layout.MODEL_RDMS, key=layout.safe(name))
        with problems.noted(f"models.{name}"):
            _plan_job(plan, name, model, conditions, out)
        plan.made.add(out)
        parts[name] = [f"{name}.{layer}" for layer in model.layers] or [name]
        for part, layer in zip(parts[name], model.layers or [None], strict=True):  # type: ignore[list-item]
            models[part] = Model(rdm=out, key=layer)
        if model.weighted:
            models[name] = Model(weighted=parts[name])
            del parts[name]

    def spelt(names: list[str]) -> list[str]:
        return [part for name in names for part in parts.get(name, [name])]

    for name, model in models.items():
        flat = [
            k
            for k in ("weighted", "select", "manifold")
            if getattr(model, k) == model.components != []
        ]
        models[name] = model.model_copy(update=dict.fromkeys(flat, spelt(model.components)))
    analyses = {
        name: own.model_copy(
            update={
                "models": own.models and spelt(own.models),
                "control_for": spelt(own.control_for),
            }
        )
        for name, own in settings.analyses.items()
    }
    return settings.model_copy(update={"models": models, "analyses": analyses})


def _is_large(model: Model) -> bool:
    path = model.features
    plain = model.order and not model.weighted and not model.by_subject
    return bool(
        plain
        and path
        and path.suffix == ".npy"
        and path.is_file()
        and path.stat().st_size > LARGE_BYTES
    )


def _plan_job(plan: Schedule, name: str, model: Model, conditions: list[str], out: Path) -> None:
    stimuli, k, mapped = {}, len(conditions), 0
    if model.features and model.order:
        order, n_rows = read_order(model.order), len(open_array(model.features))
        if n_rows != len(order):
            raise InputError(f"{model.features} has {n_rows} rows for {len(order)} conditions.")
        match(conditions, order, str(model.features))
        k, mapped = n_rows, model.features.stat().st_size
        seconds = model.features.stat().st_size * n_rows / costs.FLOPS
    else:
        if not find_spec("timm"):
            raise InputError(NEEDS_EXTRA)
        assert model.stimuli
        stimuli, seconds = find_pictures(model.stimuli, conditions), 300 + k
    cost = costs.Cost(
        (3e9 if stimuli else 200e6 + mapped) + k * k * (40 + 12 * len(model.layers)), seconds
    )
    own = {
        "name": name,
        "model": model.model_copy(update={"weighted": None}),
        "stimuli": stimuli,
        "out": out,
    }
    plan.add("model", layout.safe(name), own, cost, reads=[*model.files, *stimuli.values()])
