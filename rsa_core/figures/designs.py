"""Pictures of regressions and contrasts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rsa_core.base import checked
from rsa_core.base.options import ALPHA
from rsa_core.figures.labelling import check_columns, name_ticks
from rsa_core.figures.looks import looks
from rsa_core.figures.style import BLUE, DARK, GREY, RED, add_legend, axes, styled


@styled()
@checked
def plot_estimates(
    table: pd.DataFrame, column: str = "beta", ax: Axes | None = None, *, by: str = "model"
) -> Axes:
    """A bar for each row of a table, such as the `models` of `partition_variance`.

    Parameters
    ----------
    table : DataFrame
        Any `se` gives error bars. With `p_corrected`, bars that are not significant are pale.
    column, by : str
        The columns of the bars' lengths, and of their names.
    ax : Axes, optional
    """
    check_columns(table, [by], [column])
    ax, rows = axes(ax, 4.5, min(10, 1.2 + 0.25 * len(table))), np.arange(len(table))
    clear = np.broadcast_to(table.get("p_corrected", 0) < ALPHA, len(table))
    colours = zip(map(looks().colour, table[by]), np.where(clear, 0.85, 0.3), strict=True)
    ax.barh(rows, table[column], 0.72, color=list(colours))
    if "se" in table:
        ax.hlines(rows, table[column] - table["se"], table[column] + table["se"], DARK, lw=1)
    ax.axvline(0, color=DARK, lw=0.8)
    name_ticks(ax.yaxis, rows.tolist(), table[by].astype(str).tolist())
    ax.locator_params(axis="x", nbins=5)
    ax.set(ylim=(len(table) - 0.4, -0.6), xlabel=column.capitalize())
    return ax


@styled()
@checked
def plot_contrast(
    table: pd.DataFrame, ax: Axes | None = None, *, by: str = "model", a: str = "a", b: str = "b"
) -> Axes:
    """Both sides of each row of `contrast`, with their lower noise ceilings.

    Parameters
    ----------
    table : DataFrame
    ax : Axes, optional
    by : str
        The column that names the rows. A thick line joins sides that differ significantly.
    a, b : str
        The names of the sides.
    """
    check_columns(table, [by], ["value_a", "value_b", "ceiling_a", "ceiling_b", "p_corrected"])
    ax, rows = axes(ax, 5.5, min(10, 1.2 + 0.3 * len(table))), np.arange(len(table))
    clear = (table["p_corrected"] < ALPHA).to_numpy()
    colours, widths = np.where(clear, DARK, GREY).tolist(), np.where(clear, 2.5, 1)
    ax.hlines(rows, table["value_a"], table["value_b"], colours, lw=widths)
    for side, name, colour in (("a", a, BLUE), ("b", b, RED)):
        ax.plot(table[f"value_{side}"], rows, "o", color=colour, ms=5, label=f" {name}")
        ax.plot(table[f"ceiling_{side}"], rows, "|", color=colour, ms=11, alpha=0.6)
    if table["ceiling_a"].notna().any():
        ax.plot([], [], "|", color=DARK, ms=9, alpha=0.6, label="Ceiling")
    ax.axvline(0, color=GREY, lw=0.5)
    name_ticks(ax.yaxis, rows.tolist(), table[by].astype(str).tolist())
    ax.locator_params(axis="x", nbins=4)
    ax.set(ylim=(len(table) - 0.4, -0.6))
    add_legend(ax)
    return ax
