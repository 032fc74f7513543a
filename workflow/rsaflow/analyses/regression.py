"""All fixed models together, and the parts of the variance that each explains."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rsa_core.analyses.partition import Partition, regression_comparator
from rsa_core.base import InputError, listing
from rsa_core.base.options import ALPHA, POPULATIONS
from rsa_core.inference.comparison import Scorer
from rsa_core.inference.model_sets import ModelSet
from rsaflow.analyses import courses, region_tests
from rsaflow.analyses.declaration import Analysis, Context, Map, MapKind, Row, Variant, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Combined, Inference
from rsaflow.config.sections import Name, Named, Section, Several
from rsaflow.store.rdms import RdmFiles, read_group, read_movies, with_combined
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses

Families = dict[str, list[str]]
BY_SUBJECT = Schema("regression", "subject roi model", "beta unique r2", "time")
TABLES = [
    BY_SUBJECT,
    Schema("regressiongroup", "roi model", "beta se p p_corrected unique r2 vif"),
    Schema("commonality", "subject roi part", "share"),
]
OVER_TIME = [
    BY_SUBJECT,
    Schema("regressioncourses", "roi test model", "time unique r2 effect se t p_fwe"),
    Schema("regressionpeaks", "roi test model", "time", "effect t p_fwe n size"),
]
MAPS = MapKind("beta", "beta", "fitted all models together")
SPACES = {"whitened_pearson": "whitened distances", "pearson": "distances", "spearman": "ranks"}


class Settings(Section):
    families: Named[Annotated[Several[Name], Field(min_length=1)]] = {}


def plan(settings: Settings, context: Context) -> Work:
    models = context.models.fixed()
    # The others have no value in the cells that reinstatement is about.
    models = models.of([name for name in models.scored if not models.models[name].reinstatement])
    if not models.scored:
        raise InputError("It needs fixed models. Add some.")
    models = replace(models, comparator=regression_comparator(models.comparator))
    families = {
        name: _with_layers(members, models.scored) for name, members in settings.families.items()
    }
    partition = Partition(models.scored, families)
    if context.are_read:
        models = _checked(models, partition, context.compared.conditions, context.compared.subjects)
    maps = [Map("beta", f"beta of {name}", name) for name in models.scored]
    maps += [Map("unique", f"unique part of {name}", name, False) for name in partition.sets]
    maps.append(Map("r2", "R²", None, False))
    others = listing(
        name for name in (*context.models.scored, *context.seeds) if name not in models.scored
    )
    note = f"The regression leaves out {others}: it takes no fitted model, region or reinstatement."
    notes = [note] if others else []
    work = Work(
        None, searchlight=call(searchlight, families), scored=models, maps=maps, notes=notes
    )
    given = context.rdms, context.settings.combine, models, families
    if context.study.has_time:
        tables = call(over_time, *given, context.settings.generalize, courses.about(context))
        cost, variant = (
            context.comparing(models, context.n_times),
            Variant(OVER_TIME, courses.draw, courses.findings, methods),
        )
        return replace(work, combine=tables, cost=cost, variant=variant)
    tables = call(combine, *given, context.settings.inference, context.seed)
    return replace(
        work, combine=tables if context.rdms else None, cost=context.comparing(models, 1)
    )


def _with_layers(members: list[str], models: list[str]) -> list[str]:
    """A network's name stands for all its layers."""
    layers = (
        [m for m in models if m.startswith(f"{name}.") and name not in models] for name in members
    )
    return [model for name, some in zip(members, layers, strict=True) for model in some or [name]]


def _checked(
    models: Hypotheses, partition: Partition, conditions: list[str], subjects: list[str]
) -> Hypotheses:
    """Refuses collinear models. Returns them on the pairs that all have, if those differ."""
    scored, comparison = models.read()
    aligned, counts = ModelSet.of(scored, conditions, subjects), comparison.counts(conditions)
    known = aligned.known() & counts
    if not known.all(axis=0).any():
        raise InputError(f"The models {listing(models.scored)} have no pair in common. Name fewer.")
    first = aligned.only(range(len(known)), subject=0).rdms
    measure = comparison.measure(conditions, np.asarray(known.all(axis=0)))
    if measure.linear:  # ranks need compiled code, so their job checks them
        partition.inflation(Scorer(measure, first.values).refuse_flat(aligned.names)(first.values))
    return replace(models, common_pairs=bool((known != known[0]).any()))


def combine(
    _: list[Row],
    rdms: RdmFiles,
    combined: Combined,
    models: Hypotheses,
    families: Families,
    how: Inference,
    seed: int,
) -> Results:
    from rsa_core.analyses.regression import regress_region
    from rsa_core.inference.averages import Average
    from rsa_core.inference.chance import corrected_by_maximum
    from rsa_core.inference.results import by_region, with_corrections

    (scored, comparison), done, notes = models.read(), {}, []
    for roi, parts in with_combined(read_group(rdms), combined).items():
        try:
            region = Average.of(parts, scored, comparison, seed)
            done[roi] = regress_region(
                region, families, how.generalize, how.n_bootstrap, how.n_permutations
            )
            notes += [f"{roi}: {note}" for note in done[roi].notes]
        except InputError as reason:
            notes.append(f"{roi}: No regression. {reason}")
    if not done:
        raise InputError(notes[0])
    subjects, group, shared = (by_region(done, name) for name in ("subjects", "models", "shared"))
    for table in (subjects, shared):
        table.insert(0, "subject", table.pop("subject"))
    group = with_corrections(group, how.correction, "holm")
    if how.correction == "max_fdr":
        null = [row for result in done.values() for row in result.null]
        group["p_corrected"] = corrected_by_maximum(group["p"].to_numpy(), null)
    info = how.model_dump() | models.info() | next(iter(done.values())).info
    tables = {"regression": subjects, "regressiongroup": group, "commonality": shared}
    return Results(tables, info | {"families": families, "seed": seed}, notes)


def over_time(
    _: list[Row],
    rdms: RdmFiles,
    combined: Combined,
    models: Hypotheses,
    families: Families,
    generalize: str | None,
    info: Row,
) -> Results:
    from rsa_core.analyses.regression_maps import regression_courses
    from rsa_core.inference.timecourses import Frames

    found = []
    for roi, parts in with_combined(rdms, combined).items():
        frames = Frames(list(read_movies(parts).values()), *models.read(), generalize, info["seed"])
        found.append(({"roi": roi}, regression_courses(frames, families, info["n_permutations"])))
    return courses.stacked(found, OVER_TIME, info | {"families": families})


def searchlight(maps: Any, families: Families) -> Any:
    from rsa_core.analyses.regression_maps import regression_maps

    return regression_maps(maps, families)


def draw(results: Results) -> tuple[Any, str]:
    group, shared = results.tables["regressiongroup"], results.tables["commonality"]
    r2 = group.groupby("roi", sort=False)["r2"].first()
    parts = group.rename(columns={"model": "part", "unique": "share"})[["roi", "part", "share"]]
    if len(shared):
        parts = (
            shared.groupby(["roi", "part"], sort=False)["share"]
            .agg(share="mean", se="sem")
            .reset_index()
        )
    columns = [(group.dropna(subset="beta"), "beta", "model", "Beta")]
    columns.append((parts, "share", "part", "Part of R²"))
    figure, axes, rest = region_tests.estimate_panels(columns, r2, "with the highest R²")
    for roi, (_, right) in axes.items():
        right.set_title(f"R² = {r2[roi]:.3f}")
    region_tests.share_scales(axes)
    what = (
        "that just the named models explain"
        if len(shared)
        else "that only one model or family explains"
    )
    return figure, (
        "Standardised betas ± standard error, pale unless corrected p < .05; and the parts of R² "
        f"{what}. Parts are above 0 on noise too.{rest}"
    )


def findings(results: Results) -> list[str]:
    group = results.tables["regressiongroup"]
    sentences = []
    for roi, rows in group[group["p_corrected"] < ALPHA].groupby("roi", sort=False):
        parts = []
        for row in rows.itertuples():
            beta = "" if np.isnan(row.beta) else f"beta {row.beta:.2f}, "
            parts.append(f'"{row.model}" ({beta}unique R² {row.unique:.3f})')
        sentences.append(
            f"In {roi}, the models together explain R² = {rows['r2'].iloc[0]:.3f}. Significant "
            f"beyond the others: {', '.join(parts)}."
        )
    return region_tests.at_most(sentences) or ["No model has a significant beta in any region."]


def methods(results: Results) -> str:
    info = results.info
    families = "; ".join(f"{name}: {listing(some, 30)}" for name, some in info["families"].items())
    text = (
        f"We regressed each subject's RDM on all models together, by least squares on the "
        f"{SPACES[info['comparator']]}, with standardised betas. A model's unique part is R² less "
        "R² without it."
    )
    if families:
        text += f" Families of models ({families}) were also left out together."
    if len(results.tables.get("commonality", ())):
        text += " Shared parts came from a commonality analysis [@Seibold1979]."
    return text + (
        " Each beta was tested one-sided, like the score of its model with all others partialled "
        f"out, so the tests generalise to {POPULATIONS[info['generalize']]}."
    )


REFERENCES = """
@article{Seibold1979,
  author = {Seibold, D. R. and McPhee, R. D.},
  title = {Commonality analysis: A method for decomposing explained variance in multiple
    regression analyses},
  journal = {Human Communication Research},
  year = {1979}, volume = {5}, pages = {355--365}
}
"""
ANALYSIS = Analysis(
    "regression",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    MAPS,
    over_time=True,
    references=REFERENCES,
)
