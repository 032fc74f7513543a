"""Differences within subjects, between levels and between regions."""

from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any

from pydantic import BeforeValidator

from rsa_core.base import InputError, check_choice, distinct, find
from rsa_core.base.options import ALPHA
from rsaflow import costs
from rsaflow.analyses import courses, region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Variant, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Combined, Inference, Pairs
from rsaflow.config.sections import Section
from rsaflow.store.rdms import RdmFiles, read_group, read_movies, with_combined
from rsaflow.store.rows import NO_LEVEL
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses

LABELS = "factor a b roi level"
VALUES = "value_a value_b ceiling_a ceiling_b difference se n p p_corrected"
TABLES = [Schema("contrasts", f"{LABELS} model", VALUES)]
OVER_TIME = [
    Schema("contrasts", f"subject {LABELS} model", "time difference"),
    Schema("contrastcourses", f"{LABELS} test model", "time effect se t p_fwe"),
    Schema("contrastpeaks", f"{LABELS} test model", "time", "effect t p_fwe n size"),
]
OneOrMore = Annotated[Pairs, BeforeValidator(lambda v: [v] if _is_one_pair(v) else v)]


def _is_one_pair(given: Any) -> bool:
    return isinstance(given, list) and bool(given) and not isinstance(given[0], list | tuple)


class Settings(Section):
    levels: OneOrMore = []
    rois: OneOrMore = []


@dataclass(frozen=True)
class Asked:
    """The contrasts, with each level's RDMs and models."""

    levels: Pairs
    rois: Pairs
    pairs: Pairs  # of models
    rdms: dict[str, RdmFiles]
    models: dict[str, Hypotheses]
    combine: Combined
    unbiased: bool

    def sides(self, regions: dict[str, dict[str, Any]]) -> list[tuple[Row, list[Any]]]:
        """Each contrast's labels and two sides, from each level's and region's parts."""
        read = {level: models.read() for level, models in self.models.items()}
        names, found = distinct(roi for each in regions.values() for roi in each), []
        wanted = [("level", a, b, roi, NO_LEVEL) for a, b in self.levels for roi in names]
        wanted += [("roi", a, b, NO_LEVEL, level) for a, b in self.rois for level in regions]
        for factor, a, b, roi, level in wanted:
            places = [(side, roi) if factor == "level" else (level, side) for side in (a, b)]
            sides = [
                (regions[at][there], *read[at]) for at, there in places if there in regions[at]
            ]
            found.append(
                (dict(zip(LABELS.split(), (factor, a, b, roi, level), strict=True)), sides)
            )
        return found


def plan(settings: Settings, context: Context) -> Work:
    how, at, timed = context.settings, context.levels, context.study.has_time
    if settings.levels and not how.by:
        raise InputError('"levels" are those of a factor. Name it as by.')
    levels = _known("level", settings.levels, list(at))
    if not (settings.levels or settings.rois):
        levels = list(combinations(at, 2))
    rois = _known("region", settings.rois, context.regions)
    if not (levels or rois):
        raise InputError('Give pairs of "rois", or name a factor as by.')
    if not (context.models.scored or context.unbiased):
        raise InputError("It needs models, or cross-validated distances that are estimated here.")
    models = {level: each.models.fixed() if timed else each.models for level, each in at.items()}
    rdms = {level: each.rdms for level, each in at.items()}
    asked = Asked(levels, rois, how.pairs, rdms, models, how.combine, context.unbiased)
    memory, seconds, working = context.comparing(context.models, context.n_times if timed else 1)
    cost = costs.Cost(working + len(at) * memory, 2 * (len(levels) + len(at)) * seconds)
    tables = call(combine, asked, how.inference, context.seed)
    if timed:
        variant = Variant(OVER_TIME, courses.draw, courses.findings, methods_over_time)
        return Work(call(over_time, asked, courses.about(context)), cost, variant=variant)
    notes = ["A region as a model is not in the table of contrasts."] if context.seeds else []
    maps = levels if how.searchlight else []
    return Work(tables if context.rdms else None, cost, map_contrasts=maps, notes=notes)


def _known(kind: str, pairs: Pairs, names: list[str]) -> Pairs:
    """The pairs, as the study spells them."""

    def spelt(name: str) -> str:
        (row,) = find([name], names)
        check_choice(kind, name if row is None else names[row], names)
        return names[row or 0]

    found = [(spelt(a), spelt(b)) for a, b in pairs]
    if any(a == b for a, b in found) or len(set(map(frozenset, found))) < len(found):
        raise InputError(f"Each contrast needs two different {kind}s, and may stand once.")
    return found


def combine(_: list[Row], asked: Asked, how: Inference, seed: int) -> Results:
    import pandas as pd

    from rsa_core.analyses.contrasts import contrast_sides
    from rsa_core.inference.results import with_corrections

    regions = {k: with_combined(read_group(rdms), asked.combine) for k, rdms in asked.rdms.items()}
    tables, notes, options = [], [], (asked.pairs, how.generalize, how.n_bootstrap, seed)
    for labels, sides in asked.sides(regions):
        try:
            if len(sides) < 2:
                raise InputError("No subject has both sides.")
            table, remarks = contrast_sides(sides, asked.unbiased, *options)
            tables.append(pd.DataFrame(labels | dict(table)))
        except InputError as reason:
            remarks = [f"No contrast. {reason}"]
        notes += [f"{courses.title(labels)}: {remark}" for remark in remarks]
    if not tables:
        raise InputError(notes[0])
    table = with_corrections(pd.concat(tables), how.correction, "holm")
    info = how.model_dump() | next(iter(asked.models.values())).info() | {"seed": seed}
    return Results({"contrasts": table}, info, notes)


def over_time(_: list[Row], asked: Asked, info: Row) -> Results:
    from rsa_core.analyses.contrast_courses import contrast_courses

    regions = {level: with_combined(rdms, asked.combine) for level, rdms in asked.rdms.items()}
    found, options = [], (asked.unbiased, asked.pairs, info["n_permutations"], info["seed"])
    for labels, sides in asked.sides(regions):
        if len(sides) < 2:
            raise InputError(f"{courses.title(labels)}: No subject has both sides.")
        movies = [(list(read_movies(parts).values()), models, how) for parts, models, how in sides]
        found.append((labels, contrast_courses(movies, *options)))
    return courses.stacked(found, OVER_TIME, info)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.designs import plot_contrast
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import shortened, wrapped
    from rsaflow.store.figure_files import shown

    table = results.tables["contrasts"]
    table = table.assign(place=table["roi"].where(table["factor"] == "level", table["level"]))
    groups = {
        f"{model}: {a} − {b}": rows.replace({"place": {NO_LEVEL: ""}})
        for (_, a, b, model), rows in table.groupby(["factor", "a", "b", "model"], sort=False)
    }
    worth = [-rows["p"].min() for rows in groups.values()]
    titles, rest = shown(list(groups), worth, "contrasts", "with the least p")
    height = min(8, 1.1 + 0.28 * max(map(len, groups.values())))
    figure, axes = panels(len(titles), 2 if len(titles) in (2, 4) else 3, 4.4, height)
    for title, ax in zip(titles, axes, strict=True):
        first = groups[title].iloc[0]
        plot_contrast(
            groups[title], ax, by="place", a=shortened(first["a"]), b=shortened(first["b"])
        )
        ax.set(
            title=wrapped(title),
            xlabel="Score" if first["model"] != "mean distance" else "Distance",
        )
    return figure, (
        "Both sides of each contrast. A thick line marks corrected p < .05. A higher score may "
        f"only mean less noise, so ticks show each side's lower noise ceiling.{rest}"
    )


def findings(results: Results) -> list[str]:
    table, sentences = results.tables["contrasts"], []
    for row in table[table["p_corrected"] < ALPHA].to_dict("records"):
        higher, lower = (row["a"], row["b"]) if row["difference"] > 0 else (row["b"], row["a"])
        place = row["roi"] if row["factor"] == "level" else row["level"]
        where = "" if place == NO_LEVEL else f"In {place}, "
        sentences.append(
            f'{where}"{row["model"]}" is higher for {higher} '
            f"than for {lower}, by {abs(row['difference']):.3g} (standard error {row['se']:.2g}, "
            f"corrected p = {row['p_corrected']:.2g})."
        )
    return region_tests.at_most(sentences) or ["No contrast is significant."]


def methods(results: Results) -> str:
    method = "Bonferroni" if results.info["correction"] == "bonferroni" else "Holm"
    return (
        f"Contrasts were within subjects. Each of {results.info['n_bootstrap']:,} bootstrap "
        "samples was drawn once for both sides, which gave the standard error of their difference. "
        f"We used two-sided t tests, with {method}'s correction over all contrasts."
    )


def methods_over_time(results: Results) -> str:
    return (
        "Contrasts were within subjects. We tested the differences over time on both sides, with "
        f"up to {results.info['n_permutations']:,} flips of the subjects' signs and threshold-free "
        "cluster enhancement [@Smith2009]."
    )


ANALYSIS = Analysis(
    "contrasts",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    over_time=True,
    follows=("generalize", "correction", "cells", "combine"),
    across_levels=True,
)
