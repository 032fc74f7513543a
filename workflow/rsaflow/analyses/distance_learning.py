"""Networks that are trained towards the RDMs or movies, and scored on other stimuli and
subjects."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rsa_core.base import InputError, check_choice, distinct, listing, stream
from rsa_core.base.options import ALPHA, BUILT_IN_NETWORKS, POPULATIONS
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.stimuli import find_pictures
from rsa_core.learning.held_out import by_step, group_target, joined, predicted, stimulus_folds
from rsa_core.learning.networks import NEEDS_EXTRA, as_input, build
from rsa_core.learning.training import train
from rsa_core.rdms import RDMs
from rsaflow import costs
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Analysis, Context, OwnJob, Row, Work
from rsaflow.calls import Workspace, call
from rsaflow.config.analysis import Inference
from rsaflow.config.models import OwnNetwork
from rsaflow.config.sections import Draws, Name, Named, Place, Section
from rsaflow.store.layout import safe
from rsaflow.store.sidecars import write_sidecar
from rsaflow.store.tables import COMPARISON, Results, Schema
from rsaflow.study.hypotheses import Hypotheses

NAMES = {"subjects": "learning", "models": "learninggroup", "pairs": "learningpairs"}
TABLES = [replace(schema, name=NAMES[schema.name]) for schema in COMPARISON if schema.name in NAMES]
TABLES.append(Schema("learningcurves", "model", "iteration loss"))
WEIGHTS, STATES = "weights.safetensors", ("", " untrained")
LEAST_STIMULI = 4  # in a fold


class Settings(Section):
    stimuli: Place
    networks: Annotated[Named[OwnNetwork], Field(min_length=1)] = Field(
        default_factory=lambda: {name: OwnNetwork(function=name) for name in BUILT_IN_NETWORKS}
    )
    layers: Named[Name] = {}
    steps: Annotated[int, Field(ge=1, le=100)] = 6
    span_s: tuple[float, float] | None = None
    n_iterations: Draws = 200
    shift: Annotated[int, Field(ge=0, le=64)] = 3
    n_folds: Annotated[int, Field(ge=2, le=20)] = 3


@dataclass(frozen=True)
class Targets:
    """Some subjects' RDMs in the region that each layer is matched to."""

    regions: dict[str, str]  # by layer
    files: dict[str, dict[str, Path]]  # by region and subject
    n_steps: int | None  # into which movies are cut
    span_s: tuple[float, float] | None

    def read(self, region: str) -> dict[str, RDMs]:
        """Each subject's RDMs, one for each step."""
        each = {subject: read_rdms(file) for subject, file in self.files[region].items()}
        return {
            s: by_step(own, self.n_steps, self.span_s) if self.n_steps else own
            for s, own in each.items()
        }

    def of(self, subjects: list[str]) -> Targets:
        files = {
            roi: {s: f for s, f in own.items() if s in subjects} for roi, own in self.files.items()
        }
        return replace(self, files=files)


def plan(settings: Settings, context: Context) -> Work:
    study, how = context.study, context.settings
    if how.cells:
        raise InputError("It takes whole RDMs, not cells. Give it an analysis of its own.")
    if settings.span_s and not study.has_time:
        raise InputError("span_s needs data with a time axis. Remove it.")
    regions = settings.layers or _last_layers(settings, list(context.rdms))
    for roi in regions.values():
        check_choice(
            "region outside an atlas", roi, [r for r in context.rdms if r in context.regions]
        )
    if len(set(regions.values())) < len(regions):
        raise InputError("layers names a region twice. Give each its own layer.")
    stimuli = find_pictures(settings.stimuli, study.conditions)
    if len(stimuli) < LEAST_STIMULI * settings.n_folds:
        raise InputError(
            f"Each of {settings.n_folds} folds needs {LEAST_STIMULI} stimuli. Take fewer n_folds."
        )
    files = {roi: context.rdms[roi] for roi in regions.values()}
    subjects = [s for s in study.subjects if all(s in own for own in files.values())]
    if not subjects:
        raise InputError(f"No subject has all of {listing(files)}. Match fewer regions.")
    if not find_spec("torch"):
        raise InputError(NEEDS_EXTRA)
    targets = Targets(
        regions, files, settings.steps if study.has_time else None, settings.span_s
    ).of(subjects)
    halves = [subjects[::2], subjects[1::2]] if len(subjects) > 1 else [subjects]
    seconds = settings.n_iterations * settings.steps * 0.05
    cost = costs.Cost(
        2e9
        + 4e5 * len(stimuli)
        + context.reading(settings.steps).bytes
        + 20 * context.size.pairs * context.n_times,
        60 + seconds,
    )
    jobs = []
    for name, network in settings.networks.items():
        for half, (tested, trained) in enumerate(zip(halves, halves[::-1], strict=True)):
            for fold, held_out in enumerate(
                stimulus_folds(study.conditions, settings.n_folds, context.seed)
            ):
                number = half * settings.n_folds + fold + 1
                seed = int(stream(context.seed, "training", number).integers(2**31))
                options = settings.steps, settings.n_iterations, settings.shift, seed
                about = {"network": name, "subjects": tested}
                step = call(learn, network, stimuli, targets.of(trained), held_out, options, about)
                file = f"models/network-{safe(name)}_fold-{number}_desc-{{analysis}}_{WEIGHTS}"
                jobs.append(
                    OwnJob(
                        "train_network",
                        step,
                        cost._replace(bytes=cost.bytes + 6e9 * bool(network.file)),
                        {file: WEIGHTS},
                    )
                )
    notes = (
        [] if len(halves) > 1 else ["With one subject, distance learning holds out only stimuli."]
    )
    if lacking := [subject for subject in study.subjects if subject not in subjects]:
        notes.append(
            f"Distance learning leaves out subject {listing(lacking, 50)}, who lacks a region."
        )
    info = settings.model_dump(include={"steps", "n_iterations", "n_folds"}) | {"layers": regions}
    info |= {"networks": list(settings.networks), "over_time": study.has_time, "seed": context.seed}
    comparison = context.models.of([])
    cost = context.comparing(comparison, 4 * settings.steps).plus(
        context.reading(12 * settings.steps).bytes + 20 * context.size.pairs * context.n_times
    )
    return Work(
        call(combine, targets, comparison, how.inference, info), cost, jobs=jobs, notes=notes
    )


def _last_layers(settings: Settings, regions: list[str]) -> dict[str, str]:
    """One region needs no word on which layer is meant. The order of several is not known."""
    if len(regions) > 1 or any(network.file for network in settings.networks.values()):
        raise InputError(
            f"Say which layer is matched to which region, as in layers: {{layer3: {regions[-1]}}}."
        )
    return {"layer3": regions[0]}


def learn(
    job: Workspace,
    network: OwnNetwork,
    stimuli: dict[str, Path],
    targets: Targets,
    held_out: list[str],
    options: tuple[int, int, int, int],
    about: Row,
) -> Row:
    """Train on the other stimuli. Returns the RDMs of those held out, before and after."""
    import torch
    from safetensors.torch import save_model

    torch.set_num_threads(job.threads)
    n_steps, n_iterations, shift, seed = options
    module = build(network.function, network.file, network.weights, n_steps, seed)
    known = [condition for condition in stimuli if condition not in held_out]
    wanted = {
        layer: group_target(list(targets.read(roi).values()), known)
        for layer, roi in targets.regions.items()
    }
    training, test = (
        as_input(module, [stimuli[c] for c in some], network.image_size)
        for some in (known, held_out)
    )
    before = predicted(module, test, wanted)
    losses = train(module, training, wanted, n_iterations, shift, seed, job.checkpoints / WEIGHTS)
    save_model(module, str(job.folder / WEIGHTS))
    write_sidecar(job.folder / WEIGHTS, about | {"held_out": held_out, "n_steps": n_steps})
    rdms = dict(zip(STATES, (predicted(module, test, wanted), before), strict=True))
    return about | {"conditions": held_out, "rdms": rdms, "losses": losses}


def _held_out(
    rows: list[Row], network: str, state: str, layer: str, subject: str, conditions: list[str]
) -> RDMs:
    """A layer's RDMs at each step, from the trainings that left this subject out."""
    own = (row for row in rows if row["network"] == network and subject in row["subjects"])
    return joined([RDMs(row["rdms"][state][layer], row["conditions"]) for row in own], conditions)


def _at(step: int, subjects: dict[str, RDMs]) -> RDMs:
    return RDMs.concatenate([own[step] for own in subjects.values()], subjects)


def _scored(
    rows: list[Row], layer: str, data: dict[str, RDMs], models: Hypotheses, seed: int
) -> Any:
    """The `Average` over steps of some trainings, in the subjects and stimuli that they held
    out."""
    from rsa_core.inference.averages import Average, aligned_parts
    from rsa_core.inference.group import Group
    from rsa_core.inference.models import subject_model

    conditions = distinct(c for row in rows for c in row["conditions"])
    tested = {subject for row in rows for subject in row["subjects"]}
    data = {s: own.reindex(conditions) for s, own in data.items() if s in tested}
    predictions = {
        name + state: {s: _held_out(rows, name, state, layer, s, conditions) for s in data}
        for name, state in product(distinct(row["network"] for row in rows), STATES)
    }
    steps = range(len(next(iter(data.values()))))
    parts, _ = aligned_parts({str(step): _at(step, data) for step in steps})
    groups = []
    for step, part in zip(steps, parts, strict=True):
        scored = [subject_model(_at(step, own), name) for name, own in predictions.items()]
        groups.append(Group(part, scored, models.comparison(), seed))
    return Average(groups)


def combine(
    rows: list[Row], targets: Targets, models: Hypotheses, how: Inference, info: Row
) -> Results:
    import pandas as pd

    from rsa_core.inference.evaluation import evaluate_group
    from rsa_core.inference.results import Evaluation
    from rsa_core.learning.trainings import across_trainings

    options, done = (how.generalize, how.n_bootstrap, how.tests, how.n_permutations), {}
    n_splits = len(rows) // len(info["networks"])
    for layer, roi in targets.regions.items():
        given = layer, targets.read(roi), models, info["seed"]
        splits = [_scored(rows[split::n_splits], *given) for split in range(n_splits)]
        done[roi] = across_trainings(evaluate_group(_scored(rows, *given), *options), splits)
    group = Evaluation.combine(done, how.correction)
    tables = {name: getattr(group, table) for table, name in NAMES.items()}
    losses = {
        n: np.mean([row["losses"] for row in rows if row["network"] == n], axis=0)
        for n in info["networks"]
    }
    curves = pd.DataFrame(losses, range(1, info["n_iterations"] + 1)).rename_axis("iteration")
    tables["learningcurves"] = curves.reset_index().melt(
        "iteration", var_name="model", value_name="loss"
    )
    notes = [note for note in group.notes if "pairs of conditions" not in note]
    notes.append("Only pairs of stimuli that were held out together are scored.")
    return Results(tables, info | models.info(), notes)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.comparison import plot_comparison
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import add_legend, look
    from rsa_core.inference.results import Evaluation

    subjects, models, pairs, curves = results.tables.values()
    result, regions = (
        Evaluation(subjects, models, pairs, pairs[:0], results.info, [], []),
        distinct(models["roi"]),
    )
    figure, axes = panels(len(regions) + 1, 2, 5, 2.6)
    for roi, ax in zip(regions, axes, strict=False):
        plot_comparison(result, ax, roi=roi)
    for i, (name, rows) in enumerate(curves.groupby("model", sort=False)):
        axes[-1].plot(
            rows["iteration"], rows["loss"], color=look(i)["color"], lw=1, label=f" {name}"
        )
    axes[-1].set(xlabel="Iteration", ylabel="Training loss")
    add_legend(axes[-1])
    return figure, (
        "Distance learning: scores ± standard error on held-out stimuli and subjects, with the "
        "noise ceiling in grey; and the mean loss in training."
    )


def findings(results: Results) -> list[str]:
    pairs, names, sentences = results.tables["learningpairs"], results.info["networks"], []
    for row in pairs[pairs["model_a"].isin(names)].itertuples():
        if row.model_b in (*names, f"{row.model_a} untrained"):
            clear = "significantly" if row.p_corrected < ALPHA else "not significantly"
            sentences.append(
                f'In {row.roi}, "{row.model_a}" scores {abs(row.difference):.3f} ± {row.se:.3f} '
                f'{"more" if row.difference > 0 else "less"} than "{row.model_b}" on held-out '
                "data, "
                f"which is {clear} different (corrected p = {row.p_corrected:.2g})."
            )
    return region_tests.at_most(sentences)


def methods(results: Results) -> str:
    info, group = results.info, results.tables["learninggroup"]
    matches = ", ".join(f"{layer} to {roi}" for layer, roi in info["layers"].items())
    steps = (
        f", each of {info['steps']} steps to an equal stretch of time" if info["over_time"] else ""
    )
    subjects = (
        " and on half of the subjects"
        if results.tables["learning"]["subject"].nunique() > 1
        else ""
    )
    populations = " or ".join(POPULATIONS[name] for name in distinct(group["generalize"]))
    return (
        f"We trained the networks {listing(info['networks'], 30)} by representational distance "
        f"learning [@McClure2016], matching {matches}{steps}. Adam ran for "
        f"{info['n_iterations']:,} "
        "iterations on one minus the correlation between the network's and the group's RDMs. Each "
        f"network was trained on all but one of {info['n_folds']} folds of the stimuli{subjects}, "
        f"and scored on the rest, with tests that generalise to {populations}. Each training had "
        "its own random start, and a difference also had to pass a t test across the trainings."
    )


REFERENCES = """
@article{McClure2016,
  author = {McClure, P. and Kriegeskorte, N.},
  title = {Representational distance learning for deep neural networks},
  journal = {Frontiers in Computational Neuroscience},
  year = {2016}, volume = {10}, pages = {131}
}
"""
ANALYSIS = Analysis(
    "distance_learning",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    over_time=True,
    references=REFERENCES,
    follows=("transform", "generalize", "tests", "correction"),
)
