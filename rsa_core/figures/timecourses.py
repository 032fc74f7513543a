"""Model scores over time."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_core.figures.style import GREY, panels, shortened, wrapped

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
LINES = ("-", "--", ":", "-.")


def plot_timecourse(table: pd.DataFrame, ax: Axes) -> None:
    """One region's scores ± standard error, with the ceiling and, below, significant times."""
    models = table[table["test"] == "model"]
    first = models[models["model"] == models["model"].iloc[0]]
    ceiling = first["time"], first["ceiling_lower"], first["ceiling_upper"]
    ax.fill_between(*ceiling, color=GREY, alpha=0.6, lw=0, label="Noise ceiling")
    low, high = (
        models["score"].min(),
        max(models["score"].max(), first["ceiling_upper"].fillna(0).max()),
    )
    for i, (name, rows) in enumerate(models.groupby("model", sort=False)):
        colour, line = COLOURS[i % len(COLOURS)], LINES[i // len(COLOURS) % len(LINES)]
        time, score = rows["time"], rows["score"]
        ax.plot(time, score, line, color=colour, label=f" {shortened(name)}")
        ax.fill_between(time, score - rows["se"], score + rows["se"], color=colour, alpha=0.2, lw=0)
        marked = time[rows["p_fwe"] <= 0.05]
        ax.plot(
            marked, [low - (high - low) * (0.1 + 0.03 * i)] * len(marked), "s", color=colour, ms=2
        )


def plot_timecourses(table: pd.DataFrame, comparator: str, unit: str) -> Figure:
    regions = table["roi"].unique()
    figure, axes = panels(len(regions), 2, 7.5 if len(regions) == 1 else 5.5, 3.6)
    for roi, ax in zip(regions, axes, strict=True):
        plot_timecourse(table[table["roi"] == roi], ax)
        ax.set(title=wrapped(roi, 45), xlabel=f"Time ({unit})", ylabel=f"Score ({comparator})")
    legend = axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside right upper", frameon=False, fontsize=8)
    return figure
