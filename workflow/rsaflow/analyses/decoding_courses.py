"""Decoding and cross-decoding at each time. `decoding` plans them for data with a time axis."""

from dataclasses import replace
from typing import Any

import numpy as np

from rsa_core.base import distinct
from rsaflow import costs
from rsaflow.analyses import courses, cross_decoding
from rsaflow.analyses.declaration import Context, Row, Variant, Work
from rsaflow.calls import Call, call
from rsaflow.config.models import Model
from rsaflow.report import methods as texts
from rsaflow.store.pattern_store import SubjectRegions
from rsaflow.store.tables import OVER_TIME, Results, Schema
from rsaflow.study.model_files import read_categories

TESTS = [
    Schema("decodingcourses", "roi test model", "time score chance effect se t p_fwe"),
    Schema("decodingpeaks", "roi test model", "time", "effect t p_fwe n size"),
]
LATENCIES = [replace(schema, name=f"decoding{schema.name}") for schema in OVER_TIME[-2:]]
PLAIN = [Schema("decoding", "subject roi", "time accuracy chance"), *TESTS, *LATENCIES]
ACROSS = [Schema("crossdecoding", "subject roi train test", "time accuracy chance"), *TESTS]


def plan(context: Context, classes: Model | None, across: str | None, info: Row) -> Work:
    """Only a single subject needs permutations. A group is tested by flipping signs."""
    how, alone = context.settings, len(context.study.subjects) == 1
    n = info["n_permutations"] if alone else 0
    info = (
        info
        | {"of_subject": n, "across": across, "window_s": how.window_s}
        | courses.about(context)
    )
    measure = call(
        in_regions, classes, across, n, context.seed, how.window_s, how.folds, info["hold_out"]
    )

    def of_subject(subject: str) -> tuple[Call, costs.Cost]:
        cost = costs.classifiers(context.size_of(subject), context.n_times, 1, n + 1)
        return measure, cost._replace(
            seconds=cost.seconds * context.n_regions * (3 if across else 1)
        )

    tables = call(combine, info | {"n_bootstrap": how.n_bootstrap})
    variant = Variant(ACROSS if across else PLAIN, draw, findings, methods)
    return Work(tables, costs.Cost(300e6, 60), in_regions=of_subject, variant=variant)


def in_regions(
    regions: SubjectRegions,
    classes: Model | None,
    across: str | None,
    n: int,
    seed: int,
    window_s: float,
    folds: str,
    hold_out: str,
) -> list[Any]:
    from rsa_core.analyses.dynamics.decoding import accuracy_course, transfer_courses

    how = read_categories(classes) if classes else None, n, seed, window_s, folds, hold_out
    if across:
        return regions.each(lambda _: transfer_courses(regions.patterns, across, *how))
    return regions.each(lambda _: accuracy_course(regions.patterns, *how))


def combine(rows: list[Row], info: Row) -> Results:
    from rsa_core.analyses.dynamics.decoding_groups import accuracy_tables, transfer_tables
    from rsa_core.inference.latencies import latency_tables

    regions, how = (
        courses.by_region(rows, info["combine"], _mean),
        (info["n_permutations"], info["seed"]),
    )
    if info["across"]:
        found = [({"roi": roi}, transfer_tables(own, *how)) for roi, own in regions.items()]
        return courses.stacked(found, ACROSS, info)
    tested = {roi: accuracy_tables(own, *how) for roi, own in regions.items()}
    results = courses.stacked([({"roi": roi}, own[0]) for roi, own in tested.items()], PLAIN, info)
    units = {(roi, "accuracy"): own[1] for roi, own in tested.items()}
    tables = latency_tables(units, info["n_bootstrap"], info["seed"])
    results.tables |= {schema.name: table for schema, table in zip(LATENCIES, tables, strict=True)}
    return results


def _mean(parts: list[Row]) -> Row:
    """Of one subject's results in the parts of a region."""
    if "courses" in parts[0]:
        alike = zip(*(part["courses"] for part in parts), strict=True)
        return parts[0] | {"courses": [_mean(list(each)) for each in alike]}
    keys = (key for key in ("accuracy", "chance", "recall") if key in parts[0])
    return parts[0] | {key: np.mean([part[key] for part in parts], axis=0) for key in keys}


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.dynamics import plot_latencies

    figure, caption = courses.draw(results, 0 if results.info["across"] else 1)
    if results.info["across"]:
        return figure, f"Decoding from one level to another, over time. {caption}"
    plot_latencies(
        results.tables[LATENCIES[0].name][:24], figure.axes[-1], unit=results.info["unit"]
    )
    latencies = "The last panel has the half-height onset and the peak, with 95% intervals."
    return figure, f"Decoding over time; the line is at chance. {caption} {latencies}"


def findings(results: Results) -> list[str]:
    from rsaflow.report.findings import of_latencies

    tables = [results.tables[schema.name] for schema in LATENCIES if schema.name in results.tables]
    return courses.findings(results) + (of_latencies(*tables) if tables else [])


def methods(results: Results) -> str:
    info, first = results.info, next(iter(results.tables.values()))
    text = f"{cross_decoding.classifier(info)} That was done at each time"
    text += f", on the mean over a window of {info['window_s']:g} s" if info["window_s"] else ""
    text += f", from each level of {info['across']} to each. " if info["across"] else ". "
    test = (
        f"{info['of_subject']:,} permutations"
        if info["of_subject"]
        else "flipping the subjects' signs"
    )
    text += (
        f"Accuracy was tested against chance by {test}, with threshold-free cluster enhancement "
        "[@Smith2009] and correction over time."
    )
    if not info["across"]:
        text += " " + texts.latencies(f"{info['n_bootstrap']:,}", len(distinct(first["subject"])))
    return text
