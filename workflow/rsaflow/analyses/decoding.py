"""Decoding of conditions or their categories."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from rsa_core.analyses.classes import Classes
from rsa_core.base import InputError, distinct, match
from rsa_core.base.options import HoldOut, holds_out_items
from rsa_core.io.tables import read_table
from rsa_core.patterns import Patterns
from rsaflow import costs
from rsaflow.analyses import cross_decoding, decoding_courses, region_tests
from rsaflow.analyses.declaration import Analysis, Context, MapKind, Row, Work
from rsaflow.calls import call
from rsaflow.config.models import LetterCase, Model
from rsaflow.config.sections import Choice, Draws, Name, Place, Section
from rsaflow.store.maps import Spheres
from rsaflow.store.tables import Results, Schema
from rsaflow.study.factors import levels_of
from rsaflow.study.model_files import read_categories

WITH_RATING = "rating_rho_score rating_rho_axis"
TABLES = [
    Schema("decoding", "subject roi", "accuracy chance p channels", WITH_RATING),
    Schema("decodinggroup", "roi", "accuracy chance n se p p_corrected"),
    Schema("confusion", "roi true predicted", "share"),
    Schema("items", "subject roi condition class", "accuracy score axis", "rating"),
]
MAPS = MapKind("accuracy", "decoding accuracy", "decoded the classes")


class Settings(Section):
    categories: Place | None = None
    column: str | None = None
    letter_case: LetterCase = None
    hold_out: Choice[HoldOut] | None = None
    across: Name | None = None
    rating: Place | None = None
    rating_column: str = "rating"
    n_permutations: Draws = 200

    @model_validator(mode="after")
    def _columns(self) -> Self:
        self.only_with("categories", "column", "letter_case")
        self.only_with("rating", "rating_column")
        if self.across and self.rating:
            raise ValueError('Cross-decoding has no scores of items to relate. Remove "rating".')
        return self

    @property
    def classes(self) -> Model | None:
        given = self.model_dump(include={"categories", "column", "letter_case"})
        return Model(**given) if self.categories else None


def plan(settings: Settings, context: Context) -> Work:
    size, n, folds = context.size, context.n_permutations(settings), context.settings.folds
    classes, across = settings.classes, settings.across
    hold_out = check_design(settings, context)
    if settings.rating:
        context.require_regions()
        read_table(settings.rating, [settings.rating_column])
    info: Row = {"n_permutations": n, "decoded": "categories" if classes else "conditions"}
    info |= {"folds": folds, "hold_out": hold_out, "correction": context.settings.correction}
    info["combine"] = context.settings.combine
    if context.study.has_time:
        if settings.rating:
            raise InputError(
                'Decoding over time has no scores of items to relate. Remove "rating".'
            )
        return decoding_courses.plan(context, classes, across, info)
    flops = 40 * n * size.rows**2 * (size.conditions + size.rows / max(size.conditions, 1))
    tables = call(combine, settings.rating, settings.rating_column, info)
    how = classes, n, context.seed, folds, hold_out
    work = Work(tables, context.reading(20), call(in_region, *how))
    if across:
        tables = call(cross_decoding.combine, info | {"across": across})
        in_regions = call(cross_decoding.in_region, across, *how)
        work = replace(work, combine=tables, in_region=in_regions, variant=cross_decoding.VARIANT)
    maps = call(searchlight, classes, folds, hold_out, across)
    return replace(work, region_seconds=flops / costs.FLOPS, searchlight=maps)


def check_design(settings: Settings, context: Context) -> str:
    """Refuse classes that no subject has. Returns what is held out, alike for all subjects."""
    study, categories = (
        context.study,
        read_categories(settings.classes) if settings.classes else None,
    )
    if study.rdms or not categories:
        region_tests.require_repeats(context)
    if categories:
        match(study.conditions, list(categories), str(settings.categories))
    if settings.across:
        levels_of(study, settings.across)
    sizes, reasons = list[int](), []
    for trials in map(study.trials, study.subjects):
        try:
            classes = Classes(trials, categories, context.settings.folds, settings.across)
        except InputError as reason:
            reasons.append(reason)
            continue
        items = {(classes.name[row], trials.conditions[row]) for row in classes.rows}
        sizes += Counter(name for name, _ in items).values()
    if not sizes:
        raise InputError(f"{reasons[0]} No subject has that, so choose other classes or factors.")
    return "conditions" if holds_out_items(sizes, categories, settings.hold_out) else "runs"


def in_region(
    patterns: Patterns, classes: Model | None, n: int, seed: int, folds: str, hold_out: str
) -> Row:
    from rsa_core.analyses.decoding import decode

    categories = read_categories(classes) if classes else None
    return asdict(decode(patterns, categories, n, seed, folds, hold_out))


def searchlight(
    spheres: Spheres, classes: Model | None, folds: str, hold_out: str, across: str | None
) -> Any:
    from rsa_core.analyses.decoding_maps import accuracy_maps

    patterns, mask, meshes, radius_mm, threads = spheres
    categories = read_categories(classes) if classes else None
    return accuracy_maps(
        patterns, mask, meshes, radius_mm, categories, folds, threads, hold_out, across
    )


def combine(rows: list[Row], rating: Path | None, rating_column: str, info: Row) -> Results:
    import pandas as pd

    table = pd.DataFrame(rows)[["subject", "roi", "accuracy", "chance", "p", "channels"]]
    table = region_tests.with_means(table, info["combine"])
    effect = table["accuracy"] - table["chance"]
    means = region_tests.group_means(table, ["accuracy", "chance"], effect, info["correction"])
    labelled = ({"subject": row["subject"], "roi": row["roi"]} | row["items"] for row in rows)
    items = pd.concat(map(pd.DataFrame, labelled))
    if rating:
        ratings = read_table(rating, [rating_column])
        labels = ratings.row_labels(
            ratings.position("condition") if ratings.has("condition") else 0
        )
        found = match(items["condition"].tolist(), labels, str(rating))
        items["rating"] = ratings.numbers([ratings.position(rating_column)])[found, 0]
        related = items.groupby(["subject", "roi"])[["rating", "score", "axis"]].corr("spearman")
        related = related.xs("rating", level=2).drop(columns="rating").add_prefix("rating_rho_")
        table = table.join(related, on=["subject", "roi"])
    shares = {}  # each region's, averaged over subjects
    for roi in distinct(row["roi"] for row in rows):
        there = (row for row in rows if row["roi"] == roi)
        squares = [pd.DataFrame(row["confusion"], row["classes"], row["classes"]) for row in there]
        shares[roi] = pd.concat(squares).groupby(level=0, sort=False).mean().stack()
    confusion = pd.concat(shares, names=["roi", "true", "predicted"]).rename("share").reset_index()
    tables = {"decoding": table, "decodinggroup": means, "confusion": confusion, "items": items}
    return Results(tables, info)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.analyses import plot_by_region, plot_matrix
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import wrapped

    group, confusion = results.tables["decodinggroup"], results.tables["confusion"]
    best = group["roi"][group["accuracy"][group["roi"].isin(confusion["roi"])].idxmax()]
    figure, axes = panels(2, 2, 4.4, min(9, max(3.2, 0.2 * len(group))))
    plot_by_region(results.tables["decoding"], "accuracy", axes[0])
    there = confusion[confusion["roi"] == best]
    shares = there.pivot(index="true", columns="predicted", values="share")
    classes = there["true"].unique()
    plot_matrix(shares.loc[classes, classes], axes[1], label="Share").set_title(wrapped(best))
    return figure, "Decoding accuracy, and the confusions in the region where it is highest."


def findings(results: Results) -> list[str]:
    return region_tests.above_chance(results.tables["decodinggroup"], "Decoding", "accuracy")


def methods(results: Results) -> str:
    chance = f"its mean over {results.info['n_permutations']:,} permutations"
    if results.info["hold_out"] == "conditions":
        chance = "one in their number"
    return (
        f"{cross_decoding.classifier(results.info)} Accuracy is the mean over classes, and chance "
        f"{chance}. {region_tests.across_subjects(results.info['correction'])}"
    )


ANALYSIS = Analysis(
    "decoding",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    MAPS,
    over_time=True,
    follows=("folds", "correction", "combine"),
    needs_rdms=False,
    factors=lambda settings: [settings.across],
)
