"""How well an RDM reveals its region."""

from typing import Annotated, Any

from pydantic import Field

from rsa_core.base import check_choice, limits, listing
from rsa_core.base.options import ALPHA
from rsaflow import costs
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import call
from rsaflow.config.sections import Name, Section, Several
from rsaflow.store.rdms import RdmFiles, read_group
from rsaflow.store.tables import Results, Schema

TESTS = "accuracy chance p_chance lower upper difference se p p_corrected"
TABLES = [
    Schema("identification", "transform", TESTS),
    Schema("thresholds", "transform", "lower upper accuracy"),
    Schema("regionconfusion", "true predicted", "share"),
]


class Settings(Section):
    rois: Several[Name] = []
    steps: Annotated[int, Field(ge=1, le=50)] = 10


def plan(settings: Settings, context: Context) -> Work:
    context.require_regions()
    n_subjects, pairs = len(context.study.subjects), context.size.pairs
    n = min(limits.IDENTIFIED_RDMS, n_subjects * (len(settings.rois) or context.n_regions))
    cost = context.reading(3).plus(60 * n * (n + pairs), 300 * n * pairs * (n + 500) / costs.FLOPS)
    n_draws = context.settings.n_bootstrap
    return Work(call(combine, context.rdms, settings, n_draws, context.seed), cost)


def combine(_: list[Row], rdms: RdmFiles, settings: Settings, n_draws: int, seed: int) -> Results:
    from rsa_core.analyses.identification import identify

    regions = read_group(rdms)
    for roi in settings.rois:
        check_choice("region", roi, regions)
    chosen = {roi: regions[roi] for roi in settings.rois or regions}
    result = identify(chosen, settings.steps, n_draws, seed)
    tables = {"identification": result.summary, "thresholds": result.grid}
    tables["regionconfusion"] = result.confusion
    return Results(tables, {"steps": settings.steps, "n_bootstrap": n_draws}, result.notes)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.analyses import plot_matrix
    from rsa_core.figures.layout import panels

    figure, axes = panels(3, 2, 4.4, 3.8, square=True)
    table = results.tables["thresholds"].round({"lower": 3, "upper": 3})
    for (name, rows), ax in zip(table.groupby("transform", sort=False), axes[1:], strict=True):
        grid = rows.pivot(index="upper", columns="lower", values="accuracy")
        plot_matrix(grid[::-1], ax, label="Accuracy").set_title(name)
    confusion = results.tables["regionconfusion"]
    regions = confusion["true"].unique()
    shares = confusion.pivot(index="true", columns="predicted", values="share")
    plot_matrix(shares.loc[regions, regions], axes[0], label="Share").set_title("plain")
    return figure, (
        "Which regions' plain RDMs are confused; and how often a held-out subject's RDM reveals "
        "its region, by the quantiles of the "
        "thresholds. The plain RDM is at the top left of the second panel."
    )


def findings(results: Results) -> list[str]:
    table = results.tables["identification"]
    plain, better = table.iloc[0], table[(table["p_corrected"] < ALPHA) & (table["difference"] > 0)]
    return [
        f"A held-out subject's plain RDM reveals its region in {plain['accuracy']:.0%} of cases "
        f"(chance {plain['chance']:.0%}, p = {plain['p_chance']:.2g}). "
        f"{listing(better['transform']) or 'Neither transform'} does significantly better."
    ]


def methods(results: Results) -> str:
    return (
        "We assigned each subject's RDMs to the region whose mean over the other subjects was "
        "nearest, for geo-topological and geodesic matrices [@Lin2024] with thresholds in "
        f"{results.info['steps']} steps. Each subject was scored under the thresholds that were "
        f"best without them, and compared with the plain RDM by {results.info['n_bootstrap']:,} "
        "bootstrap samples."
    )


ANALYSIS = Analysis("identification", Settings, plan, TABLES, draw, findings, methods)
