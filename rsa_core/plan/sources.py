"""The jobs that all analyses share: patterns, and the RDMs of regions."""

from collections import defaultdict
from pathlib import Path
from typing import Any, TypeAlias

from rsa_core.errors import InputError, counted, listing
from rsa_core.io.events import Labelling
from rsa_core.labels import distinct
from rsa_core.plan import layout
from rsa_core.plan.anatomy import for_subject
from rsa_core.plan.board import Board
from rsa_core.plan.file_checks import FileChecks
from rsa_core.plan.layout import safe
from rsa_core.plan.study import Study
from rsa_core.problems import Problems
from rsa_core.settings import Roi, Settings

WHOLE_MASK = "brain"  # the region of a study that names no ROI and no searchlight
RdmFiles: TypeAlias = dict[str, dict[str, Path]]  # by ROI entry and subject


class Sources:
    def __init__(self, board: Board, settings: Settings, study: Study, problems: Problems) -> None:
        self.board, self.settings, self.study = board, settings, study
        self.checks = FileChecks(study, problems)
        self.patterns: dict[str, list[Path]] = defaultdict(list)  # of images, by subject
        # For each ROI entry and subject: the patterns, and which of their channels.
        self._regions: dict[str, dict[str, tuple[list[Path], Roi | None]]] = defaultdict(dict)
        self._plan_glms()
        with problems.noted():
            self._plan_sheet()
        for name, entry in settings.rois.items() if self.patterns else ():
            with problems.noted():
                self._plan_roi(name, entry)
        if not self._regions and not any(a.searchlight for a in settings.analyses.values()):
            for subject, patterns in self.patterns.items():
                self._regions[WHOLE_MASK][subject] = patterns, None

    @property
    def regions(self) -> list[str]:
        return distinct([*self._regions, *(roi for _, roi in self.study.rdms)])

    def rdms(self, method: dict[str, Any], window_s: float) -> RdmFiles:
        """Analyses with the same estimation plan the same jobs, and so share them."""
        rdms: RdmFiles = defaultdict(dict)
        for (subject, name), rows in sorted(self.study.rdms.items()):
            key = f"sub-{safe(subject)}_roi-{safe(name)}"
            rdms[name][subject] = out = self.board.path(layout.GIVEN_RDMS, key=key)
            given = {"rows": rows, "order": self.study.order, "exclude": self.study.excluded}
            files = [row.path for row in rows]
            self.board.add("average", key, (), files, None, name=name, **given, out=out)
        variant = f"est-{method['estimator']}_noise-{method['noise'] or 'default'}"
        variant += f"_folds-{method['folds']}" + f"_window-{window_s}" * bool(window_s)
        for name, by_subject in self._regions.items():
            for subject, (patterns, roi) in by_subject.items():
                key = f"sub-{safe(subject)}_roi-{safe(name)}_{variant}"
                rdms[name][subject] = out = self.board.path(layout.ESTIMATED_RDMS, key=key)
                own = {"patterns": patterns, "name": name, "roi": roi, "window_s": window_s}
                reads = roi.files if roi else []
                self.board.add("estimate", key, patterns, reads, None, **own | method, out=out)
        return rdms

    def _plan_glms(self) -> None:
        data = self.settings.data
        for run in self.study.runs:
            key = "_".join(map(safe, run.name.split("_")))
            out = self.board.path(layout.RUN_PATTERNS, key=key)
            shown = self.study.shown.get(run.subject, {}).get(run.name, [])
            spellings = {a: b for a, b in self.study.spellings.items() if a in shown}
            self.checks.run(run, self.settings.glm)
            self.board.add(
                "glm",
                key,
                reads=[*run.bold, run.events, run.confounds, run.mask],
                source=run,
                labelling=Labelling(data.condition, data.nuisance, data.ignore, spellings),
                settings=self.settings.glm,
                out=out,
            )
            self.patterns[run.subject].append(out)
            self.board.targets["patterns"].append(out)

    def _plan_sheet(self) -> None:
        has_images, data = self.study.has_images, self.settings.data
        for (subject, roi), rows in sorted(self.study.patterns.items()):
            key = f"sub-{safe(subject)}" + ("" if has_images else f"_roi-{safe(roi)}")
            out, mask = (
                self.board.path(layout.SHEET_PATTERNS, key=key),
                for_subject(data.mask, subject),
            )
            self.checks.patterns(subject, rows)
            self.checks.whole(mask)
            reads = [*mask, *(path for row in rows for path in row.paths)]
            self.board.add(
                "gather", key, (), reads, rows=rows, mask=mask, times=data.times, out=out
            )
            self.board.targets["patterns"].append(out)
            if has_images:
                self.patterns[subject].append(out)
            else:
                self._regions[roi][subject] = [out], None

    def _plan_roi(self, name: str, entry: Roi) -> None:
        kind, lacking = "mask" if entry.mask else "atlas", []
        for subject, patterns in self.patterns.items():
            images = for_subject(getattr(entry, kind), subject)
            labels = for_subject([entry.labels], subject)[0] if entry.labels else None
            if any(image.exists() or image.is_symlink() for image in images):
                own = entry.model_copy(update={kind: images, "labels": labels})
                self.checks.region(name, own, subject)
                self._regions[name][subject] = patterns, own
            else:
                lacking.append(subject)
        if len(lacking) == len(self.patterns):
            raise InputError(f"{images[0]} does not exist. Check the path of rois.{name}.")
        if lacking:
            self.study.notes.append(
                f"{name}: Left out {counted(len(lacking), 'subject')} without {entry.files[0]}: "
                f"{listing(lacking, 50)}."
            )
