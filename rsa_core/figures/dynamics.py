"""Pictures of temporal generalisation, latencies and sensors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rsa_core.base import InputError, checked
from rsa_core.base.options import ALPHA
from rsa_core.figures.labelling import add_colourbar, check_columns, name_ticks
from rsa_core.figures.looks import named
from rsa_core.figures.style import BLUE, DARK, DIVERGING, GREY, RED, add_legend, axes, styled


@styled()
@checked
def plot_generalization(
    table: pd.DataFrame, ax: Axes | None = None, *, label: str = "Accuracy", unit: str = "s"
) -> Axes:
    """Training time against test time, coloured about chance, with significant cells outlined.

    Parameters
    ----------
    table : DataFrame
        The matrix of `temporal_generalization`, or the workflow's table of one region and measure.
    ax : Axes, optional
    label, unit : str
        Of the values, and of the times.

    Returns
    -------
    Axes
    """
    chance, clear = table.attrs.get("chance", 0), None
    if "train_time" in table:
        check_columns(table, [], ["train_time", "test_time", "value", "chance", "p_fwe"])
        wide = table.pivot(index="train_time", columns="test_time", values=["value", "p_fwe"])
        table, chance, clear = wide["value"], table["chance"].mean(), wide["p_fwe"] <= ALPHA
    if table.empty or any(np.asarray(p).dtype.kind not in "fiu" for p in (table, *table.axes)):
        raise InputError("The matrix needs numbers, with times as its index and its columns.")
    ax, times = axes(ax, 4.2, 3.4), [axis.to_numpy(float) for axis in table.axes[::-1]]
    reach = np.nanmax(np.abs(table.to_numpy() - chance), initial=1e-9)
    scale = {"cmap": DIVERGING, "vmin": chance - reach, "vmax": chance + reach}
    mesh = ax.pcolormesh(*times, table, rasterized=True, **scale)
    if clear is not None and clear.any(axis=None) and min(clear.shape) > 1:
        ax.contour(*times, clear.astype(float), [0.5], colors=DARK, linewidths=0.6)
    if times[0].min() < 0 < times[0].max():
        ax.axhline(0, color=GREY, lw=0.5)
        ax.axvline(0, color=GREY, lw=0.5)
    ax.locator_params(nbins=5)
    ax.set(xlabel=f"Test time ({unit})", ylabel=f"Training time ({unit})", aspect="equal")
    bar = add_colourbar(ax, mesh, label)
    if chance > 0:  # an accuracy
        bar.ax.set_ylim(max(0, chance - reach), chance + reach)
    return ax


@styled()
@checked
def plot_latencies(table: pd.DataFrame, ax: Axes | None = None, *, unit: str = "s") -> Axes:
    """Onsets and peaks with their 95% intervals.

    Parameters
    ----------
    table : DataFrame
        The `latencies` of `evaluate_movies` or `decode_over_time`.
    ax : Axes, optional
    unit : str

    Returns
    -------
    Axes
    """
    check_columns(table, ["model", "latency"], ["time", "ci_low", "ci_high"])
    labels = table["model"].astype(str)
    if "roi" in table and table["roi"].nunique() > 1:
        labels = table["roi"].astype(str).map(named) + ": " + labels.map(named)
    rows, names = pd.factorize(labels)
    ax = axes(ax, 5.5, 1.2 + 0.28 * len(names))
    for kind, shift, colour, marker in (("onset", -0.15, BLUE, "o"), ("peak", 0.15, RED, "v")):
        own, y = table[table["latency"] == kind], rows[table["latency"] == kind] + shift
        ax.hlines(y, own["ci_low"], own["ci_high"], colour, lw=1.2)
        ax.plot(own["time"], y, marker, color=colour, ms=4, label=kind.capitalize())
    for row in np.setdiff1d(rows, rows[table["time"].notna()]):
        ax.text(
            0.02,
            row,
            "no clear effect",
            color="0.5",
            va="center",
            transform=ax.get_yaxis_transform(),
        )
    name_ticks(ax.yaxis, range(len(names)), names.tolist())
    ax.set(xlabel=f"Time ({unit})", ylim=(len(names) - 0.4, -0.6))
    add_legend(ax)
    return ax


def draw_sensors(table: pd.DataFrame, over_time: Axes, from_above: Axes) -> None:
    """One model's searchlight: each sensor over time, and all sensors at the time of the peak."""
    reach = np.nanmax(np.abs(table["effect"].to_numpy()), initial=1e-9)
    scale = {"cmap": DIVERGING, "vmin": -reach, "vmax": reach}
    front_to_back = table.groupby("sensor")["y"].first().sort_values().index
    wide = table.pivot(index="sensor", columns="time", values=["effect", "p_fwe"]).loc[
        front_to_back
    ]
    times, rows, clear = wide["effect"].columns, np.arange(len(wide)), wide["p_fwe"] <= ALPHA
    over_time.pcolormesh(times, rows, wide["effect"], rasterized=True, **scale)
    if clear.any(axis=None) and min(clear.shape) > 1:
        over_time.contour(times, rows, clear.astype(float), [0.5], colors=DARK, linewidths=0.4)
    over_time.set(xlabel="Time (s)", ylabel="Sensors, from back to front", yticks=[])
    peak = table["time"][table["effect"].idxmax()]
    then = table[table["time"] == peak].sort_values("effect")
    x, y, z = then[[*"xyz"]].to_numpy().T
    z = z - z.min() - 0.2 * np.ptp(z)  # about the head's centre
    spread = np.arctan2(np.hypot(x, y), z) / np.maximum(np.hypot(x, y), 1e-9)
    edges = np.where(then["p_fwe"] <= ALPHA, DARK, GREY)
    size = min(120, 5000 / len(then))
    dots = from_above.scatter(
        x * spread, y * spread, size, then["effect"], edgecolors=edges, lw=0.6, **scale
    )
    from_above.set(aspect="equal", title=f"{peak:g} s", xticks=[], yticks=[], xlabel="L — R")
    from_above.spines[:].set_visible(False)
    add_colourbar(from_above, dots, "Score − chance")
