"""The tidy tables of a comparison of models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array, InputError, check_choice, distinct, natural, options, pair_indices
from rsa_core.base.arguments import converted
from rsa_core.inference.chance import corrected_by_maximum
from rsa_core.inference.resampling import Draws
from rsa_core.inference.scoring import Summary
from rsa_core.inference.significance import correct, half_interval, p_different, p_greater

TABLES = ("subjects", "models", "pairs", "weights")


@dataclass(frozen=True)
class Evaluation:
    """Tables by subject and model, by model, by pair of models, and of fitted weights.

    `info` says how they were made, and `notes` what was left out or could not be tested.
    """

    subjects: pd.DataFrame
    models: pd.DataFrame
    pairs: pd.DataFrame
    weights: pd.DataFrame
    info: dict[str, Any]
    notes: list[str]
    conditions: list[str]  # those that were scored in any region
    # For each row of `models`, its test against chance under draws that all rows share.
    null: list[Array] = field(default_factory=list, repr=False)

    def corrected(self, correction: str) -> Evaluation:
        """With p values corrected over all rows of their table."""
        models = with_corrections(self.models, correction, "holm")
        if correction == "max_fdr" and self.null:
            p = models["p_chance"].to_numpy()
            models["p_chance_corrected"] = corrected_by_maximum(p, self.null)
        return replace(self, models=models, pairs=with_corrections(self.pairs, correction, "fdr"))

    @classmethod
    def joined(cls, parts: Sequence[Evaluation], names: Sequence[str]) -> Evaluation:
        """The evaluations of one region's models in one, in the order of their `names`."""
        stacked = (pd.concat([getattr(part, name) for part in parts]) for name in TABLES)
        subjects, models, pairs, weights = (in_order(table, names) for table in stacked)
        null = {m: z for p in parts for m, z in zip(p.models["model"], p.null, strict=True)}
        notes = distinct(note for part in parts for note in part.notes)
        info = {key: value for part in parts[::-1] for key, value in part.info.items()}
        draws = [null[name] for name in models["model"]]
        return cls(subjects, models, pairs, weights, info, notes, parts[0].conditions, draws)

    @classmethod
    def combine(cls, regions: Mapping[str, Evaluation], correction: str = "max_fdr") -> Evaluation:
        """The evaluations of several regions in one, corrected across all of them."""
        regions = converted(regions, Mapping[str, Evaluation], "regions")
        correction = converted(correction, str, "correction")
        if not regions or any("roi" in result.models for result in regions.values()):
            raise InputError("Give a dict with the evaluation of each single region.")
        subjects, models, pairs, weights = (by_region(regions, table) for table in TABLES)
        subjects.insert(0, "subject", subjects.pop("subject"))
        info: dict[str, Any] = {"regions": {roi: result.info for roi, result in regions.items()}}
        info["comparator"] = next(iter(regions.values())).info["comparator"]
        scored = {condition for result in regions.values() for condition in result.conditions}
        conditions = sorted(scored, key=natural)
        notes = [f"{roi}: {note}" for roi, result in regions.items() for note in result.notes]
        null = [row for result in regions.values() for row in result.null]
        tables = subjects, models, pairs, weights
        return cls(*tables, info, notes, conditions, null).corrected(correction)


def in_order(table: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """By subject, as they first appear, and then in the order of the `models`."""
    keys = [table[c].map(list(models).index) for c in ("model_b", "model_a", "model") if c in table]
    keys += [pd.factorize(table["subject"])[0]] if "subject" in table else []
    return table.iloc[np.lexsort([np.asarray(key, int) for key in keys])].reset_index(drop=True)


def by_region(results: Mapping[str, Any], table: str) -> pd.DataFrame:
    """One table of each region's result, stacked under a column `roi`."""
    parts = {roi: getattr(result, table) for roi, result in results.items()}
    return pd.concat(parts, names=["roi"]).reset_index(level=0).reset_index(drop=True)


def with_corrections(table: pd.DataFrame, correction: str, usual: str) -> pd.DataFrame:
    """The table with a corrected column after each column of p values."""
    check_choice("correction", correction, options.names(options.Correction))
    method, columns = correction if correction == "bonferroni" else usual, {}
    for name in table.columns:
        if not name.endswith("_corrected"):
            columns[name] = table[name].to_numpy()
            if name == "p" or name.startswith("p_"):
                columns[f"{name}_corrected"] = correct(columns[name].astype(float), method)
    return pd.DataFrame(columns)


def by_subject(subjects: Sequence[str], names: Sequence[str], summary: Summary) -> pd.DataFrame:
    labels = {"subject": np.repeat(subjects, len(names)), "model": np.tile(names, len(subjects))}
    values = {"score": summary.scores.ravel(), "chance": summary.chance.ravel()}
    return pd.DataFrame(labels | values)


def by_model(names: Sequence[str], summary: Summary, draws: Draws) -> dict[str, Any]:
    """The draws' statistics are the models' scores, their chance levels, and the lower ceiling."""
    score, chance, (lower, upper) = summary.scores.mean(0), summary.chance.mean(0), summary.ceiling
    model, dof = np.arange(len(names)), draws.dof
    se = draws.standard_error(model)
    se_chance = draws.standard_error(model, model + len(names))
    se_ceiling = draws.standard_error(model, np.full(len(names), 2 * len(names)))
    return {
        "model": names,
        "score": score,
        "chance": chance,
        "se": se,
        "ci_low": score - half_interval(se, dof),
        "ci_high": score + half_interval(se, dof),
        "dof": dof,
        "p_chance": p_greater(score - chance, se_chance, dof),
        "ceiling_lower": lower,
        "ceiling_upper": upper,
        "p_ceiling": p_greater(lower - score, se_ceiling, dof),
    }


def by_pair(names: Sequence[str], summary: Summary, draws: Draws) -> dict[str, Any]:
    (a, b), score = pair_indices(len(names)), summary.scores.mean(axis=0)
    difference, se = score[a] - score[b], draws.standard_error(a, b)
    labels = {"model_a": np.array(names)[a], "model_b": np.array(names)[b]}
    p = p_different(difference, se, draws.dof)
    return labels | {"difference": difference, "se": se, "p": p}
