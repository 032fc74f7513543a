"""What the tables say, in plain sentences."""

from collections import Counter
from typing import Any

import pandas as pd

from rsa_core.base import counted, listing
from rsa_core.base.options import ALPHA, POPULATIONS
from rsa_core.inference.significance import half_interval

MOST_REGIONS = 12  # that each get their sentences


def of_information(table: pd.DataFrame) -> list[str]:
    """Whether the regions tell the conditions apart at all, whatever the model."""
    tested = table.dropna(subset="p")
    if tested.empty:
        return []
    top = tested.loc[tested["p"].idxmin()]
    half = half_interval(top["se"], top["dof"])
    n_clear = (tested["p_corrected"] < ALPHA).sum()
    return [
        f"The conditions' patterns differ significantly in {n_clear} of "
        f"{counted(len(tested), 'region')}. In {top['roi']}, where that is clearest, the mean "
        f"distance is {top['distance']:.3g} (95% interval {top['distance'] - half:.3g} to "
        f"{top['distance'] + half:.3g}, corrected p = {top['p_corrected']:.2g})."
    ]


def of_models(models: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    best = models.loc[models.groupby("roi", sort=False)["score"].idxmax()]
    fitting = models["roi"][models["p_chance_corrected"] < ALPHA].unique()
    quiet = best["p_chance"].notna() & ~best["roi"].isin(fitting)
    sentences, told = [], best[~quiet]
    if len(told) > MOST_REGIONS:
        winners = Counter(best["model"][best["p_chance_corrected"] < ALPHA]).most_common(5)
        text = f"In {len(fitting)} of {len(best)} regions, some model is above chance."
        counts = ", ".join(f'"{name}" in {n}' for name, n in winners)
        sentences.append(f"{text} The highest of those is {counts}." if winners else text)
        sentences.append("The five regions with the highest scores follow.")
        told = told.nlargest(5, "score")
    sentences += [_of_best(row, pairs[pairs["roi"] == row.roi]) for row in told.itertuples()]
    if quiet.any():
        regions = listing(best["roi"][quiet])
        sentences.append(f"No model is significantly above chance in {regions}.")
    tested = models.dropna(subset="p_chance")
    for kind, rows in tested.groupby("generalize"):
        where = f" in {listing(rows['roi'].unique(), 3)}" if len(rows) < len(tested) else ""
        sentences.append(f"These tests{where} generalise to {POPULATIONS[kind]}.")
    return sentences


def of_peaks(peaks: pd.DataFrame, generalize: str) -> list[str]:
    """Of maps or time courses, whose tests the column `map` names. `generalize` is the models'."""
    sentences, quiet, kind = [], [], "time course" if "time" in peaks else "searchlight"
    for name, rows in peaks.groupby("map", sort=False):
        clear = rows[rows["size"] > 0]
        if clear.empty:
            quiet.append(name)
            continue
        top = clear.iloc[0]
        if "time" in top:
            noun, place = "span", f"time {top['time']:g}"
        else:
            noun, place = "cluster", f"{top['x']:g}, {top['y']:g}, {top['z']:g} mm"
        sentences.append(
            f'The {kind} of "{name}" is significant in {counted(len(clear), noun)}, with a peak at '
            f"{place} (effect {top['effect']:.3g}, t = {top['t']:.1f}, "
            f"corrected p = {top['p_fwe']:.2g})."
        )
    if len(sentences) > MOST_REGIONS:
        sentences[MOST_REGIONS:] = [f"So are {len(sentences) - MOST_REGIONS} more; see the table."]
    if quiet:
        sentences.append(f"No {kind} is significant for {listing(quiet)}.")
    if generalize == "subjects":
        return [*sentences, f"The tests of each {kind} generalise to {POPULATIONS[generalize]}."]
    return [
        *sentences,
        f"In a {kind}, a model's test against chance generalises to {POPULATIONS[generalize]}. "
        f"Any other test generalises to {POPULATIONS['subjects']}.",
    ]


def of_latencies(latencies: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    sentences = []
    for (roi, model), rows in latencies.dropna(subset="time").groupby(["roi", "model"], sort=False):
        onset, peak = (
            f"{r.time:.3g} ({r.ci_low:.3g} to {r.ci_high:.3g})" for r in rows.itertuples()
        )
        sentences.append(f'In {roi}, "{model}" has its onset at {onset} and its peak at {peak}.')
    sentences = sentences[:MOST_REGIONS]
    for row in pairs[pairs["p_corrected"] < ALPHA][:MOST_REGIONS].itertuples():
        sides = [f'"{row.model_a}" in {row.roi_a}', f'"{row.model_b}" in {row.roi_b}']
        early, late = sides if row.difference < 0 else sides[::-1]
        sentences.append(
            f"The {row.latency} of {early} is {abs(row.difference):.3g} before that of {late} "
            f"(corrected p = {row.p_corrected:.2g})."
        )
    return sentences


def _of_best(row: Any, pairs: pd.DataFrame) -> str:
    clear, several = pairs[pairs["p_corrected"] < ALPHA], not pairs.empty
    worse = list(clear["model_b"][clear["model_a"] == row.model])
    worse += list(clear["model_a"][clear["model_b"] == row.model])
    text = f'In {row.roi}, "{row.model}" scores {"highest: " if several else ""}{row.score:.3f}'
    text += f" (95% interval {row.ci_low:.3f} to {row.ci_high:.3f})." if pd.notna(row.se) else "."
    if pd.notna(row.p_chance):
        text += f" It is {_tested(row.p_chance_corrected, 'above chance')}."
        if worse:
            p = clear["p_corrected"][(clear[["model_a", "model_b"]] == row.model).any(axis=1)].max()
            text += f" It is significantly better than {listing(worse)} (corrected p ≤ {p:.2g})."
        elif several:
            text += " It is not significantly better than any other model."
    if pd.notna(row.p_ceiling):
        text += f" It is {_tested(row.p_ceiling_corrected, 'below the noise ceiling')}."
    return text


def _tested(p: float, claim: str) -> str:
    return f"{'' if p < ALPHA else 'not '}significantly {claim} (corrected p = {p:.2g})"
