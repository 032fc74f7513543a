"""The comparison of models: in one region, across regions, and their fitted weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from rsa_core.base import InputError, check_choice, checked
from rsa_core.base.options import ALPHA
from rsa_core.figures.labelling import heat_map, name_ticks
from rsa_core.figures.looks import looks, named
from rsa_core.figures.style import DARK, GREY, SMALL, axes, shortened, styled, wrapped
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.inference.results import Evaluation

MOST_WEIGHTS = 20


def of_region(table: pd.DataFrame, roi: str | None) -> pd.DataFrame:
    """The rows of one region, which need not be named if it is the only one."""
    if "roi" not in table or table.empty or (roi is None and table["roi"].nunique() == 1):
        return table
    check_choice("region", roi, table["roi"].unique())
    return table[table["roi"] == roi]


def ranked(result: Evaluation, roi: str | None) -> pd.DataFrame:
    return of_region(result.models, roi).sort_values("score", ascending=False, kind="stable")


def score_label(info: Mapping[str, Any]) -> str:
    """The comparator in words."""
    if not (comparator := COMPARATORS.get(info.get("comparator", ""))):
        return "Score"
    words = comparator.description.removeprefix("the ").replace(" under random tie-breaking", "")
    return words[0].upper() + words[1:].replace("_a", "ₐ").replace("_b", "-b")


@styled()
@checked
def plot_comparison(result: Evaluation, ax: Axes | None = None, *, roi: str | None = None) -> Axes:
    """Scores with their errors and single subjects, between chance and the noise ceiling.

    Dew drops mark the corrected tests: on the chance level of a model that is above it, and on the
    ceiling for a model that is below it.
    """
    models = of_region(result.models, roi)
    ax, rows = axes(ax, 5, 1.3 + 0.26 * len(models)), np.arange(len(models))
    lower, upper = models[["ceiling_lower", "ceiling_upper"]].iloc[0]
    colours = [looks().colour(name, row) for row, name in enumerate(models["model"])]
    ax.barh(rows, models["score"], 0.72, color=colours, alpha=0.6)
    ax.errorbar(models["score"], rows, xerr=models["se"], fmt="none", color=DARK, lw=1.2, zorder=4)
    scores = of_region(result.subjects, roi).pivot(index="subject", columns="model", values="score")
    if len(scores) > 1:
        places = rows + np.linspace(-0.33, 0.33, len(scores) + 2)[1:-1, None]
        style = {"alpha": 0.5, "lw": 0, "zorder": 3, "label": "Subjects"}
        ax.scatter(scores[models["model"]], places, 5, DARK, **style)
    ax.vlines(models["chance"], rows - 0.5, rows + 0.5, DARK, lw=0.8, label="Chance")
    above = models["p_chance_corrected"] < ALPHA
    _drops(ax, models["chance"][above], rows[above], -90, "white", "Above chance")
    if np.isfinite(lower):
        ax.axvspan(lower, upper, color=GREY, alpha=0.6, lw=0, zorder=0, label="Noise ceiling")
        below = rows[models["p_ceiling_corrected"] < ALPHA]
        _drops(ax, [lower] * len(below), below, 90, GREY, "Below the ceiling")
    _name_rows(ax, models["model"])
    ax.use_sticky_edges = False
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel=score_label(result.info), title=wrapped(roi or ""))
    return ax


@styled()
@checked
def plot_pairs(result: Evaluation, ax: Axes | None = None, *, roi: str | None = None) -> Axes:
    """A filled square where the row's model is significantly better than the column's."""
    names = of_region(result.models, roi)["model"].tolist()
    ax = axes(ax, 2.5 + 0.2 * len(names), 1 + 0.26 * len(names))
    pairs = of_region(result.pairs, roi)
    places = np.array([pairs[side].map(names.index) for side in ("model_a", "model_b")])
    places = np.where(pairs["difference"] >= 0, places, places[::-1])  # the better one first
    clear = (pairs["p_corrected"] < ALPHA).to_numpy()
    ax.plot(*places[::-1, clear], "s", color=DARK, ms=5.5, mew=0, label="Row beats column")
    ax.plot(*places[::-1, ~clear], ".", color=GREY, ms=3)
    _name_rows(ax, names)
    name_ticks(ax.xaxis, range(len(names)), [str(i + 1) for i in range(len(names))])
    ax.tick_params(axis="x", labelrotation=90 * (len(names) > 9))
    ax.set(xlim=(-0.6, len(names) - 0.4), xlabel="Beats")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def grid_size(regions: Any, models: Any) -> tuple[float, float]:
    """The inches that a heat map needs with its labels."""
    across, down = (0.065 * max(map(len, map(shortened, names))) for names in (regions, models))
    return 1.6 + across + 0.25 * len(models), down + float(np.clip(0.18 * len(regions), 1.4, 9))


@styled()
@checked
def plot_regions(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Score less chance for each region and model, with a dot where it is significant."""
    table = result.models.assign(effect=lambda rows: rows["score"] - rows["chance"])
    if "roi" not in table:
        raise InputError("This evaluation has no regions. Join several with Evaluation.combine.")
    regions, names = table["roi"].unique(), table["model"].unique()
    effect = table.pivot(index="roi", columns="model", values="effect").loc[regions, names]
    p = table.pivot(index="roi", columns="model", values="p_chance_corrected").loc[regions, names]
    ax = axes(ax, *grid_size(regions, names))
    height = 60 * ax.bbox.height / ax.figure.dpi
    heat_map(ax, effect, "Score − chance", np.nanmax(np.abs(effect.to_numpy())))
    size = min(4, 0.9 * height / len(regions))
    style = {"ms": size, "mfc": DARK, "mec": "white", "mew": size / 8, "label": "Above chance"}
    ax.plot(*np.nonzero(p.to_numpy() < ALPHA)[::-1], "o", **style)
    return ax


@styled()
@checked
def plot_weights(
    result: Evaluation, ax: Axes | None = None, *, model: str | None = None, roi: str | None = None
) -> Axes:
    """The weights of a flexible model (by default the first), fitted on all data."""
    table = of_region(result.weights, roi)
    if table.empty:
        raise InputError("This evaluation has no flexible model, and so no weights.")
    model = model or table["model"].iloc[0]
    check_choice("flexible model", model, table["model"].unique())
    weights = table[table["model"] == model]
    shown = weights.nlargest(MOST_WEIGHTS, "weight").sort_index()
    ax = axes(ax, 4.5, 1.2 + 0.2 * len(shown))
    colours = [looks().colour(name) for name in shown["component"]]
    ax.barh(range(len(shown)), shown["weight"], 0.72, color=colours)
    ax.set_yticks(range(len(shown)), map(shortened, shown["component"]), fontsize=SMALL)
    ax.locator_params(axis="x", nbins=4)
    cut = f" (the largest {len(shown)} of {len(weights)})" if len(shown) < len(weights) else ""
    title = wrapped(f"{named(model)} in {named(roi)}" if roi else model, 28)
    ax.set(xlabel=f"Weight{cut}", title=title, ylim=(len(shown) - 0.4, -0.6))
    return ax


def _name_rows(ax: Axes, names: Any) -> None:
    labels = [f"{shortened(name)} ({rank})" for rank, name in enumerate(names, 1)]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _drops(ax: Axes, x: Any, y: Any, angle: float, colour: str, label: str) -> None:
    style = {"ms": 9, "mfc": colour, "mec": DARK, "mew": 0.5, "zorder": 5, "label": label}
    ax.plot(x, y, ls="", marker=Path.wedge(angle, angle + 180), **style)
