"""The scores of an atlas's parcels, to a figure on the brain."""

from pathlib import Path

import numpy as np

from rsa_core.base.options import ALPHA
from rsa_core.figures.maps import draw_maps, scene_of
from rsa_core.figures.style import styled
from rsaflow.calls import Workspace
from rsaflow.config.sections import Surfaces
from rsaflow.store.figure_files import FigureFiles, shown
from rsaflow.store.layout import safe
from rsaflow.store.masks import load_at_mask
from rsaflow.store.pattern_store import mask_of
from rsaflow.store.tables import read_result
from rsaflow.study.region_files import RoiEntry, painted, read_regions


@styled()
def run(
    job: Workspace,
    table: Path,
    name: str,
    atlas: RoiEntry,
    surfaces: Surfaces,
    anatomy: str | None,
    vector: str,
) -> None:
    """`atlas` is one subject's, on whose brain the parcels are drawn."""
    assert atlas.roi
    models, (sites, _) = read_result(table), load_at_mask(mask_of(atlas.patterns[0]))
    regions, scored = read_regions(name, atlas.roi, sites)[0], set(models["roi"])
    parcel = painted(regions, sites)
    labels = [f"{name}:{label}" if f"{name}:{label}" in scored else label for label in regions]
    models = models[models["roi"].isin(labels)].assign(effect=lambda t: t["score"] - t["chance"])
    best = models.groupby("model", sort=False)["effect"].max()
    names, rest = shown(best.index.tolist(), best, "models", "with the highest scores")
    maps = {}
    for model in names:
        rows = models[models["model"] == model].set_index("roi").reindex([*labels, None])
        maps[model] = (
            rows["effect"].to_numpy()[parcel],
            (rows["p_chance_corrected"] < ALPHA).to_numpy()[parcel],
        )
    maps = maps or {"No parcel has a score": (np.full(len(parcel), np.nan), parcel < -1)}
    caption = (
        f"The parcels of {name}. Those significantly above chance are outlined, and the others "
        "fade."
    )
    figure = draw_maps(scene_of(sites, surfaces, anatomy), maps, "Score − chance")
    FigureFiles(job.folder, vector).write(f"atlas-{safe(name)}", figure, caption + rest)
