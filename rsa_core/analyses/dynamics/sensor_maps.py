"""A searchlight over sensors and time, and its group test."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, distinct, natural
from rsa_core.geometry.estimation import Estimation
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group_maps import on_first_grid, peak_columns, pooled
from rsa_core.inference.maps import relabelled_effects, score_regions
from rsa_core.inference.models import Fixed
from rsa_core.inference.signflips import sign_flip_test
from rsa_core.patterns import PatternSource
from rsa_core.regions.brains import Brain, surface
from rsa_core.regions.sensors import SensorWindows, neighbours, touching_sensors
from rsa_core.regions.windows import Samples, thinned

MOST_TIMES = 100


def sensor_scores(
    patterns: PatternSource,
    positions: Array,
    models: Fixed,
    estimation: Estimation,
    comparison: Comparison,
    size: tuple[float, float],
    how: tuple[int, int, int],
) -> dict[str, Any]:
    """Each model's `effects`, which are score − chance (times × sensors, models).

    `size` is the radius in millimetres and the window in seconds. `how` are the threads, the number
    of relabellings and their seed.
    """
    samples = Samples(patterns, estimation, size[1])
    chosen = thinned(samples.times, None, MOST_TIMES)
    regions = SensorWindows(neighbours(positions, size[0]), samples.windows, chosen)
    maps = score_regions(patterns, [regions], models, estimation, comparison, *how, regions.centres)
    found = {
        "times": samples.times[chosen],
        "effects": maps.scores - maps.chance,
        "models": maps.models,
    }
    return found | {"relabelled": maps.relabelled, "positions": positions, "notes": maps.notes}


def sensor_tables(
    subjects: Mapping[str, Mapping[str, Any]],
    radius_mm: float,
    generalize: str,
    n_permutations: int,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """From each one's `sensor_scores` and the names of their `sensors`: tables by place and of
    peaks.

    Sensors are matched by name. TFCE joins those within the radius, and times in a row.
    """
    first = next(iter(subjects.values()))
    times = np.asarray(first["times"])
    if any(not np.array_equal(own["times"], times) for own in subjects.values()):
        raise InputError("The subjects' searchlights have different times. Cut the epochs alike.")
    each = (pd.DataFrame(own["positions"], own["sensors"], [*"xyz"]) for own in subjects.values())
    names = sorted(
        distinct(name for own in subjects.values() for name in own["sensors"]), key=natural
    )
    positions = pd.concat(each).groupby(level=0).mean().loc[names]
    touching = touching_sensors(neighbours(positions.to_numpy(), radius_mm), len(times))
    places = (
        positions.rename_axis("sensor").reset_index().iloc[np.tile(range(len(names)), len(times))]
    )
    places = places.reset_index(drop=True).assign(time=times.repeat(len(names)))
    # As a mask over all places, a subject's own go through the same steps as a map's.
    masks = [
        Brain.of({"cortex": surface(np.tile(np.isin(names, own["sensors"]), len(times)))})
        for own in subjects.values()
    ]
    tables, peaks, notes = [], [], []
    for i, model in enumerate(first["models"]):
        own_effects = [np.asarray(own["effects"], float)[:, i] for own in subjects.values()]
        everywhere, effects = on_first_grid(list(zip(masks, own_effects, strict=True)))
        options: dict[str, Any] = {"n_permutations": n_permutations, "seed": seed}
        if generalize != "subjects":
            draws = (
                relabelled_effects([np.asarray(own["relabelled"])[:, i]])
                for own in subjects.values()
            )
            options["relabelled"] = pooled(
                zip(masks, draws, strict=True), everywhere, np.isfinite(effects)
            )
        test = sign_flip_test(effects, touching, generalize=generalize, **options)
        columns = {"effect": test.effect, "t": test.t, "p_fwe": test.p, "n": test.n}
        tables.append(places.assign(model=model, **columns))
        peaks.append(places.iloc[test.peaks].assign(model=model, **peak_columns(test)))
        notes += test.notes
    return (
        pd.concat(tables, ignore_index=True),
        pd.concat(peaks, ignore_index=True),
        distinct(notes),
    )
