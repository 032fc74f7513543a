"""Checks of the data's quality."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rsa_core.base import InputError, checked
from rsa_core.figures.labelling import check_columns, name_ticks
from rsa_core.figures.style import BLUE, DARK, GREY, RED, axes, styled
from rsa_core.patterns import Patterns


@styled()
@checked
def plot_design(run: Patterns, ax: Axes | None = None) -> Axes:
    """The design matrix of a run from `fit_glm`, with each regressor at its own scale."""
    ax, matrix = axes(ax, 4, 4), _fitted([run], "design")[0]
    scaled = matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-30)
    ax.imshow(scaled, "gray", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ax.locator_params(nbins=4, integer=True)
    ax.set(xlabel="Regressor", ylabel="Volume")
    return ax


@styled()
@checked
def plot_inflation(runs: Sequence[Patterns], ax: Axes | None = None) -> Axes:
    """How far collinearity inflates the variance of each beta. 1 is not at all."""
    ax, values = axes(ax, 4, 3), _fitted(runs, "inflation")
    places = [i + np.linspace(-0.25, 0.25, len(factors)) for i, factors in enumerate(values, 1)]
    ax.plot(np.concatenate(places), np.concatenate(values), ".", color=BLUE, ms=2.5)
    ax.locator_params(axis="x", nbins=6, integer=True, min_n_ticks=1)
    ax.locator_params(axis="y", nbins=4)
    ax.set(xlabel="Run", ylabel="Variance inflation", xlim=(0.5, len(runs) + 0.5), ylim=(0, None))
    return ax


@styled()
@checked
def plot_motion(runs: Sequence[Patterns], ax: Axes | None = None) -> Axes:
    """Framewise displacement over runs from `fit_glm`, with the volumes that were left out."""
    ax, values = axes(ax, 7, 2.2), _fitted(runs, "displacement")
    places = np.concatenate([i + np.linspace(-0.5, 0.5, len(v)) for i, v in enumerate(values, 1)])
    moved, gone = np.concatenate(values), np.concatenate([run.info["censored"] for run in runs])
    ax.vlines(np.arange(1.5, len(runs)), 0, 1, GREY, lw=0.5, transform=ax.get_xaxis_transform())
    ax.plot(places, moved, color=DARK, lw=0.5)
    ax.plot(places[gone], np.nan_to_num(moved[gone]), "x", color=RED, ms=4)
    if np.isnan(moved).all():
        ax.text(0.5, 0.5, "No motion estimates", ha="center", transform=ax.transAxes)
    ax.locator_params(axis="x", nbins=8, integer=True, min_n_ticks=1)
    ax.locator_params(axis="y", nbins=4)
    ax.set(xlabel="Run", ylabel="Displacement (mm)", xlim=(0.5, len(runs) + 0.5), ylim=(0, None))
    return ax


@styled()
@checked
def plot_subjects(table: pd.DataFrame, column: str, ax: Axes | None = None) -> Axes:
    """A column of a table with a row for each subject and region: a dot each, and their median."""
    check_columns(table, ["subject"], [column])
    subjects = table["subject"].unique().tolist()
    ax = axes(ax, 4, min(11, 1.2 + 0.18 * len(subjects)))
    rows = table["subject"].map({subject: i for i, subject in enumerate(subjects)})
    many = len(table) > 20 * len(subjects)
    alpha = 0.1 if many else 0.7
    ax.plot(table[column], rows, "o", color=BLUE, ms=3, mew=0, alpha=alpha, rasterized=many)
    medians = table[column].groupby(rows).median()
    ax.plot(medians, medians.index, "|", color=DARK, ms=7)
    if medians.isna().all():
        ax.text(0.5, 0.5, "Not available", ha="center", transform=ax.transAxes)
        ax.set_xticks([])
    else:
        ax.axvline(0, color=GREY, lw=0.5)
        ax.locator_params(axis="x", nbins=4)
    name_ticks(ax.yaxis, range(len(subjects)), subjects)
    ax.set(ylim=(len(subjects) - 0.5, -0.5), xlabel=column.capitalize(), ylabel="Subject")
    return ax


def _fitted(runs: Sequence[Patterns], key: str) -> list[Any]:
    if not runs or any(key not in run.info for run in runs):
        raise InputError("This plot needs the patterns of single runs, as fit_glm returns them.")
    return [run.info[key] for run in runs]
