"""The jobs of one analysis's searchlights, and of the group's maps."""

from pathlib import Path
from typing import NamedTuple

from rsa_core.inference.resampling import population
from rsa_core.inference.terms import Terms
from rsaflow import costs
from rsaflow.analyses.declaration import MapKind, Work
from rsaflow.calls import Call, call
from rsaflow.config.analysis import Method
from rsaflow.plan import steps
from rsaflow.plan.plan import Scope
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.maps import AT_MASK, GroupTest, GroupTesting, MapFormat, SubjectSpheres
from rsaflow.study.hypotheses import Hypotheses

Maps = dict[str, dict[str, list[Path]]]  # the files of each title and statistic


class Searchlight(NamedTuple):
    folders: dict[str, Path]  # by subject
    titles: list[str]  # of the maps that they hold
    tests: dict[str, GroupTest]  # by their part of a file's name


def plan_scores(scope: Scope, models: Hypotheses, method: Method) -> Searchlight:
    folders, names, study, settings = {}, models.scored, scope.study, scope.settings
    assert settings.searchlight
    generalize = population(settings.generalize, len(study.subjects), len(study.conditions))
    relabels = generalize != "subjects" and not scope.plan.anatomy.why_no_group()
    n = settings.searchlight.n_relabellings if relabels else 0
    for subject, patterns in scope.plan.patterns.items():
        theirs = models.of_subject(subject)
        measure = call(steps.searchlight.scores, theirs, method, n, scope.seed if n else 0)
        cost = costs.searchlight(scope.plan.checks.size(subject), len(names), n)
        folders[subject] = folder = _plan_subject(scope, "searchlight", subject, measure, cost)
        for i, name in enumerate(names):
            stem = scope.named(layout.SCORE_MAP, subject=subject, model=name)
            _publish(scope, stem, "score", folder / str(i), patterns + theirs.of([name]).files())
        if scope.unbiased:
            stem = scope.named(layout.SUBJECT_MAP, subject=subject)
            _publish(scope, stem, "distance", folder / "distance", patterns)
    tests = {
        f"model-{safe(name)}": GroupTest(name, [i], None, generalize)
        for i, name in enumerate(names)
    }
    for a, b in scope.settings.pairs if len(study.subjects) > 1 else ():
        which = [names.index(a), names.index(b)]
        difference = GroupTest(f"{a} − {b}", which, None, "both" if relabels else "subjects")
        tests[f"pair-{safe(a)}-vs-{safe(b)}"] = difference
    if scope.unbiased and len(study.subjects) > 1:
        tests["measure-distance"] = GroupTest("mean distance", [])
    scope.contents.searchlights.append("scored the models")
    return Searchlight(folders, names, tests)


def plan_declared_maps(scope: Scope, key: str, kind: MapKind, work: Work) -> Searchlight:
    folders, measure = {}, work.searchlight
    if not measure:
        assert work.in_region
        measure = call(steps.searchlight.each_sphere, work.in_region, kind.name, work.scaled)
    for subject in scope.plan.patterns:
        memory, seconds, each = costs.searchlight(scope.plan.checks.size(subject), 9)
        cost = costs.Cost(memory, 8 * seconds, 2 * each)
        folders[subject] = _plan_subject(scope, f"{key}_searchlight", subject, measure, cost)
        stem = scope.named(layout.SUBJECT_MAP, subject=subject)
        _publish(scope, stem, kind.name, folders[subject] / "0")
    scope.contents.searchlights.append(kind.action)
    tests = {f"measure-{kind.name}": GroupTest(kind.title, [0])}
    return Searchlight(folders, [kind.title], tests if len(folders) > 1 else {})


def plan_group_maps(scope: Scope, searchlights: list[Searchlight], terms: Terms | None) -> None:
    """The group's maps and their figure; if there can be none, a figure of one subject's."""
    anatomy, first = scope.plan.anatomy, scope.study.subjects[0]
    maps: Maps = {}
    if reason := anatomy.why_no_group():
        scope.contents.notes.append(reason)
        scope.plan.remarks.append(reason)
    for searchlight in searchlights:
        if searchlight.tests and not reason:
            maps |= _plan_tests(scope, searchlight, terms)
            continue
        for i, title in enumerate(searchlight.titles):
            stem = searchlight.folders[first] / str(i)
            maps[title] = {"effect": _format(scope, first).files(stem)}
    look = anatomy.surfaces(first), anatomy.template
    figure = call(steps.draw_maps.run, maps, first, look)
    folder = scope.draw("maps", figure, costs.maps(scope.size, len(maps)), ["maps"])
    scope.contents.viewer = folder / "viewer.json"


def _plan_subject(scope: Scope, rule: str, subject: str, measure: Call, cost: costs.Cost) -> Path:
    plan, format, settings = scope.plan, _format(scope, subject), scope.settings.searchlight
    assert settings
    patterns, exclude = plan.patterns[subject], scope.study.excluded_of(subject)
    surfaces = plan.anatomy.surfaces(subject)
    where = SubjectSpheres(patterns, exclude, surfaces, settings.radius_mm, format)
    folder = plan.add(rule, call(steps.searchlight.run, where, measure), cost, subject, "maps")
    scope.contents.noted[f"sub-{subject}, {rule.replace('_', ' ')}"] = format.files(folder / "0")[0]
    return folder


def _plan_tests(scope: Scope, searchlight: Searchlight, terms: Terms | None) -> Maps:
    plan, tests, first = scope.plan, dict(searchlight.tests), scope.study.subjects[0]
    for i, term in enumerate(terms.names if terms else ()):
        label = safe(term.replace(": ", "-").replace(" − ", "-vs-"))
        for name, test in searchlight.tests.items():
            title = f"{test.title} on {term}"
            tests[f"{name}_covariate-{label}"] = GroupTest(title, test.models, i)
    n_flips, format = scope.settings.n_permutations, _format(scope, first)
    how = GroupTesting(plan.anatomy.surfaces(first), format, terms, n_flips, scope.seed)
    files = {subject: searchlight.folders[subject] / AT_MASK for subject in scope.study.subjects}
    step = call(steps.group_map.run, files, list(tests.values()), how)
    assert scope.settings.searchlight
    relabels = any(test.generalize != "subjects" for test in tests.values())
    n = scope.settings.searchlight.n_relabellings if relabels else 0
    cost = costs.group_maps(scope.size, len(files), n_flips, len(tests), n)
    folder, maps = plan.add("group_maps", step, cost, target="maps"), {}
    for i, (name, test) in enumerate(tests.items()):
        stem = layout.GROUP_MAP.format(test=name, analysis=safe(scope.name))
        for statistic in layout.STATISTICS:
            _publish(scope, stem, f"stat-{statistic}_statmap", folder / f"{i}_{statistic}")
        maps[test.title] = {s: format.files(folder / f"{i}_{s}") for s in ("effect", "logpfwe")}
        scope.contents.peaks[test.title] = peaks = folder / f"{i}_peaks.tsv"
        maps[test.title]["peaks"] = [peaks]
        scope.contents.noted[f"Group map of {test.title}"] = peaks
        plan.publish(f"{stem}_peaks.tsv", peaks)
    return maps


def _format(scope: Scope, subject: str) -> MapFormat:
    anatomy = scope.plan.anatomy
    return MapFormat(anatomy.extension, anatomy.hemispheres, anatomy.like(subject))


def _publish(
    scope: Scope, name: str, kind: str, stem: Path, read: list[Path] | None = None
) -> None:
    """Publish a map's file, or that of each hemisphere."""
    format = _format(scope, scope.study.subjects[0])
    for hemisphere, file in zip(format.hemispheres, format.files(stem), strict=True):
        scope.plan.publish(f"{name}{hemisphere}_{kind}{format.extension}", file, read)
