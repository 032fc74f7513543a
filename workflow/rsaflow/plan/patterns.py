"""The jobs that give each subject's patterns, and the regions that lie in those."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from rsa_core.base import InputError, counted, distinct, listing
from rsa_core.io.events import Labelling
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.rois import Roi
from rsaflow.plan import steps
from rsaflow.plan.jobs import Schedule
from rsaflow.settings import Settings
from rsaflow.steps import gather
from rsaflow.store.layout import safe
from rsaflow.study.anatomy import for_subject
from rsaflow.study.file_checks import FileChecks
from rsaflow.study.problems import Problems
from rsaflow.study.region_files import RoiEntry
from rsaflow.study.study import Study, by_subject

WHOLE_MASK = "brain"  # the region of a study that names no ROI and no searchlight


@dataclass
class Subjects:
    """What all analyses share."""

    study: Study
    checks: FileChecks
    patterns: dict[str, list[Path]] = field(default_factory=dict)  # by subject
    rois: dict[str, dict[str, RoiEntry]] = field(
        default_factory=lambda: defaultdict(dict)
    )  # by name and subject

    @property
    def regions(self) -> list[str]:
        return distinct([*self.rois, *(roi for _, roi in self.study.rdms)])

    @property
    def n_regions(self) -> int:
        return sum(len(self.checks.parcels.get(name, [0])) for name in self.regions)

    def rois_of(self, subject: str) -> dict[str, RoiEntry]:
        return {name: entries[subject] for name, entries in self.rois.items() if subject in entries}

    def cost_of_regions(self, subject: str) -> costs.Cost:
        size = self.checks.size(subject)
        shares = [
            share for name in self.rois_of(subject) for share in self.checks.parcels.get(name, [1])
        ]
        return costs.estimate(size, [int(share * size.channels) for share in shares] or [0])


def plan_patterns(
    schedule: Schedule, settings: Settings, study: Study, problems: Problems
) -> Subjects:
    subjects = Subjects(study, FileChecks(study, problems))
    for run in study.runs:
        subjects.checks.run(run, settings.glm)
    for subject in distinct(run.subject for run in study.runs):
        subjects.patterns[subject] = _plan_glm(schedule, settings, subjects, subject)
    with problems.noted():
        _plan_sheet(schedule, settings, subjects)
        if not study.has_images:
            return subjects
    for name, roi in settings.rois.items() if subjects.patterns else ():
        with problems.noted():
            subjects.rois[name] = _find_roi(name, roi, subjects)
    if not settings.rois and not any(a.searchlight for a in settings.analyses.values()):
        subjects.rois[WHOLE_MASK] = {
            s: RoiEntry(paths, None) for s, paths in subjects.patterns.items()
        }
    return subjects


def _plan_glm(
    schedule: Schedule, settings: Settings, subjects: Subjects, subject: str
) -> list[Path]:
    data, study = settings.data, subjects.study
    names = {run.name: run for run in study.runs if run.subject == subject}
    runs = {"_".join(map(safe, name.split("_"))) + ".npy": run for name, run in names.items()}
    # Just this subject's spellings, so that no other's events bear on the job.
    shown = {label for labels in study.shown.get(subject, {}).values() for label in labels}
    spellings = {rare: usual for rare, usual in study.spellings.items() if rare in shown}
    labelling = Labelling(data.condition, data.nuisance, data.ignore, spellings)
    step = call(steps.glm.run, runs=runs, labelling=labelling, settings=settings.glm)
    folder = schedule.add(
        "glm", step, costs.glm(subjects.checks.size(subject)), subject, "patterns"
    )
    return [folder / name for name in runs]


def _plan_sheet(schedule: Schedule, settings: Settings, subjects: Subjects) -> None:
    study, data, has_images = subjects.study, settings.data, subjects.study.has_images
    for subject, regions in by_subject(study.patterns).items():
        mask = for_subject(data.mask, subject)
        names = {
            roi: f"sub-{safe(subject)}{'' if has_images else f'_roi-{safe(roi)}'}.npy"
            for roi in regions
        }
        for rows in regions.values():
            subjects.checks.patterns(subject, rows, mask)
        step = call(
            gather.run,
            rows={names[roi]: rows for roi, rows in regions.items()},
            mask=mask,
            times=data.times,
        )
        cost = costs.gather(subjects.checks.size(subject))
        folder = schedule.add("gather_patterns", step, cost, subject, "patterns")
        subjects.patterns[subject] = [folder / name for name in names.values()]
        for roi, name in () if has_images else names.items():
            subjects.rois[roi][subject] = RoiEntry([folder / name], None)


def _find_roi(name: str, roi: Roi, subjects: Subjects) -> dict[str, RoiEntry]:
    kind, entries = "mask" if roi.mask else "atlas", {}
    for subject, patterns in subjects.patterns.items():
        images = for_subject(getattr(roi, kind), subject)
        labels = for_subject([roi.labels], subject)[0] if roi.labels else None
        if any(image.exists() or image.is_symlink() for image in images):
            theirs = roi.model_copy(update={kind: images, "labels": labels})
            subjects.checks.region(name, theirs, subject)
            entries[subject] = RoiEntry(patterns, theirs)
    if not entries:
        raise InputError(f"{images[0]} does not exist. Check the path of rois.{name}.")
    if lacking := [subject for subject in subjects.patterns if subject not in entries]:
        subjects.study.notes.append(
            f"{name}: Left out {counted(len(lacking), 'subject')} without {roi.files[0]}: "
            f"{listing(lacking, 50)}."
        )
    return entries
