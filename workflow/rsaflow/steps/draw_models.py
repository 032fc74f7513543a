"""The tables of a comparison of models, or of their time courses, to figures."""

from dataclasses import replace
from math import ceil
from pathlib import Path

from matplotlib.figure import Figure

from rsa_core.figures import comparison
from rsa_core.figures.dynamics import plot_latencies
from rsa_core.figures.layout import across, foot_legend, panels, share_scale, sheet
from rsa_core.figures.model_map import plot_model_map
from rsa_core.figures.style import shortened
from rsa_core.figures.timecourses import plot_timecourses
from rsa_core.inference.results import TABLES, Evaluation
from rsa_core.inference.timecourses import TimeCourses
from rsaflow.store.figure_files import MOST_PANELS, FigureFiles, in_chosen_order, shown
from rsaflow.study.hypotheses import Hypotheses


def run(
    files: FigureFiles, tables: dict[str, Path], models: Hypotheses, figures: list[str]
) -> None:
    stored, (scored, _) = in_chosen_order(tables), models.read()
    about = {"info": stored.info, "notes": stored.notes, "conditions": stored.info["conditions"]}
    result = Evaluation(**{name: stored.tables[name] for name in TABLES}, **about)
    best = result.models.groupby("roi", sort=False)["score"].max()
    regions, rest = shown(best.index.tolist(), best, "regions", "with the highest scores")
    n_models = len(names := result.models["model"].unique())
    caption = (
        "How well each model predicts the subjects' RDMs: means ± standard error. Dew drops mark "
        "corrected p < .05 against "
        "chance and against the lower bound of the noise ceiling. A square says that the row's "
        "model is significantly better than the model with the column's number."
    )
    files.write("models", _comparisons(result, regions, n_models), caption + rest)

    if "modelmap" in figures:
        mapped = replace(result, models=result.models[result.models["model"].isin(models.scored)])
        size = 3.0 + n_models / 12
        figure, axes = panels(len(regions), 3 if n_models <= 12 else 2, size, size, square=True)
        for roi, ax in zip(regions, axes, strict=True):
            plot_model_map(mapped, scored, ax, roi=roi)
        caption = (
            "The model map. A model lies √(2 − 2 × score) from the data, and similar models lie "
            "close together. Filled models are above chance. The ring is the noise ceiling, and "
            "the dotted circle a score of 0."
        )
        files.write("modelmap", figure, caption + rest)

    if "regions" in figures:
        figure, (ax,) = panels(1, 1, *comparison.grid_size(best.index, names))
        comparison.plot_regions(result, ax)
        files.write("regions", figure, "Each model in each region. A dot is corrected p < .05.")
    if "weights" in figures:
        weights = result.weights[result.weights["roi"].isin(regions)]
        counts = weights.groupby(["roi", "model"], sort=False).size()
        height = 1.4 + 0.2 * min(20, max(counts, default=0))
        figure, axes = panels(min(len(counts), MOST_PANELS) or 1, 3, 4, height)
        for (roi, model), ax in zip(counts.index, axes, strict=False):
            comparison.plot_weights(result, ax, model=model, roi=roi)
        axes[0].set_visible(bool(len(counts)))
        caption = "Weights fitted on all data." if len(counts) else "No model could be fitted."
        files.write("weights", figure, caption + rest)


def _comparisons(result: Evaluation, regions: list[str], n_models: int) -> Figure:
    """For each region its bars, and beside them its pairs."""
    beside = 0.25 + min(0.14 * n_models, 3) if n_models > 1 else 0.01
    width = 2.6 + 0.065 * max(len(shortened(name)) for name in result.models["model"].unique())
    columns = across(width + beside, min(len(regions), 2))
    heights = [0.9 + 0.22 * n_models] * ceil(len(regions) / columns)
    figure, grid = sheet([width, beside] * columns, heights)
    bars, entries = [], dict[str, object]()
    for i, roi in enumerate(regions):
        bars.append(comparison.plot_comparison(result, figure.add_subplot(grid[2 * i]), roi=roi))
        if n_models > 1:
            pairs = comparison.plot_pairs(result, figure.add_subplot(grid[2 * i + 1]), roi=roi)
            pairs.set_yticks([])
    share_scale(bars, "x")
    for ax in figure.axes:
        entries |= dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    foot_legend(figure, list(entries.values()), list(entries))
    return figure


def timecourses(files: FigureFiles, tables: dict[str, Path], unit: str, names: list[str]) -> None:
    stored = in_chosen_order(tables)
    parts = (stored.tables[name] for name in ("subjects", "timecourses", "peaks"))
    result = TimeCourses(next(parts), next(parts), next(parts), stored.info, stored.notes)
    best = result.timecourses.groupby("roi", sort=False)["score"].max()
    regions, rest = shown(best.index.tolist(), best, "regions", "with the highest scores")
    figure, axes = panels(len(regions), 1, 7, 2.6)
    for roi, ax in zip(regions, axes, strict=True):
        plot_timecourses(result, ax, roi=roi, unit=unit)
    share_scale(axes, "y")
    caption = "Mean scores ± standard error. Bars span the times above chance, corrected over time."
    caption += " A triangle marks the peak."
    files.write("timecourses", figure, caption + rest)
    if "pairs" in names:
        table = result.timecourses
        pairs = replace(result, timecourses=table[table["test"] == "pair"])
        figure, axes = panels(len(regions), 1, 7, 2.6)
        for roi, ax in zip(regions, axes, strict=True):
            plot_timecourses(pairs, ax, roi=roi, unit=unit)
        share_scale(axes, "y")
        caption = "Differences of models ± standard error. Bars span the significant times."
        files.write("pairs", figure, caption + rest)
    if "latencies" in names:
        table = stored.tables["latencies"]
        table = table[table["roi"].isin(regions)]
        figure, (ax,) = panels(1, 1, 6.5, min(11, 1.2 + 0.14 * len(table)))
        plot_latencies(table, ax, unit=unit)
        caption = (
            "When the slope of the distances on each model reaches half of its peak (onset), and "
            "when it peaks, with 95% bootstrap intervals."
        )
        files.write("latencies", figure, caption + rest)
