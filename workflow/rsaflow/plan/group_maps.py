"""The jobs that test and draw the group's maps."""

from dataclasses import replace
from pathlib import Path

from rsa_core.base import InputError, listing
from rsa_core.inference.terms import Terms
from rsaflow import costs
from rsaflow.calls import call
from rsaflow.config.analysis import Pairs
from rsaflow.plan import steps
from rsaflow.plan.plan import Scope
from rsaflow.plan.searchlights import Searchlight, format_of, plan_warps, publish_map, why_no_group
from rsaflow.store import layout
from rsaflow.store.layout import safe
from rsaflow.store.maps import AT_MASK, DrawnMap, GroupTest, GroupTesting
from rsaflow.study.spaces import find_warps

Maps = dict[str, DrawnMap]  # by title


def plan_group_maps(
    scope: Scope, searchlights: list[Searchlight], terms: Terms | None
) -> list[Searchlight]:
    """The group's maps and their figure; if there can be none, a figure of one subject's.

    Returns the searchlights in the group's space.
    """
    if scope.settings.mapping.group_space:
        warps = find_warps(scope.plan.anatomy, scope.settings.mapping)
        searchlights = [plan_warps(scope, searchlight, warps) for searchlight in searchlights]
    if reason := why_no_group(scope):
        scope.contents.notes.append(reason)
        scope.plan.remarks.append(reason)
    maps: Maps = {}
    for searchlight in searchlights:
        if searchlight.tests and not reason:
            tests = searchlight.tests | _of_covariates(scope, searchlight, terms)
            maps |= _plan_tests(scope, searchlight.folders, {}, tests, terms)
            continue
        first, folder = next(iter(searchlight.folders.items()))
        for i, map in enumerate(searchlight.maps):
            maps[map.title] = DrawnMap(format_of(scope, first).files(folder / str(i)), map.classes)
    _plan_figure(scope, maps)
    return searchlights


def plan_contrasts(scope: Scope, by_level: dict[str, list[Searchlight]], pairs: Pairs) -> None:
    """Each test of the levels' maps, on the difference between two levels."""
    maps: Maps = {}
    if reason := why_no_group(scope):
        raise InputError(f"Levels cannot be contrasted in maps. {reason}")
    for a, b in pairs:
        for first, second in zip(by_level[a], by_level[b], strict=True):
            both = [subject for subject in first.folders if subject in second.folders]
            if len(both) < 2:
                raise InputError(f"A contrast of maps needs two subjects with both {a} and {b}.")
            tests = {
                f"{name}_contrast-{safe(a)}-vs-{safe(b)}": replace(
                    test, title=f"{test.title}: {a} − {b}", generalize="subjects"
                )
                for name, test in first.tests.items()
                if test.tested and not test.own
            }
            if not tests:
                continue
            sides = ({s: side.folders[s] for s in both} for side in (first, second))
            maps |= _plan_tests(scope, next(sides), next(sides), tests, None)
    if not maps:
        raise InputError("There are no maps of subjects to contrast. Add a model.")
    _plan_figure(scope, maps)


def _of_covariates(
    scope: Scope, searchlight: Searchlight, terms: Terms | None
) -> dict[str, GroupTest]:
    tests = {}
    if (
        terms
        and searchlight.maps
        and (lacking := [s for s in terms.subjects if s not in searchlight.folders])
    ):
        titles = listing(map.title for map in searchlight.maps)
        scope.leave_out(
            f"The map of {titles} has no covariates: subject {listing(lacking)} lacks it."
        )
        return {}
    for i, term in enumerate(terms.names if terms else ()):
        label = safe(term.replace(": ", "-").replace(" − ", "-vs-"))
        for name, test in searchlight.tests.items():
            if test.tested and not test.own:
                title = f"{test.title} on {term}"
                tests[f"{name}_covariate-{label}"] = GroupTest(title, test.models, i)
    return tests


def _plan_tests(
    scope: Scope,
    folders: dict[str, Path],
    less: dict[str, Path],
    tests: dict[str, GroupTest],
    terms: Terms | None,
) -> Maps:
    plan, first = scope.plan, next(iter(folders))
    n_flips, format = scope.settings.n_permutations, format_of(scope, first)
    how = GroupTesting(plan.anatomy.surfaces(first), format, terms, n_flips, scope.seed)
    files, others = (
        {s: folder / AT_MASK for s, folder in side.items()} for side in (folders, less)
    )
    step = call(steps.group_map.run, files, others, list(tests.values()), how)
    relabels = any(test.generalize != "subjects" for test in tests.values())
    n = scope.settings.mapping.n_relabellings if relabels else 0
    cost = costs.group_maps(scope.size, len(files), n_flips, len(tests), n)
    if any(
        test.own and test.tested for test in tests.values()
    ):  # it holds a value for each pair of subjects
        cost = cost.plus(
            20 * len(files) ** 2 * scope.size.channels,
            2e-8 * len(files) * scope.size.pairs * scope.size.channels * len(tests),
        )
    folder, maps = plan.add("group_maps", step, cost, target="maps"), {}
    for i, (name, test) in enumerate(tests.items()):
        stem = scope.named(layout.GROUP_MAP.replace("{test}", name))
        for statistic in layout.STATISTICS if test.tested else layout.OF_MEANS:
            publish_map(scope, stem, f"stat-{statistic}_statmap", folder / f"{i}_{statistic}")
        title = test.title if test.tested or test.classes else f"{test.title} (not tested)"
        maps[title] = DrawnMap(format.files(folder / f"{i}_effect"), test.classes)
        if test.tested:
            scope.contents.peaks[test.title] = peaks = folder / f"{i}_peaks.tsv"
            maps[title] = replace(
                maps[title],
                t=format.files(folder / f"{i}_t"),
                logp=format.files(folder / f"{i}_logpfwe"),
                peaks=peaks,
            )
            scope.contents.noted[f"Group map of {test.title}"] = peaks
            plan.publish(f"{stem}_peaks.tsv", peaks)
    return maps


def _plan_figure(scope: Scope, maps: Maps) -> None:
    settings, anatomy, first = (
        scope.settings.mapping,
        scope.plan.anatomy,
        scope.study.subjects[0],
    )
    template: Path | str | None = anatomy.template
    if settings.group_space:
        template = settings.template or (
            "mni" if settings.group_space.startswith("MNI152") else None
        )
    figure = call(steps.draw_maps.run, maps, first, (anatomy.surfaces(first), template))
    folder = scope.draw("maps", figure, costs.maps(scope.size, len(maps)), ["maps"])
    scope.contents.viewer = folder / "viewer.json"
