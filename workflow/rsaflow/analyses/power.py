"""The power of simulated studies to single out the true model."""

from typing import Annotated, Any

from pydantic import Field
from threadpoolctl import threadpool_limits

from rsa_core.base import InputError
from rsa_core.base.options import ENOUGH_POWER
from rsa_core.rdms import RDMs
from rsaflow import costs
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import call
from rsaflow.config.analysis import CoreAnalysis
from rsaflow.config.sections import Draws, Section, Several
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses

TABLES = [Schema("power", "", "subjects conditions noise recovered significant studies")]
Subjects = Annotated[int, Field(ge=1, le=500)]


class Settings(Section):
    subjects: Annotated[Several[Subjects], Field(min_length=1)] = [5, 10, 20]
    conditions: Several[int] = []
    noise: Annotated[Several[Annotated[float, Field(ge=0)]], Field(min_length=1)] = [4, 8, 16]
    studies: Draws = 50


def plan(settings: Settings, context: Context) -> Work:
    if not (models := context.models.shared()).scored:
        raise InputError("Power is simulated for fixed models that all subjects share. Add some.")
    seconds = 10 * settings.studies * (1 + context.size.pairs / 4000)
    cost = costs.rdms(context.size, 200).plus(seconds=seconds)
    return Work(call(simulate, models, settings, context.seed, *how(context.settings)), cost)


def how(analysis: CoreAnalysis) -> tuple[str, str | None, str]:
    """What simulated studies take over from the analysis, besides its comparison."""
    if analysis.cells:
        raise InputError("Power is simulated for whole RDMs, not cells. Give it its own analysis.")
    if "poisson" in (estimator := analysis.estimator or "crossnobis"):
        raise InputError(f"Power is simulated with normal noise, which {estimator} cannot take.")
    return estimator, analysis.generalize, analysis.correction


def simulate(
    _: list[Row],
    models: Hypotheses,
    settings: Settings,
    seed: int,
    estimator: str,
    generalize: str | None,
    correction: str,
) -> Results:
    from rsa_core.analyses.power import CHANNELS, RUNS, power

    scored, comparison = models.read()
    fixed = [model for model in scored if isinstance(model, RDMs)]
    sizes = settings.subjects, settings.conditions, settings.noise, settings.studies
    with threadpool_limits(1):
        table = power(fixed, *sizes, comparison, seed, estimator, generalize, correction)
    info = {"studies": settings.studies, "channels": CHANNELS, "runs": RUNS, "seed": seed}
    return Results({"power": table}, info)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.analyses import plot_power
    from rsa_core.figures.layout import panels

    levels = results.tables["power"]["noise"].unique()
    figure, axes = panels(len(levels), 3, 4.4, 3)
    for noise, ax in zip(levels, axes, strict=True):
        plot_power(results.tables["power"], ax, noise=noise)
    return figure, (
        "Simulated studies in which the true model scores highest (dotted), and is also "
        "significantly above chance and all other models (solid)."
    )


def findings(results: Results) -> list[str]:
    enough = results.tables["power"]["significant"] >= ENOUGH_POWER
    return [
        f"{enough.sum()} of {len(enough)} simulated designs single out the true model in "
        f"{ENOUGH_POWER:.0%} of studies or more."
    ]


def methods(results: Results) -> str:
    return (
        "To estimate power, we simulated {studies:,} studies for each number of subjects and "
        "conditions and each level of noise, with {channels} channels and {runs} runs."
    ).format(**results.info)


ANALYSIS = Analysis(
    "power",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    over_time=True,
    follows=("generalize", "correction"),
    across_levels=True,
)
