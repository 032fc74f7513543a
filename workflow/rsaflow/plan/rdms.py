"""The jobs that give an analysis's RDMs, and draw them."""

from collections import defaultdict
from pathlib import Path

from rsa_core.base import InputError, check_choice, counted, distinct, limits, listing, match
from rsa_core.base.options import has_repeats
from rsa_core.io.stimuli import find_pictures
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.models import Model
from rsaflow.plan import steps
from rsaflow.plan.plan import Plan, Scope
from rsaflow.settings import Settings
from rsaflow.steps import sheets
from rsaflow.store import layout
from rsaflow.store.rdms import Halves, RdmFiles, Seeds
from rsaflow.store.tables import QUALITY
from rsaflow.study.factors import part_of, without
from rsaflow.study.model_files import read_categories
from rsaflow.study.study import Study, by_subject

MOST_ICONS = 2000
Aids = tuple[Model | None, dict[str, Path]]  # categories and icons


def plan_rdms(scope: Scope) -> tuple[RdmFiles, Halves]:
    """The RDMs of each ROI entry and subject; and each subject's from the halves of the runs."""
    study, plan = scope.compared, scope.plan
    rdms = _plan_files(scope, study)
    for name, files in rdms.items():
        roi = plan.settings.rois.get(name)
        for subject, file in files.items():
            file = file if study.has_time or (roi and roi.atlas) else file.with_suffix(".tsv")
            published = scope.named(layout.SUBJECT_RDM, subject=subject, roi=name, ext=file.suffix)
            plan.publish(published, file, _sources(plan, study, subject, name))
            scope.contents.noted[f"sub-{subject}, {name}"] = file
        having = plan.rois.get(name) or [s for s, roi in plan.study.rdms if roi == name]
        if lacking := [s for s in study.subjects if s in having and s not in files]:
            who = f"{counted(len(lacking), 'subject')} without rows for it"
            scope.leave_out(f"{name}: Left out {who}: {listing(lacking, 50)}.")
    folders = {s: file.parent for files in rdms.values() for s, file in files.items()}
    halves = {s: folders[s] / layout.halves_file(s) for s in study.subjects if s in folders}
    return rdms, {} if study.has_time else halves


def plan_seeds(scope: Scope) -> Seeds | None:
    """The halves that it takes to score a region as a model, if there is one."""
    if not scope.seeds:
        return None
    return Seeds(scope.seeds, plan_halves(scope, f"A region as a model ({listing(scope.seeds)})"))


def plan_halves(scope: Scope, user: str) -> list[RdmFiles]:
    """All regions' RDMs from the odd runs and from the even ones, for some `user` of them."""
    halves, folds = [part_of(scope.compared, half=half) for half in (0, 1)], scope.method.folds

    def is_whole(half: Study, subject: str) -> bool:
        if subject not in half.shown:
            return False
        if scope.unbiased and not half.rdms and not has_repeats(half.folds(subject, folds)):
            return False
        return all(
            len({*half.of_subject(subject)} & {*h.of_subject(subject)}) > 2
            for h in halves
            if subject in h.shown
        )

    subjects = scope.compared.subjects
    lacking = [s for s in subjects if not all(is_whole(half, s) for half in halves)]
    needs = "the same conditions in the odd and the even runs; cross-validated distances need four"
    if lacking == subjects:
        raise InputError(f"{user} needs {needs}. Leave it out.")
    if lacking:
        who = f"{counted(len(lacking), 'subject')} without {needs}"
        scope.leave_out(f"{user}: Left out {who}: {listing(lacking, 50)}.")
    return [_plan_files(scope, without(half, lacking)) for half in halves]


def _sources(plan: Plan, study: Study, subject: str, roi: str) -> list[Path]:
    if study.rdms:
        return [row.path for row in study.rdms[subject, roi]]
    entry = plan.rois[roi][subject]
    return entry.patterns + (entry.roi.files if entry.roi else [])


def _plan_files(scope: Scope, study: Study) -> RdmFiles:
    folders = _plan_averages(scope, study) if study.rdms else _plan_estimates(scope, study)
    rois = {subject: scope.plan.rois_of(subject, study) for subject in folders}
    keys = [
        (s, name)
        for name, entries in scope.plan.rois.items()
        for s in entries
        if name in rois.get(s, ())
    ]
    rdms: RdmFiles = defaultdict(dict)
    for subject, name in sorted(study.rdms) + keys:
        rdms[name][subject] = folders[subject] / layout.rdm_file(subject, name)
    return rdms


def _plan_estimates(scope: Scope, study: Study) -> dict[str, Path]:
    folders, plan = {}, scope.plan
    for subject in study.subjects:
        if rois := plan.rois_of(subject, study):
            step = call(steps.estimate.run, subject, rois, scope.method, study.rows_of(subject))
            cost = plan.cost_of_regions(subject)
            cost = cost.plus(seconds=cost.seconds + 4e-6 * len(rois) * scope.size.pairs)
            folders[subject] = plan.add("estimate_rdms", step, cost, subject, "rdms")
    return folders


def _plan_averages(scope: Scope, study: Study) -> dict[str, Path]:
    """One job takes the whole sheet, since a subject's share is quicker than Python's start."""
    whole, rows, folders = scope.plan.study, by_subject(study.rdms), dict[str, Path]()
    excluded = whole.excluded + sorted(set(whole.conditions) - set(study.conditions))
    n_rdms = sum(map(len, study.rdms.values())) + 3 * study.n_frames
    cost = costs.rdms(scope.size, n_rdms).plus(seconds=4e-6 * n_rdms * scope.size.pairs)
    for only in rows if scope.plan.participants else [None]:
        batch = {only: rows[only]} if only else rows
        step = call(sheets.average, batch, study.order, excluded, scope.data.times)
        folder = scope.plan.add("average_sessions", step, cost, only, "rdms")
        folders |= dict.fromkeys(batch, folder)
    return folders


def plan_rdm_figures(scope: Scope, aids: Aids) -> None:
    figures = call(steps.draw_rdms.run, scope.rdms, scope.halves, scope.models, aids)
    cost = costs.rdms(scope.size, 3 * scope.n_times) if scope.study.has_time else costs.Cost()
    cost = cost.plus(scope.reading(1).bytes + 200e6, scope.reading(1).seconds + 20)
    names = ["rdms", "ranks", "mds", "dendrogram", "quality"] if scope.halves else ["rdms"]
    folder = scope.draw("rdms", figures, cost, names)
    table, scope.contents.explorer = folder / f"{QUALITY.name}.tsv", folder / "explorer.json"
    if scope.halves:
        rdms = (file for files in scope.rdms.values() for file in files.values())
        scope.publish_table(layout.QUALITY, "quality", table, rdms)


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


def check_looks(plan: Plan, models: set[str], aids: Aids) -> None:
    """That each name in the section `figures` is of something that figures show."""
    figures, categories = plan.settings.figures, aids[0]
    regions = [name for analysis in plan.settings.analyses.values() for name in analysis.combine]
    regions += plan.region_keys
    groups = list(read_categories(categories).values()) if categories else []
    known = [*models, *plan.settings.models]
    for name in figures.order:
        check_choice("model or region", name, distinct([*known, *regions]))
    for name in figures.colours:
        check_choice("model or category", name, distinct([*known, *groups]))
    for name in figures.names:
        everything = [*known, *regions, *groups, *plan.study.conditions]
        check_choice("model, region, category or condition", name, distinct(everything))
