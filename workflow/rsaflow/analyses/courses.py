"""What analyses share whose results are courses over time.

Their tables are by subject, by time and of peaks, in that order.
"""

from collections.abc import Callable, Sequence
from typing import Any

from rsa_core.base import InputError, distinct
from rsa_core.base.options import DISTANCE
from rsaflow.analyses.declaration import Context, Row
from rsaflow.config.analysis import Combined
from rsaflow.store.tables import Results, Schema


def about(context: Context) -> Row:
    info = {"n_permutations": context.settings.n_permutations, "seed": context.seed}
    return info | {"unit": context.time_unit}


def require_time(context: Context) -> None:
    if not context.study.has_time:
        raise InputError("It needs data with a time axis. Remove it.")


def by_region(
    rows: list[Row],
    combined: Combined | None = None,
    mean: Callable[[list[Row]], Row] | None = None,
) -> dict[str, dict[str, Row]]:
    """Rows by region and subject, with the `mean` of the parts of each combined region."""
    regions: dict[str, dict[str, Row]] = {}
    for row in rows:
        regions.setdefault(row["roi"], {})[row["subject"]] = row
    for name, members in (combined or {}).items():
        parts = [regions[member] for member in members if member in regions]
        for subject in distinct(subject for part in parts for subject in part):
            assert mean
            regions.setdefault(name, {})[subject] = mean(
                [p[subject] for p in parts if subject in p]
            )
    return regions


def stacked(courses: Sequence[tuple[Row, Any]], schemas: list[Schema], info: Row) -> Results:
    """Some `TimeCourses`, each with the labels of its rows."""
    import pandas as pd

    tables = {}
    for schema, part in zip(schemas, ("subjects", "timecourses", "peaks"), strict=False):
        table = pd.concat(getattr(course, part).assign(**labels) for labels, course in courses)
        tables[schema.name] = table[
            [*schema.text.split(), *table.columns.drop(schema.text.split())]
        ]
    notes = [f"{title(labels)}: {note}" for labels, course in courses for note in course.notes]
    about = {
        key: courses[0][1].info[key]
        for key in ("comparator", "generalize")
        if key in courses[0][1].info
    }
    return Results(tables, info | about | {"labels": list(courses[0][0])}, notes)


def title(labels: Any) -> str:
    """Of a region, or of a contrast there."""
    place = ", ".join(labels[key] for key in ("roi", "level") if labels.get(key, "n/a") != "n/a")
    return f"{labels['a']} − {labels['b']}{place and ' in '}{place}" if "a" in labels else place


def _titled(results: Results) -> list[Any]:
    """The tables by time and of peaks, whose `roi` is the title of a panel."""
    tables = list(results.tables.values())[1:3]
    return [t.assign(roi=[title(row) for row in t.to_dict("records")]) for t in tables]


def draw(results: Results, more: int = 0) -> tuple[Any, str]:
    """The figure's last so many `more` panels stay empty."""
    from rsa_core.figures.layout import panels
    from rsa_core.figures.timecourses import plot_timecourses
    from rsa_core.inference.timecourses import TimeCourses
    from rsaflow.store.figure_files import shown

    by_time, peaks = _titled(results)
    for table in (by_time, peaks):  # distances have another scale than scores
        table.loc[table["model"] == DISTANCE, "roi"] += f": {DISTANCE}"
    least = by_time.groupby("roi", sort=False)["p_fwe"].min()
    titles, rest = shown(least.index.tolist(), -least, "panels", "with the least p")
    figure, axes = panels(len(titles) + more, 1 if len(titles) < 4 else 2, 6, 3)
    for name, ax in zip(titles, axes, strict=False):
        courses = TimeCourses(by_time, by_time, peaks, results.info, [])
        plot_timecourses(courses, ax, roi=name, unit=results.info["unit"])
        if name.endswith(DISTANCE):
            ax.set_ylabel("Difference in distance")
    return figure, (
        "Means over subjects ± standard error. Bars span the significant times, corrected over "
        f"time. A triangle marks the peak.{rest}"
    )


def findings(results: Results) -> list[str]:
    from rsaflow.report.findings import of_peaks

    _, peaks = _titled(results)
    if peaks.empty:
        return []
    titles = peaks["test"] + " of " + peaks["model"] + ", " + peaks["roi"]
    return of_peaks(peaks.assign(map=titles), results.info["generalize"])[:-1]
