"""The jobs that all analyses share: patterns, the RDMs of regions, and their quality."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from rsa_core.base.errors import InputError, counted, listing
from rsa_core.io.events import Labelling
from rsa_core.io.rdm_files import RdmFiles
from rsa_core.base.labels import distinct
from rsaflow.plan import costs, layout
from rsaflow.study.anatomy import Anatomy, for_subject, mesh_files
from rsaflow.plan.file_checks import FileChecks
from rsaflow.plan.layout import safe
from rsaflow.plan.schedule import Schedule
from rsaflow.study.study import Study
from rsaflow.study.problems import Problems
from rsaflow.settings import Roi, Settings

WHOLE_MASK = "brain"  # the region of a study that names no ROI and no searchlight


class Sources:
    def __init__(
        self, plan: Schedule, settings: Settings, study: Study, problems: Problems
    ) -> None:
        self.plan, self.settings, self.study = plan, settings, study
        self.checks = FileChecks(study, problems)
        self.patterns: dict[str, list[Path]] = defaultdict(list)  # of images, by subject
        self.stored: dict[str, list[Path]] = defaultdict(list)  # of images or arrays
        # For each ROI entry and subject: the patterns, and which of their channels.
        self.entries: dict[str, dict[str, tuple[list[Path], Roi | None]]] = defaultdict(dict)
        self._plan_glms()
        with problems.noted():
            self._plan_sheet()
        for name, entry in settings.rois.items() if self.patterns else ():
            with problems.noted():
                self._plan_roi(name, entry)
        if not self.entries and not any(a.searchlight for a in settings.analyses.values()):
            for subject, patterns in self.patterns.items():
                self.entries[WHOLE_MASK][subject] = patterns, None

    @property
    def regions(self) -> list[str]:
        return distinct([*self.entries, *(roi for _, roi in self.study.rdms)])

    @property
    def n_regions(self) -> int:
        return sum(len(self.checks.parcels.get(name, [0])) for name in self.regions)

    def rdms(self, method: dict[str, Any], window_s: float) -> RdmFiles:
        """Analyses with the same estimation plan the same jobs, and so share them."""
        plan, study = self.plan, self.study
        rdms: RdmFiles = defaultdict(dict)
        for (subject, name), rows in sorted(study.rdms.items()):
            key = f"sub-{safe(subject)}_roi-{safe(name)}"
            rdms[name][subject] = out = plan.path(layout.GIVEN_RDMS, key=key)
            given = {"rows": rows, "order": study.order, "name": name, "out": out}
            given["exclude"] = study.excluded_of(subject)
            cost = costs.rdms(self.checks.size(subject), len(rows))
            plan.add("average", key, given, cost, reads=[row.path for row in rows], subject=subject)
        variant = f"est-{method['estimator']}_noise-{method['noise'] or 'default'}"
        variant += f"_folds-{method['folds']}" + f"_window-{window_s}" * bool(window_s)
        for name, by_subject in self.entries.items():
            for subject, (patterns, roi) in by_subject.items():
                key = f"sub-{safe(subject)}_roi-{safe(name)}_{variant}"
                rdms[name][subject] = out = plan.path(layout.ESTIMATED_RDMS, key=key)
                own: dict[str, Any] = {
                    "patterns": patterns,
                    "name": name,
                    "roi": roi,
                    "window_s": window_s,
                }
                own |= method | {"exclude": study.excluded_of(subject), "out": out}
                links: dict[str, Any] = {"needs": patterns, "reads": roi.files if roi else []}
                plan.add("estimate", key, own, self.cost(subject, [name]), subject=subject, **links)
        return rdms

    def reliabilities(self, estimator: str | None, normalised: bool) -> dict[str, Path]:
        """Each subject's RDMs from the halves of the runs."""
        study, files = self.study, {}
        given = defaultdict[str, dict[str, Any]](dict)
        for (subject, name), rows in study.rdms.items():
            given[subject][name] = rows
        for subject in study.subjects:
            regions, links = self.regions_of(subject)
            key = f"sub-{safe(subject)}_est-{estimator}" + "_plain" * (not normalised)
            files[subject] = out = self.plan.path(layout.RELIABILITY, key=key)
            own: dict[str, Any] = {
                "regions": regions,
                "sessions": given[subject],
                "order": study.order,
                "out": out,
            }
            own |= {"estimator": estimator, "normalised": normalised}
            links["reads"] += [row.path for rows in given[subject].values() for row in rows]
            own["exclude"] = study.excluded_of(subject)
            self.plan.add("reliability", key, own, self.cost(subject, list(regions)), **links)
            self.plan.own[subject].append(out)
        return files

    def plan_quality(self) -> dict[str, Path]:
        """The figure of each subject that has runs or regions to show."""
        figures, anatomy = {}, self.patterns and Anatomy(self.study, self.settings.data)
        for subject, patterns in self.patterns.items():
            assert anatomy
            surfaces = anatomy.surfaces_if_any(subject)
            rois = {name: own[subject][1] for name, own in self.entries.items() if subject in own}
            rois = {} if surfaces is None else rois
            if rois or self.study.runs:
                key = f"sub-{safe(subject)}_quality"
                figures[subject] = out = self.plan.path(layout.FIGURE, key=key)
                own = {"patterns": patterns, "rois": rois, "surfaces": surfaces or []}
                reads = [path for roi in rois.values() if roi for path in roi.files]
                reads += mesh_files(surfaces or [])
                cost = costs.maps(self.checks.size(subject), len(rois))
                self.plan.draw(
                    "draw_subject", key, {"quality": out}, own, cost, patterns, reads, subject
                )
                self.plan.own[subject].append(out)
        return figures

    def regions_of(self, subject: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """A subject's ROI entries, and the links of a job that reads them all."""
        regions = {name: own[subject] for name, own in self.entries.items() if subject in own}
        needs = [path for patterns, _ in regions.values() for path in patterns]
        reads = [path for _, roi in regions.values() if roi for path in roi.files]
        return regions, {"needs": needs, "reads": reads, "subject": subject}

    def cost(self, subject: str, names: list[str]) -> costs.Cost:
        size = self.checks.size(subject)
        shares = [share for name in names for share in self.checks.parcels.get(name, [1])]
        return costs.estimate(size, [int(share * size.channels) for share in shares] or [0])

    def _plan_glms(self) -> None:
        data, study = self.settings.data, self.study
        for run in study.runs:
            self.checks.run(run, self.settings.glm)
        for run in study.runs:
            key = "_".join(map(safe, run.name.split("_")))
            out = self.plan.path(layout.RUN_PATTERNS, key=key)
            shown = study.shown.get(run.subject, {}).get(run.name, [])
            spellings = {a: b for a, b in study.spellings.items() if a in shown}
            labelling = Labelling(data.condition, data.nuisance, data.ignore, spellings)
            self.plan.add(
                "glm",
                key,
                {"source": run, "labelling": labelling, "settings": self.settings.glm, "out": out},
                costs.glm(self.checks.size(run.subject), run.name),
                reads=[*run.bold, run.events, run.confounds, run.mask],
                subject=run.subject,
            )
            self.patterns[run.subject].append(out)
            self._store(run.subject, out)

    def _plan_sheet(self) -> None:
        has_images, data = self.study.has_images, self.settings.data
        for (subject, roi), rows in sorted(self.study.patterns.items()):
            key = f"sub-{safe(subject)}" + ("" if has_images else f"_roi-{safe(roi)}")
            out = self.plan.path(layout.SHEET_PATTERNS, key=key)
            mask = for_subject(data.mask, subject)
            self.checks.patterns(subject, rows, mask)
            self.plan.add(
                "gather",
                key,
                {"rows": rows, "mask": mask, "times": data.times, "out": out},
                costs.gather(self.checks.size(subject)),
                reads=[*mask, *(path for row in rows for path in row.paths)],
                subject=subject,
            )
            self._store(subject, out)
            if has_images:
                self.patterns[subject].append(out)
            else:
                self.entries[roi][subject] = [out], None

    def _store(self, subject: str, out: Path) -> None:
        self.stored[subject].append(out)
        self.plan.aim("patterns", [out], subject)

    def _plan_roi(self, name: str, entry: Roi) -> None:
        kind, lacking = "mask" if entry.mask else "atlas", []
        for subject, patterns in self.patterns.items():
            images = for_subject(getattr(entry, kind), subject)
            labels = for_subject([entry.labels], subject)[0] if entry.labels else None
            if any(image.exists() or image.is_symlink() for image in images):
                own = entry.model_copy(update={kind: images, "labels": labels})
                self.checks.region(name, own, subject)
                self.entries[name][subject] = patterns, own
            else:
                lacking.append(subject)
        if len(lacking) == len(self.patterns):
            raise InputError(f"{images[0]} does not exist. Check the path of rois.{name}.")
        if lacking:
            self.study.notes.append(
                f"{name}: Left out {counted(len(lacking), 'subject')} without {entry.files[0]}: "
                f"{listing(lacking, 50)}."
            )
