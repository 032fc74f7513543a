"""The searchlight of epochs, over neighbouring sensors and time. The key `searchlight` asks for
it."""

from typing import Any

import numpy as np

from rsa_core.base import InputError, listing
from rsa_core.base.options import POPULATIONS
from rsa_core.geometry.estimation import Estimation
from rsa_core.geometry.estimators import ESTIMATORS
from rsa_core.inference.resampling import population
from rsa_core.rdms import RDMs
from rsa_core.regions.sensors import neighbours, usual_radius
from rsaflow import costs
from rsaflow.analyses import courses, region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import Call, call
from rsaflow.config.analysis import Method, Searchlight
from rsaflow.store.pattern_store import SubjectRegions
from rsaflow.store.sidecars import read_sidecar
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses

TABLES = [
    Schema("sensors", "roi model sensor", "time x y z effect t p_fwe n"),
    Schema("sensorpeaks", "roi model sensor", "time x y z effect t p_fwe n size"),
]


def plan(settings: Searchlight, context: Context) -> Work:
    study, how, models = context.study, context.settings, context.models.fixed()
    assert study.sensors
    if settings.group_space or how.cells:
        raise InputError("A searchlight of sensors takes no group_space and no cells. Remove that.")
    if not models.scored:
        raise InputError("Searchlights need a fixed model to score. Add one.")
    radius_mm = settings.radius_mm if settings.radius_mm != settings.default("radius_mm") else 0
    for (subject, _), channels in study.sensors.channels.items():
        places = np.array([study.sensors.positions[subject][name] for name in channels])
        if (lacking := np.isnan(places).any(axis=1)).any():
            names = listing(np.array(channels)[lacking])
            raise InputError(
                f"Subject {subject} has no position for {names}. Set the epochs' montage."
            )
        if not radius_mm:
            radius_mm = usual_radius(np.array(list(study.sensors.positions[subject].values())))
        if not how.window_s and neighbours(places, radius_mm).sum(axis=1).max() < 2:
            raise InputError(f"No sensor has another within {radius_mm:g} mm. Raise radius_mm.")
    generalize = population(how.generalize, len(study.subjects), len(study.conditions))
    n = 0 if generalize == "subjects" else settings.n_relabellings
    usual = "diagonal" if ESTIMATORS[context.method.estimator].default_noise != "none" else None
    noise = context.method.noise or usual

    def of_subject(subject: str) -> tuple[Call, costs.Cost]:
        measure = call(
            in_regions,
            models.of_subject(subject),
            context.method,
            noise,
            radius_mm,
            n,
            context.seed,
        )
        return measure, costs.searchlight(context.size_of(subject), 2 * len(models.scored), n)

    info = courses.about(context) | {
        "radius_mm": radius_mm,
        "window_s": how.window_s,
        "noise": noise,
    }
    n_places = context.size.channels * min(1, 100 / context.n_times) * context.n_regions
    held = (
        n_places * len(models.scored) * (len(study.subjects) * (2 * n + 30) + 1000)
        + 30 * n * n_places
    )
    cost = costs.Cost(200e6 + held, 1e-3 * n_places * len(models.scored))
    note = "The searchlight of sensors scores single models. No other analysis has maps over time."
    return Work(
        call(combine, info | {"generalize": generalize}), cost, in_regions=of_subject, notes=[note]
    )


def in_regions(
    regions: SubjectRegions,
    models: Hypotheses,
    method: Method,
    noise: str | None,
    radius_mm: float,
    n: int,
    seed: int,
) -> list[Any]:
    from rsa_core.analyses.dynamics.sensor_maps import sensor_scores

    patterns, (scored, comparison) = regions.patterns, models.read()
    about, fixed = (
        read_sidecar(patterns.paths[0])["Settings"],
        [m for m in scored if isinstance(m, RDMs)],
    )

    def in_region(_: int) -> Row:
        estimation = Estimation(patterns, method.estimator, noise, method.folds, method.pairs)
        how = estimation, comparison, (radius_mm, method.window_s), (regions.threads, n, seed)
        return sensor_scores(patterns, np.array(about["positions_mm"]), fixed, *how) | {
            "sensors": about["sensors"]
        }

    return regions.each(in_region)


def combine(rows: list[Row], info: Row) -> Results:
    import pandas as pd

    from rsa_core.analyses.dynamics.sensor_maps import sensor_tables

    options = [info[key] for key in ("radius_mm", "generalize", "n_permutations", "seed")]
    found = {roi: sensor_tables(own, *options) for roi, own in courses.by_region(rows).items()}
    tables = {}
    for i, schema in enumerate(TABLES):
        table = pd.concat(own[:2][i].assign(roi=roi) for roi, own in found.items())
        tables[schema.name] = table[[*schema.text.split(), *schema.numbers.split()]]
    return Results(
        tables, info, [f"{roi}: {note}" for roi, own in found.items() for note in own[2]]
    )


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.dynamics import draw_sensors
    from rsa_core.figures.layout import sheet
    from rsa_core.figures.style import wrapped
    from rsaflow.store.figure_files import shown

    table = results.tables["sensors"]
    maps = {
        f"{model} in {roi}": rows
        for (roi, model), rows in table.groupby(["roi", "model"], sort=False)
    }
    titles, rest = shown(
        list(maps), (own["t"].max() for own in maps.values()), "maps", "with the highest t"
    )
    figure, grid = sheet([4.2, 3.2], [2.6] * len(titles))
    for i, title in enumerate(titles):
        left, right = figure.add_subplot(grid[i, 0]), figure.add_subplot(grid[i, 1])
        draw_sensors(maps[title], left, right)
        left.set_title(wrapped(title, 45))
    return figure, (
        "The searchlight over sensors and time, and the sensors from above at its peak. "
        f"Significant places, corrected over each map, are outlined.{rest}"
    )


def findings(results: Results) -> list[str]:
    peaks = results.tables["sensorpeaks"].drop_duplicates(["roi", "model"])
    sentences = [
        f'The searchlight of "{row.model}" in {row.roi} peaks at {row.sensor}, at {row.time:g} s '
        f"(effect {row.effect:.3g}, corrected p = {row.p_fwe:.2g})."
        for row in peaks[peaks["size"] > 0].itertuples()
    ]
    return region_tests.at_most(sentences) or ["No searchlight of sensors is significant."]


def methods(results: Results) -> str:
    from rsaflow.report.methods import NOISES

    info = results.info
    window = f", in a window of {info['window_s']:g} s" if info["window_s"] else ""
    noise = f", normalised by {NOISES[info['noise']]}" if info["noise"] in NOISES else ""
    return (
        f"A searchlight [@Kriegeskorte2006] scored the models in the sensors within "
        f"{info['radius_mm']:g} mm of each{window}{noise}. It was tested like the time courses, "
        "with cluster enhancement over neighbouring sensors and times, and generalises to "
        f"{POPULATIONS[info['generalize']]}."
    )


ANALYSIS = Analysis("sensors", Searchlight, plan, TABLES, draw, findings, methods, over_time=True)
