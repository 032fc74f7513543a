"""The jobs of one analysis's searchlight."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsaflow.study.hypotheses import Hypotheses
from rsaflow.plan import costs, layout
from rsaflow.study.anatomy import Anatomy, mesh_files
from rsaflow.plan.layout import safe

if TYPE_CHECKING:
    from rsaflow.plan.analysis import AnalysisPlan


class SearchlightPlan:
    def __init__(self, parent: "AnalysisPlan", fixed: Hypotheses, radius_mm: float) -> None:
        self.parent, self.plan, self.section = parent, parent.plan, parent.section
        self.anatomy = anatomy = Anatomy(parent.study, parent.settings.data)
        self.size, first = parent.size, parent.study.subjects[0]
        self.surfaces, self.like = anatomy.surfaces(first), anatomy.like(first)
        # Each test's title, the subjects' caches, and which of their models it is about.
        self.tests: dict[str, tuple[str, dict[str, Path], list[int]]] = {}
        scores = self._plan_subjects(fixed, radius_mm) if fixed.scored else {}
        if parent.analysis.decoding:
            scores["decoding accuracy"] = self._plan_decoding(radius_mm)
        if reason := anatomy.why_no_group():
            self.section["notes"].append(reason)
            self.plan.board.remarks.append(reason)
            maps = {model: {"effect": _of(first, own)} for model, own in scores.items()}
        else:
            maps = self._plan_group()
        self.section["viewer"] = viewer = self.plan.path(layout.VIEWER, analysis=parent.name)
        own: dict[str, Any] = {"maps": maps, "subject": first if reason else None}
        own |= {"surfaces": self.surfaces, "anatomy": anatomy.template, "out_viewer": viewer}
        needs = [path for own in maps.values() for paths in own.values() for path in paths]
        cost = costs.maps(self.size, len(maps))
        parent.draw("draw_maps", ["maps"], own, cost, needs, mesh_files(self.surfaces))

    def _plan_subjects(self, fixed: Hypotheses, radius_mm: float) -> dict[str, list[str]]:
        parent, plan, anatomy, name = self.parent, self.plan, self.anatomy, self.parent.name
        templates = anatomy.templates(layout.SCORE_MAP)
        scores = {
            m: [plan.pattern(t, model=m, analysis=name) for t in templates] for m in fixed.scored
        }
        distance = [plan.pattern(t, analysis=name) for t in anatomy.templates(layout.DISTANCE_MAP)]
        distance *= parent.unbiased
        cache = plan.pattern(layout.SUBJECT_MAPS, analysis=name)
        images = [path for own in scores.values() for path in own]
        plan.shape("searchlight", Path(cache).stem, [*images, *distance, cache])
        caches = {}
        for subject, patterns in parent.sources.patterns.items():
            out = {model: _of(subject, own) for model, own in scores.items()}
            (caches[subject],) = _of(subject, [cache])
            surfaces, hypotheses = anatomy.surfaces(subject), fixed.of_subject(subject)
            own = {"patterns": patterns, "hypotheses": hypotheses, "radius_mm": radius_mm}
            own |= {"exclude": parent.study.excluded_of(subject), "surfaces": surfaces}
            own |= {"like": anatomy.like(subject), "out": out, "out_cache": caches[subject]}
            plan.add(
                "searchlight",
                caches[subject].stem,
                own | parent.method | {"out_distance": _of(subject, distance)},
                costs.searchlight(parent.sources.checks.size(subject), len(scores)),
                needs=patterns,
                reads=hypotheses.files() + mesh_files(surfaces),
                subject=subject,
            )
            plan.aim("maps", _of(subject, images), subject)
            self.section["sidecars"][f"sub-{subject}, searchlight"] = out[fixed.scored[0]][0]
        models = fixed.scored
        self.tests |= {f"model-{safe(m)}": (m, caches, [i]) for i, m in enumerate(models)}
        for a, b in parent.analysis.pairs:
            which = [models.index(a), models.index(b)]
            self.tests[f"pair-{safe(a)}-vs-{safe(b)}"] = f"{a} − {b}", caches, which
        if parent.unbiased:
            self.tests["measure-distance"] = "mean distance", caches, []
        return scores

    def _plan_decoding(self, radius_mm: float) -> list[str]:
        parent, plan, anatomy, name = self.parent, self.plan, self.anatomy, self.parent.name
        images = [plan.pattern(t, analysis=name) for t in anatomy.templates(layout.ACCURACY_MAP)]
        cache = plan.pattern(layout.DECODING_MAPS, analysis=name)
        categories = parent.extras.categories
        plan.shape("searchlight", Path(cache).stem, [*images, cache])
        caches = {subject: _of(subject, [cache])[0] for subject in parent.sources.patterns}
        for subject, patterns in parent.sources.patterns.items():
            surfaces, out = anatomy.surfaces(subject), _of(subject, images)
            own: dict[str, Any] = {"patterns": patterns, "categories": categories, "out": out}
            own |= {"radius_mm": radius_mm, "exclude": parent.study.excluded_of(subject)}
            own |= {
                "surfaces": surfaces,
                "like": anatomy.like(subject),
                "out_cache": caches[subject],
            }
            cost = costs.searchlight(parent.sources.checks.size(subject), 9)
            links: dict[str, Any] = {"needs": patterns, "subject": subject, "step": "decoding_map"}
            links["reads"] = mesh_files(surfaces) + (categories.files if categories else [])
            cost = cost._replace(
                seconds=8 * cost.seconds, bytes_per_thread=2 * cost.bytes_per_thread
            )
            plan.add("searchlight", caches[subject].stem, own, cost, **links)
            plan.aim("maps", out, subject)
            self.section["sidecars"][f"sub-{subject}, decoding searchlight"] = out[0]
        self.tests["measure-accuracy"] = "decoding accuracy", caches, [0]
        return images

    def _plan_group(self) -> dict[str, dict[str, list[Path]]]:
        parent, plan, templates = self.parent, self.plan, self.anatomy.templates(layout.GROUP_MAP)
        terms, everyone = parent.extras.terms, parent.study.subjects
        tests: dict[str, Any] = {
            test: (title, [caches[s] for s in everyone], which, None)
            for test, (title, caches, which) in self.tests.items()
        }
        for i, term in enumerate(terms.names if terms else ()):
            label = safe(term.replace(": ", "-").replace(" − ", "-vs-"))
            for test, (title, caches, which) in self.tests.items():
                some = [caches[subject] for subject in terms.subjects]
                tests[f"{test}_covariate-{label}"] = f"{title} on {term}", some, which, (terms, i)
        images = [plan.pattern(t, stat=s) for s in layout.STATISTICS for t in templates]
        plan.shape("group_map", "{key}", [*images, plan.pattern(layout.PEAKS)])
        n_flips, maps = parent.analysis.n_permutations, {}
        for test, (title, caches, which, covariate) in tests.items():
            key = f"{test}_desc-{safe(parent.name)}"
            out = {s: [plan.path(t, key=key, stat=s) for t in templates] for s in layout.STATISTICS}
            peaks = plan.path(layout.PEAKS, key=key)
            own: dict[str, Any] = {
                "maps": caches,
                "name": title,
                "models": which,
                "surfaces": self.surfaces,
            }
            own |= {"like": self.like, "n_permutations": n_flips, "seed": parent.settings.seed}
            cost = costs.group_map(self.size, len(caches), n_flips)
            own |= {"covariate": covariate, "out": out, "out_peaks": peaks}
            plan.add("group_map", key, own, cost, needs=caches, reads=mesh_files(self.surfaces))
            plan.aim("maps", [peaks])
            self.section.setdefault("peaks", {})[title] = peaks
            self.section["sidecars"][f"Group map of {title}"] = peaks
            maps[title] = {statistic: out[statistic] for statistic in ("effect", "logpfwe")}
        return maps


def _of(subject: str, patterns: list[str]) -> list[Path]:
    return [Path(pattern.replace("{subject}", safe(subject))) for pattern in patterns]
