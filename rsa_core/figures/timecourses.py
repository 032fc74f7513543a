"""Model scores over time."""

import numpy as np
from matplotlib.axes import Axes

from rsa_core.base import checked
from rsa_core.base.options import ALPHA
from rsa_core.figures.comparison import of_region, score_label
from rsa_core.figures.looks import looks
from rsa_core.figures.style import COLOURS, GREY, add_legend, axes, shortened, styled, wrapped
from rsa_core.inference.timecourses import TimeCourses

LABELS = {"model": "Score", "beta": "Beta", "contrast": "Difference", "covariate": "Estimate"}
LABELS |= {"pair": "Difference of scores"}
LABELS |= {"accuracy": "Accuracy", "commonality": "Commonality", "influence": "Influence"}
LINES = ("-", "--", ":", "-.", (0, (4, 1, 1, 1, 1, 1)))


@styled()
@checked
def plot_timecourses(
    result: TimeCourses, ax: Axes | None = None, *, roi: str | None = None, unit: str = "s"
) -> Axes:
    """Scores ± standard error and the ceiling. Bars span the times above chance, and ▾ a peak."""
    ax, table = axes(ax, 7, 3.5), of_region(result.timecourses, roi)
    peaks = of_region(result.peaks, roi)
    kind = table["test"].iloc[0]  # scores, betas or contrasts
    models = table[table["test"] == kind]
    models = models.assign(score=models.get("score", models["effect"]).fillna(models["effect"]))
    first, ceiling = models[models["model"] == models["model"].iloc[0]], []
    if "ceiling_lower" in table and kind != "pair":
        ceiling = [first["ceiling_lower"], first["ceiling_upper"]]
        ax.fill_between(first["time"], *ceiling, color=GREY, alpha=0.5, lw=0, label="Noise ceiling")
    ax.axhline(models["chance"].mean() if kind == "accuracy" else 0, color=GREY, lw=0.5)
    drawn = np.concatenate([models["score"], models["score"] - models["se"], *ceiling])
    low = np.nanmin(drawn, initial=0)
    step = (np.nanmax(drawn, initial=0) - low) * 0.025
    times = first["time"].to_numpy()
    edges = np.interp(np.arange(len(times) + 1) - 0.5, range(len(times)), times)
    for i, (name, rows) in enumerate(models.groupby("model", sort=False)):
        style = {"color": looks().colour(name, i), "ls": LINES[i // len(COLOURS) % len(LINES)]}
        score, se = rows["score"], rows["se"]
        ax.plot(times, score, lw=1.2, label=f" {shortened(name)}", **style)
        ax.fill_between(times, score - se, score + se, color=style["color"], alpha=0.2, lw=0)
        if "size" in peaks:
            peak = peaks[(peaks["test"] == kind) & (peaks["model"] == name) & (peaks["size"] > 0)]
            top = rows[rows["time"].isin(peak["time"][:1])]
            ax.plot(top["time"], top["score"], "v", ms=4, color=style["color"], gid=f"peak-{i}")
        changes = np.flatnonzero(np.diff(rows["p_fwe"] <= ALPHA, prepend=0, append=0))
        if len(spans := edges[changes].reshape(-1, 2)):
            low -= step
            ax.hlines([low - step] * len(spans), *spans.T, lw=2, gid=f"significant-{i}", **style)
    label = score_label(result.info) if kind == "model" else LABELS[kind]
    ax.set(xlabel=f"Time ({unit})", ylabel=label, title=wrapped(roi or "", 45))
    add_legend(ax)
    return ax
