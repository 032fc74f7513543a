"""Pictures of the analyses around RSA. Each takes that analysis's table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rsa_core.base import InputError, as_numbers, checked
from rsa_core.base.options import ENOUGH_POWER
from rsa_core.figures.arrangements import MOST_NAMES, mds
from rsa_core.figures.labelling import PointLabels, check_columns, heat_map, name_ticks, square_view
from rsa_core.figures.style import BLUE, DARK, GREY, RED, add_legend, axes, look, styled, wrapped


@styled()
@checked
def plot_by_region(table: pd.DataFrame, column: str, ax: Axes | None = None) -> Axes:
    """A column of a table with a row for each subject and region, beside its `chance` or 0."""
    check_columns(table, ["roi"], [column])
    regions = table["roi"].unique().tolist()
    ax, rows = axes(ax, 5, min(10, 1.2 + 0.25 * len(regions))), range(len(regions))
    table = table.assign(chance=table.get("chance", 0))
    means = table.groupby("roi", sort=False)[[column, "chance"]].mean()
    ax.barh(rows, means[column], 0.72, color=BLUE, alpha=0.55, label="Mean ± s.e.")
    errors = table.groupby("roi", sort=False)[column].sem()
    ax.hlines(rows, means[column] - errors, means[column] + errors, DARK, lw=1.2, zorder=4)
    edges = np.arange(len(regions) + 1) - 0.5
    ax.vlines(means["chance"], edges[:-1], edges[1:], DARK, lw=0.8, label="Chance")
    if len(regions) <= 40:
        places = table["roi"].map(regions.index)
        turns = table.groupby("roi").cumcount() + 1
        places = places + 0.66 * (turns / (turns.max() + 1) - 0.5)
        ax.plot(table[column], places, ".", color=DARK, ms=3, alpha=0.6, label="Subjects")
    name_ticks(ax.yaxis, rows, regions)
    ax.locator_params(axis="x", nbins=5)
    ax.set(ylim=(len(regions) - 0.4, -0.6), xlabel=column.capitalize())
    add_legend(ax)
    return ax


@styled()
@checked
def plot_matrix(matrix: pd.DataFrame, ax: Axes | None = None, *, label: str = "") -> Axes:
    """A labelled table of numbers, such as confusions, as a heat map."""
    if not (values := as_numbers(matrix, "entries of the matrix")).size:
        raise InputError("The matrix is empty. Give one with rows and columns.")
    ax, matrix = axes(ax, 4.6, 4), pd.DataFrame(values, matrix.index, matrix.columns)
    limit = np.nanmax(np.abs(values), initial=1e-9)
    heat_map(ax, matrix, label, limit if (values < 0).any() else None)
    ax.set_xlabel(str(matrix.columns.name or "").capitalize())
    ax.set_ylabel(str(matrix.index.name or "").capitalize())
    return ax


def similarities(table: pd.DataFrame) -> pd.DataFrame:
    """The table of `between_regions` as a square."""
    names = table["roi_a"].unique()
    upper = table.pivot(index="roi_a", columns="roi_b", values="similarity").loc[names, names]
    return pd.DataFrame(np.fmax(upper.to_numpy(), upper.to_numpy().T), names, names)


@styled()
@checked
def plot_region_space(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Regions and models in a plane, at √(2 − 2 × similarity) as nearly as can be."""
    check_columns(table, ["roi_a", "roi_b"], ["similarity"])
    square, ax = similarities(table), axes(ax, 4.6, 4)
    distances = np.sqrt(2 * (1 - square.fillna(0).to_numpy()).clip(0)) * (1 - np.eye(len(square)))
    places, model = mds(distances), square.index.str.startswith("Model: ")
    places /= np.abs(places).max() or 1
    square_view(ax, 1.3)
    ax.plot(*places[~model].T, "o", color=BLUE, ms=4, mew=0, label="Regions")
    ax.plot(*places[model].T, "s", color=RED, ms=4, mew=0, label="Models")
    named = model & (model.cumsum() <= MOST_NAMES) | (len(square) <= MOST_NAMES)
    PointLabels(ax, places[named], [name.removeprefix("Model: ") for name in square.index[named]])
    add_legend(ax)
    return ax


@styled()
@checked
def plot_covariate(values: pd.Series, covariate: pd.Series, ax: Axes | None = None) -> Axes:
    """Subjects' values against a covariate, matched by name, with the line through them alone."""
    if not (values.index.is_unique and covariate.index.is_unique):
        raise InputError("The values and the covariate need one entry for each subject.")
    ax, both = axes(ax, 3.5, 3), pd.concat([covariate, values], axis=1, keys=["x", "y"]).dropna()
    check_columns(both, [], ["x", "y"])
    if both["x"].nunique() < 2:
        raise InputError("The covariate does not vary over the subjects that have a value.")
    ax.plot(both["x"], both["y"], "o", color=BLUE, ms=4, mew=0, alpha=0.7)
    ends = np.array([both["x"].min(), both["x"].max()])
    ax.plot(ends, np.polyval(np.polyfit(both["x"], both["y"], 1), ends), color=DARK, lw=1)
    ax.locator_params(nbins=4, integer=False)
    if set(both["x"]) == {0, 1}:
        ax.set_xticks([0, 1])
    ax.set(xlabel=wrapped(str(covariate.name)), ylabel=wrapped(str(values.name)))
    return ax


@styled()
@checked
def plot_power(table: pd.DataFrame, ax: Axes | None = None, *, noise: float | None = None) -> Axes:
    """At one level of noise (by default the first), how often the true model is recovered."""
    check_columns(table, [], ["subjects", "conditions", "noise", "recovered", "significant"])
    ax, noise = axes(ax, 5, 3.2), table["noise"].iloc[0] if noise is None else noise
    for i, (k, rows) in enumerate(table[table["noise"] == noise].groupby("conditions")):
        ax.plot(rows["subjects"], rows["significant"], ms=4, label=f"{k:g} conditions", **look(i))
        ax.plot(rows["subjects"], rows["recovered"], ls=":", ms=4, mfc="white", **look(i))
    ax.axhline(ENOUGH_POWER, color=GREY, lw=0.5, zorder=0)
    ax.locator_params(axis="x", nbins=5, integer=True)
    ax.set(xlabel="Subjects", ylabel="Share of studies", ylim=(-0.03, 1.03))
    ax.set_title(f"Noise {noise:g}")
    add_legend(ax)
    return ax
