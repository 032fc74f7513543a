"""The jobs of each subject's searchlights."""

from dataclasses import dataclass, replace
from pathlib import Path

from rsa_core.base import InputError
from rsa_core.inference.resampling import population
from rsaflow import costs
from rsaflow.analyses.declaration import Analysis, Map, Work
from rsaflow.calls import Call, call
from rsaflow.plan import steps
from rsaflow.plan.plan import Scope
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.maps import AT_MASK, GroupTest, MapFormat, SubjectSpheres, pair_name
from rsaflow.store.rdms import Seeds
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.spaces import Warp
from rsaflow.study.study import Study


@dataclass(frozen=True)
class Searchlight:
    folders: dict[str, Path]  # by subject
    maps: list[Map]  # that they hold
    tests: dict[str, GroupTest]  # by their part of a file's name
    bytes: float = 0  # that each channel holds besides those maps


def why_no_group(scope: Scope) -> str | None:
    return None if scope.settings.mapping.group_space else scope.plan.anatomy.why_no_group()


def map_tests(scope: Scope) -> tuple[str, int] | None:
    """What the tests of maps generalise to, and their relabellings. None if there can be none."""
    if (
        not scope.study.has_images
        or scope.plan.anatomy.surfaces_if_any(scope.study.subjects[0]) is None
    ):
        return None
    return _generalize(scope), _n_relabellings(scope)


def plan_scores(scope: Scope, models: Hypotheses) -> Searchlight:
    folders, names = _plan_scoring(scope, models), models.scored
    maps = [Map("score", name, name) for name in names]
    for subject, folder in folders.items():
        patterns, theirs = scope.plan.patterns[subject], models.of_subject(subject)
        for i, name in enumerate(names):
            read = patterns + theirs.of([name]).files()
            _publish_subject(scope, subject, maps[i], folder / str(i), read)
        if scope.unbiased:
            _publish_subject(scope, subject, Map("distance", ""), folder / "distance", patterns)
    tests = _tests(scope, maps, len(folders))
    for a, b in scope.settings.pairs if len(folders) > 1 else ():
        generalize = "both" if _n_relabellings(scope) else "subjects"
        difference = GroupTest(f"{a} − {b}", [names.index(a), names.index(b)], None, generalize)
        tests[pair_name(a, b)] = difference
    if scope.unbiased and len(folders) > 1:
        tests["measure-distance"] = GroupTest("mean distance", [])
    scope.contents.searchlights.append("scored the models")
    return Searchlight(folders, maps, tests)


def plan_connectivity(scope: Scope, seeds: Seeds) -> Searchlight:
    """Of the subjects who have all seeds."""
    keys = {name: scope.plan.region_keys[region] for name, region in seeds.regions.items()}
    folders, n, comparison = {}, _n_relabellings(scope), scope.models.of([])
    for subject in scope.compared.subjects:
        if all(subject in seeds.halves[0][entry] for entry, _ in keys.values()):
            theirs = {
                name: (region, [half[entry][subject] for half in seeds.halves])
                for name, (entry, region) in keys.items()
            }
            how = comparison, scope.method, n, scope.seed if n else 0
            measure = call(steps.searchlight.connectivity, theirs, *how)
            cost = costs.searchlight(scope.plan.checks.size(subject), 2 * len(keys), n)
            where = _spheres(scope, subject, scope.compared)
            folders[subject] = _plan_job(
                scope,
                "connectivity_searchlight",
                subject,
                call(steps.searchlight.run, where, measure),
                cost,
            )
    scope.contents.searchlights.append("scored the regions' own RDMs")
    return _published(scope, folders, [Map("score", name, name) for name in keys])


def plan_declared_maps(scope: Scope, analysis: Analysis, work: Work) -> Searchlight:
    assert analysis.maps
    folders, measure, kind = {}, work.searchlight, analysis.maps
    study = scope.compared if "cells" in analysis.follows else scope.study
    if work.map_tests and not work.maps and (reason := why_no_group(scope)):
        raise InputError(f"{analysis.key} has maps of the group only. {reason}")
    if not (measure or work.own_maps):
        assert work.in_region
        measure = call(steps.searchlight.each_sphere, work.in_region, kind.name, work.scaled)
    scored = _plan_scoring(scope, work.scored) if work.scored else {}
    for subject in scope.study.subjects:
        size = scope.plan.checks.size(subject)
        if work.own_maps:
            own, cost = work.own_maps(subject)
            step = call(steps.searchlight.run, _spheres(scope, subject, study), own)
        elif work.scored:
            assert measure
            step = call(
                steps.searchlight.derive,
                scored[subject] / AT_MASK,
                measure,
                format_of(scope, subject),
            )
            cost = costs.stored_maps(size, 2 * len(work.maps), _n_relabellings(scope))
        else:
            assert measure
            step = call(steps.searchlight.run, _spheres(scope, subject, study), measure)
            memory, seconds, each = costs.searchlight(size, 9)
            cost = costs.Cost(memory + work.map_bytes * size.channels, 8 * seconds, 2 * each)
        folders[subject] = _plan_job(scope, f"{analysis.key}_searchlight", subject, step, cost)
    if kind.action:
        scope.contents.searchlights.append(kind.action)
    if work.map_tests and not work.maps:
        return Searchlight(folders, [], work.map_tests, work.map_bytes)
    published = _published(scope, folders, work.maps or [Map(kind.name, kind.title)])
    return replace(published, tests=published.tests | work.map_tests)


def plan_warps(scope: Scope, searchlight: Searchlight, warps: dict[str, Warp]) -> Searchlight:
    """The same maps, less their chance levels, in the group's space."""
    assert scope.settings.searchlight
    folders, space = {}, str(scope.settings.searchlight.group_space)
    for subject, own in searchlight.folders.items():
        step = call(steps.warp.run, own / AT_MASK, warps[subject], space, format_of(scope, subject))
        size, n_maps = scope.plan.checks.size(subject), len(searchlight.maps)
        cost = costs.stored_maps(size, 3 * n_maps, _n_relabellings(scope)).plus(1.5e9, 60)
        cost = cost.plus(6 * searchlight.bytes * size.channels)
        folders[subject] = _plan_job(scope, "warp_maps", subject, step, cost)
        for i, map in enumerate(searchlight.maps):
            if map.grouped:
                stem, entity = folders[subject] / str(i), f"space-{safe(space)}"
                _publish_subject(scope, subject, map, stem, entity=entity)
    return replace(searchlight, folders=folders)


def _generalize(scope: Scope) -> str:
    cells, study = scope.models.cells, scope.compared
    units = set(cells.items.values()) if cells and cells.items else study.conditions
    return population(scope.settings.generalize, len(study.subjects), len(units))


def _n_relabellings(scope: Scope) -> int:
    relabels = _generalize(scope) != "subjects" and not why_no_group(scope)
    return scope.settings.mapping.n_relabellings if relabels else 0


def _plan_scoring(scope: Scope, models: Hypotheses) -> dict[str, Path]:
    folders, n = {}, _n_relabellings(scope)
    for subject in scope.compared.subjects:
        how = models.of_subject(subject), scope.method, n, scope.seed if n else 0
        where = _spheres(scope, subject, scope.compared)
        step = call(steps.searchlight.run, where, call(steps.searchlight.scores, *how))
        cost = costs.searchlight(scope.plan.checks.size(subject), len(models.scored), n)
        folders[subject] = _plan_job(scope, "searchlight", subject, step, cost)
    return folders


def _spheres(scope: Scope, subject: str, study: Study) -> SubjectSpheres:
    plan, radius_mm = scope.plan, scope.settings.mapping.radius_mm
    data = plan.patterns[subject], study.rows_of(subject), plan.anatomy.surfaces(subject)
    return SubjectSpheres(*data, radius_mm, format_of(scope, subject))


def _plan_job(scope: Scope, rule: str, subject: str, step: Call, cost: costs.Cost) -> Path:
    folder = scope.plan.add(rule, step, cost, subject, "maps")
    first = format_of(scope, subject).files(folder / "0")[0]
    scope.contents.noted.setdefault(f"sub-{subject}, {rule.replace('_', ' ')}", first)
    return folder


def _published(scope: Scope, folders: dict[str, Path], maps: list[Map]) -> Searchlight:
    for subject, folder in folders.items():
        for i, map in enumerate(maps):
            _publish_subject(scope, subject, map, folder / str(i))
    return Searchlight(folders, maps, _tests(scope, maps, len(folders)))


def _tests(scope: Scope, maps: list[Map], n_subjects: int) -> dict[str, GroupTest]:
    """One subject has tests only where models are relabelled."""
    tests = {}
    for i, (kind, title, model, tested, relabelled, grouped, _) in enumerate(maps):
        entities = [
            f"model-{safe(model)}" if model else "",
            "" if kind == "score" else f"measure-{kind}",
        ]
        over_conditions = model and tested and relabelled
        generalize = _generalize(scope) if over_conditions else "subjects"
        if grouped and (n_subjects > 1 or over_conditions):
            tests["_".join(filter(None, entities))] = GroupTest(
                title, [i], None, generalize, tested
            )
    return tests


def format_of(scope: Scope, subject: str) -> MapFormat:
    anatomy = scope.plan.anatomy
    return MapFormat(anatomy.extension, anatomy.hemispheres, anatomy.like(subject))


def _publish_subject(
    scope: Scope,
    subject: str,
    map: Map,
    stem: Path,
    read: list[Path] | None = None,
    entity: str = "",
) -> None:
    """A map in the group's space, which has an `entity`, is one of effects."""
    template = layout.SCORE_MAP if map.model else layout.SUBJECT_MAP
    name = scope.named(template, entity, subject=subject, model=map.model or "")
    kind = "effect" if entity and map.kind == "score" else map.kind
    publish_map(scope, name, kind, stem, read)


def publish_map(
    scope: Scope, name: str, kind: str, stem: Path, read: list[Path] | None = None
) -> None:
    """Publish a map's file, or that of each hemisphere."""
    format = format_of(scope, scope.study.subjects[0])
    for hemisphere, file in zip(format.hemispheres, format.files(stem), strict=True):
        scope.plan.publish(f"{name}{hemisphere}_{kind}{format.extension}", file, read)
