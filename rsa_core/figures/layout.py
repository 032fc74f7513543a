"""Figures of several panels, each kept inside a cell of its own with all its labels."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from rsa_core.figures.style import DPI

PAD = 0.06 * DPI


def sheet(
    widths: Sequence[float], heights: Sequence[float], foot: float = 0
) -> tuple[Figure, GridSpec]:
    """A figure with columns and rows of these sizes in inches, and room at its `foot`."""
    figure = Figure((sum(widths), sum(heights) + foot), DPI)
    FigureCanvasAgg(figure)
    edges = {"left": 0, "right": 1, "top": 1, "bottom": foot / figure.get_figheight()}
    sizes = {"width_ratios": widths, "height_ratios": heights, "wspace": 0, "hspace": 0}
    return figure, figure.add_gridspec(len(heights), len(widths), **edges, **sizes)


def panels(n: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `n` panels, each of this size in inches."""
    figure, grid = sheet([width] * min(n, columns), [height] * ceil(n / columns))
    return figure, [figure.add_subplot(grid[i]) for i in range(n)]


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
