"""Inputs that seem to contradict each other. The user confirms sound ones with data.confirm."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

import numpy as np

from rsa_core.base import InputError, counted
from rsa_core.io.image_kinds import kind_of, space_of
from rsaflow.study.file_checks import Header
from rsaflow.study.study import Study

HeaderOf = Callable[[Path], Header]
SAME_SPACES = {"anat": "t1w", "individual": "t1w"}


def suspicions(study: Study, header: HeaderOf) -> dict[str, str]:
    """For each kind that applies, its cause and how to correct it."""
    found = {}
    with suppress(InputError):  # the checks of the files name those that cannot be read
        found["tr"] = _other_tr(study, header)
        found["onsets"] = _odd_onsets(study, header)
        found["rows"] = _turned_array(study)
    return {kind: cause for kind, cause in found.items() if cause}


def other_space(masks: Iterable[Path], image: Path) -> str:
    """Affines cannot tell: a template and a subject's anatomy cover the same millimetres."""
    for mask in masks:
        if kind_of(mask) != kind_of(image):  # CIFTI is named for its surfaces, not its volume
            continue
        names = [name for name in (space_of(mask), space_of(image)) if name]
        if len({SAME_SPACES.get(name.lower(), name.lower()) for name in names}) > 1:
            cause = f"{mask} is named for the space {names[0]}, and {image} for {names[1]}."
            return f"{cause} Bring the first into the data's space."
    return ""


def _other_tr(study: Study, header: HeaderOf) -> str:
    for run in study.runs:
        stated = header(run.bold[0]).t_r
        # Headers are often rounded, and some hold milliseconds under the unit of seconds.
        if run.t_r and stated and not np.isclose([stated, stated / 1e3], run.t_r, 0.01).any():
            return (
                f"The RepetitionTime (TR) of {run.bold[0]} is {run.t_r:g} s in its sidecar and "
                f"{stated:g} s in its header. Correct the sidecar."
            )
    return ""


def _odd_onsets(study: Study, header: HeaderOf) -> str:
    """Of most runs, since one may well have been cut short or left running."""
    odd = defaultdict(list)
    for run in study.runs:
        events, n_volumes = study.events.get(run.name), header(run.bold[0]).n_volumes
        if events and n_volumes and run.t_r:
            end = (events.onsets + events.durations).max()
            if run.t_r >= 1.5 and 0.6 * n_volumes <= end <= 1.02 * n_volumes:
                odd["the events end early, near the number of volumes"].append(run)
            elif 0.1 < np.mean(events.onsets >= n_volumes * run.t_r) < 1:  # all is never right
                odd["over a tenth of the events start after the last volume"].append(run)
    for cause, runs in odd.items():
        if len(runs) > max(1, len(study.runs) / 2):
            return (
                f"In {counted(len(runs), 'run')}, such as {runs[0].events}, {cause}. Give onsets "
                "and durations in seconds from the first volume, and check the TR."
            )
    return ""


def _turned_array(study: Study) -> str:
    listed = defaultdict(set)
    for row in (row for rows in study.patterns.values() for row in rows):
        listed[row.paths[0], row.key].add(row.index)
    for (path, key), indices in () if study.has_images else listed.items():
        n_rows, n_columns = study.array(path, key).shape[:2]
        if n_rows > n_columns > 1 and indices == set(range(n_columns)):
            return (
                f"{path} has {n_rows} rows and {n_columns} columns, and the sheet lists "
                f"{n_columns} patterns in it. Transpose it, so that each pattern is a row."
            )
    return ""


def misspelt_level(n_conditions: Mapping[str, int]) -> str:
    """A level of one condition, beside a larger one of nearly the same name."""
    usual = [level for level, n in n_conditions.items() if n > 1]
    for level in n_conditions.keys() - usual:
        for similar in get_close_matches(normalize("NFKC", level), usual, n=1, cutoff=0.75):
            return f'The level "{level}" has one condition. Correct it, if it means "{similar}".'
    return ""
