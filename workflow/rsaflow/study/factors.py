"""A study's factors, and its parts: at one level, in half of the runs, or crossed."""

from dataclasses import replace
from typing import Any

from rsa_core.base import InputError, distinct, listing, match, natural, spellings
from rsa_core.io.events import events_table
from rsa_core.io.tables import read_table
from rsa_core.patterns import factor_values
from rsaflow.config.data import Data
from rsaflow.store.rows import NO_LEVEL
from rsaflow.study.model_files import by_condition
from rsaflow.study.study import Study

MOST_LEVELS = 100


def add_levels_of_events(study: Study) -> None:
    """Each trial's levels: from its events, or else from the name of its run."""
    runs = [run for run in study.runs if run.name in study.events]
    for name in distinct(name for events in study.events.values() for name in events.factors):
        typed = (
            level for events in study.events.values() for level in events.factors.get(name, ())
        )
        study.level_spellings[name] = spellings([level] for level in typed)
    for run in runs:
        events, usual = study.events[run.name], study.level_spellings
        rows = [run.entities.copy() for _ in events.conditions]
        for name, levels in events.factors.items():
            for row, level in zip(rows, levels, strict=True):
                row[name] = usual[name].get(level, level)
        study.levels.setdefault(run.subject, {})[run.name] = rows


def factors_of_conditions(study: Study, data: Data) -> dict[str, dict[str, str]]:
    """Those of data.factors that are in use. Refuses a factor that is nowhere."""
    runs = (run for runs in study.levels.values() for run in runs.values())
    known, found = {"session", "run"}.union(*(run[0] for run in runs)), {}
    wanted = [name for name in distinct(study.factors + study.columns) if name not in known]
    offered = sorted(known)
    if data.factors:
        table, conditions, columns = by_condition(data.factors, None)
        rows = match(study.conditions, conditions, str(data.factors))
        offered += [table.header[i] for i in columns]
        for name in filter(table.has, wanted):
            levels = table.levels(name)
            usual = spellings([level] for level in levels)
            theirs = (usual.get(levels[i], levels[i]) for i in rows)
            found[name] = dict(zip(study.conditions, theirs, strict=True))
        if not found:
            raise InputError(f"No analysis or model uses a column of {data.factors}. Remove it.")
    if lacking := [name for name in wanted if name not in found]:
        if study.runs:
            offered += events_table(study.runs[0].events).header
        elif sheet := data.patterns or data.rdms:
            offered += read_table(sheet).header
        raise InputError(
            f"There is no factor {listing(lacking)}. The study has {listing(distinct(offered), 30)}"
            ". Name one of those, or add a table of conditions as data.factors."
        )
    return found


def levels_of(study: Study, factor: str) -> list[str]:
    """Two or more, in natural order."""
    each = (factor_values(study.trials(subject), factor) for subject in study.subjects)
    levels = sorted(set().union(*each) - {NO_LEVEL, ""}, key=natural)
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(
            f'The factor "{factor}" needs from 2 to {MOST_LEVELS} levels, and has '
            f"{len(levels):,}{': ' + listing(levels) if levels else ''}. Name another."
        )
    return levels


def part_of(study: Study, **choice: Any) -> Study:
    """The study with the `Rows` that are chosen so. Subjects need two conditions there."""
    whole, rows = study.whole or study, replace(study.rows, **choice)
    part = replace(whole, whole=whole, rows=rows, shown={}, levels={}, notes=[])
    part.spellings, part.excluded, part.of_conditions = {}, [], {}
    for subject in study.subjects:
        trials = rows.of(whole.trials(subject))[1]
        if len(set(trials.conditions)) < 2:
            continue
        shown, levels = part.shown.setdefault(subject, {}), part.levels.setdefault(subject, {})
        for i, run in enumerate(trials.runs):
            shown.setdefault(run, []).append(trials.conditions[i])
            levels.setdefault(run, []).append({k: v[i] for k, v in trials.factors.items()})
    part.patterns = _listed(whole.patterns, part)
    part.rdms = _listed(whole.rdms, part)
    return part


def _listed(listed: dict[tuple[str, str], list[Any]], part: Study) -> Any:
    """A sheet's rows that lie in the part."""
    found, level = {}, part.rows.level
    for (subject, roi), rows in listed.items():
        runs = part.shown.get(subject, ())
        rows = [r for r in rows if (f"{r.session}/{r.run}" if part.patterns else r.run) in runs]
        if level:
            rows = [row for row in rows if dict(row.factors).get(level[0], level[1]) == level[1]]
        if rows:
            found[subject, roi] = rows
    return found


def without(study: Study, subjects: list[str]) -> Study:
    """A part that leaves these out."""
    shown = {subject: runs for subject, runs in study.shown.items() if subject not in subjects}
    return part_of(replace(study, shown=shown))
