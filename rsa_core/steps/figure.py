"""Results, to one figure as PNG and SVG."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import validate_call

from rsa_core.errors import counted
from rsa_core.figures.maps import plot_maps
from rsa_core.figures.rdms import plot_rdms
from rsa_core.figures.style import styled
from rsa_core.io.files import atomic, read_json, sidecar_of, write_sidecar
from rsa_core.io.images import open_image
from rsa_core.io.model_files import read_model
from rsa_core.io.rdm_files import read_group
from rsa_core.labels import find
from rsa_core.rdms import RDMs, mean_rdm
from rsa_core.regions.grids import Volume
from rsa_core.settings import Model

MOST_PANELS = 12


def run(kind: str, data: dict[str, Any], sources: list[Path], out: Path) -> None:
    with styled():
        figure, caption = validate_call(FIGURES[kind])(**data)
        for path in (out.with_suffix(".svg"), out):
            with atomic(path) as temporary:
                figure.savefig(temporary, metadata={"Date": None})
    write_sidecar(out, {"caption": caption}, sources, [])


def _first(n: int, noun: str) -> str:
    return f" The first {MOST_PANELS} of {n} {noun} are shown." if n > MOST_PANELS else ""


def _rdms(rdms: dict[str, dict[str, Path]], models: dict[str, Model]) -> tuple[Figure, str]:
    regions, model_rdms = read_group(rdms), [read_model(*entry) for entry in models.items()]
    shown = list(regions.items())[:MOST_PANELS]
    means = [RDMs(mean_rdm(group.values), group.conditions, [roi]) for roi, group in shown]
    conditions = RDMs.concatenate(means).conditions
    if model_rdms:  # the first model's table gives the order that means most to its author
        found = find(conditions, model_rdms[0].conditions)
        conditions = [conditions[i] for i in np.argsort([i or 0 for i in found], kind="stable")]
    parts = [part.reindex(conditions) for part in means + model_rdms[:MOST_PANELS]]
    names = [roi for roi, _ in shown] + [f"Model: {name}" for name in list(models)[:MOST_PANELS]]
    caption = "Each region's RDM, averaged over subjects" + (", and the models." if models else ".")
    caption += _first(len(regions), "regions") + _first(len(models), "models")
    return plot_rdms(RDMs.concatenate(parts, names)), caption


def _models(tables: dict[str, Path]) -> tuple[Figure, str]:
    from rsa_core.figures.comparison import plot_comparisons  # these two load pandas
    from rsa_core.io.results import read_result

    models, subjects = read_result(tables["models"]), read_result(tables["subjects"])
    comparator = read_json(sidecar_of(tables["models"]))["Settings"]["comparator"]
    regions = models["roi"].unique()
    shown = models[models["roi"].isin(regions[:MOST_PANELS])]
    caption = "How well each model predicts the subjects' RDMs." + _first(len(regions), "regions")
    return plot_comparisons(shown, subjects, comparator), caption


def _maps(maps: dict[str, dict[str, Path]], shared_space: bool) -> tuple[Figure, str]:
    subject, first = next(iter(maps.items()))
    grids = [open_image(next(iter(files.values()))) for files in maps.values()]
    shared = shared_space and all(
        np.allclose(g.affine, grids[0].affine, atol=1e-3) and g.shape == grids[0].shape
        for g in grids
    )
    group = list(maps.values()) if shared else [first]
    means = {}
    for model in list(first)[:MOST_PANELS]:
        total = sum(open_image(files[model]).get_fdata() for files in group)
        means[model] = Volume(np.asarray(total) / len(group), grids[0].affine)
    caption = f"Searchlight scores of sub-{subject}"
    if len(group) > 1:
        caption = f"Mean searchlight scores, where all {counted(len(group), 'subject')} have data"
    caption += ", on slices through each peak. These maps are not tests."
    if len(group) < len(maps):
        caption += " The subjects share no grid in a template space, so they are not averaged."
    return plot_maps(means), caption + _first(len(first), "models")


FIGURES: dict[str, Callable[..., tuple[Figure, str]]] = {
    "rdms": _rdms,
    "models": _models,
    "maps": _maps,
}
