"""A group's maps or one subject's, to a figure and the data of the report's viewer."""

from pathlib import Path

import numpy as np

from rsa_core.base import Array
from rsa_core.figures.maps import draw_maps, map_values, scene_of, significant
from rsa_core.figures.style import styled
from rsa_core.figures.viewer import viewer_data
from rsa_core.io.files import as_json
from rsaflow.calls import Workspace
from rsaflow.config.sections import Surfaces
from rsaflow.store.figure_files import FigureFiles, shown

MOST_IN_VIEWER = 40


@styled()
def run(
    job: Workspace,
    maps: dict[str, dict[str, list[Path]]],
    subject: str | None,
    surfaces: Surfaces,
    anatomy: str | None,
    vector: str,
) -> None:
    read: dict[str, tuple[Array, Array | None]] = {}
    for name, files in maps.items():
        effect = map_values(files["effect"])
        read[name] = (
            effect.data,
            None if subject else significant(map_values(files["logpfwe"]).data),
        )
    known = np.any([np.isfinite(values) for values, _ in read.values()], axis=0)
    scene = scene_of(effect.holding(known), surfaces, anatomy)
    worth = (
        np.nanmax(v, initial=0) if marked is None else marked.sum() for v, marked in read.values()
    )
    why = "with the highest scores" if subject else "with the most significant places"
    names, rest = shown(list(read), worth, "maps", why)
    caption = (
        f"Searchlight scores of sub-{subject}. These maps are not tests."
        if subject
        else "Group searchlights: the mean of score − chance, of differences, and of distances. "
        "Significant places (corrected over each map) are outlined, and the others fade."
    )
    caption += f" Slices show the right on the right.{rest}"
    figure = draw_maps(scene, {n: read[n] for n in names}, "Score" if subject else "Effect")
    FigureFiles(job.folder, vector).write("maps", figure, caption)
    viewer = viewer_data(scene, {name: read[name] for name in list(read)[:MOST_IN_VIEWER]})
    (job.folder / "viewer.json").write_text(as_json(viewer), "utf-8")
