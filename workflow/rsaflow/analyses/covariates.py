"""Subjects' scores and mean distances, regressed on what is known of them."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rsa_core.base import counted, listing
from rsa_core.base.options import ALPHA, DISTANCE
from rsa_core.inference.sample import own_pairs
from rsa_core.inference.terms import Terms
from rsa_core.rdms import mean_rdm
from rsaflow.analyses import courses, region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Variant, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Combined
from rsaflow.config.sections import Name, Place, Section, Several
from rsaflow.store.rdms import RdmFiles, read_group, read_movies, with_combined
from rsaflow.store.tables import Results, Schema, read_result
from rsaflow.study.designs import ChosenCells
from rsaflow.study.participants import read_covariates

TABLES = [
    Schema("covariates", "roi measure term", "n estimate t p p_corrected"),
    Schema("measures", "subject roi measure", "value"),
]
OVER_TIME = [
    Schema("measures", "subject roi measure", "time value"),
    Schema("covariatecourses", "roi test model measure term", "time effect se t p_fwe"),
    Schema("covariatepeaks", "roi test model", "time effect t p_fwe n size"),
]


class Settings(Section):
    columns: Annotated[Several[Name], Field(min_length=1)]
    table: Place | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"columns": given} if isinstance(given, str | list) else given


def plan(settings: Settings, context: Context) -> Work:
    subjects, n = context.study.subjects, context.settings.n_permutations
    table = context.participants(settings.table)
    terms, notes = Terms.of(subjects, read_covariates(table, settings.columns, subjects)), []
    if lacking := [subject for subject in subjects if subject not in terms.subjects]:
        who = f"{counted(len(lacking), 'subject')} without a value in {table}"
        notes.append(f"The covariates leave out {who}: {listing(lacking, 50)}.")
    rdms = context.rdms if context.unbiased or not context.scores else {}
    if context.study.has_time:
        courses_of = call(
            over_time,
            context.scores,
            rdms,
            context.models.cells,
            context.settings.combine,
            terms,
            courses.about(context),
        )
        variant, cost = (
            Variant(OVER_TIME, courses.draw, courses.findings, over_time_methods),
            context.reading(context.n_times),
        )
        return Work(courses_of, cost.plus(200e6, 120), variant=variant, notes=notes, reads=[table])
    tests = n, context.seed, context.settings.correction
    distances = rdms, context.models.cells, context.settings.combine
    tables = call(combine, context.scores, *distances, terms, *tests) if context.rdms else None
    cost = context.reading(3).plus(300 * n * context.n_regions, 120)
    return Work(tables, cost, map_terms=terms, notes=notes, reads=[table])


def combine(
    _: list[Row],
    scores: Path | None,
    rdms: RdmFiles,
    cells: ChosenCells | None,
    combined: Combined,
    terms: Terms,
    n_orders: int,
    seed: int,
    correction: str,
) -> Results:
    import pandas as pd

    from rsa_core.analyses.covariates import regress

    parts = []
    if scores:
        table = read_result(scores).rename(columns={"model": "measure"})
        parts.append(table.assign(value=table.pop("score") - table.pop("chance")))
    distances = []
    for roi, group in read_group(rdms).items():
        measured = np.isfinite(group.values).any(axis=1)
        values = np.full_like(group.values, np.nan)
        values[measured] = (
            own_pairs(group[np.flatnonzero(measured)]).values if measured.any() else np.nan
        )
        shared = np.isfinite(values[measured]).all(axis=0)
        shared &= cells.read().present(group.conditions) if cells else True
        columns = {"subject": group.names, "roi": roi, "measure": DISTANCE}
        distances.append(pd.DataFrame(columns | {"value": mean_rdm(values[:, shared].T)}))
    if distances:
        parts.append(region_tests.with_means(pd.concat(distances), combined, ["measure"]))
    measures = pd.concat(parts)
    effects = measures.pivot(index="subject", columns=["roi", "measure"], values="value")
    tests = regress(effects, terms, n_orders, seed)
    if correction == "bonferroni":
        tests["p_corrected"] = (tests["p"] * tests.groupby("term")["p"].transform("count")).clip(
            0, 1
        )
    tables = {"covariates": tests, "measures": measures}
    info = {"terms": terms.names, "subjects": terms.subjects, "design": terms.values}
    return Results(tables, info | {"n_permutations": n_orders, "correction": correction})


def over_time(
    _: list[Row],
    scores: Path | None,
    rdms: RdmFiles,
    cells: ChosenCells | None,
    combined: Combined,
    terms: Terms,
    info: Row,
) -> Results:
    from rsa_core.analyses.contrast_courses import mean_distances
    from rsa_core.analyses.covariates import covariate_courses
    from rsa_core.inference.comparison import Comparison

    effects: dict[str, dict[str, Any]] = {}  # subjects × times, by region and measure
    if scores:
        table = read_result(scores).assign(effect=lambda rows: rows["score"] - rows["chance"])
        for (roi, model), rows in table.groupby(["roi", "model"], sort=False):
            effects.setdefault(roi, {})[model] = rows.pivot(
                index="subject", columns="time", values="effect"
            )
    comparison = Comparison("pearson", cells=cells.read() if cells else None)
    for roi, parts in with_combined(rdms, combined).items() if rdms else ():
        distances = mean_distances(list(read_movies(parts).values()), comparison)
        effects.setdefault(roi, {})[DISTANCE] = distances.rename(columns=float)
    how = terms, info["n_permutations"], info["seed"]
    found = [({"roi": roi}, covariate_courses(own, *how)) for roi, own in effects.items()]
    return courses.stacked(found, OVER_TIME, info | {"terms": terms.names})


def over_time_methods(results: Results) -> str:
    return (
        f"At each time, we regressed the subjects' results on {listing(results.info['terms'], 30)} "
        f"together. Each term was tested by {results.info['n_permutations']:,} permutations of the "
        "other terms' residuals, with threshold-free cluster enhancement over time."
    )


def draw(results: Results) -> tuple[Any, str]:
    import pandas as pd

    from rsa_core.figures.analyses import plot_covariate
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import wrapped

    tests, measures = results.tables["covariates"].dropna(subset="t"), results.tables["measures"]
    best = tests.loc[tests["t"].abs().groupby(tests["term"], sort=False).idxmax()][:12]
    figure, axes = panels(max(len(best), 1), 3, 3.6, 3.2)
    design = pd.DataFrame(results.info["design"], results.info["subjects"], results.info["terms"])
    for test, ax in zip(best.itertuples(), axes, strict=False):
        tested = measures[(measures["roi"] == test.roi) & (measures["measure"] == test.measure)]
        values = tested.set_index("subject")["value"].rename(test.measure)
        plot_covariate(values, design[test.term], ax).set_title(wrapped(test.roi))
    caption = "For each term, the region and measure with the largest t. Scores are less chance."
    return figure, caption


def findings(results: Results) -> list[str]:
    table = results.tables["covariates"]
    effects = [
        f'"{test.measure}" in {test.roi} depends on {test.term} ({test.estimate:+.3g}).'
        for test in table[table["p_corrected"] < ALPHA].itertuples()
    ]
    if len(effects) > 8:
        effects[8:] = [f"So do {len(effects) - 8} more."]
    return effects or ["No covariate has a significant effect in any region."]


def methods(results: Results) -> str:
    by = "Bonferroni's method" if results.info["correction"] == "bonferroni" else "their maximum"
    return (
        f"We regressed each subject's results on {listing(results.info['terms'], 30)} together, "
        f"and tested each term by {results.info['n_permutations']:,} permutations of the other "
        "terms' residuals, with heteroscedasticity-consistent t values and family-wise correction "
        f"by {by}."
    )


ANALYSIS = Analysis(
    "covariates",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    over_time=True,
    follows=("correction", "cells", "combine"),
)
