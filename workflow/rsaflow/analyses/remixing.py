"""Feature spaces as they are, reweighted and remixed, against the same RDMs."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from rsa_core.analyses.encoding.splits import remixing_splits
from rsa_core.base import InputError, distinct, listing, located
from rsa_core.base.options import ALPHA, POPULATIONS, REMIXING_VERSIONS as VERSIONS
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.geometry.estimation import Estimation
from rsa_core.patterns import Patterns
from rsa_core.rdms import RDMs
from rsaflow import costs
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import Call, call
from rsaflow.config.analysis import Combined, Inference, Method
from rsaflow.config.sections import Name, Section, Several
from rsaflow.store.pattern_store import SubjectRegions
from rsaflow.store.tables import COMPARISON, Results
from rsaflow.study.feature_spaces import Spaces
from rsaflow.study.hypotheses import Hypotheses

NAMES = {"subjects": "remixing", "models": "remixinggroup", "pairs": "remixingpairs"}
TABLES = [replace(schema, name=NAMES[schema.name]) for schema in COMPARISON if schema.name in NAMES]


class Settings(Section):
    models: Annotated[Several[Name], Field(min_length=1)] | None = None
    project: bool = False


def plan(settings: Settings, context: Context) -> Work:
    context.require_patterns()
    context.require_regions()
    study, (spaces, are_read) = (
        context.study,
        context.library.spaces(settings.models, settings.project),
    )
    if spaces.by_subject:
        raise InputError(f"{listing(spaces.by_subject)} differs by subject. Name shared models.")
    for subject in study.subjects:
        with located(f"Subject {subject}"):
            remixing_splits(study.trials(subject), context.seed, context.unbiased)
    if are_read:
        spaces.read(study.conditions)
    comparison, how, n = context.library.hypotheses([])[0], context.settings, len(spaces.names)

    def of_subject(subject: str) -> tuple[Call, costs.Cost]:
        cost = costs.remixing(context.size_of(subject), n, context.n_regions)
        own = context.region_cost(subject)
        measure = call(in_regions, spaces, context.method, context.seed)
        return measure, cost.plus(3 * own.bytes, 2 * own.seconds)

    cost = context.comparing(comparison, 8 * n)._replace(bytes_per_thread=0)
    cost = cost.plus(
        context.reading(6 * (2 * n + 1)).bytes
        + 300e6
        + 400 * len(study.subjects) * context.size.pairs
    )
    tables = call(combine, spaces, comparison, how.combine, how.inference, context.seed)
    return Work(tables, cost, in_regions=of_subject)


def in_regions(regions: SubjectRegions, spaces: Spaces, method: Method, seed: int) -> list[Any]:
    from functools import cache

    from rsa_core.analyses.encoding.remixing import remixed_rdms

    read = cache(lambda conditions: spaces.read(list(conditions)))

    def estimation(patterns: Patterns) -> Estimation:
        return Estimation(patterns, method.estimator, method.noise, method.folds, method.pairs)

    def in_region(i: int) -> Row:
        patterns = regions.patterns.select(regions.channels[i])
        patterns.covariances = regions.patterns.covariances
        stacks = remixed_rdms(patterns, lambda some: read(tuple(some)), estimation, seed)
        listed = [(own.values.astype("f4"), own.conditions, own.names) for own in stacks]
        return {"stacks": listed, "notes": distinct(n for own in stacks for n in own.notes)}

    return regions.each(in_region)


def combine(
    rows: list[Row],
    spaces: Spaces,
    comparison: Hypotheses,
    combined: Combined,
    how: Inference,
    seed: int,
) -> Results:
    from rsa_core.analyses.encoding.remixing import evaluate_versions, fixed_rdm
    from rsa_core.inference.results import Evaluation

    stacks: dict[str, dict[str, list[RDMs]]] = {}
    for row in rows:
        stacks.setdefault(row["roi"], {})[row["subject"]] = [RDMs(*own) for own in row["stacks"]]
    conditions = distinct(c for row in rows for _, some, _ in row["stacks"] for c in some)
    fixed = [fixed_rdm(space, conditions) for space in spaces.read(conditions)]
    options = how.generalize, how.n_bootstrap, how.tests, how.n_permutations
    done, notes = {}, []
    for roi, parts in ({roi: [roi] for roi in stacks} | combined).items():
        try:
            own = {part: stacks[part] for part in parts if part in stacks}
            done[roi] = evaluate_versions(own, fixed, comparison.comparison(), seed, *options)
        except InputError as reason:
            notes.append(f"{roi}: No remixing. {reason}")
    if not done:
        raise InputError(notes[0])
    group = Evaluation.combine(done, how.correction)
    info = how.model_dump() | comparison.info() | {"seed": seed, "models": spaces.names}
    info["halves"] = any(len(row["stacks"]) > 1 for row in rows)
    tables = {name: getattr(group, table) for table, name in NAMES.items()}
    return Results(tables, info, notes + group.notes)


def draw(results: Results) -> tuple[Any, str]:
    from rsa_core.figures.encoding import plot_remixing
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import shortened, wrapped
    from rsaflow.store.figure_files import shown

    group, names = results.tables["remixinggroup"], results.info["models"]
    best = group.groupby("roi", sort=False)["score"].max()
    regions, rest = shown(best.index.tolist(), best, "regions", "with the highest scores")
    width, labels = min(9, 3.2 + 0.3 * len(names)), 0.06 * max(len(shortened(n)) for n in names)
    figure, axes = panels(len(regions), 2 if width < 6 else 1, width, 2.8 + labels)
    for roi, ax in zip(regions, axes, strict=True):
        plot_remixing(group[group["roi"] == roi], ax).set_title(wrapped(roi))
    ends = [end for ax in axes for end in ax.get_ylim()]
    for ax in axes:
        ax.set_ylim(min(ends), max(ends))
    return figure, (
        "Each feature space as it is, with its principal components reweighted, and remixed: "
        f"scores ± standard error on held-out conditions, hollow unless corrected p < .05.{rest}"
    )


def findings(results: Results) -> list[str]:
    pairs, sentences = results.tables["remixingpairs"], []
    fixed, remixed = (f" {VERSIONS[i]}" for i in (0, -1))
    pairs = pairs[pairs["model_a"].str.endswith(fixed) & pairs["model_b"].str.endswith(remixed)]
    gains = pairs[(pairs["p_corrected"] < ALPHA) & (pairs["difference"] < 0)]
    for roi, rows in gains.groupby("roi", sort=False):
        top = rows.loc[rows["difference"].idxmin()]
        names = rows["model_a"].str.removesuffix(fixed)
        sentences.append(
            f"In {roi}, remixing significantly raises the score of {listing(names)}: by up to "
            f"{-top['difference']:.3f} ± {top['se']:.3f} (s.e.)."
        )
    return region_tests.at_most(sentences) or ["Remixing raises no score significantly."]


def methods(results: Results) -> str:
    info, group = results.info, results.tables["remixinggroup"]
    halves = " Weights came from one half of the runs and RDMs from the other, both ways."
    populations = " or ".join(POPULATIONS[name] for name in distinct(group["generalize"]))
    return (
        f"We remixed the features of {listing(info['models'], 30)} [@Khaligh2017]: for each "
        "subject "
        "and region, ridge regression mapped them to the channels, and each distance between two "
        "conditions was predicted from a fit without either. A reweighted version gave each "
        "principal component of the features its weight in that fit, without mixing them."
        f"{halves if info['halves'] else ''} The fixed, reweighted and remixed RDMs were scored by "
        f"{COMPARATORS[info['comparator']].description}, with tests that generalise to "
        f"{populations}."
    )


REFERENCES = """
@article{Khaligh2017,
  author = {Khaligh-Razavi, S.-M. and Henriksson, L. and Kay, K. and Kriegeskorte, N.},
  title = {Fixed versus mixed {RSA}: Explaining visual representations by fixed and mixed feature
    sets from shallow and deep computational models},
  journal = {Journal of Mathematical Psychology},
  year = {2017}, volume = {76}, pages = {184--197}
}
"""
ANALYSIS = Analysis(
    "remixing",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    references=REFERENCES,
    follows=("transform", "sigma_k", "generalize", "tests", "correction", "combine", "noise"),
    needs_rdms=False,
)
