"""Whether the code at one time holds at another: of classifiers, and of RDMs."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rsa_core.base import InputError, counted
from rsa_core.base.options import ALPHA, MAP_RELABELLINGS, HoldOut
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.io.rdm_files import read_rdms
from rsaflow import costs
from rsaflow.analyses import courses, cross_decoding, decoding, region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import Call, call
from rsaflow.config.models import LetterCase, Model
from rsaflow.config.sections import Choice, Draws, Place, Section, Several
from rsaflow.store.pattern_store import SubjectRegions
from rsaflow.store.rdms import RdmFiles
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_categories

TABLES = [Schema("generalization", "roi measure", "train_time test_time value chance n t p_fwe")]
MOST_TIMES = 100
LABELS = {"decoding": "Accuracy", "rdms": "Similarity of RDMs"}


class Settings(Section):
    of: Annotated[Several[Choice[Literal["decoding", "rdms"]]], Field(min_length=1)] | None = None
    categories: Place | None = None
    column: str | None = None
    letter_case: LetterCase = None
    hold_out: Choice[HoldOut] | None = None
    step_s: Annotated[float, Field(gt=0)] | None = None
    n_permutations: Draws = 200


def plan(settings: Settings, context: Context) -> Work:
    courses.require_time(context)
    how, alone = context.settings, len(context.study.subjects) == 1
    possible = {"rdms": how.rdms, "decoding": not context.study.rdms}
    wanted = list(map(str, settings.of or filter(possible.get, possible)))
    if settings.step_s and context.time_unit != "s":
        raise InputError("step_s needs the times of the samples. Set data.times.")
    n, halves, notes = context.n_permutations(settings) if alone else 0, [], []
    info = courses.about(context) | {
        "of_subject": n,
        "step_s": settings.step_s,
        "combine": how.combine,
    }
    if "rdms" in wanted:
        try:
            halves = context.plan_halves("The generalisation of RDMs")
        except InputError as reason:
            if settings.of or "decoding" not in wanted:
                raise
            notes.append(f"Only decoding is generalised. {reason}".removesuffix(" Leave it out."))
    n_times, of_subject = (
        context.n_times if settings.step_s else min(context.n_times, MOST_TIMES),
        None,
    )
    given = settings.model_dump(include={"categories", "column", "letter_case", "hold_out"})
    if "decoding" in wanted:
        classes = decoding.Settings.model_construct(**given)
        hold_out = decoding.check_design(classes, context)
        info |= {"hold_out": hold_out, "folds": how.folds}
        info["decoded"] = "categories" if settings.categories else "conditions"
        options = n, context.seed, how.window_s, settings.step_s, how.folds, hold_out

        def of_subject(subject: str) -> tuple[Call, costs.Cost]:
            cost = costs.classifiers(context.size_of(subject), n_times, n_times, n + 1)
            return call(in_regions, classes.classes, *options), cost._replace(
                seconds=cost.seconds * context.n_regions
            )

    elif any(given.values()):
        raise InputError("Categories are for decoding, which is not generalised here. Remove them.")
    if settings.column and not settings.categories:
        raise InputError('"column" applies only together with "categories". Remove it.')
    cells = n_times**2 * context.n_regions * (len(context.study.subjects) + n)
    cost = costs.rdms(context.size, 6 * context.n_times + 4 * n_times).plus(
        300e6 + 60 * cells, 1e-3 * n_times**2 * context.n_regions
    )
    tables = call(combine, halves, context.models.of([]), info)
    return Work(tables, cost, in_regions=of_subject, notes=notes)


def in_regions(
    regions: SubjectRegions,
    classes: Model | None,
    n: int,
    seed: int,
    window_s: float,
    step_s: float | None,
    folds: str,
    hold_out: str,
) -> list[Any]:
    from rsa_core.analyses.dynamics.decoding import generalization_matrix

    categories = read_categories(classes) if classes else None
    how = categories, n, seed, window_s, (step_s, MOST_TIMES), folds, hold_out
    return regions.each(lambda _: generalization_matrix(regions.patterns, *how))


def combine(rows: list[Row], halves: list[RdmFiles], models: Hypotheses, info: Row) -> Results:
    import pandas as pd

    from rsa_core.analyses.dynamics.generalization import generalization_table, rdm_generalization

    of_rdms, comparison, tables, notes = [], models.comparison(), [], []
    how = (info["step_s"], MOST_TIMES), MAP_RELABELLINGS if info["of_subject"] else 0, info["seed"]
    for roi, files in halves[0].items() if halves else ():
        for subject in files.keys() & halves[1][roi].keys():
            movies = [read_rdms(half[roi][subject]) for half in halves]
            of_rdms.append(
                {"subject": subject, "roi": roi} | rdm_generalization(movies, comparison, *how)
            )
    of_rdms.sort(key=lambda row: row["subject"])
    for measure, some in (("decoding", rows), ("rdms", of_rdms)):
        for roi, subjects in courses.by_region(some, info["combine"], _mean).items():
            try:
                table, more = generalization_table(subjects, info["n_permutations"], info["seed"])
                tables.append(
                    pd.DataFrame({"roi": roi, "measure": measure}, table.index).join(table)
                )
            except InputError as reason:
                more = [f"No generalisation of {measure}. {reason}"]
            notes += [f"{roi}: {note}" for note in more]
    if not tables:
        raise InputError(notes[0])
    return Results(
        {"generalization": pd.concat(tables)}, info | {"comparator": models.comparator}, notes
    )


def _mean(parts: list[Row]) -> Row:
    means = {key: np.mean([part[key] for part in parts], axis=0) for key in ("values", "chance")}
    return parts[0] | means


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.dynamics import plot_generalization
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import wrapped
    from rsaflow.store.figure_files import shown

    table = results.tables["generalization"]
    n_clear = (table["p_fwe"] <= ALPHA).groupby(table["roi"], sort=False).sum()
    regions, rest = shown(
        n_clear.index.tolist(), n_clear, "regions", "with the most significant cells"
    )
    parts = [
        part
        for roi in regions
        for part in table[table["roi"] == roi].groupby(["roi", "measure"], sort=False)
    ]
    figure, axes = panels(len(parts), 2, 4.2, 3.5)
    for ((roi, measure), rows), ax in zip(parts, axes, strict=True):
        plot_generalization(rows, ax, label=LABELS[measure], unit=results.info["unit"])
        ax.set_title(wrapped(roi))
        if measure == "rdms":
            unit = results.info["unit"]
            ax.set(xlabel=f"Time in one half ({unit})", ylabel=f"Time in the other half ({unit})")
    return (
        figure,
        "Temporal generalisation. Significant cells, corrected over each matrix, are "
        f"outlined.{rest}",
    )


def findings(results: Results) -> list[str]:
    sentences = []
    for (roi, measure), rows in results.tables["generalization"].groupby(
        ["roi", "measure"], sort=False
    ):
        clear, what = (
            rows[rows["p_fwe"] <= ALPHA],
            "decoding" if measure == "decoding" else "the RDM",
        )
        if clear.empty:
            sentences.append(f"In {roi}, {what} generalises significantly between no two times.")
            continue
        gaps = (clear["train_time"] - clear["test_time"]).abs()
        far = clear.loc[gaps.idxmax()]
        sentences.append(
            f"In {roi}, {what} generalises significantly in {len(clear):,} of "
            f"{counted(len(rows), 'pair')} of times, as far as from {far['train_time']:g} to "
            f"{far['test_time']:g}."
        )
    return region_tests.at_most(sentences)


def methods(results: Results) -> str:
    info, measures = results.info, set(results.tables["generalization"]["measure"])
    text = "We measured temporal generalisation [@King2014]. "
    if "decoding" in measures:
        text += (
            f"{cross_decoding.classifier(info)} Each time's classifier was tested at every time. "
        )
    if "rdms" in measures:
        text += (
            "The RDM at each time in the odd runs was compared with that at every time in the even "
            f"runs, and the reverse, by {COMPARATORS[info['comparator']].description}. "
        )
    test = (
        "permutations of the conditions" if info["of_subject"] else "flipping the subjects' signs"
    )
    return text + (
        f"Each matrix was tested by {test}, with threshold-free cluster enhancement [@Smith2009] "
        "and correction by its maximum."
    )


REFERENCES = """
@article{King2014,
  author = {King, J.-R. and Dehaene, S.},
  title = {Characterizing the dynamics of mental representations: The temporal generalization
  method}, journal = {Trends in Cognitive Sciences},
  year = {2014}, volume = {18}, pages = {203--210}
}
"""
ANALYSIS = Analysis(
    "temporal_generalization",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    over_time=True,
    references=REFERENCES,
    follows=("folds", "combine", "cells", "transform", "sigma_k"),
    needs_rdms=False,
)
