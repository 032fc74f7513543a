"""The jobs of one analysis."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rsa_core.base import options
from rsa_core.base.errors import InputError, listing
from rsa_core.inference.resampling import population
from rsaflow.study.hypotheses import Hypotheses
from rsa_core.io.rdm_files import RdmFiles, all_files
from rsa_core.base.labels import distinct
from rsaflow.plan import costs, layout
from rsaflow.study.anatomy import Anatomy, mesh_files
from rsaflow.plan.checks import check_hypotheses
from rsaflow.plan.extras import Extras
from rsaflow.plan.layout import safe
from rsaflow.plan.searchlights import SearchlightPlan
from rsaflow.plan.sources import Sources
from rsaflow.settings import Analysis, Inference

USUAL_TIMES = 500  # samples of a time axis, for a job's request


class AnalysisPlan:
    """Adds an analysis's jobs to the plan. `section` then names its files for the report."""

    def __init__(
        self, sources: Sources, name: str, analysis: Analysis, aids: dict[str, Any]
    ) -> None:
        self.sources, self.name, self.analysis = sources, name, analysis
        self.plan, self.settings, self.study = sources.plan, sources.settings, sources.study
        self.section: dict[str, Any] = {"notes": [], "sidecars": {}, "figures": {}, "tables": {}}
        estimator, reason = self.study.estimator(analysis, self.settings.glm)
        self.choices = [f"Estimator: {estimator or 'none'}, because {reason}."]  # for people
        self.unbiased = estimator in options.CROSSVALIDATED
        self.method: dict[str, Any] = {"estimator": estimator, "noise": analysis.noise}
        self.method |= {"folds": analysis.folds}
        sizes = map(sources.checks.size, self.study.subjects)
        self.size = replace(
            max(sizes, key=lambda s: s.channels), conditions=len(self.study.conditions)
        )
        self.hypotheses = self._hypotheses(estimator)
        self.section["models"] = self.hypotheses.scored
        self.fixed = self._fixed() if analysis.searchlight or self.study.has_time else None

        self.extras, self.halves = Extras(self), dict[str, Path]()
        if rdms := sources.rdms(self.method, analysis.window_s):
            self._plan_rdms(rdms, aids)
            if self.hypotheses.scored:
                self._plan_tables(rdms)
        self.extras.plan_jobs(rdms, self.halves)
        if analysis.searchlight and self.fixed:
            SearchlightPlan(self, self.fixed, analysis.searchlight.radius_mm)

    def _hypotheses(self, estimator: str | None) -> Hypotheses:
        analysis, models = self.analysis, self.settings.models
        controls = analysis.control_for
        scored = [name for name in distinct(analysis.models or models) if name not in controls]
        if controls and not scored:
            raise InputError("control_for names every model, and leaves none to score.")
        if controls:
            self.section["notes"].append(f"{listing(controls)} is partialled out, and not scored.")
        if any(a == b or not {a, b} <= set(scored) for a, b in analysis.pairs):
            raise InputError(f"Each of pairs needs two of the scored models: {listing(scored)}.")
        comparator = analysis.comparator or options.default_comparator(
            estimator, analysis.model_scale, altered=bool(analysis.transform or controls)
        )
        hypotheses = Hypotheses(
            scored, controls, models, comparator, analysis.transform, analysis.sigma_k
        ).of(scored)
        if own := [name for name in scored if models[name].by_subject]:
            hypotheses = replace(hypotheses, subjects=self.study.subjects)
            note = f"{listing(own)} differs between subjects, and so may pass the noise ceiling."
            self.section["notes"].append(note)
        if scored and not self.plan.made & set(hypotheses.files()):
            check_hypotheses(hypotheses, self.study)
        reason = f"model_scale is {analysis.model_scale}"
        if analysis.model_scale == "ratio" and comparator != "whitened_cosine":
            reason += ", but these distances have no meaningful zero"
        reason = "the config names it" if analysis.comparator else reason
        self.choices.append(f"Comparator: {comparator}, because {reason}.")
        sizes = len(self.study.shown), len(self.study.conditions)
        if scored and not self.study.has_time:
            generalize = population(analysis.generalize, *sizes)
            self.choices.append(f"Tests generalise to {options.POPULATIONS[generalize]}.")
        return hypotheses

    def _fixed(self) -> Hypotheses:
        """The models that can be scored in one subject alone."""
        scored = self.hypotheses.scored
        fitted = [name for name in scored if not self.settings.models[name].fixed]
        if (
            fitted == scored
            and not self.analysis.decoding
            and (scored or self.analysis.searchlight)
        ):
            raise InputError("Searchlights and time courses need a fixed model to score. Add one.")
        if fitted:
            note = f"{listing(fitted)} is fitted across subjects, and so has no map or time course."
            self.section["notes"].append(note)
        return self.hypotheses.of([name for name in scored if name not in fitted])

    def draw(
        self,
        step: str,
        names: list[str],
        arguments: dict[str, Any],
        cost: costs.Cost,
        needs: Iterable[Path],
        reads: Iterable[Path] = (),
    ) -> None:
        keys = {name: f"desc-{safe(self.name)}_{name}" for name in names}
        figures = {name: self.plan.path(layout.FIGURE, key=key) for name, key in keys.items()}
        self.section["figures"] |= figures
        self.plan.draw(step, keys[names[0]], figures, arguments, cost, needs, reads)

    def _plan_rdms(self, rdms: RdmFiles, aids: dict[str, Any]) -> None:
        rois, plan, has_time = self.settings.rois, self.plan, self.study.has_time
        for roi, by_subject in rdms.items():
            stack = has_time or (roi in rois and rois[roi].atlas)
            template = layout.SUBJECT_STACK if stack else layout.SUBJECT_RDM
            cost = costs.rdms(self.size, self.sources.n_regions if stack else 1)
            for subject, cached in by_subject.items():
                out = plan.path(template, subject=subject, roi=roi, analysis=self.name)
                key = f"sub-{safe(subject)}_roi-{safe(roi)}_desc-{safe(self.name)}"
                own: dict[str, Any] = {"rdms": cached, "out": out}
                plan.add("publish", key, own, cost, needs=[cached], subject=subject)
                self.section["sidecars"][f"sub-{subject}, {roi}"] = out
                plan.aim("rdms", [out], subject)
        cost = costs.rdms(self.size, self.sources.n_regions * len(self.study.subjects))
        needs, names, quality = all_files(rdms), ["rdms"], None
        if not has_time:
            estimator = self.method["estimator"]
            normalised = (self.analysis.noise or options.default_noise(estimator)) != "none"
            self.halves = halves = self.sources.reliabilities(estimator, normalised)
            quality = plan.path(layout.QUALITY, analysis=self.name)
            own = {"rdms": rdms, "reliabilities": halves, "out": quality}
            plan.add("quality", safe(self.name), own, cost, needs=[*needs, *halves.values()])
            self.section["tables"]["quality"] = quality
            needs, names = [*needs, quality], ["rdms", "ranks", "mds", "dendrogram", "quality"]
        own = {"rdms": rdms, "quality": quality, "hypotheses": self.hypotheses} | aids
        reads = [*self.hypotheses.files(), *aids["icons"].values()]
        reads += aids["categories"].files if aids["categories"] else []
        self.draw("draw_rdms", names, own, cost._replace(bytes=cost.bytes + 200e6), needs, reads)

    def _plan_tables(self, rdms: RdmFiles) -> None:
        plan, analysis, hypotheses = self.plan, self.analysis, self.hypotheses
        names = layout.TIME_TABLES if self.study.has_time else layout.TABLES
        plan.shape(
            "group", "{analysis}", [plan.pattern(layout.GROUP_TABLE, table=t) for t in names]
        )
        tables = {t: plan.path(layout.GROUP_TABLE, analysis=self.name, table=t) for t in names}
        own: dict[str, Any] = {"rdms": rdms, "seed": self.settings.seed, "out": tables}
        fitted = any(not hypotheses.models[name].fixed for name in hypotheses.scored)
        n_regions = self.sources.n_regions
        drawing = costs.rdms(self.size, 4 * len(hypotheses.models))
        drawing = drawing._replace(bytes=drawing.bytes + 150e6)
        if self.study.has_time:
            own |= {"hypotheses": self.fixed, "pairs": analysis.pairs}
            own["n_permutations"], n_regions = analysis.n_permutations, USUAL_TIMES * n_regions
        else:
            own |= {"hypotheses": hypotheses, "unbiased": self.unbiased}
            own["settings"] = analysis.model_dump(include=set(Inference.model_fields))
        slow = fitted or not hypotheses.comparator.endswith(("pearson", "cosine"))
        sizes = len(self.study.subjects), n_regions, len(hypotheses.models), analysis.n_bootstrap
        plan.add(
            "group",
            safe(self.name),
            own,
            costs.group(self.size, *sizes, slow),
            needs=all_files(rdms),
            reads=own["hypotheses"].files(),
            step="timecourses" if self.study.has_time else "group",
        )
        plan.aim("tables", tables.values())
        self.section["tables"] |= tables
        self.section["sidecars"]["Group"] = tables["subjects"]
        if self.study.has_time:
            own = {"tables": tables, "unit": "s" if self.settings.data.times else "samples"}
            self.draw("draw_timecourses", ["timecourses"], own, drawing, tables.values())
            return
        atlases = [name for name, roi in self.settings.rois.items() if roi.atlas]
        figures = ["models", "modelmap"] + ["weights"] * fitted
        figures += ["regions"] * (len(rdms) > 1 or bool(atlases))
        own = {"tables": tables, "hypotheses": hypotheses}
        self.draw("draw_models", figures, own, drawing, tables.values(), hypotheses.files())
        for name in atlases:
            self._plan_atlas(name, tables["models"])

    def _plan_atlas(self, name: str, table: Path) -> None:
        subject, (patterns, roi) = next(iter(self.sources.entries[name].items()))
        anatomy = Anatomy(self.study, self.settings.data)
        if roi and (surfaces := anatomy.surfaces_if_any(subject)) is not None:
            own = {"table": table, "name": name, "roi": roi, "patterns": patterns[0]}
            own |= {"surfaces": surfaces, "anatomy": anatomy.template}
            cost, reads = costs.maps(self.size, 12), roi.files + mesh_files(surfaces)
            self.draw("draw_atlas", [f"atlas-{safe(name)}"], own, cost, [table, patterns[0]], reads)
