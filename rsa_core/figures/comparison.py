"""The comparison of models."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_core.figures.style import BLUE, DARK, GREY, panels, shortened, wrapped


def plot_comparison(models: pd.DataFrame, subjects: pd.DataFrame, ax: Axes) -> None:
    """One region's scores, with their errors, single subjects, chance and the noise ceiling."""
    rows = np.arange(len(models))
    lower, upper = models[["ceiling_lower", "ceiling_upper"]].iloc[0]
    if np.isfinite(lower):
        ax.axvspan(lower, upper, color=GREY, alpha=0.6, lw=0, label="Noise ceiling")
    ax.barh(rows, models["score"], 0.7, color=BLUE, alpha=0.6, label="Mean ± standard error")
    ax.errorbar(models["score"], rows, xerr=models["se"], fmt="none", color=DARK, capsize=3)
    ax.vlines(models["chance"], rows - 0.45, rows + 0.45, DARK, ":", label="Chance")
    scores = subjects.pivot(index="subject", columns="model", values="score")[models["model"]]
    offsets = np.linspace(-0.3, 0.3, len(scores) + 2)[1:-1, None]
    ax.scatter(scores, rows + offsets, 7, DARK, alpha=0.6, lw=0, label="Subjects", zorder=3)
    ax.set_yticks(rows, map(shortened, models["model"]))
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.use_sticky_edges = False


def plot_comparisons(models: pd.DataFrame, subjects: pd.DataFrame, comparator: str) -> Figure:
    """A panel for each region of the tables."""
    regions = models["roi"].unique()
    figure, axes = panels(len(regions), 2, 5.5, 1.5 + 0.35 * models["model"].nunique())
    for roi, ax in zip(regions, axes, strict=True):
        plot_comparison(models[models["roi"] == roi], subjects[subjects["roi"] == roi], ax)
        ax.set(title=wrapped(roi, 45), xlabel=f"Score ({comparator})")
    legend = axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return figure
