"""Colour bars, and names along an axis or beside points, placed so that none covers another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter, Locator

from rsa_core.base import Array, InputError, check_choice, listing
from rsa_core.figures.style import DARK, DIVERGING, SMALL, shortened

LINE = 1.12 * SMALL  # points


def name_ticks(
    axis: Any, places: Sequence[float], labels: Sequence[str], size: int = SMALL
) -> None:
    """Label as many of some rising places as there is room for."""
    names = dict(zip(places, map(shortened, labels), strict=True))
    axis.set_major_locator(_Spaced(places, LINE if size == SMALL else size))
    axis.set_major_formatter(_Names(names))
    axis.set_tick_params(labelsize=size, labelrotation=90 if axis.axis_name == "x" else 0)


class _Spaced(Locator):
    def __init__(self, places: Sequence[float], points: float) -> None:
        self.places, self.points = places, points

    def __call__(self) -> list[float]:
        ax, span = self.axis.axes, abs(np.diff(self.axis.get_view_interval())[0])
        pixels = ax.bbox.width if self.axis.axis_name == "x" else ax.bbox.height
        gap, kept = self.points * ax.figure.dpi / 72 * span / pixels, [self.places[0]]
        for place in self.places:
            if place - kept[-1] >= gap:
                kept.append(place)
        return kept


class _Names(Formatter):
    def __init__(self, names: dict[float, str]) -> None:
        self.names = names

    def __call__(self, place: float, position: int | None = None) -> str:
        return self.names.get(place, "")

    def format_ticks(self, places: Sequence[float]) -> list[str]:
        for tick in self.axis.get_major_ticks(len(places)):
            tick.label1.set_parse_math(False)
        return list(map(self, places))


def add_colourbar(ax: Axes, colours: Any, label: str) -> Any:
    width = 0.1 * ax.figure.dpi / ax.bbox.width
    bar = ax.figure.colorbar(colours, cax=ax.inset_axes((1.03, 0.1, width, 0.8)))
    bar.set_label(label, fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL, length=2)
    bar.ax.locator_params(nbins=4)
    bar.ax.yaxis.get_offset_text().set(size=SMALL, ha="left")
    bar.outline.set_visible(False)
    return bar


def check_columns(table: Any, labels: Sequence[str], numbers: Sequence[str]) -> None:
    """That a table to plot has rows, and these columns of labels and of numbers."""
    for name in (*labels, *numbers):
        check_choice("column", name, map(str, table.columns))
    if table.empty or any(table[name].to_numpy().dtype.kind not in "biuf" for name in numbers):
        raise InputError(f"The table needs rows, with numbers in {listing(numbers)}.")


def heat_map(ax: Axes, table: Any, label: str, limit: float | None) -> None:
    """A data frame with its rows and columns named. With a `limit`, colours diverge from 0."""
    colours = {} if limit is None else {"cmap": DIVERGING, "vmin": -limit, "vmax": limit}
    image = ax.imshow(table.to_numpy(float), aspect="auto", interpolation="nearest", **colours)
    for axis, names in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        name_ticks(axis, range(len(names)), list(map(str, names)))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    add_colourbar(ax, image, label)


def square_view(ax: Axes, reach: float) -> None:
    """Show ±`reach` at equal scale, without axes."""
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


class PointLabels(Artist):
    """Puts each label in the nearest free spot of a `square_view`, with a line if that is far."""

    def __init__(self, ax: Axes, places: Array, labels: Sequence[str]) -> None:
        super().__init__()
        style = {"ha": "center", "va": "center", "size": SMALL, "in_layout": False}
        self.texts = [ax.text(0, 0, shortened(label, 22), **style) for label in labels]
        (self.lines,) = ax.plot([], [], color=DARK, lw=0.3, alpha=0.6, zorder=1)
        self.places, self.scale = places, 0.0
        self.set(zorder=-1, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        unit = renderer.points_to_pixels(1)
        reach = self.axes.bbox.width / 2 / unit
        if abs((scale := reach / self.axes.get_xlim()[1]) - self.scale) < 1e-3 * scale:
            return
        self.scale, steps, lines = scale, np.arange(-reach, reach, 2.0), []
        x, y = steps[None], steps[:, None]
        boxes = [(*place, 3.0, 3.0) for place in self.places * scale]  # centres, and half sizes
        for place, text in zip(self.places * scale, self.texts, strict=True):
            w, h = text.get_window_extent(renderer).width / unit / 2 + 1, LINE / 2 + 0.5
            gaps = np.hypot((abs(x - place[0]) - w).clip(0), (abs(y - place[1]) - h).clip(0))
            outside = (abs(x) + w > reach) | (abs(y) + h > reach)
            cost = gaps + 0.1 * abs(y - place[1]) + 1e4 * outside
            for bx, by, bw, bh in boxes:
                cost[np.ix_(abs(steps - by) < h + bh, abs(steps - bx) < w + bw)] += 1e4
            best = np.unravel_index(cost.argmin(), cost.shape)
            spot = steps[list(best[::-1])]
            boxes.append((spot[0], spot[1], w, h))
            text.set_position(spot / scale)
            if gaps[best] > 5.5:
                lines += [place, np.clip(place, spot - [w, h], spot + [w, h]), np.full(2, np.nan)]  # noqa: RUF005
        self.lines.set_data(*np.reshape(lines, (-1, 2)).T / scale)
