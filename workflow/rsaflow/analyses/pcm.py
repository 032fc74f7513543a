"""Pattern component models: the analysis's models, compared by their likelihood."""

from dataclasses import asdict, replace
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import Field

from rsa_core.analyses.pcm.contrasts import Contrasts
from rsa_core.analyses.pcm.hypotheses import family_of, hypotheses_of
from rsa_core.analyses.pcm.reduction import Reduced, Reduction
from rsa_core.base import InputError, distinct, listing, located, options
from rsa_core.geometry.folds import Folds
from rsa_core.geometry.noise_sources import NoiseSource
from rsa_core.patterns import factor_values, run_labels
from rsa_core.rdms import RDMs
from rsaflow import costs
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Analysis, Context, Map, MapKind, Row, Variant, Work
from rsaflow.calls import Call, call
from rsaflow.config.sections import Choice, Name, Section, Several
from rsaflow.report.methods import NOISES
from rsaflow.store.maps import Spheres
from rsaflow.store.pattern_store import StoredPatterns, SubjectRegions
from rsaflow.store.tables import Results, Schema
from rsaflow.study.factors import levels_of
from rsaflow.study.hypotheses import Hypotheses

TESTS = "p p_corrected ceiling_lower ceiling_upper p_ceiling p_ceiling_corrected"
TABLES = [
    Schema("pcm", "subject roi model fit", "likelihood"),
    Schema("pcmgroup", "roi model fit", f"gain se n {TESTS}"),
    Schema("pcmpairs", "roi model_a model_b", "difference se p p_corrected"),
]
WEIGHTS = Schema("pcmweights", "subject roi model component", "weight")
FAMILY = Schema("pcmfamily", "subject roi component", "log_bayes_factor")
CORRELATION = [
    Schema(
        "pcmcorrelation", "subject roi", "correlation likelihood likelihood_0 likelihood_1 centred"
    ),
    Schema("pcmcorrelationgroup", "roi", "correlation mean se n p p_corrected"),
]
MAPS = MapKind("gain", "log Bayes factor", "fitted pattern component models")


class Settings(Section):
    models: Several[Name] | None = None
    fits: Annotated[Several[Choice[options.PcmFit]], Field(min_length=1)] = [
        *get_args(options.PcmFit)
    ]
    family: bool = False
    correlation: Name | None = None
    project: bool = False


def plan(settings: Settings, context: Context) -> Work:
    context.require_patterns()
    study, how, factor = context.study, context.settings, settings.correlation
    models, are_read = context.library.hypotheses(settings.models)
    models = replace(models, control_for=[], transform=None, sigma_k=None).of(models.scored)
    _check_designs(context, factor)
    if are_read:
        read = hypotheses_of(models.read()[0], study.conditions, study.subjects, settings.project)
        if settings.family:
            family_of(read)
    fixed, n_weighted = models.fixed(), len(models.scored) - len(models.fixed().scored)
    if how.searchlight and not (fixed.scored or context.n_regions):
        raise InputError("Its searchlight needs a fixed model. Add one.")
    if not how.searchlight:
        context.require_regions()

    def of_subject(subject: str) -> tuple[Call, costs.Cost]:
        cost, size = context.region_cost(subject), context.size_of(subject)
        cost = cost.plus(2 * cost.bytes + costs.pcm_design(size), 5 * cost.seconds)
        return call(in_regions, how.noise, factor), cost

    def own_maps(subject: str) -> tuple[Call, costs.Cost]:
        size, measure = (
            context.size_of(subject),
            call(searchlight, fixed.of_subject(subject), how.noise, settings.project),
        )
        memory, seconds, each = costs.searchlight(size, len(fixed.scored))
        each += 50e3 * size.conditions * (len(fixed.scored) + 1)
        return measure, costs.Cost(memory + costs.pcm_design(size), 2 * seconds, each)

    schemas = TABLES + [WEIGHTS] * bool(n_weighted) + [FAMILY] * settings.family
    schemas += CORRELATION if factor else []
    info = settings.model_dump() | {"models": models.scored, "correction": how.correction}
    n_fits = len(models.scored) + 2 ** len(fixed.scored) * settings.family
    n_shared = (1 + n_weighted) * (len(study.subjects) if "crossvalidated" in settings.fits else 1)
    return Work(
        call(combine, models, info | {"combine": how.combine}),
        costs.pcm(context.size, len(study.subjects), context.n_regions, n_fits, n_shared),
        in_regions=of_subject,
        own_maps=own_maps if fixed.scored else None,
        maps=[Map("gain", f"log Bayes factor of {m}", m, relabelled=False) for m in fixed.scored],
        variant=Variant(schemas, draw, findings, methods),
        notes=region_tests.not_controlled(context, "Pattern component models"),
    )


def _check_designs(context: Context, factor: str | None) -> None:
    study, seen = context.study, set()
    if factor and len(levels := levels_of(study, factor)) != 2:
        raise InputError(f'"correlation" needs a factor of two levels, and has {listing(levels)}.')
    for subject in study.subjects:
        trials = study.trials(subject)
        folds = Folds(trials.conditions, run_labels(trials))
        if (design := (folds.cell_of_row.tobytes(), folds.condition.tobytes())) not in seen:
            seen.add(design)
            with located(f"Subject {subject}"):
                Contrasts.check(folds)
                NoiseSource(folds, context.settings.noise, "none", bool(study.runs), True)


def in_regions(regions: SubjectRegions, noise: str | None, factor: str | None) -> list[Any]:
    sources = {"plain": regions.patterns}
    if factor:
        rows = replace(regions.patterns.rows, crossed=factor, known=factor)
        sources["crossed"] = StoredPatterns(regions.patterns.paths, rows)
    reductions = {name: Reduction(source, noise) for name, source in sources.items()}

    def in_region(i: int) -> Row:
        row: Row = {"info": reductions["plain"].info}
        for name, source in sources.items():
            reduced, row["notes"] = reductions[name].reduce(source, regions.channels[i])
            row[name] = asdict(reduced)
        if factor:
            both = zip(source.factors["item"], factor_values(source, factor), strict=True)
            row["cells"] = dict(zip(source.conditions, both, strict=True))
        return row

    return regions.each(in_region)


def searchlight(spheres: Spheres, models: Hypotheses, noise: str | None, project: bool) -> Any:
    from rsa_core.analyses.pcm.maps import gain_maps

    fixed = [model for model in models.read()[0] if isinstance(model, RDMs)]
    maps = gain_maps(*spheres, fixed, noise, project)
    return replace(maps, info={f"pcm_{k}" if "noise" in k else k: v for k, v in maps.info.items()})


def _by_region(rows: list[Row], kind: str) -> dict[str, dict[str, Reduced]]:
    regions: dict[str, dict[str, Reduced]] = {}
    for row in rows:
        arrays = {key: np.asarray(row[kind][key]) for key in ("loadings", "products")}
        regions.setdefault(row["roi"], {})[row["subject"]] = Reduced(**row[kind] | arrays)
    return regions


def combine(rows: list[Row], models: Hypotheses, info: Row) -> Results:
    from rsa_core.analyses.pcm.comparison import compare_regions
    from rsa_core.analyses.pcm.correlation import correlate, mean_correlation
    from rsa_core.inference.results import by_region, with_corrections

    how = info["fits"], info["family"], info["project"], info["combine"]
    done, notes = compare_regions(_by_region(rows, "plain"), models.read()[0], *how)
    names = {"pcm": "likelihoods", "pcmgroup": "models", "pcmpairs": "pairs"}
    names |= {WEIGHTS.name: "weights", FAMILY.name: "family"}
    tables = {name: by_region(done, part) for name, part in names.items()}
    if info["correlation"]:
        cells = {c: cell for row in rows for c, cell in row["cells"].items()}
        found = {roi: correlate(own, cells) for roi, own in _by_region(rows, "crossed").items()}
        for name, parts in info["combine"].items():
            if some := [found[part] for part in parts if part in found]:
                found[name] = mean_correlation(some)
        for schema, part in zip(CORRELATION, ("subjects", "group"), strict=True):
            tables[schema.name] = by_region(found, part)
        notes += [f"{roi}: {note}" for roi, result in found.items() for note in result.notes]
    for name, table in tables.items():
        if "subject" in table:
            table.insert(0, "subject", table.pop("subject"))
        tables[name] = with_corrections(
            table, info["correction"], "fdr" if "pairs" in name else "holm"
        )
    for key in ("noise", "noise_from", "design_in_noise"):
        info[key] = distinct(row["info"][key] for row in rows if key in row["info"])
    return Results(tables, info, notes)


def draw(results: Results) -> tuple[Any, str]:
    tables, group, columns, texts = results.tables, results.tables["pcmgroup"], [], []
    if len(group):
        columns.append((group, "gain", "model", "Log likelihood over equal distances"))
        texts.append("each model's gain, with the free model's noise ceilings in grey")
    if FAMILY.name in tables:
        factors = tables[FAMILY.name].groupby(["roi", "component"], sort=False)["log_bayes_factor"]
        means = factors.agg(mean="mean", se="sem").reset_index()
        columns.append((means, "mean", "component", "Log Bayes factor in the family"))
        texts.append("the evidence for each as a component")
    if factor := results.info["correlation"]:
        own = tables["pcmcorrelationgroup"].assign(factor=factor)
        columns.append((own, "mean", "factor", "Correlation between the levels"))
        texts.append("the subjects' correlations")
    if not columns:
        likelihoods = tables["pcm"].pivot(index=["roi", "subject", "fit"], columns="model")[
            "likelihood"
        ]
        gains = (likelihoods["free"] - likelihoods["equal"]).groupby(["roi", "fit"], sort=False)
        means = gains.agg(mean="mean", se="sem").reset_index()
        columns.append((means, "mean", "fit", "Log likelihood over equal distances"))
        texts.append("the free model's gain")
    worth = columns[0][0].groupby("roi", sort=False)[columns[0][1]].max()
    figure, axes, rest = region_tests.estimate_panels(columns, worth, "with the highest values")
    for row in group.drop_duplicates("roi").dropna(subset="ceiling_lower").itertuples():
        if row.roi in axes:
            upper = np.fmax(row.ceiling_lower, row.ceiling_upper)
            axes[row.roi][0].axvspan(row.ceiling_lower, upper, color="0.8", zorder=0)
    region_tests.share_scales(axes)
    return figure, (
        f"Pattern component models: {'; '.join(texts)}. Means ± standard error; tested ones are "
        f"pale unless corrected p < .05.{rest}"
    )


def findings(results: Results) -> list[str]:
    group, sentences = results.tables["pcmgroup"], []
    if len(group):
        what = "the greatest gain in log likelihood over equal distances is that of"
        sentences = region_tests.best_models(group, results.tables["pcmpairs"], "gain", what)
        none = "No pattern component model is significantly better than equal distances."
        untested = "Pattern component models are tested across subjects, and so need two or more."
        sentences = sentences or [none if group["n"].max() > 1 else untested]
    if factor := results.info["correlation"]:
        rows = results.tables["pcmcorrelationgroup"].dropna(subset="correlation").itertuples()
        each = [
            f"In {r.roi}, the levels of {factor} correlate by {r.correlation:.2f}." for r in rows
        ]
        sentences += region_tests.at_most(each)
    return sentences


def methods(results: Results) -> str:
    info, fits = results.info, set(results.tables["pcm"]["fit"])
    models = f" of {listing(info['models'], 30)}" if info["models"] else ""
    text = (
        f"We fitted pattern component models [@Diedrichsen2018]{models} by restricted maximum "
        "likelihood, with run means as fixed effects and a scale and a noise variance for each "
        "subject. "
    )
    for noise in set(info["noise"]) - {"none"}:
        source = " or ".join(info["noise_from"])
        text += f"Patterns were first normalised by {NOISES[noise]}, estimated from the {source}. "
    if any(info["design_in_noise"]):
        text += "The noise was taken to covary between a run's betas as its design implies. "
    if "crossvalidated" in fits:
        text += (
            "Any other parameters were fitted with the scored subject left out. So was a free "
            "model, which gave the lower noise ceiling. "
        )
    if info["family"]:
        text += (
            "Each model's log Bayes factor as a component came from fits of all subsets of them, "
            "less one for each component. "
        )
    if info["correlation"]:
        text += (
            f"A correlation model related the patterns at the two levels of {info['correlation']}. "
            "Its t test across subjects was of fits without the levels' mean patterns. "
        )
    if info["models"] and results.tables["pcm"]["subject"].nunique() > 1:
        text += (
            "Log likelihoods were compared by t tests across subjects, one-sided with that of "
            "equal "
            "distances and two-sided with each other, and corrected across regions and models. "
            f"These tests generalise to {options.POPULATIONS['subjects']}."
        )
    return text.strip()


REFERENCES = """
@article{Diedrichsen2018,
  author = {Diedrichsen, J. and Yokoi, A. and Arbuckle, S. A.},
  title = {Pattern component modeling: A flexible approach for understanding the representational
    structure of brain activity patterns},
  journal = {NeuroImage},
  year = {2018}, volume = {180}, pages = {119--133}
}
"""
ANALYSIS = Analysis(
    "pcm",
    Settings,
    plan,
    [*TABLES, WEIGHTS, FAMILY, *CORRELATION],
    draw,
    findings,
    methods,
    MAPS,
    references=REFERENCES,
    follows=("noise", "correction", "combine"),
    needs_rdms=False,
    factors=lambda settings: [settings.correlation],
)
