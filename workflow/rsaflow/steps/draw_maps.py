"""Searchlights and an atlas's scores, to figures on the brain and the data of the viewer."""

from pathlib import Path

import numpy as np

from rsa_core.base.options import ALPHA
from rsa_core.figures.maps import draw_maps, map_values, scene_of, significant
from rsa_core.figures.viewer import Tested, viewer_data
from rsa_core.figures.views import Shown
from rsa_core.io.files import as_json
from rsaflow.config.sections import Surfaces
from rsaflow.store.figure_files import FigureFiles, shown
from rsaflow.store.layout import safe
from rsaflow.store.maps import DrawnMap
from rsaflow.store.masks import load_at_mask
from rsaflow.store.pattern_store import mask_of
from rsaflow.store.tables import read_result
from rsaflow.study.region_files import RoiEntry, painted, read_regions

MOST_IN_VIEWER = 40
Look = tuple[Surfaces, str | Path | None]  # the meshes, and the template to draw on


def run(files: FigureFiles, maps: dict[str, DrawnMap], subject: str, look: Look) -> None:
    """A map without a test is that of `subject`."""
    tested = [name for name in maps if maps[name].peaks]
    effects = {name: map_values(map.effect) for name, map in maps.items()}
    known = np.any([np.isfinite(effect.data) for effect in effects.values()], axis=0)
    scene = scene_of(next(iter(effects.values())).holding(known), *look)
    read = {
        name: Shown(effect.data, classes=maps[name].classes) for name, effect in effects.items()
    }
    tests = {}
    for name in tested:
        t, logp, peaks = maps[name].t, maps[name].logp, maps[name].peaks
        assert peaks
        tests[name] = test = Tested(map_values(t).data, map_values(logp).data, read_result(peaks))
        peak = scene.site_at(test.peaks.iloc[0])
        read[name] = Shown(effects[name].data, significant(test.logp), peak)
    worth = map(_worth, read.values())
    why = "with the most significant places" if tested else "with the highest scores"
    names, rest = shown(list(read), worth, "maps", why)
    caption = (
        f"Maps of sub-{subject}. These maps are not tests."
        if not tested
        else "Group maps: the mean of score − chance, of differences, and of distances. "
        "Significant places (corrected over each map) are outlined, and the others fade."
    )
    if tested and len(tested) < len(maps):
        caption += " Maps that say so are not tested."
    caption += f" Slices go through the peak, with the right on the right.{rest}"
    figure = draw_maps(scene, {n: read[n] for n in names}, "Effect" if tested else "Score")
    files.write("maps", figure, caption)
    graded = [name for name in read if not maps[name].classes][:MOST_IN_VIEWER]
    viewer = viewer_data(scene, {name: read[name] for name in graded}, tests)
    (files.folder / "viewer.json").write_text(as_json(viewer), "utf-8")


def _worth(shown: Shown) -> float:
    if shown.classes:
        return np.inf
    return np.nanmax(shown.values, initial=0) if shown.marked is None else shown.marked.sum()


def atlas(files: FigureFiles, table: Path, name: str, entry: RoiEntry, look: Look) -> None:
    """`entry` is one subject's, on whose brain the parcels are drawn."""
    assert entry.roi
    models, (sites, _) = read_result(table), load_at_mask(mask_of(entry.patterns[0]))
    regions, scored = read_regions(name, entry.roi, sites)[0], set(models["roi"])
    parcel = painted(regions, sites)
    labels = [f"{name}:{label}" if f"{name}:{label}" in scored else label for label in regions]
    models = models[models["roi"].isin(labels)].assign(effect=lambda t: t["score"] - t["chance"])
    best = models.groupby("model", sort=False)["effect"].max()
    names, rest = shown(best.index.tolist(), best, "models", "with the highest scores")
    maps = {}
    for model in names:
        rows = models[models["model"] == model].set_index("roi").reindex([*labels, None])
        clear = rows["p_chance_corrected"] < ALPHA
        maps[model] = Shown(rows["effect"].to_numpy()[parcel], clear.to_numpy()[parcel])
    maps = maps or {"No parcel has a score": Shown(np.full(len(parcel), np.nan), parcel < -1)}
    marks = "Those significantly above chance are outlined, and the others fade."
    figure = draw_maps(scene_of(sites, *look), maps, "Score − chance")
    files.write(f"atlas-{safe(name)}", figure, f"The parcels of {name}. {marks}{rest}")
