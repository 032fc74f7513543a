"""The jobs that give an analysis's RDMs, and draw them."""

from collections import defaultdict
from pathlib import Path

from rsa_core.base import match
from rsa_core.io.stimuli import find_pictures
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.analysis import Method
from rsaflow.config.models import Model
from rsaflow.plan import steps
from rsaflow.plan.scope import Scope
from rsaflow.settings import Settings
from rsaflow.steps import average
from rsaflow.store import layout
from rsaflow.store.rdms import RdmFiles
from rsaflow.store.tables import QUALITY
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_categories
from rsaflow.study.study import by_subject

MOST_ICONS = 2000
Aids = tuple[Model | None, dict[str, Path]]  # categories and icons


def plan_rdms(scope: Scope, method: Method) -> tuple[RdmFiles, dict[str, Path]]:
    """The RDMs of each ROI entry and subject; and each subject's from the halves of the runs."""
    study, rois = scope.study, scope.subjects.rois
    folders = _plan_averages(scope) if study.rdms else _plan_estimates(scope, method)
    sources = {key: [row.path for row in rows] for key, rows in sorted(study.rdms.items())}
    for name, entries in rois.items():
        for subject, entry in entries.items():
            sources[subject, name] = entry.patterns + (entry.roi.files if entry.roi else [])
    rdms: RdmFiles = defaultdict(dict)
    for (subject, name), read in sources.items():
        rdms[name][subject] = file = folders[subject] / layout.rdm_file(subject, name)
        roi = scope.settings.rois.get(name)
        file = file if study.has_time or (roi and roi.atlas) else file.with_suffix(".tsv")
        published = scope.named(layout.SUBJECT_RDM, subject=subject, roi=name, ext=file.suffix)
        scope.schedule.publish(published, file, read)
        scope.contents.noted[f"sub-{subject}, {name}"] = file
    halves = {s: folders[s] / layout.halves_file(s) for s in study.subjects if s in folders}
    return rdms, {} if study.has_time else halves


def _plan_estimates(scope: Scope, method: Method) -> dict[str, Path]:
    folders, window_s = {}, scope.analysis.window_s
    for subject in scope.study.subjects:
        if rois := scope.subjects.rois_of(subject):
            exclude, cost = (
                scope.study.excluded_of(subject),
                scope.subjects.cost_of_regions(subject),
            )
            step = call(
                steps.estimate.run,
                subject=subject,
                rois=rois,
                method=method,
                window_s=window_s,
                exclude=exclude,
            )
            cost = cost.plus(
                seconds=cost.seconds + costs.rdms(scope.size, len(rois)).seconds * len(rois)
            )
            folders[subject] = scope.schedule.add("estimate_rdms", step, cost, subject, "rdms")
    return folders


def _plan_averages(scope: Scope) -> dict[str, Path]:
    """One job takes the whole sheet, since a subject's share takes less time than Python's start."""
    study, rows = scope.study, by_subject(scope.study.rdms)
    batches: dict[str | None, list[str]] = {None: list(rows)}
    if scope.settings.participants:
        batches = {subject: [subject] for subject in rows}
    folders, n_rdms = {}, sum(map(len, study.rdms.values()))
    cost = costs.rdms(scope.size, n_rdms).plus(seconds=n_rdms * scope.size.pairs * 4e-6)
    for only, subjects in batches.items():
        step = call(
            average.run,
            rows={s: rows[s] for s in subjects},
            order=study.order,
            exclude=study.excluded,
        )
        folders |= dict.fromkeys(
            subjects, scope.schedule.add("average_sessions", step, cost, only, "rdms")
        )
    return folders


def plan_rdm_figures(
    scope: Scope, rdms: RdmFiles, halves: dict[str, Path], models: Hypotheses, aids: Aids
) -> None:
    (categories, icons), vector = aids, scope.schedule.vector
    step = call(
        steps.draw_rdms.run,
        rdms=rdms,
        halves=halves,
        models=models,
        categories=categories,
        icons=icons,
        vector=vector,
    )
    cost = costs.rdms(scope.size, scope.subjects.n_regions * len(scope.study.subjects)).plus(
        200e6, 20
    )
    names = ["rdms", "ranks", "mds", "dendrogram", "quality"] if halves else ["rdms"]
    table = scope.add_figures("draw_rdms", step, cost, names) / f"{QUALITY.name}.tsv"
    if halves:
        scope.contents.tables["quality"] = table
        subjects_rdms = (file for files in rdms.values() for file in files.values())
        scope.schedule.publish(scope.named(layout.QUALITY), table, subjects_rdms)


def figure_aids(settings: Settings, conditions: list[str]) -> Aids:
    """The categories and icons for pictures of RDMs. The former default to a model's."""
    figures, models = settings.figures, settings.models.values()
    categories = next(
        (model for model in models if model.categories and not model.by_subject), None
    )
    if figures.categories:
        categories = Model(categories=figures.categories, column=figures.column)
        match(conditions, list(read_categories(categories)), str(figures.categories))
    icons = find_pictures(figures.icons, conditions) if figures.icons else {}
    return categories, icons if len(icons) <= MOST_ICONS else {}
