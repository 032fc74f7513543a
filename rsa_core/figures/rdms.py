"""Pictures of RDMs."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from rsa_core.base import Array, InputError, checked, codes, distinct, match
from rsa_core.figures.labelling import add_colourbar, name_ticks
from rsa_core.figures.looks import looks
from rsa_core.figures.style import SMALLEST, axes, shortened, styled, wrapped
from rsa_core.rdms import RDMs, mean_rdm

MOST_CONDITIONS = 600  # beyond this, a picture takes an even sample of them
MOST_CATEGORIES = 32  # that get colours
MOST_NAMES = 30  # of conditions, beside categories
ICONS_IN_A_ROW, MOST_ICON_ROWS = 24, 4
Categories = Mapping[str, str] | None
Icons = Mapping[str, Array] | None  # square RGB images of one size, by condition


def arranged(rdms: RDMs, categories: Categories) -> tuple[RDMs, list[str]]:
    """The mean RDM with its conditions grouped by category, and each one's category."""
    conditions, groups = rdms.conditions, [""] * len(rdms.conditions)
    if categories:
        labels = list(categories)
        rows = sorted(match(conditions, labels, "The table of categories"))
        rank = codes([categories[labels[row]] for row in rows])
        rows = [rows[i] for i in np.argsort(rank, kind="stable")]
        conditions, groups = [labels[r] for r in rows], [categories[labels[r]] for r in rows]
    step = ceil(len(conditions) / MOST_CONDITIONS)
    kept = rdms.reindex(conditions[::step])
    name = rdms.names[0] if len(rdms) == 1 else f"Mean of {len(rdms)} RDMs"
    return RDMs(mean_rdm(kept.values), kept.conditions, [name]), groups[::step]


@styled()
@checked
def plot_rdm(
    rdms: RDMs,
    ax: Axes | None = None,
    *,
    ranked: bool = False,
    categories: Categories = None,
    icons: Icons = None,
) -> Axes:
    """The mean RDM as a heat map, raw or `ranked`. The diagonal and missing pairs are blank."""
    check_icons(icons)
    ax, (rdm, groups) = axes(ax, 4.6, 4), arranged(rdms, categories)
    if ranked and (known := np.isfinite(rdm.values[0])).any():
        _, which, counts = np.unique(rdm.values[0, known], return_inverse=True, return_counts=True)
        rdm.values[0, known] = (100 * (np.cumsum(counts) - counts / 2) / known.sum())[which]
    square, n = rdm.square()[0], len(groups)
    np.fill_diagonal(square, np.nan)
    limits = {"vmin": 0, "vmax": 100} if ranked else {}
    image = ax.imshow(square, cmap="viridis", interpolation="nearest", **limits)
    ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xticks=[], yticks=[])
    ax.set_title(wrapped(rdm.names[0]))
    banded = bool(categories) and len(set(groups)) <= MOST_CATEGORIES
    if n <= MOST_NAMES or not banded:
        for axis in [ax.yaxis] if banded else [ax.xaxis, ax.yaxis]:
            name_ticks(axis, range(n), rdm.conditions, SMALLEST)
    if icons:
        _icon_column(ax, [icons.get(condition) for condition in rdm.conditions])
    if banded:
        _bands(ax, groups)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    add_colourbar(ax, image, "Percentile" if ranked else "Dissimilarity")
    return ax


def category_colours(names: Sequence[str]) -> list[Any]:
    """Those that were chosen, and else a palette with enough for all."""
    palette = [*colormaps["tab20"].colors[::2], *colormaps["tab20"].colors[1::2]]
    palette += colormaps["tab20b"].colors[::2] + colormaps["Dark2"].colors[:2]
    return [looks().colours.get(name, colour) for name, colour in zip(names, palette, strict=False)]


def _bands(ax: Axes, groups: Sequence[str]) -> None:
    """Each category's colour along the right and the lower edge, with their legend."""
    n, names, sizes = len(groups), distinct(groups), np.bincount(codes(groups))
    start, thick = n - 0.5 + 0.01 * n, 0.035 * n
    middles, colours = np.cumsum(sizes) - sizes / 2 - 0.5, category_colours(names)
    ax.barh(middles, thick, sizes, start, color=colours)
    ax.bar(middles, thick, sizes, start, color=colours)
    for name, colour in zip(names, colours, strict=True):
        ax.plot([], [], "s", color=colour, label=f" {shortened(name, 40)}")
    ax.set(
        xlim=(ax.get_xlim()[0], start + thick),
        ylim=(max(start + thick, *ax.get_ylim()), min(ax.get_ylim())),
    )
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)


def check_icons(icons: Icons) -> None:
    shapes = {icon.shape for icon in (icons or {}).values()}
    if len(shapes) > 1 or any(shape != (*shape[:1], *shape[:1], 3) for shape in shapes):
        raise InputError("The icons must be square RGB images of one size.")


def _icon_column(ax: Axes, icons: Sequence[Array | None]) -> None:
    """Icons in place of the rows' labels, staggered so that each can be larger than a row."""
    n, size = len(icons), next((len(icon) for icon in icons if icon is not None), 1)
    span = ceil(n / ICONS_IN_A_ROW)  # the rows that an icon is high
    step = ceil(span / MOST_ICON_ROWS)
    columns = ceil(span / step)
    span = columns * step
    strip = np.full((ceil((n + span) * size / span), columns * size, 3), 255, np.uint8)
    for i, icon in enumerate(icons[::step]):
        if icon is not None:
            top, left = i * step * size // span, (i % columns) * size
            strip[top : top + size, left : left + size] = icon
    strip = strip[: (n + span - 1) * size // span]
    left, high, low = -1 - columns * span, -span / 2, n - 1 + span / 2
    ax.imshow(strip, extent=(left + 0.3, -0.7, low, high), interpolation="antialiased")
    ax.set(xlim=(left, n - 0.5), ylim=(low, high), yticks=[])
