"""The jobs that give each subject's patterns, and the regions that lie in those."""

from dataclasses import replace
from pathlib import Path

from rsa_core.base import InputError, counted, distinct, listing
from rsa_core.io.events import Labelling
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.rois import Roi
from rsaflow.plan import steps
from rsaflow.plan.plan import Plan
from rsaflow.steps import sheets
from rsaflow.store.layout import safe
from rsaflow.study.anatomy import for_subject
from rsaflow.study.problems import Problems, refusal
from rsaflow.study.region_files import RoiEntry
from rsaflow.study.sheets import PatternRow
from rsaflow.study.study import by_subject
from rsaflow.study.suspicions import other_space, suspicions

WHOLE_MASK = "brain"  # the region of a study that names no ROI and no searchlight


def plan_patterns(plan: Plan, problems: Problems) -> None:
    settings, study = plan.settings, plan.study
    for run in study.runs:
        plan.checks.run(run, settings.glm)
    for subject in distinct(run.subject for run in study.runs):
        plan.patterns[subject] = _plan_glm(plan, subject)
    with problems.noted():
        for subject, regions in by_subject(study.patterns).items():
            plan.patterns[subject] = _plan_sheet(plan, subject, regions)
    for kind, cause in suspicions(study, plan.checks.header).items():
        _doubt(plan, kind, cause)
    if not (plan.patterns and study.has_images):
        return
    for name, roi in settings.rois.items():
        with problems.noted():
            plan.rois[name] = _find_roi(plan, name, roi)
    if not settings.rois and not any(a.searchlight for a in settings.analyses.values()):
        plan.rois[WHOLE_MASK] = {s: RoiEntry(paths, None) for s, paths in plan.patterns.items()}


def _doubt(plan: Plan, kind: str, cause: str) -> None:
    if cause and kind not in plan.settings.data.confirm:
        plan.checks.problems.found.append(refusal(kind, cause))


def _plan_glm(plan: Plan, subject: str) -> list[Path]:
    """The job gets just this subject's spellings, so that no other's events bear on it."""
    data, study = plan.settings.data, plan.study
    theirs = (run for run in study.runs if run.subject == subject)
    runs = {"_".join(map(safe, run.name.split("_"))) + ".npy": run for run in theirs}
    for name, run in runs.items() if "acompcor" in plan.settings.glm.confounds else ():
        if run.confounds and (sidecar := run.confounds.with_suffix(".json")).is_file():
            runs[name] = replace(run, compcor_masks=sidecar)
    shown = {label for labels in study.shown.get(subject, {}).values() for label in labels}
    spellings = {rare: usual for rare, usual in study.spellings.items() if rare in shown}
    factors = {k: usual for k, usual in study.level_spellings.items() if k in study.factors}
    labelling = Labelling(data.condition, data.nuisance, data.ignore, spellings, factors)
    step = call(steps.glm.run, runs, labelling, plan.settings.glm, "copies" in data.confirm)
    folder = plan.add("glm", step, costs.glm(plan.checks.size(subject)), subject, "patterns")
    return [folder / name for name in runs]


def _plan_sheet(plan: Plan, subject: str, regions: dict[str, list[PatternRow]]) -> list[Path]:
    mask, arrays = for_subject(plan.settings.data.mask, subject), not plan.study.has_images
    files = {}
    for roi, rows in regions.items():
        plan.checks.patterns(subject, rows, mask)
        _doubt(plan, "spaces", other_space(mask, rows[0].paths[0]))
        name = f"sub-{safe(subject)}" + (f"_roi-{safe(roi)}.npy" if arrays else ".npy")
        files[name] = [_with_factors(row, plan.study.factors) for row in rows]
    data, sensors = plan.settings.data, plan.study.sensors
    step = call(sheets.gather, files, mask, data.times, "copies" in data.confirm)
    if sensors:
        channels = {
            name: sensors.channels[subject, roi] for name, roi in zip(files, regions, strict=True)
        }
        step = call(
            steps.epochs.gather, files[name], channels, sensors.times, "copies" in data.confirm
        )
    cost = costs.gather(plan.checks.size(subject))
    folder = plan.add(
        "gather_epochs" if sensors else "gather_patterns", step, cost, subject, "patterns"
    )
    for roi, name in zip(regions, files, strict=True) if arrays else ():
        plan.rois[roi][subject] = RoiEntry([folder / name], None)
    return [folder / name for name in files]


def _with_factors(row: PatternRow, factors: list[str]) -> PatternRow:
    """Without the columns that only give models, so that a new model changes no patterns."""
    return replace(row, factors=tuple(pair for pair in row.factors if pair[0] in factors))


def _find_roi(plan: Plan, name: str, roi: Roi) -> dict[str, RoiEntry]:
    kind, entries = "mask" if roi.mask else "atlas", {}
    for subject, patterns in plan.patterns.items():
        images = for_subject(getattr(roi, kind), subject)
        labels = for_subject([roi.labels], subject)[0] if roi.labels else None
        if any(image.exists() or image.is_symlink() for image in images):
            theirs = roi.model_copy(update={kind: images, "labels": labels})
            _doubt(plan, "spaces", other_space(images, plan.anatomy.first[subject][0]))
            plan.checks.region(name, theirs, subject)
            entries[subject] = RoiEntry(patterns, theirs)
    if not entries:
        raise InputError(f"{images[0]} does not exist. Check the path of rois.{name}.")
    if lacking := [subject for subject in plan.patterns if subject not in entries]:
        who = f"{counted(len(lacking), 'subject')} without {roi.files[0]}"
        plan.study.notes.append(f"{name}: Left out {who}: {listing(lacking, 50)}.")
    return entries
