"""Granger influence between the regions' RDM movies."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rsa_core.base import InputError, check_choice, distinct
from rsa_core.base.options import ALPHA
from rsa_core.inference.cells import Cells
from rsa_core.io.rdm_files import read_rdms
from rsa_core.rdms import RDMs
from rsa_core.regions.windows import lag_bins
from rsaflow import costs
from rsaflow.analyses import courses, region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import call
from rsaflow.config.sections import Name, Section, Several
from rsaflow.store.rdms import RdmFiles
from rsaflow.store.tables import Results, Schema
from rsaflow.study.designs import ChosenCells

COLUMNS = "time influence se lead n p_fwe"
TABLES = [
    Schema("granger", "source target", COLUMNS),
    Schema("grangerpairs", "source target", f"{COLUMNS} p_corrected"),
]
MOST_REGIONS = 20


class Settings(Section):
    lags_s: tuple[float, float] = (0.02, 0.12)
    rois: Annotated[Several[Name], Field(min_length=2)] | None = None


def plan(settings: Settings, context: Context) -> Work:
    courses.require_time(context)
    if context.time_unit != "s":
        raise InputError("lags_s needs the times of the samples. Set data.times.")
    rois, notes = distinct(settings.rois or context.rdms), []
    for roi in rois:
        check_choice("region", roi, context.rdms)
    if not 2 <= len(rois) <= MOST_REGIONS:
        raise InputError(
            f"It needs from 2 to {MOST_REGIONS} regions, and has {len(rois)}. Name some as rois."
        )
    times, sensors = context.data.times, context.study.sensors
    if sensors:
        lag_bins(np.array(sensors.times), settings.lags_s, int(context.size.pairs))
    elif times:
        lag_bins(
            times.step_s * np.arange(context.n_times), settings.lags_s, int(context.size.pairs)
        )
    try:
        halves = context.plan_halves("Granger influence")
    except InputError:
        if not context.study.rdms:
            raise
        halves = [context.rdms]
        notes.append(
            "The movies have no two sessions, so noise that regions share is in the size of an "
            "influence. Its test also needs a lead, which such noise does not give."
        )
    files = [{roi: half[roi] for roi in rois if roi in half} for half in halves]
    info = courses.about(context) | {
        "lags_s": settings.lags_s,
        "generalize": context.settings.generalize,
    }
    n_subjects, n_pairs = len(context.study.subjects), len(rois) ** 2 / 2
    cost = costs.rdms(context.size, 12 * context.n_times + 8000).plus(
        200e6, 4e-4 * context.size.pairs * n_subjects * n_pairs
    )
    return Work(
        call(combine, files, context.models.cells, info | {"halves": len(halves) > 1}),
        cost,
        notes=notes,
    )


class StoredHalves(Mapping[str, list[RDMs]]):
    """A region's movies by subject, each read when it is needed."""

    def __init__(self, halves: list[dict[str, Any]]) -> None:
        self.halves = halves
        self.subjects = [s for s in halves[0] if all(s in half for half in halves)]

    def __getitem__(self, subject: str) -> list[RDMs]:
        return [read_rdms(half[subject]) for half in self.halves]

    def __iter__(self) -> Iterator[str]:
        return iter(self.subjects)

    def __len__(self) -> int:
        return len(self.subjects)


def combine(_: list[Row], halves: list[RdmFiles], cells: ChosenCells | None, info: Row) -> Results:
    from rsa_core.analyses.dynamics.granger import Granger

    regions = {roi: StoredHalves([half.get(roi, {}) for half in halves]) for roi in halves[0]}
    how = (
        info["generalize"],
        info["n_permutations"],
        info["seed"],
        cells.read() if cells else Cells(),
    )
    found = Granger(info["lags_s"], *how)(regions)
    return Results({"granger": found.courses, "grangerpairs": found.pairs}, info, found.notes)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.layout import panels
    from rsa_core.figures.timecourses import plot_timecourses
    from rsa_core.inference.timecourses import TimeCourses
    from rsaflow.store.figure_files import shown

    table = results.tables["granger"]
    both = [
        " and ".join(sorted(pair)) for pair in zip(table["source"], table["target"], strict=True)
    ]
    table = table.assign(
        roi=both, test="influence", model=table["source"] + " → " + table["target"]
    )
    table["effect"], least = table["influence"], table.groupby("roi", sort=False)["p_fwe"].min()
    titles, rest = shown(least.index.tolist(), -least, "pairs of regions", "with the least p")
    figure, axes = panels(len(titles), 1 if len(titles) < 4 else 2, 6, 3)
    for title, ax in zip(titles, axes, strict=True):
        plot_timecourses(TimeCourses(table, table, table[["roi"]], {}, []), ax, roi=title)
    for ax in axes[1:]:
        ax.sharex(axes[0])
    return figure, (
        "Granger influence ± standard error, less its baseline. Bars span the times at which both "
        f"it and the source's lead are significant, corrected over time.{rest}"
    )


def findings(results: Results) -> list[str]:
    pairs = results.tables["grangerpairs"]
    sentences = [
        f"The past of {row.source} predicts {row.target} beyond its own, most clearly at "
        f"{row.time:g} s (influence {row.influence:.3g}, corrected p = {row.p_corrected:.2g})."
        for row in pairs[pairs["p_corrected"] < ALPHA].itertuples()
    ]
    return region_tests.at_most(sentences) or ["No region has a significant influence on another."]


def methods(results: Results) -> str:
    info = results.info
    halves = " The past came from the other half of the runs." if info["halves"] else ""
    return (
        "We regressed each region's RDM on its own past RDMs, from "
        f"{info['lags_s'][0]:g} to {info['lags_s'][1]:g} s back, without and with another region's "
        "[@Kietzmann2019]. The Granger influence was the log ratio of the unexplained variances, "
        f"less its baseline.{halves} To rule out a common drive, an influence counted only where "
        "the "
        "source also led: where the product of its past with the target's present exceeded the "
        "reverse. Both were tested with threshold-free cluster enhancement over time [@Smith2009], "
        "with Holm's correction over the pairs of regions."
    )


REFERENCES = """
@article{Kietzmann2019,
  author = {Kietzmann, T. C. and Spoerer, C. J. and Sörensen, L. K. A. and others},
  title = {Recurrence is required to capture the representational dynamics of the human visual
    system},
  journal = {Proceedings of the National Academy of Sciences},
  year = {2019}, volume = {116}, pages = {21854--21863}
}
"""
ANALYSIS = Analysis(
    "granger",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    over_time=True,
    references=REFERENCES,
    follows=("generalize", "cells"),
)
