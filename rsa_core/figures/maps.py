"""Maps on slices and surfaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure

from rsa_core.base import Array, InputError, checked
from rsa_core.base.options import ALPHA
from rsa_core.figures.labelling import add_colourbar
from rsa_core.figures.layout import panels
from rsa_core.figures.looks import looks
from rsa_core.figures.style import (
    COLOURS,
    DARK,
    DIVERGING,
    SMALL,
    add_legend,
    axes,
    shortened,
    styled,
    wrapped,
)
from rsa_core.figures.views import Scene, Shown, View, mni_template
from rsa_core.io.images import Scan
from rsa_core.io.mesh_files import read_meshes
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.grids import Volume

GAP, LEAST_SIDE = 12, 150  # pixels: between views, and of the room for one


def scene_of(mask: Brain, surfaces: Any, anatomy: Any) -> Scene:
    """`anatomy` is an image, "mni" or None."""
    if isinstance(anatomy, str) and anatomy == "mni":
        anatomy = mni_template()
    elif anatomy is not None and not isinstance(anatomy, Volume):
        anatomy = dict(Scan(anatomy).values().parts())[VOLUME]
    return Scene(mask, read_meshes(surfaces, mask), anatomy)


def map_values(image: Any, volume: int = 0) -> Brain:
    scan = Scan(image)
    if volume >= scan.n_volumes:
        raise InputError(f"{scan.name} has no volume {volume}. They count from 0.")
    return scan.whole.spread(scan.series(scan.whole, np.array([volume]))[:, 0])


@styled()
@checked
def plot_map(
    maps: Any, ax: Axes | None = None, *, volume: int = 0, surfaces: Any = None, anatomy: Any = None
) -> Axes:
    """A group map's effect with its significant places outlined, or one volume of any image.

    Slices go through the peak, over `anatomy` (an image, or "mni"), with the right on the right.
    """
    group = hasattr(maps, "peaks") and hasattr(maps, "maps")
    values = map_values(maps.maps["effect"] if group else maps, volume)
    if np.isnan(values.data).all():
        raise InputError("The map has no values, so there is nothing to plot.")
    marked = significant(map_values(maps.maps["logpfwe"]).data) if group else None
    scene = scene_of(values.holding(np.isfinite(values.data)), surfaces, anatomy)
    shown = Shown(values.data, marked, scene.site_at(maps.peaks.iloc[0]) if group else None)
    return draw_map(scene, shown, axes(ax, 7, 2.4), "Effect" if group else "Value")


@styled()
@checked
def plot_atlas(
    values: Mapping[int, float],
    atlas: Any,
    ax: Axes | None = None,
    *,
    surfaces: Any = None,
    anatomy: Any = None,
) -> Axes:
    """A value for each parcel of an atlas image, by the parcel's number."""
    numbers = map_values(atlas)
    labels, which = np.unique(np.nan_to_num(numbers.data).round(), return_inverse=True)
    painted = np.array([values.get(int(label), np.nan) for label in labels])[which]
    if np.isnan(painted).all():
        raise InputError("No value belongs to a parcel of the atlas. Give them by its numbers.")
    scene = scene_of(numbers.holding(np.isfinite(painted)), surfaces, anatomy)
    return draw_map(scene, Shown(painted), axes(ax, 7, 2.4), "Value")


def significant(logp: Array) -> Array:
    return logp >= -np.log10(ALPHA) - 1e-6


def draw_maps(scene: Scene, maps: Mapping[str, Shown], label: str) -> Figure:
    """A panel for each named map."""
    wide = len(scene.surfaces) > 2
    figure, map_axes = panels(len(maps), 1 if wide else 2, 7 if wide else 4.6, 1.8 if wide else 1.5)
    for (name, shown), ax in zip(maps.items(), map_axes, strict=True):
        draw_map(scene, shown, ax, label, name)
    return figure


def draw_map(scene: Scene, shown: Shown, ax: Axes, label: str, title: str = "") -> Axes:
    """Values at a scene's sites. Where some are marked, the others fade."""
    if shown.classes:
        return _draw_classes(scene, shown, ax, title)
    values, marked = shown.values, shown.marked
    limit = np.nanmax(np.abs(values), initial=1e-30)
    colours = ScalarMappable(Normalize(-limit, limit), DIVERGING)
    sites, grey = _side_by_side(scene.views(shown.interest()), ax)
    pixels = np.append(values, np.nan)[sites]
    inside = np.append(marked, False)[sites] if marked is not None else np.isfinite(pixels)
    strength = np.where(inside, 1, np.nan_to_num(0.6 * np.abs(pixels) / limit))
    _paint(ax, grey, colours.to_rgba(pixels)[..., :3], strength, bool(scene.surfaces))
    if marked is not None and inside.any():
        ax.contour(inside, [0.5], colors=DARK, linewidths=0.6)
    ax.set_title(wrapped(title, 40))
    add_colourbar(ax, colours, label)
    return ax


def _draw_classes(scene: Scene, shown: Shown, ax: Axes, title: str) -> Axes:
    numbers, n = np.nan_to_num(shown.values).round().astype(int) - 1, len(shown.classes)
    own = [looks().colour(name, i) for i, name in enumerate(shown.classes)]
    colours = own if len(set(own)) == n else colormaps["turbo"](np.linspace(0, 1, n))
    palette = np.array(list(map(to_rgb, colours)))
    sites, grey = _side_by_side(scene.views(scene.centrality(numbers >= 0)), ax)
    pixels = np.append(numbers, -1)[sites]
    _paint(ax, grey, palette[pixels], 1.0 * (pixels >= 0), bool(scene.surfaces))
    for name, colour in zip(shown.classes, palette, strict=True):
        ax.plot([], [], "s", color=colour, label=f" {shortened(name)}")
    ax.set_title(wrapped(title, 50))
    add_legend(ax)
    return ax


def draw_regions(scene: Scene, numbers: Array, covered: Array, ax: Axes, title: str) -> None:
    """Regions, numbered from 0 with −1 for none, in colours that repeat; black if not `covered`."""
    interest, off = scene.centrality(numbers >= 0), (numbers >= 0) & ~covered
    if off.sum() > 0.1 * np.sum(numbers >= 0):  # then the slices must not miss that part
        interest[~off] = np.nan
    sites, grey = _side_by_side(scene.views(interest), ax)
    region, palette = np.append(numbers, -1)[sites], np.array(list(map(to_rgb, COLOURS[:-1])))
    black = np.append(off, False)[sites]
    colours = palette[region % len(palette)] * ~black[..., None]
    _paint(ax, grey, colours, np.where(black, 1, 0.65 * (region >= 0)), False)
    ax.set_title(wrapped(title, 50))


def _side_by_side(views: list[View], ax: Axes) -> tuple[Array, Array]:
    height = max(LEAST_SIDE, *(len(view.sites) for view in views))
    widths = [max(view.sites.shape[1], LEAST_SIDE) + GAP for view in views]
    sites, grey = np.full((height, sum(widths)), -1), np.ones((height, sum(widths)))
    centres = np.cumsum(widths) - np.array(widths) // 2
    for view, centre in zip(views, centres, strict=True):
        (rows, columns), middle = view.sites.shape, height // 2
        place = np.s_[middle - rows // 2 :, centre - columns // 2 :]
        sites[place][:rows, :columns], grey[place][:rows, :columns] = view.sites, view.grey
    ax.set_xticks(centres, [view.title for view in views], fontsize=SMALL)
    ax.set_yticks([])
    for view, centre in zip(views, centres, strict=True):
        if view.title[0] in "yz":  # such a slice runs from left to right
            for side, letter in ((-1, "L"), (1, "R")):
                x = centre + side * max(view.sites.shape[1], LEAST_SIDE) * 0.4
                ax.text(x, height, letter, size=SMALL, ha="center", va="top", in_layout=False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return sites, grey


def _paint(ax: Axes, grey: Array, colours: Array, strength: Array, shaded: bool) -> None:
    grey, strength = grey[..., None], strength[..., None]
    colours = colours * (0.45 + 0.55 * grey) if shaded else colours
    ax.imshow(np.uint8(255 * (grey + strength * (colours - grey))), origin="lower")
