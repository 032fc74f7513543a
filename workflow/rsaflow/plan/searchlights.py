"""The jobs of one analysis's searchlights, and of the group's maps."""

from dataclasses import dataclass, replace
from pathlib import Path

from rsa_core.inference.terms import Terms
from rsaflow import costs
from rsaflow.analyses.declaration import Analysis, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Method
from rsaflow.plan import steps
from rsaflow.plan.scope import Scope
from rsaflow.steps import declared
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.maps import AT_MASK, GroupTest, MapFormat, SubjectSpheres
from rsaflow.study.hypotheses import Hypotheses


@dataclass(frozen=True)
class Searchlight:
    folders: dict[str, Path]  # by subject
    titles: list[str]  # of the maps that they hold
    tests: dict[str, GroupTest]  # by their part of a file's name


def plan_searchlight(
    scope: Scope, models: Hypotheses, method: Method, unbiased: bool
) -> Searchlight:
    folders, names = {}, models.scored
    for subject in scope.subjects.patterns:
        spheres, theirs = _spheres(scope, subject), models.of_subject(subject)
        step = call(steps.searchlight.run, spheres=spheres, models=theirs, method=method)
        cost = costs.searchlight(scope.subjects.checks.size(subject), len(names))
        folders[subject] = folder = scope.schedule.add("searchlight", step, cost, subject, "maps")
        data = spheres.patterns + [path for path in spheres.surfaces if isinstance(path, Path)]
        files = []
        for i, name in enumerate(names):
            stem = scope.named(layout.SCORE_MAP, subject=subject, model=name)
            files += _publish(
                scope, stem, "score", folder / str(i), data + theirs.of([name]).files()
            )
        if unbiased:
            _publish(
                scope,
                scope.named(layout.SUBJECT_MAP, subject=subject),
                "distance",
                folder / "distance",
                data,
            )
        scope.contents.noted[f"sub-{subject}, searchlight"] = files[0]
    tests = {f"model-{safe(name)}": GroupTest(name, [i]) for i, name in enumerate(names)}
    for a, b in scope.analysis.pairs:
        tests[f"pair-{safe(a)}-vs-{safe(b)}"] = GroupTest(
            f"{a} − {b}", [names.index(a), names.index(b)]
        )
    if unbiased:
        tests["measure-distance"] = GroupTest("mean distance", [])
    scope.contents.searchlights.append("scored the models")
    return Searchlight(folders, names, tests)


def plan_declared_searchlight(scope: Scope, analysis: Analysis, work: Work) -> Searchlight:
    folders, kind, measure = {}, analysis.maps, work.searchlight or work.in_region
    assert kind and measure
    for subject in scope.subjects.patterns:
        step = call(
            declared.in_spheres,
            spheres=_spheres(scope, subject),
            name=kind.name,
            measure=measure,
            scaled=work.scaled,
            is_searchlight=bool(work.searchlight),
        )
        memory, seconds, each = costs.searchlight(scope.subjects.checks.size(subject), 9)
        cost = costs.Cost(memory, 8 * seconds, 2 * each)
        folders[subject] = scope.schedule.add(
            f"{analysis.key}_searchlight", step, cost, subject, "maps"
        )
        stem = scope.named(layout.SUBJECT_MAP, subject=subject)
        files = _publish(scope, stem, kind.name, folders[subject] / "0")
        scope.contents.noted[f"sub-{subject}, {analysis.key} searchlight"] = files[0]
    scope.contents.searchlights.append(kind.action)
    return Searchlight(folders, [kind.title], {f"measure-{kind.name}": GroupTest(kind.title, [0])})


def plan_maps(scope: Scope, searchlights: list[Searchlight], terms: Terms | None) -> None:
    """The group's maps and their figure; if there can be none, a figure of one subject's."""
    anatomy, first = scope.anatomy, scope.study.subjects[0]
    maps: dict[str, dict[str, list[Path]]] = {}
    if reason := anatomy.why_no_group():
        scope.contents.notes.append(reason)
        scope.remarks.append(reason)
    for searchlight in searchlights:
        if not reason:
            maps |= _plan_group(scope, searchlight, terms)
        for i, title in enumerate(searchlight.titles if reason else ()):
            maps[title] = {
                "effect": _format(scope, first).files(searchlight.folders[first] / str(i))
            }
    step = call(
        steps.draw_maps.run,
        maps=maps,
        subject=first if reason else None,
        surfaces=anatomy.surfaces(first),
        anatomy=anatomy.template,
        vector=scope.schedule.vector,
    )
    folder = scope.add_figures("draw_maps", step, costs.maps(scope.size, len(maps)), ["maps"])
    scope.contents.viewer = folder / "viewer.json"


def _plan_group(
    scope: Scope, searchlight: Searchlight, terms: Terms | None
) -> dict[str, dict[str, list[Path]]]:
    tests, subjects, n = (
        dict(searchlight.tests),
        scope.study.subjects,
        scope.analysis.n_permutations,
    )
    for i, term in enumerate(terms.names if terms else ()):
        label = safe(term.replace(": ", "-").replace(" − ", "-vs-"))
        for name, test in searchlight.tests.items():
            tests[f"{name}_covariate-{label}"] = replace(
                test, title=f"{test.title} on {term}", term=i
            )
    step = call(
        steps.group_map.run,
        maps={subject: searchlight.folders[subject] / AT_MASK for subject in subjects},
        tests=list(tests.values()),
        terms=terms,
        surfaces=scope.anatomy.surfaces(subjects[0]),
        format=_format(scope, subjects[0]),
        n_permutations=n,
        seed=scope.settings.seed,
    )
    cost = costs.group_maps(scope.size, len(subjects), n, len(tests))
    folder, maps = scope.schedule.add("group_maps", step, cost, target="maps"), {}
    for i, (name, test) in enumerate(tests.items()):
        stem, peaks = (
            scope.named(layout.GROUP_MAP.replace("{test}", name)),
            folder / f"{i}_peaks.tsv",
        )
        maps[test.title] = {
            s: _publish(scope, stem, f"stat-{s}_statmap", folder / f"{i}_{s}")
            for s in layout.STATISTICS
        }
        scope.schedule.publish(f"{stem}_peaks.tsv", peaks)
        scope.contents.peaks[test.title] = scope.contents.noted[f"Group map of {test.title}"] = (
            peaks
        )
    return maps


def _format(scope: Scope, subject: str) -> MapFormat:
    return MapFormat(
        scope.anatomy.extension, scope.anatomy.hemispheres, scope.anatomy.like(subject)
    )


def _spheres(scope: Scope, subject: str) -> SubjectSpheres:
    patterns, exclude = scope.subjects.patterns[subject], scope.study.excluded_of(subject)
    surfaces, radius_mm = scope.anatomy.surfaces(subject), scope.analysis.searchlight.radius_mm
    return SubjectSpheres(patterns, exclude, surfaces, radius_mm, _format(scope, subject))


def _publish(
    scope: Scope, name: str, kind: str, stem: Path, sources: list[Path] | None = None
) -> list[Path]:
    """Publish a map's file, or that of each hemisphere."""
    format = _format(scope, scope.study.subjects[0])
    files = format.files(stem)
    for hemisphere, file in zip(format.hemispheres, files, strict=True):
        scope.schedule.publish(f"{name}{hemisphere}_{kind}{format.extension}", file, sources)
    return files
