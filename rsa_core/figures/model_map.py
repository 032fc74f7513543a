"""The model map: the data at the centre, and each model at the distance that its score gives."""

from contextlib import suppress
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Wedge

from rsa_core.base import Array, InputError, check_choice, checked
from rsa_core.base.options import ALPHA
from rsa_core.figures.comparison import of_region, ranked
from rsa_core.figures.labelling import PointLabels, square_view
from rsa_core.figures.looks import looks
from rsa_core.figures.style import DARK, GREY, axes, styled, wrapped
from rsa_core.inference.comparison import by_pairs, compare
from rsa_core.inference.model_sets import ModelSet
from rsa_core.inference.models import Models
from rsa_core.inference.results import Evaluation
from rsa_core.rdms import RDMs, mean_rdm

ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)


def radius(score: Array | float) -> Array:
    """The distance between two vectors of unit length whose cosine is `score`."""
    return np.sqrt(2 * np.maximum(1 - np.asarray(score), 0))


def arrange(radii: Array, distances: Array) -> Array:
    """Places (models, 2) at these radii, the first straight up, that best keep the distances."""
    circle = np.column_stack([np.sin(ANGLES), np.cos(ANGLES)])
    rng, best = np.random.default_rng(0), (np.inf, np.zeros(0))
    for _ in range(6):
        places = radii[:, None] * circle[[0, *rng.integers(len(circle), size=len(radii) - 1)]]
        for i in [*range(1, len(radii))] * 8:  # each model in turn goes to its best angle
            gaps = np.linalg.norm(radii[i] * circle[:, None] - np.delete(places, i, 0), axis=2)
            errors = ((gaps - np.delete(distances[i], i)) ** 2).sum(axis=1)
            places[i] = radii[i] * circle[errors.argmin()]
        stress = np.sum((np.linalg.norm(places[:, None] - places, axis=2) - distances) ** 2)
        best = min(best, (stress, places), key=lambda found: found[0])
    return best[1]


@styled()
@checked
def plot_model_map(
    result: Evaluation, models: Models, ax: Axes | None = None, *, roi: str | None = None
) -> Axes:
    """Each model at the radius √(2 − 2 × score), with similar ones near each other.

    The noise ceiling is a ring, and the dotted circle a score of 0. Models above chance are filled.
    """
    table = ranked(result, roi)
    rdms = _fitted(result, models, roi)
    for name in table["model"]:
        check_choice("model", name, rdms.names)
    rdms = rdms[[rdms.names.index(name) for name in table["model"]]]
    comparator = str(result.info.get("comparator", "pearson"))
    # Without ties broken at random, a model is at no distance from itself.
    comparator = {"rho_a": "spearman", "tau_a": "tau_b"}.get(comparator, comparator)
    similar, varying = np.eye(len(rdms)), np.flatnonzero(np.nanstd(rdms.values, axis=1) > 0)
    sets = [varying[rows] for rows in by_pairs(np.isfinite(rdms.values[varying]))]
    for first, second in product(sets, sets):
        with suppress(InputError):  # models that share no pairs count as unrelated
            similar[np.ix_(first, second)] = compare(rdms[first], rdms[second], comparator)
    radii = radius(table["score"].to_numpy())
    places, ax = arrange(radii, radius(similar)), axes(ax, 4, 4)
    lower, upper = table[["ceiling_lower", "ceiling_upper"]].iloc[0]
    square_view(ax, 1.2 * float(np.nanmax([*radii, radius(lower), 0.1])))
    if lower < 1:
        outer, width = float(radius(lower)), float(radius(lower) - radius(upper))
        ax.add_patch(Wedge((0, 0), outer, 0, 360, width=width, color=GREY, alpha=0.6, lw=0))
    if ax.get_xlim()[1] > 2**0.5:
        ax.add_patch(Circle((0, 0), 2**0.5, fill=False, color=GREY, ls=":"))
    for place in places:
        ax.plot([0, place[0]], [0, place[1]], color=GREY, lw=0.5, zorder=1)
    listed = of_region(result.models, roi)["model"].tolist()
    colours = [looks().colour(name, listed.index(name)) for name in table["model"]]
    fill = np.where(table["p_chance_corrected"] < ALPHA, colours, "white").tolist()
    ax.scatter(*places.T, 24, fill, edgecolors=colours, zorder=3, label="Models")
    ax.plot(0, 0, "*", color=DARK, ms=8, mew=0)
    PointLabels(ax, np.vstack([places, [0, 0]]), [*table["model"], "Data"])
    ax.set_title(wrapped(roi or ""))
    return ax


def _fitted(result: Evaluation, models: Models, roi: str | None) -> RDMs:
    """One RDM for each model: with its fitted weights, or the mean of its subjects'."""
    subjects = of_region(result.subjects, roi)["subject"].unique().tolist()
    model_set = ModelSet.of(models, result.conditions, subjects)
    weights, values = of_region(result.weights, roi), []
    for name, rows in zip(model_set.names, model_set.rows, strict=True):
        fitted = weights["weight"][weights["model"] == name].to_numpy(float)
        parts = model_set.rdms.values[rows]
        values.append(fitted @ parts if len(fitted) else mean_rdm(parts))
    return RDMs(values, model_set.rdms.conditions, model_set.names)
