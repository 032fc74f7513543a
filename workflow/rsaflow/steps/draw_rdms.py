"""All subjects' RDMs, to their figures."""

from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.figures.arrangements import MOST_CATEGORIES, plot_dendrogram, plot_mds
from rsa_core.figures.layout import panels
from rsa_core.figures.quality import plot_subjects
from rsa_core.figures.rdms import MOST_CONDITIONS, plot_rdm
from rsa_core.figures.style import styled
from rsaflow.store.figure_files import MOST_PANELS, FigureFiles, read_icons, shown
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_categories
from rsa_core.io.rdm_files import RdmFiles, read_group
from rsaflow.store.results import read_result
from rsa_core.rdms import RDMs, mean_rdm
from rsaflow.settings import Model


@styled()
def run(
    rdms: RdmFiles,
    quality: Path | None,
    hypotheses: Hypotheses,
    categories: Model | None,
    icons: dict[str, Path],
    files: FigureFiles,
) -> None:
    """Without a table of `quality`, the RDMs are movies."""
    regions = read_group(rdms) if quality else _frames(rdms)
    worth = _draw_quality(quality, files).reindex(list(regions)) if quality else [0] * len(regions)
    names, rest = shown(list(regions), worth, "regions", "whose subjects agree most")
    means = [RDMs(mean_rdm(regions[n].values), regions[n].conditions, [n]) for n in names]
    conditions, fixed = means[0].conditions, [n for n, m in hypotheses.models.items() if m.fixed]
    rest += f" Conditions are sampled evenly, to {MOST_CONDITIONS}." * (
        len(conditions) > MOST_CONDITIONS
    )
    models = []
    for name in fixed[:MOST_PANELS]:
        own = hypotheses.rdms(name).reindex(conditions)
        models.append(RDMs(mean_rdm(own.values), conditions, [f"Model: {name}"]))
    groups, pictures = read_categories(categories) if categories else None, read_icons(icons)
    n_groups = len(set(groups.values())) if groups else 0
    n_groups = n_groups * (n_groups <= MOST_CATEGORIES)
    labels = 0.05 * min(26, max(map(len, conditions))) - 0.3

    def draw(name: str, plot: Any, parts: list[RDMs], height: float, caption: str) -> None:
        width = 4.4 + 1.2 * (name in ("mds", "dendrogram")) * ceil(n_groups / 16) + labels
        figure, axes = panels(len(parts), 2 if len(parts) == 4 else 3, width, height)
        for part, ax in zip(parts, axes, strict=True):
            plot(part, ax, categories=groups)
        files.write(name, figure, caption + rest)

    caption = "Each region's RDM, averaged over subjects" + ", and the models" * bool(models)
    caption += f" (the first {len(models)})" * (len(models) < len(fixed))
    draw("rdms", partial(plot_rdm, icons=pictures), means + models, 3.8 + labels, f"{caption}.")
    if quality:
        ranked = partial(plot_rdm, icons=pictures, ranked=True)
        draw("ranks", ranked, means, 3.8 + labels, "The mean RDMs, coloured by rank.")
        caption = "Multidimensional scaling: conditions with similar patterns lie close together."
        draw("mds", partial(plot_mds, icons=pictures), means, 4, caption)
        height = float(np.clip(1 + 0.15 * len(conditions), 2.5, 6))
        draw(
            "dendrogram",
            plot_dendrogram,
            means,
            height,
            "Conditions, clustered by average linkage.",
        )


def _draw_quality(path: Path, files: FigureFiles) -> Any:
    table = read_result(path)
    figure, axes = panels(3, 3, 3, min(11, 1.2 + 0.18 * table["subject"].nunique()))
    for column, ax in zip(("reliability", "agreement", "channels"), axes, strict=True):
        plot_subjects(table, column, ax)
    caption = (
        "Each subject's RDM correlated between odd and even runs or sessions (reliability) and "
        "with the others' mean (agreement), and the size of the region. A dot is a region, and a "
        "bar their median. Cross-validated distances need four runs for a reliability."
    )
    files.write("quality", figure, caption)
    return table.groupby("roi")["agreement"].mean()


def _frames(rdms: RdmFiles) -> dict[str, RDMs]:
    """Six evenly spaced frames of each region's movies."""
    frames = {}
    for roi, files in list(rdms.items())[:2]:
        by_time = read_group({roi: files})
        times = list(by_time)
        for i in np.linspace(0, len(times) - 1, 6).round().astype(int):
            frames[f"{roi} at {times[i]}"] = by_time[times[i]]
    return frames
