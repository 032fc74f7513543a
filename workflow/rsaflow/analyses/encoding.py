"""Encoding models: each channel's response to held-out conditions, predicted from features."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rsa_core.analyses.encoding.encoder import JOINT, Encoder, fold_bytes
from rsa_core.analyses.encoding.splits import Splits
from rsa_core.base import InputError, distinct, listing, located
from rsa_core.base.options import POPULATIONS, has_repeats
from rsa_core.inference.resampling import population
from rsa_core.patterns import PatternSource
from rsaflow import costs
from rsaflow.analyses import region_tests
from rsaflow.analyses.declaration import Analysis, Context, Map, MapKind, Row, Work
from rsaflow.calls import Call, call
from rsaflow.config.sections import Name, Section, Several
from rsaflow.store.maps import GroupTest, Spheres, SubjectMaps, pair_name
from rsaflow.store.pattern_store import SubjectRegions
from rsaflow.store.tables import Results, Schema
from rsaflow.study.designs import SHARED, column_values
from rsaflow.study.feature_spaces import Spaces

MEANS = ["r", "r2", "ceiling", "relative", "share"]
TABLES = [
    Schema("encoding", "subject roi model", " ".join([*MEANS, "channels"])),
    Schema("encodinggroup", "roi model generalize", " ".join([*MEANS, "n se p p_corrected"])),
    Schema("encodingpairs", "roi model_a model_b", "difference se p p_corrected"),
]
WINNER = "best encoding model"


class Settings(Section):
    models: Annotated[Several[Name], Field(min_length=1)] | None = None
    banded: bool = False
    folds: Annotated[Annotated[int, Field(ge=2)] | str, Field(union_mode="left_to_right")] = 5
    project: bool = False
    maps: bool | None = None


@dataclass(frozen=True)
class Fitting:
    """One subject's models and folds."""

    spaces: Spaces
    banded: bool
    folds: int | dict[str, str]
    runs: str
    seed: int

    def splits(self, patterns: PatternSource) -> Splits:
        return Splits(patterns, self.folds, self.runs, self.seed)

    def encoder(
        self, patterns: PatternSource, channels: Any, threads: int
    ) -> tuple[Encoder, Splits]:
        splits = self.splits(patterns)
        spaces = self.spaces.read(splits.conditions)
        return Encoder(patterns, splits.design, spaces, self.banded, channels, threads), splits


def plan(settings: Settings, context: Context) -> Work:
    context.require_patterns()
    spaces, are_read = context.library.spaces(settings.models, settings.project)
    if settings.banded and (len(spaces.names) < 2 or JOINT in spaces.names):
        raise InputError(f'"banded" needs two models or more, of which none is named "{JOINT}".')
    study, how, names = context.study, context.settings, spaces.names + [JOINT] * settings.banded
    fittings, splits = {}, {}
    for subject, folds in _folds(settings.folds, context).items():
        own = spaces.of_subject(subject)
        fittings[subject] = Fitting(own, settings.banded, folds, how.folds, context.seed)
        with located(f"Subject {subject}"):
            splits[subject] = fittings[subject].splits(study.trials(subject))
    widths = _checked_widths(spaces, context, are_read)
    population(how.generalize, len(study.subjects), len(study.conditions))

    def cost(subject: str, n_draws: int) -> costs.Cost:
        k, turns = len(splits[subject].conditions), sum(len(s.turns) for s in splits[subject])
        held = fold_bytes(k, widths, settings.banded)
        fits = turns * (len(names) + 4 * len(widths) * settings.banded)
        return costs.encoding(context.size_of(subject), widths, held, fits, n_draws)

    info: Row = {"models": names, "banded": settings.banded, "correction": how.correction}
    info |= {"generalize": how.generalize, "n_permutations": how.n_permutations}
    info |= {"combine": how.combine, "seed": context.seed}
    info["condition_folds"] = sorted({own.n_folds for own in splits.values()})
    info["held_out"] = sorted({own.held_out for own in splits.values()})
    tests = context.map_tests() if settings.maps is not False else None
    if settings.maps and not tests:
        raise InputError("Maps need images, and those on surfaces need their mesh. Remove maps.")
    if not tests:
        context.require_regions()
    generalize, n_draws = tests or ("subjects", 0)
    repeats = any(has_repeats(study.folds(s, "repetitions")) for s in study.subjects)
    maps = _maps(spaces.names, settings.banded, repeats)
    wanted = [(map.kind, map.model) for map in maps]

    def own_maps(subject: str) -> tuple[Call, costs.Cost]:
        return call(by_channel, fittings[subject], wanted, n_draws), cost(subject, n_draws + 1)

    return Work(
        call(combine, info),
        costs.encoding_tests(
            context.size, len(study.subjects), len(names), context.n_regions, how.n_permutations
        ),
        in_regions=lambda subject: (call(in_regions, fittings[subject]), cost(subject, 0)),
        own_maps=own_maps if tests else None,
        by_channel=True,
        maps=maps,
        map_tests=_map_tests(spaces.names, context, generalize if n_draws else "subjects"),
        notes=region_tests.not_controlled(context, "Encoding models"),
    )


def _folds(folds: int | str, context: Context) -> dict[str, int | dict[str, str]]:
    """Each subject's: a number, or from a factor each condition's fold."""
    if isinstance(folds, int):
        return dict.fromkeys(context.study.subjects, folds)
    values = column_values(context.study, folds)
    own = {s: values.get(SHARED) or values[s] for s in context.study.subjects}
    return {s: {c: str(fold) for c, fold in each.items()} for s, each in own.items()}


def _checked_widths(spaces: Spaces, context: Context, are_read: bool) -> list[int]:
    """The number of each space's features, or else of the conditions. It refuses unsound ones."""
    study, k = context.study, len(context.study.conditions)
    for subject in study.subjects if spaces.by_subject and are_read else ():
        spaces.of_subject(subject).read(study.of_subject(subject))
    if are_read and not spaces.by_subject:
        spaces.read(study.conditions)
    return [min(k, width or k) for width in spaces.of_subject(study.subjects[0]).widths()]


def _maps(spaces: list[str], banded: bool, repeats: bool) -> list[Map]:
    names = spaces + [JOINT] * banded
    maps = [Map("r", f"encoding r of {name}", name) for name in names]
    maps += [Map("r2", f"encoding R² of {name}", name, False) for name in names]
    if banded:
        maps += [Map("share", f"share of {name} in the joint R²", name, False) for name in spaces]
    if repeats:
        maps += [Map("relative", f"R² of {name} over its ceiling", name, False) for name in names]
        maps.append(Map("ceiling", "noise ceiling", None, False))
    if len(spaces) > 1:
        maps.append(Map("winner", WINNER, None, False, grouped=False, classes=tuple(spaces)))
    return maps


def _map_tests(spaces: list[str], context: Context, generalize: str) -> dict[str, GroupTest]:
    tests = {}
    for a, b in context.settings.pairs if len(context.study.subjects) > 1 else ():
        if a in spaces and b in spaces:
            which = [spaces.index(a), spaces.index(b)]
            title = f"encoding r of {a} − {b}"
            tests[f"{pair_name(a, b)}_measure-r"] = GroupTest(title, which, None, generalize)
    if len(spaces) > 1:
        best = call(winner, spaces)
        tests["measure-winner"] = GroupTest(
            f"{WINNER}, where any is significant", [], tested=False, own=best, classes=tuple(spaces)
        )
    return tests


def in_regions(regions: SubjectRegions, fitting: Fitting) -> list[Any]:
    from rsa_core.analyses.encoding.summaries import RegionMeans

    channels = np.unique(np.concatenate(regions.channels))
    try:
        encoder, splits = fitting.encoder(regions.patterns, channels, regions.threads)
    except InputError as reason:
        return [reason] * len(regions.channels)
    means = RegionMeans(encoder, splits, [np.searchsorted(channels, c) for c in regions.channels])
    return regions.each(lambda i: means.of(i) | {"conditions": splits.conditions})


def by_channel(
    spheres: Spheres, fitting: Fitting, wanted: list[tuple[str, str | None]], n_draws: int
) -> Any:
    from rsa_core.analyses.encoding.summaries import encoding_maps

    encoder, splits = fitting.encoder(spheres.patterns, None, spheres.threads)
    return encoding_maps(encoder, splits, wanted, n_draws, fitting.seed)


def winner(maps: SubjectMaps, spaces: list[str]) -> Any:
    from rsa_core.analyses.encoding.summaries import group_winners

    return group_winners(maps.earlier[: len(spaces)], spaces)


def combine(rows: list[Row], info: Row) -> Results:
    import pandas as pd

    from rsa_core.analyses.encoding.significance import EncodingTests

    names, tables, parts = info["models"], [], dict[str, dict[str, pd.DataFrame]]()
    for row in rows:
        share = pd.Series(row["share"], names[: len(row["share"])], dtype=float).reindex(names)
        own = {key: row[key] for key in ("subject", "roi")} | {"model": names}
        tables.append(
            pd.DataFrame(
                own | {key: row[key] for key in (*MEANS, "channels")} | {"share": share.to_numpy()}
            )
        )
        frame = pd.DataFrame(np.transpose(row["parts"]), row["conditions"], names)
        parts.setdefault(row["roi"], {})[row["subject"]] = frame
    for name, members in info["combine"].items():
        theirs = [parts[roi] for roi in members if roi in parts]
        for subject in distinct(subject for region in theirs for subject in region):
            frames = [region[subject] for region in theirs if subject in region]
            parts.setdefault(name, {})[subject] = sum(frames) / len(frames)
    table = region_tests.with_means(pd.concat(tables), info["combine"], ["model"])
    conditions = distinct(condition for row in rows for condition in row["conditions"])
    tests = EncodingTests(conditions, info["generalize"], info["n_permutations"], info["seed"])
    group, pairs = tests.tables(parts, info["correction"])
    means = table.groupby(["roi", "model"], sort=False, as_index=False)[MEANS].mean()
    group = means.merge(group.drop(columns="r"), on=["roi", "model"])
    return Results({"encoding": table, "encodinggroup": group, "encodingpairs": pairs}, info)


def draw(results: Results) -> tuple[Any, str]:
    group = results.tables["encodinggroup"]
    plain = group.drop(columns=["se", "p_corrected"])
    columns = [(group, "r", "model", "Held-out r"), (plain, "r2", "model", "Held-out R²")]
    if results.info["banded"]:
        columns.append((plain.dropna(subset="share"), "share", "model", "Share of the joint R²"))
    by_region = group.groupby("roi", sort=False)
    figure, axes, rest = region_tests.estimate_panels(
        columns, by_region["r"].max(), "with the highest r"
    )
    for roi, ceiling in by_region["ceiling"].first().dropna().items():
        if roi in axes:
            axes[roi][1].axvline(ceiling, color="grey", lw=2)
    region_tests.share_scales(axes)
    ceiling = " The grey line is the noise ceiling." if group["ceiling"].notna().any() else ""
    return figure, (
        "Encoding models: means over channels and subjects. r has its standard error, and is pale "
        f"unless corrected p < .05.{ceiling}{rest}"
    )


def findings(results: Results) -> list[str]:
    group, pairs = results.tables["encodinggroup"], results.tables["encodingpairs"]
    sentences = region_tests.best_models(group, pairs, "r", "the highest held-out r is that of")
    return sentences or ["No encoding model predicts any region significantly."]


def methods(results: Results) -> str:
    info, group = results.info, results.tables["encodinggroup"]
    folds = " or ".join(map(str, info["condition_folds"]))
    text = (
        f"We fitted encoding models [@Naselaris2011] from the features of "
        f"{listing((name for name in info['models'] if name != JOINT or not info['banded']), 30)} "
        "to each channel by ridge regression, with that channel's penalty chosen by marginal "
        f"likelihood. Predictions were scored by Pearson's r and R² within each of {folds} folds "
        f"of held-out conditions, {'; or '.join(HELD_OUT[kind] for kind in info['held_out'])}. "
    )
    if info["banded"]:
        text += (
            "A joint model gave each feature space a penalty of its own, and its R² was divided "
            "between them by the product measure [@Dupre2022]. "
        )
    if group["ceiling"].notna().any():
        text += "Noise ceilings came from the variance across repeats [@Allen2022]. "
    if set(group["generalize"]) == {"subjects"}:
        text += "Regions' mean r were tested across subjects by t tests"
    else:
        text += (
            f"Regions' mean r were tested by {info['n_permutations']:,} draws of random signs for "
            "the conditions' contributions, alike for all subjects"
        )
    populations = " or ".join(POPULATIONS[name] for name in distinct(group["generalize"]))
    return (
        f"{text}: one-sided against 0, two-sided between models, and corrected across regions and "
        f"models. These tests generalise to {populations}."
    )


HELD_OUT = {
    "runs in turn": "with each run tested in turn on a fit to the other runs",
    "whole runs": "which were made of whole runs",
    "neighbours": "which were stretches of the one run",
    "as given": "which were assigned in advance",
}
REFERENCES = """
@article{Naselaris2011,
  author = {Naselaris, T. and Kay, K. N. and Nishimoto, S. and Gallant, J. L.},
  title = {Encoding and decoding in {fMRI}},
  journal = {NeuroImage},
  year = {2011}, volume = {56}, pages = {400--410}
}

@article{Dupre2022,
  author = {Dupré la Tour, T. and Eickenberg, M. and Nunez-Elizalde, A. O. and Gallant, J. L.},
  title = {Feature-space selection with banded ridge regression},
  journal = {NeuroImage},
  year = {2022}, volume = {264}, pages = {119728}
}

@article{Allen2022,
  author = {Allen, E. J. and St-Yves, G. and Wu, Y. and others},
  title = {A massive 7{T} {fMRI} dataset to bridge cognitive neuroscience and artificial
    intelligence},
  journal = {Nature Neuroscience},
  year = {2022}, volume = {25}, pages = {116--126}
}
"""
ANALYSIS = Analysis(
    "encoding",
    Settings,
    plan,
    TABLES,
    draw,
    findings,
    methods,
    MapKind("r", "encoding r", ""),
    references=REFERENCES,
    follows=("folds", "correction", "combine", "generalize"),
    needs_rdms=False,
    columns=lambda settings: [settings.folds] if isinstance(settings.folds, str) else [],
)
