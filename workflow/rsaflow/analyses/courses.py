"""What analyses share whose results are courses over time.

Their tables are by subject, by time and of peaks, in that order.
"""

from collections.abc import Sequence
from typing import Any

from rsaflow.analyses.declaration import Context, Row
from rsaflow.store.tables import Results, Schema


def about(context: Context) -> Row:
    unit = "s" if context.data.times else "samples"
    return {"n_permutations": context.settings.n_permutations, "seed": context.seed, "unit": unit}


def stacked(courses: Sequence[tuple[Row, Any]], schemas: list[Schema], info: Row) -> Results:
    """Some `TimeCourses`, each with the labels of its rows."""
    import pandas as pd

    tables = {}
    for schema, part in zip(schemas, ("subjects", "timecourses", "peaks"), strict=True):
        table = pd.concat(getattr(course, part).assign(**labels) for labels, course in courses)
        tables[schema.name] = table[
            [*schema.text.split(), *table.columns.drop(schema.text.split())]
        ]
    notes = [f"{title(labels)}: {note}" for labels, course in courses for note in course.notes]
    about = {key: courses[0][1].info[key] for key in ("comparator", "generalize")}
    return Results(tables, info | about | {"labels": list(courses[0][0])}, notes)


def title(labels: Any) -> str:
    """Of a region, or of a contrast there."""
    place = ", ".join(labels[key] for key in ("roi", "level") if labels.get(key, "n/a") != "n/a")
    return f"{labels['a']} − {labels['b']}{place and ' in '}{place}" if "a" in labels else place


def _titled(results: Results) -> list[Any]:
    """The tables by time and of peaks, whose `roi` is the title of a panel."""
    tables = list(results.tables.values())[1:]
    return [t.assign(roi=[title(row) for row in t.to_dict("records")]) for t in tables]


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.analyses.contrasts import DISTANCE
    from rsa_core.figures.layout import panels
    from rsa_core.figures.timecourses import plot_timecourses
    from rsa_core.inference.timecourses import TimeCourses
    from rsaflow.store.figure_files import shown

    by_time, peaks = _titled(results)
    for table in (by_time, peaks):  # distances have another scale than scores
        table.loc[table["model"] == DISTANCE, "roi"] += f": {DISTANCE}"
    least = by_time.groupby("roi", sort=False)["p_fwe"].min()
    titles, rest = shown(least.index.tolist(), -least, "panels", "with the least p")
    figure, axes = panels(len(titles), 1 if len(titles) < 4 else 2, 6, 3)
    for name, ax in zip(titles, axes, strict=True):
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
