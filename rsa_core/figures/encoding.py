"""A network's layers, as they are and fitted to the data."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rsa_core.base import InputError, checked
from rsa_core.base.options import ALPHA, REMIXING_VERSIONS
from rsa_core.figures.labelling import check_columns, name_ticks
from rsa_core.figures.style import DARK, GREY, add_legend, axes, look, styled


@styled()
@checked
def plot_remixing(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each feature space's score when fixed, reweighted and remixed, under the noise ceiling.

    Parameters
    ----------
    table : DataFrame
        The `models` of `remix`. A marker is hollow unless its model is significantly above chance.
        A line joins spaces that are named like "resnet.layer1" and "resnet.layer2".
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_columns(table, ["model"], ["score", "se", "p_chance_corrected", "ceiling_lower"])
    space, _, version = table["model"].astype(str).str.rpartition(" ").to_numpy().T
    if not set(version) <= set(REMIXING_VERSIONS):
        raise InputError("The table's models are not those of remix. Give its table of models.")
    names = list(dict.fromkeys(space))
    ax = axes(ax, 3 + 0.4 * len(names), 3.2)
    for i, name in enumerate(REMIXING_VERSIONS):
        rows, style = table[version == name], look(i)
        x = np.array(list(map(names.index, space[version == name]))) + 0.12 * (i - 1)
        ax.errorbar(x, rows["score"], rows["se"], ls="", ms=4, label=name.capitalize(), **style)
        network = np.array([layer.partition(".")[0] for layer in space[version == name]])
        for layers in (network == one for one in set(network)):
            ax.plot(x[layers], rows["score"][layers], lw=1, color=style["color"])
        unclear = ~(rows["p_chance_corrected"] < ALPHA).to_numpy()
        ax.plot(x[unclear], rows["score"][unclear], ls="", ms=4, mfc="white", zorder=3, **style)
    lower, upper = table[["ceiling_lower", "ceiling_upper"]].iloc[0]
    if np.isfinite(lower):
        ax.axhspan(lower, upper, color=GREY, alpha=0.6, lw=0, zorder=0, label="Noise ceiling")
    ax.axhline(0, color=DARK, lw=0.8)
    name_ticks(ax.xaxis, range(len(names)), names)
    ax.use_sticky_edges = False
    ax.set(xlim=(-0.5, len(names) - 0.5), ylabel="Score")
    add_legend(ax)
    return ax
