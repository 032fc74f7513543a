"""From the settings, names and tables to a `Study`, with every problem on the way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rsa_core.base import InputError, counted, distinct, listing, natural, spellings
from rsa_core.base.labels import respelt
from rsa_core.io.array_files import read_order
from rsa_core.io.events import Labelling, conditions_of_rows, events_table, matches, read_events
from rsaflow.config.data import Data
from rsaflow.config.rois import Roi
from rsaflow.study.bids import BidsStudy
from rsaflow.study.epochs import read_epochs_study
from rsaflow.study.factors import add_levels_of_events, factors_of_conditions
from rsaflow.study.first_levels import read_feat, read_first_levels, read_spm
from rsaflow.study.problems import Problems
from rsaflow.study.selection import chosen_runs, excluded_conditions
from rsaflow.study.sheets import Levels, ListedRdms, PatternRow, read_patterns_sheet, read_rdm_sheet
from rsaflow.study.study import Study

Trial = tuple[str, Levels]  # its condition, and its levels


def discover(
    data: Data,
    problems: Problems,
    factors: Sequence[str] = (),
    columns: Sequence[str] = (),
    rois: Mapping[str, Roi] | None = None,
) -> Study:
    """`factors` tell patterns apart. Of `columns`, only the values are wanted."""
    study = Study(factors=list(factors), columns=list(columns))
    read = _bids if data.bids else _rdms if data.rdms else _patterns
    with problems.noted():
        if data.epochs:
            read_epochs_study(
                study, data, {k: v for k, v in (rois or {}).items() if v.of_sensors}, problems
            )
            _add_trials(study)
        else:
            read(study, data, problems)
    shown = [run for runs in study.shown.values() for run in runs.values()]
    study.spellings = spellings(shown)
    study.notes += respelt(study.spellings)
    for key, rows in study.patterns.items():
        if usual := study.spellings:
            rows = [replace(row, condition=usual.get(row.condition, row.condition)) for row in rows]
        study.patterns[key] = sorted(rows, key=_place)
    with problems.noted():
        study.excluded = excluded_conditions(study.conditions, data) if shown else []
    if study.excluded:
        conditions = counted(len(study.excluded), "condition")
        study.notes.append(f"Left out {conditions} on request: {listing(study.excluded, 50)}.")
    if shown and not problems.found:
        with problems.noted():
            study.of_conditions = factors_of_conditions(study, data)
    return study


def _place(row: PatternRow) -> tuple[object, ...]:
    names = row.session, row.run, row.condition, str(row.paths[0])
    return *map(natural, names), row.index or 0


def _bids(study: Study, data: Data, problems: Problems) -> None:
    dataset, labelling = BidsStudy(data), Labelling(data.condition, data.nuisance, data.ignore)
    unseen = {(c, v) for rows in (data.nuisance, data.ignore) for c in rows for v in rows[c]}
    wanted = [*study.factors, *study.columns]
    for run in dataset.runs(problems):
        study.runs.append(run)
        with problems.noted():
            table = events_table(run.events)
            in_table: dict[str, dict[str, str]] = {name: {} for name in wanted if table.has(name)}
            events = read_events(table, replace(labelling, factors=in_table))
            study.events[run.name] = events
            study.shown.setdefault(run.subject, {})[run.name] = events.conditions
            labels = conditions_of_rows(table, labelling) if unseen else None
            unseen = {(c, v) for c, v in unseen if not any(matches(table, labels, {c: [v]}))}
    study.notes += dataset.notes
    add_levels_of_events(study)
    if unseen and not problems.found:
        raise InputError(
            f"No event has the value {listing(sorted(v for _, v in unseen))} that data.nuisance or "
            "data.ignore names. Correct it."
        )


def _patterns(study: Study, data: Data, problems: Problems) -> None:
    if data.patterns:
        found = read_patterns_sheet(data.patterns, [*study.factors, *study.columns])
    else:
        read = read_spm if data.spm else read_feat
        found = read_first_levels(data.source, read, problems, study.notes)
    runs = {(s, row.session, row.run) for (s, _), rows in found.items() for row in rows}
    kept = _chosen(study, data, runs)
    for (subject, roi), rows in found.items():
        for row in rows:
            if (subject, row.session, row.run) in kept:
                study.patterns.setdefault((subject, roi), []).append(row)
    _add_trials(study)
    if study.has_images and len({roi for _, roi in study.patterns}) > 1:
        raise InputError(
            f"{data.source} lists images for several regions. The roi column is for arrays; list "
            "each image once, and give the regions under rois."
        )


def _add_trials(study: Study) -> None:
    """Those that the rows of its patterns show."""
    trials: dict[tuple[str, str], list[Trial]] = {}
    for (subject, _), rows in study.patterns.items():
        by_run: dict[str, list[Trial]] = {}
        for row in rows:
            by_run.setdefault(f"{row.session}/{row.run}", []).append((row.condition, row.factors))
        for run, its_trials in by_run.items():  # regions repeat the same trials
            known = trials.setdefault((subject, run), its_trials)
            known += sorted(set(its_trials) - set(known))
    for (subject, run), known in trials.items():
        study.shown.setdefault(subject, {})[run] = [condition for condition, _ in known]
        study.levels.setdefault(subject, {})[run] = [dict(levels) for _, levels in known]
    _note_lacking_regions(study, study.patterns)


def _rdms(study: Study, data: Data, problems: Problems) -> None:
    found = read_rdm_sheet(data.source, study.factors)
    kept = _chosen(study, data, {(s, r.session, "") for (s, _), rs in found.items() for r in rs})
    study.order = None if data.order is None else read_order(data.order)
    listed, is_movie = ListedRdms(study.order, data.times), {}
    for (subject, roi), rows in found.items():
        for row in (row for row in rows if (subject, row.session, "") in kept):
            study.rdms.setdefault((subject, roi), []).append(row)
            with problems.noted():
                conditions = (rdms := listed.read(row)).conditions
                is_movie["window_s" in rdms.info] = row.path
                study.n_frames = max(
                    study.n_frames, len(rdms) * len(rows) * ("window_s" in rdms.info)
                )
                shown, run = study.shown.setdefault(subject, {}), row.run
                shown[run] = distinct(shown.get(run, []) + conditions)
                study.levels.setdefault(subject, {})[run] = [dict(row.factors)] * len(shown[run])
    if len(is_movie) > 1:
        raise InputError(f"{is_movie[True]} is a movie and {is_movie[False]} is not. Use one kind.")
    _note_lacking_regions(study, study.rdms)


def _note_lacking_regions(study: Study, listed: Collection[tuple[str, str]]) -> None:
    for roi in distinct(roi for _, roi in listed):
        if lacking := [subject for subject in study.subjects if (subject, roi) not in listed]:
            who = f"{counted(len(lacking), 'subject')} without rows for it"
            study.notes.append(f"{roi}: Left out {who}: {listing(lacking, 50)}.")


def _chosen(study: Study, data: Data, runs: set[tuple[str, str, str]]) -> set[tuple[str, str, str]]:
    entities = {run: dict(zip(("sub", "ses", "run"), run, strict=True)) for run in runs}
    kept, notes = chosen_runs(entities, data)
    study.notes += notes
    return kept
