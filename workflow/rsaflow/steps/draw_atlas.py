"""The scores of an atlas's parcels, to a figure on the brain."""

from pathlib import Path

import numpy as np

from rsa_core.figures.maps import draw_maps, scene_of
from rsa_core.figures.style import styled
from rsaflow.store.figure_files import FigureFiles, shown
from rsa_core.io.map_files import load_at_mask
from rsaflow.store.pattern_store import mask_of
from rsaflow.study.region_files import painted, read_regions
from rsaflow.store.results import read_result
from rsa_core.base.options import ALPHA
from rsaflow.settings import Roi


@styled()
def run(
    table: Path,
    name: str,
    roi: Roi,
    patterns: Path,
    surfaces: list[Path],
    anatomy: str | None,
    files: FigureFiles,
) -> None:
    """`patterns` are one subject's, on whose brain the parcels are drawn."""
    models, (sites, _) = read_result(table), load_at_mask(mask_of(patterns))
    regions, scored = read_regions(name, roi, sites)[0], set(models["roi"])
    parcel = painted(regions, sites)
    labels = [own if (own := f"{name}:{label}") in scored else label for label in regions]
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
    files.write(next(iter(files.paths)), figure, caption + rest)
