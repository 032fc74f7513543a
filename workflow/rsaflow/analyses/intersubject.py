"""Whether subjects with like traits have like RDMs."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from rsa_core.base import InputError
from rsa_core.base.options import ALPHA, SUBJECTS_TO_RELATE
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Analysis, Context, MapKind, Row, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Method
from rsaflow.config.sections import Choice, Name, Place, Section, Several
from rsaflow.store.layout import safe
from rsaflow.store.maps import GroupTest, Spheres, SubjectMaps
from rsaflow.store.rdms import RdmFiles, read_group
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.participants import read_covariates

TABLES = [Schema("intersubject", "roi column likeness", "n rho p p_corrected", "time")]
ACTION = "ran inter-subject RSA [@Finn2020], tested by TFCE and relabelling of the subjects,"
MAPS = MapKind("intersubject", "inter-subject ρ", ACTION)
Traits = dict[str, dict[str, float | str]]  # by column and subject


class Settings(Section):
    columns: Annotated[Several[Name], Field(min_length=1)]
    table: Place | None = None
    likeness: Choice[Literal["difference", "mean"]] = "difference"

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"columns": given} if isinstance(given, str | list) else given


def plan(settings: Settings, context: Context) -> Work:
    table = context.participants(settings.table)
    subjects, how = context.compared.subjects, context.settings
    traits: Traits = {}
    for name, values in read_covariates(table, settings.columns, subjects).items():
        traits[name] = known = {s: v for s, v in zip(subjects, values, strict=True) if v == v}
        if len(known) < SUBJECTS_TO_RELATE or len(set(known.values())) < 2:
            raise InputError(
                f'"{name}" in {table} needs to vary over {SUBJECTS_TO_RELATE} subjects or more.'
            )
        if settings.likeness == "mean" and isinstance(next(iter(known.values())), str):
            raise InputError(f'"{name}" in {table} is text, which has no mean. Remove "likeness".')
    info: Row = {"likeness": settings.likeness, "n_permutations": how.n_permutations}
    info |= {"seed": context.seed, "correction": how.correction}
    n = context.n_times if context.study.has_time else 1
    cost = context.reading(3 * n).plus(
        150e6, seconds=1e-7 * n * context.n_regions * how.n_permutations * len(subjects) ** 2
    )
    tables = call(
        combine, context.rdms, context.models.of([]), traits, context.study.has_time, info
    )
    tests = {
        f"measure-intersubject_column-{safe(name)}": GroupTest(
            f"inter-subject ρ of {name}",
            [],
            own=call(group_map, name, values, settings.likeness, context.models.of([])),
        )
        for name, values in traits.items()
    }
    work = Work(tables if context.rdms else None, cost, reads=[table], map_tests=tests)
    return replace(
        work, searchlight=call(searchlight, context.method), map_bytes=2 * context.size.pairs
    )


def searchlight(spheres: Spheres, method: Method) -> Any:
    from rsa_core.analyses.intersubject_maps import rdm_maps
    from rsa_core.geometry.estimation import Estimation

    estimation = Estimation(
        spheres.patterns, method.estimator, method.noise, method.folds, method.pairs
    )
    return rdm_maps(*spheres[:4], estimation, spheres.threads)


def group_map(
    group: SubjectMaps, name: str, trait: dict[str, float | str], likeness: str, how: Hypotheses
) -> Any:
    import pandas as pd

    from rsa_core.analyses.intersubject_maps import intersubject_map
    from rsaflow.store.score_maps import load_maps

    maps = {subject: load_maps(path) for subject, path in group.files.items()}
    values = pd.Series(trait, name=name)
    return intersubject_map(maps, values, likeness, how.comparison(), group.meshes, **group.options)


def combine(
    _: list[Row], rdms: RdmFiles, how: Hypotheses, traits: Traits, has_time: bool, info: Row
) -> Results:
    import pandas as pd

    from rsa_core.analyses.intersubject import intersubject

    regions = (
        read_group(rdms)
        if not has_time
        else {
            f"{roi} {time}": frame
            for roi, files in rdms.items()
            for time, frame in read_group({roi: files}).items()
        }
    )
    options = info["likeness"], how.comparison(), info["n_permutations"], info["seed"]
    table = intersubject(regions, pd.DataFrame(traits), *options)
    notes = table.attrs["notes"]
    if has_time:
        table[["roi", "time"]] = table["roi"].str.rsplit(" ", n=1, expand=True)
    if info["correction"] == "bonferroni":
        table["p_corrected"] = (table["p"] * len(table)).clip(0, 1)
    return Results({"intersubject": table}, info | how.info(), notes)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.designs import plot_estimates
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import add_legend, look, shortened, wrapped

    table = results.tables["intersubject"]
    columns, timed = table["column"].unique()[:12], "time" in table
    size = (6, 3) if timed else (4, min(10, 1.2 + 0.25 * table["roi"].nunique()))
    figure, axes = panels(len(columns), 1 if timed else 3, *size)
    for column, ax in zip(columns, axes, strict=True):
        rows = table[table["column"] == column]
        ax.set_title(wrapped(column))
        if not timed:
            plot_estimates(rows, "rho", ax, by="roi").set_xlabel("Spearman's ρ")
            continue
        for i, (roi, course) in enumerate(rows.groupby("roi", sort=False)):
            marked = (course["p_corrected"] < ALPHA).tolist()
            ax.plot(
                course["time"],
                course["rho"],
                markevery=marked,
                ms=4,
                label=f" {shortened(roi)}",
                **look(i),
            )
        ax.set(xlabel="Time", ylabel="Spearman's ρ")
        add_legend(ax)
    marks = "Dots mark" if timed else "Bars are pale unless"
    return figure, f"How far subjects with like traits have like RDMs. {marks} corrected p < .05."


def findings(results: Results) -> list[str]:
    table = results.tables["intersubject"]
    clear = table[table["p_corrected"] < ALPHA].sort_values("rho", key=abs, ascending=False)
    sentences = []
    for row in clear.drop_duplicates(["roi", "column"]).to_dict("records"):
        who = "like" if row["likeness"] == "difference" else "high" if row["rho"] > 0 else "low"
        when = f" at time {row['time']:g}" if "time" in row else ""
        sentences.append(
            f"In {row['roi']}{when}, subjects with {who} {row['column']} have more alike RDMs "
            f"(ρ = {row['rho']:.2f}, corrected p = {row['p_corrected']:.2g})."
        )
    return region_tests.at_most(sentences) or [
        "No trait is significantly related to how alike RDMs are."
    ]


def methods(results: Results) -> str:
    likeness = {
        "difference": "how little their traits differ (one-sided)",
        "mean": "the mean of their traits (two-sided)",
    }[results.info["likeness"]]
    by = "Bonferroni's method" if results.info["correction"] == "bonferroni" else "their maximum"
    return (
        "For inter-subject RSA [@Finn2020], we correlated by rank how alike two subjects' RDMs are "
        f"with {likeness}. We relabelled the subjects {results.info['n_permutations']:,} times, "
        f"and corrected all tests by {by}."
    )


REFERENCES = """
@article{Finn2020,
  author = {Finn, E. S. and others},
  title = {Idiosynchrony: From shared responses to individual differences during naturalistic
    neuroimaging},
  journal = {NeuroImage},
  year = {2020}, volume = {215}, pages = {116828}, doi = {10.1016/j.neuroimage.2020.116828}
}
"""
ANALYSIS = Analysis(
    "intersubject",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    MAPS,
    over_time=True,
    references=REFERENCES,
    follows=("transform", "sigma_k", "correction", "cells"),
)
