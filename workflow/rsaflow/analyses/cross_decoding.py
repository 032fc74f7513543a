"""Decoding `across` the levels of a factor."""

from typing import Any

from rsa_core.base import counted
from rsa_core.base.options import ALPHA
from rsa_core.patterns import Patterns
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Row, Variant
from rsaflow.config.models import Model
from rsaflow.store.tables import Results, Schema
from rsaflow.study.model_files import read_categories

TABLES = [
    Schema("crossdecoding", "subject roi train test", "accuracy chance p"),
    Schema("crossdecodinggroup", "roi train test", "accuracy chance n se p p_corrected"),
]
LEVELS = ["train", "test"]


def in_region(
    patterns: Patterns,
    across: str,
    classes: Model | None,
    n: int,
    seed: int,
    folds: str,
    hold_out: str,
) -> Row:
    from rsa_core.analyses.cross_decoding import transfer

    categories = read_categories(classes) if classes else None
    return transfer(patterns, across, categories, n, seed, folds, hold_out)


def combine(rows: list[Row], info: Row) -> Results:
    import pandas as pd

    table = region_tests.with_means(pd.concat(map(pd.DataFrame, rows)), info["combine"], LEVELS)
    effect, columns = table["accuracy"] - table["chance"], ["accuracy", "chance"]
    means = region_tests.group_means(table, columns, effect, info["correction"], LEVELS)
    return Results({"crossdecoding": table, "crossdecodinggroup": means}, info)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.analyses import plot_matrix
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import wrapped
    from rsaflow.store.figure_files import shown

    group = results.tables["crossdecodinggroup"]
    transfer = group[group["train"] != group["test"]].groupby("roi", sort=False)["accuracy"].mean()
    regions, rest = shown(transfer.index.tolist(), transfer, "regions", "with the best transfer")
    (figure, axes), levels = panels(len(regions), 3, 3.9, 3.3), group["train"].unique()
    for roi, ax in zip(regions, axes, strict=True):
        square = group[group["roi"] == roi].pivot(index="train", columns="test", values="accuracy")
        plot_matrix(square.reindex(index=levels, columns=levels), ax, label="Accuracy")
        ax.images[0].set_clim(
            group["chance"].min(), max(group["accuracy"].max(), 0.01 + group["chance"].min())
        )
        ax.set_title(wrapped(roi))
    return figure, (
        f"Decoding accuracy, by the level of {results.info['across']} that was trained on and that "
        f"was tested. Colours start at chance.{rest}"
    )


def findings(results: Results) -> list[str]:
    group = results.tables["crossdecodinggroup"]
    group = group[group["train"] != group["test"]].dropna(subset="accuracy")
    clear = group[group["p_corrected"] < ALPHA]
    text = (
        f"Decoding transfers between levels of {results.info['across']} significantly above chance "
        f"in {clear['roi'].nunique()} of {counted(group['roi'].nunique(), 'region')}."
    )
    for top in group.nlargest(1, "accuracy").itertuples():
        text += (
            f" It is highest in {top.roi}, from {top.train} to {top.test}: {top.accuracy:.3f}, "
            f"where chance is {top.chance:.3f}."
        )
    return [text]


def classifier(info: Row) -> str:
    """The sentence that all decoding shares."""
    items = " The items under test were left out too." if info["hold_out"] == "conditions" else ""
    return (
        f"We decoded {info['decoded']} by linear discriminant analysis with a shrunk covariance "
        f"[@Schaefer2005], leaving out one {info['folds'][:-1]} at a time.{items}"
    )


def methods(results: Results) -> str:
    return (
        f"{classifier(results.info)} We trained on each level of {results.info['across']} and "
        "tested on each. Accuracy is the mean over classes, and chance one in their number. "
        + region_tests.across_subjects(results.info["correction"], "regions and levels")
    )


VARIANT = Variant(TABLES, draw, findings, methods)
