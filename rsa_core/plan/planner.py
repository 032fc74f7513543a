"""Every job of a study, and the results that each target asks for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rsa_core import options
from rsa_core.errors import InputError, counted, listing, located
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.labels import distinct
from rsa_core.plan import layout
from rsa_core.plan.checks import check_hypotheses, check_output, check_study
from rsa_core.plan.jobs import Job, existing
from rsa_core.plan.layout import safe
from rsa_core.plan.study import survey
from rsa_core.settings import Analysis, Inference, Roi, Settings

WHOLE_MASK = "brain"  # the region of a study that names no ROI and no searchlight


class Plan:
    """Checks a study and lays out its jobs. Nothing is written before `save`."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.study = settings, survey(settings.data)
        check_output(settings)
        check_study(settings, self.study)
        self.jobs: dict[tuple[str, str], Job] = {}
        self.targets: dict[str, list[Path]] = defaultdict(list)
        self.mapped: dict[str, list[str]] = {}  # the models of each analysis with a searchlight
        self._patterns: dict[str, list[Path]] = defaultdict(list)  # of images, by subject
        # For each ROI entry and subject: the patterns, and which of their voxels.
        self._regions: dict[str, dict[str, tuple[list[Path], Roi | None]]] = defaultdict(dict)

        self._plan_glms()
        self._plan_sheet()
        self._plan_rois()
        sections = {name: self._plan_analysis(name, a) for name, a in settings.analyses.items()}
        self._plan_report(sections)

    def path(self, template: str, **names: str) -> Path:
        return self.settings.output / template.format_map({k: safe(v) for k, v in names.items()})

    def pattern(self, template: str, **fixed: str) -> str:
        """A path for a rule: the fields that are not `fixed` stay as wildcards."""
        for field, value in fixed.items():
            template = template.replace(f"{{{field}}}", value)
        return str(self.settings.output / template)

    def inputs(self, rule: str, key: str = "{key}") -> Callable[[Mapping[str, str]], object]:
        """A rule's input function: its job's file, and the results that the job needs."""

        def of(wildcards: Mapping[str, str]) -> object:
            name = key.format(**wildcards)
            file = self.pattern(layout.JOB, rule=rule, key=name)
            return {"job": file, "needs": list(map(str, self.jobs[rule, name].needs))}

        return of

    def save(self) -> None:
        for (rule, key), job in self.jobs.items():
            job.save(Path(self.pattern(layout.JOB, rule=rule, key=key)))

    def _add(
        self,
        step: str,
        key: str,
        needs: Iterable[Path] = (),
        reads: Iterable[Path | None] = (),
        **arguments: Any,
    ) -> None:
        self.jobs[step, key] = Job(step, arguments, list(needs), existing(reads))

    def _cached(self, template: str, key: str) -> Path:
        return Path(self.pattern(template, key=key))

    def _plan_glms(self) -> None:
        for run in self.study.runs:
            key = "_".join(map(safe, run.name.split("_")))
            out = self._cached(layout.RUN_PATTERNS, key)
            shown = self.study.shown[run.subject][run.name]
            self._add(
                "glm",
                key,
                reads=[run.bold, run.events, run.confounds, run.mask],
                source=run,
                condition=self.settings.data.condition,
                spellings={a: b for a, b in self.study.spellings.items() if a in shown},
                settings=self.settings.glm,
                out=out,
            )
            self._patterns[run.subject].append(out)
            self.targets["patterns"].append(out)

    def _plan_sheet(self) -> None:
        has_images = self.study.has_images
        for (subject, roi), rows in sorted(self.study.patterns.items()):
            key = f"sub-{safe(subject)}" + ("" if has_images else f"_roi-{safe(roi)}")
            out = self._cached(layout.SHEET_PATTERNS, key)
            mask = _for_subject(self.settings.data.mask, subject)
            reads = [mask, *(row.path for row in rows)]
            self._add("gather", key, reads=reads, rows=rows, mask=mask, out=out)
            self.targets["patterns"].append(out)
            if has_images:
                self._patterns[subject].append(out)
            else:
                self._regions[roi][subject] = [out], None

    def _plan_rois(self) -> None:
        for name, entry in self.settings.rois.items():
            lacking = []
            for subject, patterns in self._patterns.items():
                paths = {key: _for_subject(path, subject) for key, path in entry}
                image = paths["mask"] or paths["atlas"]
                if image and (image.exists() or image.is_symlink()):
                    self._regions[name][subject] = patterns, entry.model_copy(update=paths)
                else:
                    lacking.append(subject)
            if len(lacking) == len(self._patterns):
                raise InputError(f"{image} does not exist. Check the path of rois.{name}.")
            if lacking:
                self.study.notes.append(
                    f"{name}: Left out {counted(len(lacking), 'subject')} without "
                    f"{entry.mask or entry.atlas}: {listing(lacking, 50)}."
                )
        if not self._regions and not any(a.searchlight for a in self.settings.analyses.values()):
            for subject, patterns in self._patterns.items():
                self._regions[WHOLE_MASK][subject] = patterns, None

    def _plan_analysis(self, name: str, analysis: Analysis) -> dict[str, Any]:
        """Plan an analysis, and return the files of its section in the report."""
        with located(f"analyses.{name}"):
            estimator = self.study.estimator(analysis)
            hypotheses, notes = self._hypotheses(analysis, estimator)
        method: dict[str, Any] = {"estimator": estimator, "noise": analysis.noise}
        method |= {"folds": analysis.folds, "exclude": self.study.excluded}
        rdms = self._plan_given_rdms() if self.study.rdms else self._plan_estimates(method)
        figures: dict[str, Path] = {}
        section: dict[str, Any] = {"notes": notes, "figures": figures}
        section["rdms"] = self._plan_subject_rdms(name, rdms)
        fixed = {model: own for model, own in hypotheses.models.items() if own.fixed}
        all_rdms = [path for by_subject in rdms.values() for path in by_subject.values()]
        if rdms:
            reads = hypotheses.of(list(fixed)).files()
            figures["rdms"] = self._plan_figure(
                "rdms", name, all_rdms, reads, rdms=rdms, models=fixed
            )
        if rdms and hypotheses.scored:
            tables = {
                t: self.path(layout.GROUP_TABLE, analysis=name, table=t) for t in layout.TABLES
            }
            self._add(
                "group",
                safe(name),
                all_rdms,
                hypotheses.files(),
                rdms=rdms,
                hypotheses=hypotheses,
                settings=analysis.model_dump(include=set(Inference.model_fields)),
                unbiased=estimator in options.CROSSVALIDATED,
                seed=self.settings.seed,
                out=tables,
            )
            self.targets["tables"] += tables.values()
            section["tables"] = tables
            figures["models"] = self._plan_figure("models", name, tables.values(), tables=tables)
        if analysis.searchlight:
            self.mapped[name] = [model for model in hypotheses.scored if model in fixed]
            method["radius_mm"] = analysis.searchlight.radius_mm
            maps = self._plan_searchlights(name, hypotheses.of(self.mapped[name]), method)
            needs = [path for by_model in maps.values() for path in by_model.values()]
            shared, section["maps"] = self.study.shares_space, maps
            figures["maps"] = self._plan_figure("maps", name, needs, maps=maps, shared_space=shared)
        return section

    def _hypotheses(
        self, analysis: Analysis, estimator: str | None
    ) -> tuple[Hypotheses, list[str]]:
        models, controls = self.settings.models, analysis.control_for
        scored = [name for name in distinct(analysis.models or models) if name not in controls]
        notes = [f"{listing(controls)} is partialled out, and so is not scored."] * bool(controls)
        fitted = [name for name in scored if not models[name].fixed]
        if controls and not scored:
            raise InputError("control_for names every model, and leaves none to score.")
        if analysis.searchlight and fitted == scored:
            raise InputError("A searchlight needs a fixed model to score. Add one, or remove it.")
        if analysis.searchlight and fitted:
            notes.append(f"{listing(fitted)} is fitted across subjects, and so has no searchlight.")
        comparator = analysis.comparator or options.default_comparator(
            estimator, analysis.model_scale, altered=bool(analysis.transform or controls)
        )
        hypotheses = Hypotheses(
            scored, controls, models, comparator, analysis.transform, analysis.sigma_k
        ).of(scored)
        if scored:
            check_hypotheses(hypotheses, self.study.conditions)
        return hypotheses, notes

    def _plan_given_rdms(self) -> dict[str, dict[str, Path]]:
        rdms: dict[str, dict[str, Path]] = defaultdict(dict)
        for (subject, roi), files in sorted(self.study.rdms.items()):
            key = f"sub-{safe(subject)}_roi-{safe(roi)}"
            rdms[roi][subject] = out = self._cached(layout.GIVEN_RDMS, key)
            arguments = {"files": files, "name": roi, "exclude": self.study.excluded, "out": out}
            self._add("average", key, (), files, **arguments)
        return rdms

    def _plan_estimates(self, method: dict[str, Any]) -> dict[str, dict[str, Path]]:
        """Analyses with the same estimator and noise plan the same jobs, and so share them."""
        rdms: dict[str, dict[str, Path]] = defaultdict(dict)
        variant = f"est-{method['estimator']}_noise-{method['noise'] or 'default'}"
        variant += f"_folds-{method['folds']}"
        for name, by_subject in self._regions.items():
            for subject, (patterns, roi) in by_subject.items():
                key = f"sub-{safe(subject)}_roi-{safe(name)}_{variant}"
                rdms[name][subject] = out = self._cached(layout.ESTIMATED_RDMS, key)
                reads = dict(roi or {}).values()
                arguments = {"patterns": patterns, "name": name, "roi": roi, "out": out}
                self._add("estimate", key, patterns, reads, **arguments, **method)
        return rdms

    def _plan_subject_rdms(
        self, analysis: str, rdms: dict[str, dict[str, Path]]
    ) -> dict[str, Path]:
        published = {}
        for roi, by_subject in rdms.items():
            is_atlas = roi in self.settings.rois and self.settings.rois[roi].atlas
            template = layout.SUBJECT_ATLAS if is_atlas else layout.SUBJECT_RDM
            for subject, cached in by_subject.items():
                out = self.path(template, subject=subject, roi=roi, analysis=analysis)
                key = f"sub-{safe(subject)}_roi-{safe(roi)}_desc-{safe(analysis)}"
                self._add("publish", key, [cached], rdms=cached, out=out)
                published[f"sub-{subject}, {roi}"] = out
        self.targets["rdms"] += published.values()
        return published

    def _plan_searchlights(
        self, name: str, hypotheses: Hypotheses, method: dict[str, Any]
    ) -> dict[str, dict[str, Path]]:
        maps = {}
        for subject, patterns in self._patterns.items():
            maps[subject] = out = {
                model: self.path(layout.SCORE_MAP, subject=subject, model=model, analysis=name)
                for model in hypotheses.scored
            }
            key = f"sub-{safe(subject)}_desc-{safe(name)}"
            arguments = {"patterns": patterns, "hypotheses": hypotheses, "out": out}
            self._add("searchlight", key, patterns, hypotheses.files(), **arguments, **method)
            self.targets["maps"] += out.values()
        return maps

    def _plan_figure(
        self,
        kind: str,
        analysis: str,
        needs: Iterable[Path],
        reads: Iterable[Path] = (),
        **data: Any,
    ) -> Path:
        key = f"desc-{safe(analysis)}_{kind}"
        out = self._cached(layout.FIGURE, key)
        sources = list(needs)
        self._add("figure", key, sources, reads, kind=kind, data=data, sources=sources, out=out)
        return out

    def _plan_report(self, sections: dict[str, dict[str, Any]]) -> None:
        out, description = self.path(layout.REPORT), self.path(layout.DESCRIPTION)
        self._add("describe", "dataset", out=description)
        for target in ("patterns", "rdms", "tables", "maps"):
            self.targets[target].append(description)
        needs = [path for paths in self.targets.values() for path in paths]
        needs += [path for section in sections.values() for path in section["figures"].values()]
        patterns = {path.stem: path for path in self.targets["patterns"] if path != description}
        arguments: dict[str, Any] = {
            "sections": sections,
            "patterns": patterns,
            "notes": self.study.notes,
        }
        self._add("report", "study", dict.fromkeys(needs), **arguments, out=out)
        self.targets["report"] = [out]


def _for_subject(path: Path | None, subject: str) -> Path | None:
    return Path(str(path).replace("{subject}", subject)) if path else None
