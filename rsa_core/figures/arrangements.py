"""Conditions arranged by their distances: in a plane, and in a tree."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from rsa_core.base import Array, checked, distinct
from rsa_core.figures.labelling import PointLabels, name_ticks, square_view
from rsa_core.figures.rdms import (
    MOST_CATEGORIES,
    Categories,
    Icons,
    arranged,
    category_colours,
    check_icons,
)
from rsa_core.figures.style import DARK, add_legend, axes, look, shortened, styled, wrapped
from rsa_core.geometry.features import classical_scaling
from rsa_core.rdms import RDMs

MOST_NAMES, MOST_ICONS = 30, 200


def mds(distances: Array) -> Array:
    """Points (K, 2) that fit square distances: classical scaling, then stress majorisation."""
    places = classical_scaling(distances**2)[:, :-3:-1]
    for _ in range(50):
        in_plane = np.hypot(*(axis[:, None] - axis for axis in places.T))
        ratios = distances / np.where(in_plane > 0, in_plane, np.inf)
        places = (ratios.sum(axis=1)[:, None] * places - ratios @ places) / len(places)
    return places


@styled()
@checked
def plot_mds(
    rdms: RDMs, ax: Axes | None = None, *, categories: Categories = None, icons: Icons = None
) -> Axes:
    """Conditions in a plane, at the roots of the mean dissimilarities as nearly as can be."""
    check_icons(icons)
    ax, (rdm, groups) = axes(ax, 4.6, 4), _measured(rdms, categories)
    places, n = mds(np.sqrt(rdm.square()[0])), len(groups)
    places -= (places.max(axis=0) + places.min(axis=0)) / 2
    places /= np.abs(places).max() or 1
    icons = icons if n <= MOST_ICONS else None
    named = n <= MOST_NAMES and not icons
    square_view(ax, 1.3 if named else 1.15)
    half = min(0.13, 0.75 / n**0.5)
    _by_category(ax, places - [0, half] if icons else places, groups, 4 if n <= 100 else 2.5)
    if named:
        PointLabels(ax, places, rdm.conditions)
    for condition, (x, y) in zip(rdm.conditions, places, strict=True):
        if icons and condition in icons:
            ax.imshow(icons[condition], extent=(x - half, x + half, y - half, y + half), zorder=1)
    ax.set_title(wrapped(rdm.names[0]))
    return ax


@styled()
@checked
def plot_dendrogram(rdms: RDMs, ax: Axes | None = None, *, categories: Categories = None) -> Axes:
    """Conditions clustered by the average linkage of the mean dissimilarities."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    ax, (rdm, groups) = axes(ax, 4.6, 4), _measured(rdms, categories)
    tree, n = linkage(rdm.values[0], "average"), len(groups)
    leaves = leaves_list(tree)
    nodes, branches = [(0.0, float(row)) for row in np.argsort(leaves)], []
    for a, b, height in tree[:, :3]:
        (xa, ya), (xb, yb) = nodes[int(a)], nodes[int(b)]
        branches.append([(xa, ya), (height, ya), (height, yb), (xb, yb)])
        nodes.append((height, (ya + yb) / 2))
    ax.add_collection(LineCollection(branches, colors=DARK, linewidths=0.7 if n <= 100 else 0.3))
    _by_category(ax, np.array(nodes[:n]), groups, 3.5 if n <= 100 else 2)
    name_ticks(ax.yaxis, range(n), [rdm.conditions[i] for i in leaves])
    ax.set(ylim=(n, -1), xlabel="Dissimilarity", title=wrapped(rdm.names[0]))
    ax.locator_params(axis="x", nbins=4)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def _measured(rdms: RDMs, categories: Categories) -> tuple[RDMs, list[str]]:
    """Conditions that have distances, with negative ones at 0 and missing ones at the mean."""
    rdm, groups = arranged(rdms, categories)
    kept = np.isfinite(rdm.square()[0]).sum(axis=0) > 1
    if kept.sum() > 1:
        rdm = rdm.reindex(np.array(rdm.conditions)[kept].tolist())
        groups = np.array(groups)[kept].tolist()
    known = rdm.values[np.isfinite(rdm.values)]
    rdm.values = np.nan_to_num(rdm.values, nan=known.mean() if len(known) else 0).clip(0)
    return rdm, groups


def _by_category(ax: Axes, places: Array, groups: list[str], size: float) -> None:
    groups = groups if len(set(groups)) <= MOST_CATEGORIES else [""] * len(groups)
    colours = category_colours(distinct(groups))
    for i, name in enumerate(distinct(groups)):
        points = places[np.array(groups) == name]
        style = look(i) | {"color": colours[i]}
        ax.plot(*points.T, ls="", ms=size, mew=0, label=f" {shortened(name, 40)}", **style)
    if any(groups):
        add_legend(ax)
