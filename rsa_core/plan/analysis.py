"""The jobs of one analysis."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rsa_core import options
from rsa_core.errors import InputError, listing
from rsa_core.inference.resampling import population
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.io.mesh_files import FSAVERAGE5
from rsa_core.labels import distinct
from rsa_core.plan import layout
from rsa_core.plan.anatomy import Anatomy
from rsa_core.plan.checks import check_hypotheses
from rsa_core.plan.layout import safe
from rsa_core.plan.sources import RdmFiles, Sources
from rsa_core.settings import Analysis, Inference


class AnalysisPlan:
    """Adds an analysis's jobs to the board. `section` then names its files for the report."""

    def __init__(self, sources: Sources, name: str, analysis: Analysis) -> None:
        self.sources, self.name, self.analysis = sources, name, analysis
        self.board, self.settings, self.study = sources.board, sources.settings, sources.study
        self.section: dict[str, Any] = {"notes": [], "sidecars": {}, "figures": {}, "tables": {}}
        estimator, reason = self.study.estimator(analysis, self.settings.glm)
        self.choices = [f"Estimator: {estimator or 'none'}, because {reason}."]  # for people
        self.unbiased = estimator in options.CROSSVALIDATED
        self.method: dict[str, Any] = {"estimator": estimator, "noise": analysis.noise}
        self.method |= {"folds": analysis.folds, "exclude": self.study.excluded}
        self.hypotheses = self._hypotheses(estimator)
        self.fixed = self._fixed() if analysis.searchlight or self.study.has_time else None

        if rdms := sources.rdms(self.method, analysis.window_s):
            self._plan_rdms(rdms)
            if self.hypotheses.scored:
                self._plan_tables(rdms)
        if analysis.searchlight:
            self.method["radius_mm"] = analysis.searchlight.radius_mm
            self._plan_maps(Anatomy(self.study, self.settings.data))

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
        if scored:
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
        if fitted == scored and (scored or self.analysis.searchlight):
            raise InputError("Searchlights and time courses need a fixed model to score. Add one.")
        if fitted:
            note = f"{listing(fitted)} is fitted across subjects, and so has no map or time course."
            self.section["notes"].append(note)
        return self.hypotheses.of([name for name in scored if name not in fitted])

    def _plan_rdms(self, rdms: RdmFiles) -> None:
        rois = self.settings.rois
        for roi, by_subject in rdms.items():
            stack = self.study.has_time or (roi in rois and rois[roi].atlas)
            template = layout.SUBJECT_STACK if stack else layout.SUBJECT_RDM
            for subject, cached in by_subject.items():
                out = self.board.path(template, subject=subject, roi=roi, analysis=self.name)
                key = f"sub-{safe(subject)}_roi-{safe(roi)}_desc-{safe(self.name)}"
                self.board.add("publish", key, [cached], rdms=cached, out=out)
                self.section["sidecars"][f"sub-{subject}, {roi}"] = out
                self.board.targets["rdms"].append(out)
        reads = self.hypotheses.files()
        self._figure(
            "rdms",
            _all(rdms),
            reads,
            rdms=rdms,
            hypotheses=self.hypotheses,
            movies=self.study.has_time,
        )

    def _plan_tables(self, rdms: RdmFiles) -> None:
        names = layout.TIME_TABLES if self.study.has_time else layout.TABLES
        self.board.outputs["group"] = [
            self.board.pattern(layout.GROUP_TABLE, table=t) for t in names
        ]
        tables = {
            t: self.board.path(layout.GROUP_TABLE, analysis=self.name, table=t) for t in names
        }
        own: dict[str, Any] = {"rdms": rdms, "seed": self.settings.seed, "out": tables}
        if self.study.has_time:
            own |= {"step": "timecourses", "hypotheses": self.fixed, "pairs": self.analysis.pairs}
            own["n_permutations"] = self.analysis.n_permutations
        else:
            own |= {"hypotheses": self.hypotheses, "unbiased": self.unbiased}
            own["settings"] = self.analysis.model_dump(include=set(Inference.model_fields))
        self.board.add("group", safe(self.name), _all(rdms), own["hypotheses"].files(), **own)
        self.board.targets["tables"] += tables.values()
        self.section["tables"] = tables
        self.section["sidecars"]["Group"] = tables["subjects"]
        unit = (
            {"unit": "s" if self.settings.data.times else "samples"} if self.study.has_time else {}
        )
        self._figure(names[1], tables.values(), (), "", tables=tables, **unit)

    def _plan_maps(self, anatomy: Anatomy) -> None:
        assert self.fixed
        board, name, models = self.board, self.name, self.fixed.scored
        scores = {
            model: [
                board.pattern(t, model=model, analysis=name)
                for t in anatomy.templates(layout.SCORE_MAP)
            ]
            for model in models
        }
        distance = [board.pattern(t, analysis=name) for t in anatomy.templates(layout.DISTANCE_MAP)]
        distance *= self.unbiased
        board.outputs[f"searchlight/{safe(name)}"] = [
            p for own in scores.values() for p in own
        ] + distance
        caches = {}
        for subject, patterns in self.sources.patterns.items():
            out = {model: _of(subject, own) for model, own in scores.items()}
            caches[subject] = board.path(layout.SUBJECT_MAPS, subject=subject, analysis=name)
            surfaces, fixed = anatomy.surfaces(subject), self.fixed.of_subject(subject)
            board.add(
                "searchlight",
                caches[subject].stem,
                patterns,
                fixed.files() + _files(surfaces),
                patterns=patterns,
                hypotheses=fixed,
                surfaces=surfaces,
                like=anatomy.like(subject),
                out=out,
                out_distance=_of(subject, distance),
                cache=caches[subject],
                **self.method,
            )
            board.targets["maps"] += [path for paths in out.values() for path in paths]
            self.section["sidecars"][f"sub-{subject}, searchlight"] = out[models[0]][0]

        first = self.study.subjects[0]
        surfaces = anatomy.surfaces(first)
        if reason := anatomy.why_no_group():
            self.section["notes"].append(reason)
            self.section["no_group"] = reason
            own = {"subject": first, "cache": caches[first], "models": models, "surfaces": surfaces}
            self._figure("subject_maps", [caches[first]], (), "maps", **own)
            return
        tests = {f"model-{safe(model)}": (model, [i]) for i, model in enumerate(models)}
        for a, b in self.analysis.pairs:
            tests[f"pair-{safe(a)}-vs-{safe(b)}"] = f"{a} − {b}", [models.index(a), models.index(b)]
        if self.unbiased:
            tests["measure-distance"] = "mean distance", []
        ordered = [caches[subject] for subject in self.study.subjects]
        maps = {
            title: self._plan_group_map(anatomy, f"{key}_desc-{safe(name)}", ordered, title, which)
            for key, (title, which) in tests.items()
        }
        needs = [path for own in maps.values() for paths in own.values() for path in paths]
        self._figure("group_maps", needs, (), "maps", maps=maps, surfaces=surfaces)

    def _plan_group_map(
        self, anatomy: Anatomy, key: str, caches: list[Path], title: str, models: list[int]
    ) -> dict[str, list[Path]]:
        board, first = self.board, self.study.subjects[0]
        templates = anatomy.templates(layout.GROUP_MAP)
        board.outputs["group_map"] = [
            board.pattern(t, stat=s) for s in layout.STATISTICS for t in templates
        ]
        out = {s: [board.path(t, key=key, stat=s) for t in templates] for s in layout.STATISTICS}
        peaks, surfaces = board.path(layout.PEAKS, key=key), anatomy.surfaces(first)
        board.add(
            "group_map",
            key,
            caches,
            _files(surfaces),
            maps=caches,
            name=title,
            models=models,
            surfaces=surfaces,
            like=anatomy.like(first),
            n_permutations=self.analysis.n_permutations,
            seed=self.settings.seed,
            out=out,
            out_peaks=peaks,
        )
        board.targets["maps"].append(peaks)
        self.section.setdefault("peaks", {})[title] = peaks
        self.section["sidecars"][f"Group map of {title}"] = peaks
        return out

    def _figure(
        self,
        kind: str,
        needs: Iterable[Path],
        reads: Iterable[Path] = (),
        suffix: str = "",
        **data: Any,
    ) -> None:
        key, sources = f"desc-{safe(self.name)}_{suffix or kind}", list(needs)
        self.section["figures"][kind] = out = self.board.path(layout.FIGURE, key=key)
        self.board.add(
            "figure", key, sources, reads, kind=kind, data=data, sources=sources, out=out
        )


def _all(rdms: RdmFiles) -> list[Path]:
    return [path for by_subject in rdms.values() for path in by_subject.values()]


def _of(subject: str, patterns: list[str]) -> list[Path]:
    return [Path(pattern.replace("{subject}", safe(subject))) for pattern in patterns]


def _files(surfaces: list[Path]) -> list[Path]:
    return [path for path in surfaces if path != Path(FSAVERAGE5)]
