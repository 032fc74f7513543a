"""Results, to one figure as PNG and SVG."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import validate_call

from rsa_core.figures.comparison import plot_comparisons
from rsa_core.figures.maps import plot_maps
from rsa_core.figures.rdms import plot_rdms
from rsa_core.figures.style import styled
from rsa_core.figures.timecourses import plot_timecourses
from rsa_core.io.files import atomic, read_json, sidecar_of, write_sidecar
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.io.images import Scan
from rsa_core.io.map_files import load_at_mask
from rsa_core.io.mesh_files import read_meshes
from rsa_core.io.rdm_files import read_group
from rsa_core.io.results import read_result
from rsa_core.labels import find
from rsa_core.rdms import RDMs, mean_rdm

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


def _rdms(
    rdms: dict[str, dict[str, Path]], hypotheses: Hypotheses, movies: bool
) -> tuple[Figure, str]:
    regions = _frames(rdms) if movies else read_group(rdms)
    models = {name: hypotheses.rdms(name) for name, m in hypotheses.models.items() if m.fixed}
    model_rdms = [RDMs(mean_rdm(own.values), own.conditions) for own in models.values()]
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


def _frames(rdms: dict[str, dict[str, Path]]) -> dict[str, RDMs]:
    """Six evenly spaced frames of each region's movies."""
    frames = {}
    for roi, files in rdms.items():
        by_time = read_group({roi: files})
        times = list(by_time)
        for i in np.linspace(0, len(times) - 1, 6).round().astype(int):
            frames[f"{roi} at {times[i]}"] = by_time[times[i]]
    return frames


def _models(tables: dict[str, Path]) -> tuple[Figure, str]:
    models, subjects = read_result(tables["models"]), read_result(tables["subjects"])
    comparator = read_json(sidecar_of(tables["models"]))["Settings"]["comparator"]
    regions = models["roi"].unique()
    shown = models[models["roi"].isin(regions[:MOST_PANELS])]
    caption = "How well each model predicts the subjects' RDMs." + _first(len(regions), "regions")
    return plot_comparisons(shown, subjects, comparator), caption


def _timecourses(tables: dict[str, Path], unit: str) -> tuple[Figure, str]:
    table = read_result(tables["timecourses"])
    comparator = read_json(sidecar_of(tables["timecourses"]))["Settings"]["comparator"]
    regions = table["roi"].unique()
    caption = (
        "Mean scores ± standard error. Squares mark the times above chance (corrected over time)."
    )
    shown = table[table["roi"].isin(regions[:MOST_PANELS])]
    return plot_timecourses(shown, comparator, unit), caption + _first(len(regions), "regions")


def _subject_maps(
    subject: str, cache: Path, models: list[str], surfaces: list[Path]
) -> tuple[Figure, str]:
    mask, (scores,) = load_at_mask(cache, "scores")
    maps = {name: (mask.spread(scores[:, i]), None) for i, name in enumerate(models[:MOST_PANELS])}
    caption = f"Searchlight scores of sub-{subject}. These maps are not tests."
    return plot_maps(maps, read_meshes(surfaces, mask), "Score"), caption + _first(
        len(models), "models"
    )


def _group_maps(maps: dict[str, dict[str, list[Path]]], surfaces: list[Path]) -> tuple[Figure, str]:
    shown = {}
    for name, files in list(maps.items())[:MOST_PANELS]:
        scans = [Scan(files[statistic]) for statistic in ("effect", "logpfwe")]
        effect, logp = (s.whole.spread(s.series(s.whole, np.array([0]))[:, 0]) for s in scans)
        shown[name] = effect, logp.data >= -np.log10(0.05) - 1e-6
    caption = (
        "Group searchlights: the mean of score − chance, of differences, and of distances. Places "
        "that are significant (corrected over each map) are outlined on slices, and in full colour "
        "on surfaces."
    )
    return plot_maps(shown, read_meshes(surfaces, effect), "Effect"), caption + _first(
        len(maps), "maps"
    )


FIGURES: dict[str, Callable[..., tuple[Figure, str]]] = {
    "rdms": _rdms,
    "models": _models,
    "timecourses": _timecourses,
    "subject_maps": _subject_maps,
    "group_maps": _group_maps,
}
