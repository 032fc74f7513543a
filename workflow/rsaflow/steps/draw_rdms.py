"""All subjects' RDMs, to their figures and a table of their quality."""

from collections.abc import Mapping
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import distinct, find, natural
from rsa_core.figures.arrangements import MOST_CATEGORIES, plot_dendrogram, plot_mds
from rsa_core.figures.layout import panels
from rsa_core.figures.quality import plot_subjects
from rsa_core.figures.rdms import MOST_CONDITIONS, plot_rdm
from rsa_core.inference.reliability import agreement, correlation
from rsa_core.io.rdm_files import read_rdms
from rsa_core.rdms import RDMs, mean_rdm
from rsaflow.config.models import Model
from rsaflow.store.figure_files import MOST_PANELS, FigureFiles, read_icons, shown
from rsaflow.store.rdms import Halves, RdmFiles, read_group
from rsaflow.store.tables import QUALITY, Results
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_categories

Aids = tuple[Model | None, dict[str, Path]]  # categories, and icons


def run(files: FigureFiles, rdms: RdmFiles, halves: Halves, models: Hypotheses, aids: Aids) -> None:
    """Without `halves`, the RDMs are movies."""
    categories, icons = aids
    regions = read_group(rdms) if halves else _frames(rdms)
    worth = [0.0] * len(regions)
    if halves:
        quality = _quality_table(regions, halves)
        Results({QUALITY.name: quality}, {}).write(files.folder, [QUALITY])
        _draw_quality(quality, files)
        worth = quality.groupby("roi")["agreement"].mean().reindex(list(regions))
    names, rest = shown(list(regions), worth, "regions", "whose subjects agree most")
    means = [RDMs(mean_rdm(regions[n].values), regions[n].conditions, [n]) for n in names]
    conditions, fixed = means[0].conditions, [n for n, m in models.models.items() if m.fixed]
    if len(conditions) > MOST_CONDITIONS:
        rest += f" Conditions are sampled evenly, to {MOST_CONDITIONS}."
    predicted = [
        RDMs(mean_rdm(models.rdms(name).reindex(conditions).values), conditions, [f"Model: {name}"])
        for name in fixed[:MOST_PANELS]
    ]
    items, levels = (models.cells.items, models.cells.levels) if models.cells else ({}, {})
    groups = _of_conditions(read_categories(categories) if categories else {}, conditions, items)
    groups, pictures = (
        levels or groups or None,
        read_icons(_of_conditions(icons, conditions, items)),
    )
    n_groups = len(set(groups.values())) if groups else 0
    legend = 1.2 * ceil(n_groups / 16) if n_groups <= MOST_CATEGORIES else 0
    labels = 0.05 * min(26, max(map(len, conditions))) - 0.3

    def draw(name: str, plot: Any, parts: list[RDMs], height: float, caption: str) -> None:
        width = 4.4 + labels + (legend if name in ("mds", "dendrogram") else 0)
        figure, axes = panels(len(parts), 2 if len(parts) == 4 else 3, width, height)
        for part, ax in zip(parts, axes, strict=True):
            plot(part, ax, categories=groups)
        files.write(name, figure, caption + rest)

    caption = "Each region's RDM, averaged over subjects" + (", and the models" if fixed else "")
    caption += f" (the first {MOST_PANELS})." if len(fixed) > MOST_PANELS else "."
    draw("rdms", partial(plot_rdm, icons=pictures), means + predicted, 3.8 + labels, caption)
    if halves:
        ranked = partial(plot_rdm, icons=pictures, ranked=True)
        draw("ranks", ranked, means, 3.8 + labels, "The mean RDMs, coloured by rank.")
        caption = "Multidimensional scaling: conditions with similar patterns lie close together."
        draw("mds", partial(plot_mds, icons=pictures), means, 4, caption)
        height = float(np.clip(1 + 0.15 * len(conditions), 2.5, 6))
        caption = "Conditions, clustered by average linkage."
        draw("dendrogram", plot_dendrogram, means, height, caption)


def _of_conditions(table: Mapping[str, Any], conditions: list[str], items: dict[str, str]) -> Any:
    """Each condition's entry, or its item's. Nothing, unless all have one."""
    values = list(table.values())
    for labels in (conditions, [items.get(condition, condition) for condition in conditions]):
        rows = [row for row in find(labels, list(table)) if row is not None]
        if len(rows) == len(conditions):
            return dict(zip(conditions, (values[row] for row in rows), strict=True))
    return {}


def _draw_quality(table: Any, files: FigureFiles) -> None:
    figure, axes = panels(3, 3, 3, min(11, 1.2 + 0.18 * table["subject"].nunique()))
    for column, ax in zip(("reliability", "agreement", "channels"), axes, strict=True):
        plot_subjects(table, column, ax)
    caption = (
        "Each subject's RDM correlated between odd and even runs or sessions (reliability) and "
        "with the others' mean (agreement), and the size of the region. A dot is a region, and a "
        "bar their median. Cross-validated distances need four runs for a reliability."
    )
    files.write("quality", figure, caption)


def _frames(rdms: RdmFiles) -> dict[str, RDMs]:
    """Six evenly spaced frames of the first regions' movies."""
    frames = {}
    for roi, files in list(rdms.items())[:2]:
        times, each = read_rdms(next(iter(files.values()))).names, dict[str, dict[str, RDMs]]()
        times = [times[i] for i in np.linspace(0, len(times) - 1, 6).round().astype(int)]
        for subject, movie in ((subject, read_rdms(file)) for subject, file in files.items()):
            for time in (time for time in times if time in movie.names):
                each.setdefault(time, {})[subject] = movie[time]
        for time in distinct(times):
            frames[f"{roi} at {time}"] = RDMs.concatenate(list(each[time].values()), each[time])
    return frames


def _quality_table(regions: dict[str, RDMs], halves: Halves) -> pd.DataFrame:
    reliable, rows = {}, []
    for subject, path in halves.items():
        stack = read_rdms(path)
        for i, key in enumerate(stack.info["regions"]):
            reliable[subject, *key] = correlation(*stack.values[2 * i : 2 * i + 2])
    for roi, group in regions.items():
        entry, region = group.info["entry"], group.info["region"]
        for subject, r in zip(group.names, agreement(group), strict=True):
            row = {"subject": subject, "roi": roi}
            for key in ("channels", "channels_left_out"):
                count = group.info["subjects"][subject].get(key, np.nan)
                row[key] = count[region] if isinstance(count, dict) else count
            reliability = reliable.get((subject, entry, region), np.nan)
            rows.append(row | {"reliability": reliability, "agreement": r})
    return pd.DataFrame(sorted(rows, key=lambda row: natural(row["subject"])))
