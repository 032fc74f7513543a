"""Figures of several panels, each kept inside a cell of its own with all its labels."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpec

from rsa_core.figures.looks import looks
from rsa_core.figures.style import DPI, SMALL

PAD = 0.06 * DPI
SQUEEZED = 0.72  # the least share of its width that a panel may get beside others


def page_width() -> float:
    """In inches."""
    return looks().width_mm / 25.4


def across(width: float, most: int) -> int:
    """How many panels that want this width fit side by side."""
    return max(1, min(most, int(page_width() / (SQUEEZED * width))))


def sheet(widths: Sequence[float], heights: Sequence[float]) -> tuple[Figure, GridSpec]:
    """A figure with columns and rows of these sizes in inches, but no wider than was chosen."""
    figure = Figure((min(sum(widths), page_width()), sum(heights)), DPI)
    FigureCanvasAgg(figure)
    edges = {"left": 0, "right": 1, "top": 1, "bottom": 0}
    sizes = {"width_ratios": widths, "height_ratios": heights, "wspace": 0, "hspace": 0}
    return figure, figure.add_gridspec(len(heights), len(widths), **edges, **sizes)


def panels(
    n: int, columns: int, width: float, height: float, square: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure of `n` panels of about this size in inches, in as many of the `columns` as fit.

    A panel that is `square` loses in height what it loses in width.
    """
    columns = across(width, min(n, columns))
    if square:
        height -= max(0, width - page_width() / columns)
    figure, grid = sheet([width] * columns, [height] * ceil(n / columns))
    return figure, [figure.add_subplot(grid[i]) for i in range(n)]


def share_scale(axes: Iterable[Axes], axis: str) -> None:
    """Give panels the same limits on their "x" or "y" axis."""
    axes = list(axes)
    ends = [end for ax in axes for end in getattr(ax, f"get_{axis}lim")()]
    for ax in axes:
        ax.set(**{f"{axis}lim": (min(ends), max(ends))})


def share_legend(figure: Figure) -> None:
    """Where the panels' legends agree, put one at the foot of the figure in their place."""
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    entries = [legend.axes.get_legend_handles_labels() for legend in legends]
    if len({tuple(labels) for _, labels in entries}) == 1:
        for legend in legends:
            legend.remove()
        foot_legend(figure, *entries[0])


def foot_legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """A legend below all panels, for which the figure grows."""
    if not labels:
        return
    width, height = figure.get_size_inches()
    renderer, font = figure.canvas.get_renderer(), FontProperties(size=SMALL)
    longest = max(renderer.get_text_width_height_descent(t, font, False)[0] for t in labels) / DPI
    rows = ceil(len(labels) / max(1, int(width / (longest + 0.5))))
    foot = 0.12 + 0.15 * rows
    figure.set_figheight(height + foot)
    figure.axes[0].get_gridspec().update(bottom=foot / (height + foot))
    figure.legend(handles, labels, loc="lower center", ncols=ceil(len(labels) / rows))


def fit(figure: Figure) -> None:
    """Shrink each Axes until its labels fit its cell. Rows and columns stay aligned."""
    size = np.tile(figure.bbox.size, 2)
    places = [ax.get_subplotspec().get_position(figure) for ax in figure.axes]
    cells = np.array([place.extents for place in places]) * size
    margins, inwards = np.zeros_like(cells), np.array([1, 1, -1, -1])
    spans = [cells[:, axis::2].round() for axis in (0, 1)] * 2
    for _ in range(4):
        boxes = [ax.get_tightbbox() or ax.bbox for ax in figure.axes]
        excess = (cells - [box.extents for box in boxes]) * inwards + PAD
        if excess.max() < PAD / 2:
            return
        # An Axes of fixed shape may not fill its place, and that slack counts too.
        slack = (np.array([ax.bbox.extents for ax in figure.axes]) - cells) * inwards
        margins = np.where(excess > 0, slack + excess, margins)
        for side, span in enumerate(spans):
            alike = (span[:, None] == span).all(axis=2)
            margins[:, side] = (alike * margins[:, side]).max(axis=1)
        corners = (cells + margins * inwards) / size
        for ax, (x0, y0, x1, y1) in zip(figure.axes, corners, strict=True):
            ax.set_position((x0, y0, max(x1 - x0, 0.01), max(y1 - y0, 0.01)))
