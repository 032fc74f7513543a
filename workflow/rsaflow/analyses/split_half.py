"""Pattern correlations between odd and even runs."""

from typing import Any

from rsa_core.analyses.split_half import split_half
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import call
from rsaflow.config.sections import Draws, Section
from rsaflow.store.tables import Results, Schema

TABLES = [
    Schema("splithalf", "subject roi", "within between difference p conditions channels"),
    Schema("splithalfgroup", "roi", "within between difference n se p p_corrected"),
]


class Settings(Section):
    n_permutations: Draws = 1000


def plan(settings: Settings, context: Context) -> Work:
    region_tests.require_repeats(context)
    context.require_regions()
    n, how = context.n_permutations(settings), context.settings
    info: Row = {"n_permutations": n, "folds": how.folds, "correction": how.correction}
    info["combine"] = how.combine
    in_region = call(split_half, n, context.seed, how.folds)
    return Work(call(combine, info), in_region=in_region, scaled=how.noise != "none")


def combine(rows: list[Row], info: Row) -> Results:
    import pandas as pd

    table = region_tests.with_means(pd.DataFrame(rows), info["combine"])
    columns = ["within", "between", "difference"]
    means = region_tests.group_means(table, columns, table["difference"], info["correction"])
    return Results({"splithalf": table, "splithalfgroup": means}, info)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.analyses import plot_by_region
    from rsa_core.figures.layout import panels

    figure, (ax,) = panels(1, 1, 6.5, min(10, 1.2 + 0.25 * len(results.tables["splithalfgroup"])))
    plot_by_region(results.tables["splithalf"], "difference", ax)
    halves = f"odd and even {results.info['folds']}"
    return figure, f"Pattern correlations between {halves}: within less between conditions."


def findings(results: Results) -> list[str]:
    group = results.tables["splithalfgroup"]
    return region_tests.above_chance(group, "The split-half difference", "difference")


def methods(results: Results) -> str:
    return (
        f"We correlated the conditions' patterns between odd and even {results.info['folds']}, "
        "after removing each half's mean pattern, and took the mean within conditions less that "
        f"between them [@Haxby2001]. {region_tests.across_subjects(results.info['correction'])}"
    )


ANALYSIS = Analysis(
    "split_half",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    follows=("noise", "folds", "correction", "combine"),
    needs_rdms=False,
)
