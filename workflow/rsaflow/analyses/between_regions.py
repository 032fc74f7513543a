"""How alike the regions' RDMs are."""

from typing import Any, Literal

from rsa_core.base import InputError, counted, listing
from rsa_core.base.options import ALPHA
from rsa_core.io.rdm_files import read_rdms
from rsa_core.rdms import RDMs
from rsaflow import costs
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import call
from rsaflow.config.sections import Choice, Draws, Section
from rsaflow.store.rdms import Halves, RdmFiles, read_group, region_names
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses

TABLES = [Schema("betweenregions", "roi_a roi_b", "similarity chance p p_corrected")]
TOO_FEW = "too few runs to give an RDM of each half; cross-validated distances need four"


class Settings(Section):
    across: Choice[Literal["subjects", "runs"]] | None = None
    n_permutations: Draws = 1000


def plan(settings: Settings, context: Context) -> Work:
    context.require_regions()
    n, n_regions = context.n_permutations(settings), context.n_regions
    across = settings.across or ("subjects" if len(context.study.subjects) > 1 else "runs")
    halves, rdms = (context.halves, {}) if across == "runs" else ({}, context.rdms)
    flops = 8 * max(len(halves), 1) * n * context.size.pairs * n_regions * (n_regions + 200)
    cost = context.reading(3).plus(seconds=flops / costs.FLOPS)
    tests = n, context.seed, context.settings.correction
    return Work(call(combine, rdms, halves, context.models.shared(), *tests), cost)


def combine(
    _: list[Row],
    rdms: RdmFiles,
    halves: Halves,
    models: Hypotheses,
    n_orders: int,
    seed: int,
    correction: str,
) -> Results:
    """With `halves`, across each subject's runs; otherwise across subjects."""
    from rsa_core.analyses.between_regions import between_regions
    from rsa_core.inference.results import with_corrections

    scored, comparison = models.read()
    stacks = {subject: read_rdms(path) for subject, path in halves.items()}
    names = region_names(tuple(key) for stack in stacks.values() for key in stack.info["regions"])
    for stack in stacks.values():
        stack.names = [names[*key] for key in stack.info["regions"] for _ in ("odd", "even")]
    pairs = [(stack[::2], stack[1::2]) for stack in stacks.values() if len(stack)]
    if halves and not pairs:
        raise InputError(f"Regions cannot be compared across runs: there are {TOO_FEW}.")
    fixed = [model for model in scored if isinstance(model, RDMs)]
    table = between_regions(pairs or read_group(rdms), fixed, comparison, n_orders, seed)
    lacking = [subject for subject, stack in stacks.items() if not len(stack)]
    notes = [f"Subject {listing(lacking, 50)} has {TOO_FEW}."] if lacking else []
    info = {"across": "runs" if halves else "subjects", "n_permutations": n_orders}
    tables = {"betweenregions": with_corrections(table, correction, "fdr")}
    return Results(tables, info | {"correction": correction}, notes + table.attrs["notes"])


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.analyses import plot_matrix, plot_region_space, similarities
    from rsa_core.figures.layout import panels

    (figure, axes), table = panels(2, 2, 4.4, 3.4), results.tables["betweenregions"]
    plot_matrix(similarities(table), axes[0], label="Similarity")
    plot_region_space(table, axes[1])
    return figure, (
        f"How alike the RDMs are between odd and even {results.info['across']}, as a matrix and in "
        "a plane. The diagonal is each region's reliability."
    )


def findings(results: Results) -> list[str]:
    table = results.tables["betweenregions"]
    pairs = table[(table["roi_a"] != table["roi_b"]) & ~table["roi_b"].str.startswith("Model: ")]
    n_alike = (pairs["p_corrected"] < ALPHA).sum()
    text = f"{n_alike} of {counted(len(pairs), 'pair')} of regions have significantly alike RDMs."
    for best in pairs.dropna(subset="similarity").nlargest(1, "similarity").itertuples():
        text += f" Most alike are {best.roi_a} and {best.roi_b} ({best.similarity:.3f})."
    return [text]


def methods(results: Results) -> str:
    control = "controlling the false discovery rate"
    if results.info["correction"] == "bonferroni":
        control = "with Bonferroni's correction"
    return (
        f"We compared the regions' RDMs between odd and even {results.info['across']}, and tested "
        f"each pair by {results.info['n_permutations']:,} permutations of the conditions, "
        f"{control}."
    )


FOLLOWS = ("transform", "sigma_k", "correction", "cells")
ANALYSIS = Analysis(
    "between_regions", Settings, plan, TABLES, draw, findings, methods, follows=FOLLOWS
)
