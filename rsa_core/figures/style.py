"""What all figures share."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

import matplotlib
from matplotlib.axes import Axes

from rsa_core.figures.looks import COLOURS, named

MARKERS = "osD^vP*Xph<>"
BLUE, RED, GREY, DARK = COLOURS[0], COLOURS[1], "#BBBBBB", COLOURS[-1]
DIVERGING = "RdBu_r"
DPI = 150
SMALL, SMALLEST = 7, 6  # sizes of text, in points
STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # or each drawing would measure all ticks to place it
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "text.parse_math": False,  # a label such as a$b$ is text
    "svg.fonttype": "none",
    "svg.hashsalt": "rsaflow",
    "pdf.fonttype": 42,
    "savefig.dpi": DPI,
}


@contextmanager
def styled() -> Iterator[None]:
    """rsaflow's style. A figure that is saved within it keeps its text editable."""
    with matplotlib.rc_context(STYLE):
        yield


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The given Axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def look(i: int) -> dict[str, str]:
    """The colour and marker of the ith group."""
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


def add_legend(ax: Axes) -> None:
    """A legend to the right of the Axes. Labels need a space in front, or "_a" would be hidden."""
    n = len(ax.get_legend_handles_labels()[0])
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), ncols=ceil(n / 16), borderaxespad=0)


def wrapped(label: str, width: int = 32) -> str:
    return textwrap.fill(shortened(label, 2 * width), width)


def shortened(label: str, width: int = 26) -> str:
    half, label = width // 2, "".join(mark if mark.isprintable() else " " for mark in named(label))
    return label if len(label) <= width else f"{label[:half]}…{label[1 - half :]}"
