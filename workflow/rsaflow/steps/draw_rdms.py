"""All subjects' RDMs, to their figures and a table of their quality."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import distinct, find, natural
from rsa_core.figures.arrangements import plot_dendrogram, plot_mds
from rsa_core.figures.explorer import MOST_VALUES, Stack, explorer_data
from rsa_core.figures.layout import page_width, panels
from rsa_core.figures.looks import looks, named
from rsa_core.figures.quality import plot_subjects
from rsa_core.figures.rdms import MOST_CATEGORIES, MOST_CONDITIONS, MOST_NAMES, plot_rdm
from rsa_core.inference.reliability import agreement, correlation
from rsa_core.io.files import as_json
from rsa_core.io.rdm_files import read_rdms
from rsa_core.rdms import RDMs, mean_rdm
from rsaflow.config.models import Model
from rsaflow.store.figure_files import MOST_PANELS, FigureFiles, read_icons, shown
from rsaflow.store.rdms import Halves, RdmFiles, read_group
from rsaflow.store.tables import QUALITY, Results
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_categories

N_FRAMES, MOST_FRAMES = 6, 41  # of a movie: in the figure, and in the explorer
Aids = tuple[Model | None, dict[str, Path]]  # categories, and icons


def run(files: FigureFiles, rdms: RdmFiles, halves: Halves, models: Hypotheses, aids: Aids) -> None:
    """Without `halves`, the RDMs are movies."""
    (categories, icons), regions = aids, sorted(rdms, key=looks().rank)
    if halves:
        groups = read_group(rdms)
        quality = _quality_table(groups, halves)
        Results({QUALITY.name: quality}, {}).write(files.folder, [QUALITY])
        _draw_quality(quality, files)
        regions = sorted(groups, key=looks().rank)
        worth = quality.groupby("roi")["agreement"].mean().reindex(regions)
        names, rest = shown(regions, worth, "regions", "whose subjects agree most")
        means = [_mean(groups[name], named(name)) for name in names]
        stacks: Iterable[Stack] = ((roi, "", groups[roi]) for roi in regions)
        n_stacks = len(regions)
    else:
        frames = _frames({roi: rdms[roi] for roi in regions[:2]}, N_FRAMES)
        means = [_mean(group, f"{named(roi)} at {time}") for roi, time, group in frames]
        rest = " A region's frames share their colours."
        n_times = int(np.clip(MOST_VALUES / 4 / means[0].values.size, N_FRAMES, MOST_FRAMES))
        stacks, n_stacks = _frames({r: rdms[r] for r in regions}, n_times), n_times * len(regions)
    conditions = means[0].conditions
    fixed = sorted((n for n, m in models.models.items() if m.fixed), key=looks().rank)
    if len(conditions) > MOST_CONDITIONS:
        rest += f" Conditions are sampled evenly, to {MOST_CONDITIONS}."
    predicted = [
        _mean(models.rdms(name).reindex(conditions), f"Model: {named(name)}")
        for name in fixed[:MOST_PANELS]
    ]
    items, levels = (models.cells.items, models.cells.levels) if models.cells else ({}, {})
    table = read_categories(categories) if categories else {}
    kinds = levels or _of_conditions(table, conditions, items) or None
    pictures = read_icons(_of_conditions(icons, conditions, items))
    explorer = explorer_data(stacks, n_stacks, kinds)
    (files.folder / "explorer.json").write_text(as_json(explorer), "utf-8")

    def draw(
        plot: Any, parts: list[RDMs], columns: int, width: float, height: float, square: bool = True
    ) -> Any:
        figure, axes = panels(
            len(parts), min(columns, 2 if len(parts) == 4 else 3), width, height, square
        )
        for part, ax in zip(parts, axes, strict=True):
            plot(part, ax, categories=kinds)
        return figure

    labels = 0.05 * min(26, max(map(len, conditions)))  # the inches that names take
    banded = kinds is not None and len(set(kinds.values())) <= MOST_CATEGORIES
    size = _rdm_panel(len(conditions), 0.5 if pictures else labels, banded, bool(pictures))
    figure = draw(partial(plot_rdm, icons=pictures), means + predicted, *size)
    if not halves:
        for movie in batched(
            figure.axes[: len(means)], len(means) // len(regions[:2]), strict=False
        ):
            ends = [end for ax in movie for end in ax.images[0].get_clim()]
            for ax in movie:
                ax.images[0].set_clim(min(ends), max(ends))
    caption = "Each region's RDM, averaged over subjects" + (", and the models" if fixed else "")
    caption += f" (the first {MOST_PANELS})." if len(fixed) > MOST_PANELS else "."
    files.write("rdms", figure, caption + rest)
    if halves:
        figure = draw(partial(plot_rdm, icons=pictures, ranked=True), means, *size)
        files.write("ranks", figure, f"The mean RDMs, coloured by rank.{rest}")
        caption = "Multidimensional scaling: conditions with similar patterns lie close together."
        files.write(
            "mds", draw(partial(plot_mds, icons=pictures), means, 2, 3.6, 3.8), caption + rest
        )
        height = float(np.clip(1 + 0.15 * len(conditions), 2.5, 6))
        figure = draw(plot_dendrogram, means, 3, 2.4 + 1.2 * labels, height, square=False)
        files.write("dendrogram", figure, f"Conditions, clustered by average linkage.{rest}")


def _rdm_panel(n: int, labels: float, banded: bool, icons: bool) -> tuple[int, float, float]:
    """How many RDMs fit side by side with room for each of their names, and each one's inches."""
    side = max(1.6, 0.098 * n) if n <= MOST_NAMES else 2.3
    left = labels if icons or n <= MOST_NAMES or not banded else 0
    width = left + side + 0.75
    return max(1, int(page_width() / width + 0.05)), width, side + 0.45 + (0 if banded else labels)


def _mean(rdms: RDMs, title: str) -> RDMs:
    return RDMs(mean_rdm(rdms.values), rdms.conditions, [title])


def _of_conditions(table: Mapping[str, Any], conditions: list[str], items: dict[str, str]) -> Any:
    """Each condition's entry, or its item's. Nothing, unless all have one."""
    values = list(table.values())
    for labels in (conditions, [items.get(condition, condition) for condition in conditions]):
        rows = [row for row in find(labels, list(table)) if row is not None]
        if len(rows) == len(conditions):
            return dict(zip(conditions, (values[row] for row in rows), strict=True))
    return {}


def _draw_quality(table: Any, files: FigureFiles) -> None:
    columns = [c for c in ("reliability", "agreement", "channels") if table[c].notna().any()]
    columns = columns or ["reliability"]
    figure, axes = panels(len(columns), 3, 3, min(9, 1.2 + 0.18 * table["subject"].nunique()))
    for column, ax in zip(columns, axes, strict=True):
        plot_subjects(table, column, ax)
    caption = (
        "Each subject's RDM correlated between odd and even runs or sessions (reliability) and "
        "with the others' mean (agreement), and the size of the region. A dot is a region, and a "
        "bar their median. Cross-validated distances need four runs for a reliability."
    )
    files.write("quality", figure, caption)


def _frames(rdms: RdmFiles, n_times: int) -> Iterator[Stack]:
    """The subjects' RDMs at evenly spaced times of each region's movie."""
    for roi, files in rdms.items():
        times, each = read_rdms(next(iter(files.values()))).names, dict[str, dict[str, RDMs]]()
        times = [times[i] for i in np.linspace(0, len(times) - 1, n_times).round().astype(int)]
        for subject, movie in ((subject, read_rdms(file)) for subject, file in files.items()):
            for time in (time for time in times if time in movie.names):
                each.setdefault(time, {})[subject] = movie[time]
        for time in distinct(times):
            yield roi, time, RDMs.concatenate(list(each[time].values()), each[time])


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
