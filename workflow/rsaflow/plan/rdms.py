"""The jobs that give an analysis's RDMs, and draw them."""

from collections import defaultdict
from pathlib import Path

from rsa_core.base import limits, match
from rsa_core.io.stimuli import find_pictures
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.analysis import Method
from rsaflow.config.models import Model
from rsaflow.plan import steps
from rsaflow.plan.plan import Scope
from rsaflow.settings import Settings
from rsaflow.steps import sheets
from rsaflow.store import layout
from rsaflow.store.rdms import Halves, RdmFiles
from rsaflow.store.tables import QUALITY
from rsaflow.study.model_files import read_categories
from rsaflow.study.study import by_subject

MOST_ICONS = 2000
Aids = tuple[Model | None, dict[str, Path]]  # categories and icons


def plan_rdms(scope: Scope, method: Method) -> tuple[RdmFiles, Halves]:
    """The RDMs of each ROI entry and subject; and each subject's from the halves of the runs."""
    study, plan = scope.study, scope.plan
    folders = _plan_averages(scope) if study.rdms else _plan_estimates(scope, method)
    sources = {key: [row.path for row in rows] for key, rows in sorted(study.rdms.items())}
    for name, entries in plan.rois.items():
        for subject, entry in entries.items():
            sources[subject, name] = entry.patterns + (entry.roi.files if entry.roi else [])
    rdms: RdmFiles = defaultdict(dict)
    for (subject, name), read in sources.items():
        rdms[name][subject] = file = folders[subject] / layout.rdm_file(subject, name)
        roi = plan.settings.rois.get(name)
        file = file if study.has_time or (roi and roi.atlas) else file.with_suffix(".tsv")
        published = scope.named(layout.SUBJECT_RDM, subject=subject, roi=name, ext=file.suffix)
        plan.publish(published, file, read)
        scope.contents.noted[f"sub-{subject}, {name}"] = file
    halves = {s: folders[s] / layout.halves_file(s) for s in study.subjects if s in folders}
    return rdms, {} if study.has_time else halves


def _plan_estimates(scope: Scope, method: Method) -> dict[str, Path]:
    folders, plan, study = {}, scope.plan, scope.study
    for subject in filter(plan.rois_of, study.subjects):
        rois, cost = plan.rois_of(subject), plan.cost_of_regions(subject)
        step = call(steps.estimate.run, subject, rois, method, study.excluded_of(subject))
        cost = cost.plus(seconds=cost.seconds + 4e-6 * len(rois) * scope.size.pairs)
        folders[subject] = plan.add("estimate_rdms", step, cost, subject, "rdms")
    return folders


def _plan_averages(scope: Scope) -> dict[str, Path]:
    """One job takes the whole sheet, since a subject's share is quicker than Python's start."""
    study, rows, folders = scope.study, by_subject(scope.study.rdms), dict[str, Path]()
    n_rdms = sum(map(len, study.rdms.values()))
    cost = costs.rdms(scope.size, n_rdms).plus(seconds=4e-6 * n_rdms * scope.size.pairs)
    for only in rows if scope.plan.participants else [None]:
        batch = {only: rows[only]} if only else rows
        step = call(sheets.average, batch, study.order, study.excluded)
        folder = scope.plan.add("average_sessions", step, cost, only, "rdms")
        folders |= dict.fromkeys(batch, folder)
    return folders


def plan_rdm_figures(scope: Scope, aids: Aids) -> None:
    figures = call(steps.draw_rdms.run, scope.rdms, scope.halves, scope.models, aids)
    cost = scope.reading(1).plus(200e6, 20)
    names = ["rdms", "ranks", "mds", "dendrogram", "quality"] if scope.halves else ["rdms"]
    table = scope.draw("rdms", figures, cost, names) / f"{QUALITY.name}.tsv"
    if scope.halves:
        scope.contents.tables["quality"] = table
        rdms = (file for files in scope.rdms.values() for file in files.values())
        scope.plan.publish(scope.named(layout.QUALITY), table, rdms)


def figure_aids(settings: Settings, conditions: list[str]) -> Aids:
    """The categories and icons for pictures of RDMs. The former default to a model's."""
    shared = (model for model in settings.models.values() if not model.by_subject)
    figures, categories = settings.figures, next((m for m in shared if m.categories), None)
    if figures.categories:
        categories = Model(
            categories=figures.categories, column=figures.column, letter_case="counts"
        )
        match(conditions, list(read_categories(categories)), str(figures.categories))
    icons = find_pictures(figures.icons, conditions) if figures.icons else {}
    limits.check(len(icons), MOST_ICONS, "There are {} icons", "Remove figures.icons.")
    return categories, icons
