"""Group inference: scores, their uncertainty, noise ceilings and tests, as tidy tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rsa_core import options
from rsa_core.arrays import Array, pair_indices
from rsa_core.errors import InputError, check_choice, listing
from rsa_core.geometry.comparators import LinearSpace, get_comparator
from rsa_core.geometry.weights import Weights
from rsa_core.inference.ceilings import Pools
from rsa_core.inference.comparison import Scorer
from rsa_core.inference.models import Models
from rsa_core.inference.resampling import LEAST_CONDITIONS, Draws, bootstrap
from rsa_core.inference.sample import Sample, common_sample
from rsa_core.inference.significance import correct, half_interval, p_different, p_greater
from rsa_core.rdms import RDMs


@dataclass(frozen=True)
class Evaluation:
    """Tables by subject and model, by model, and by pair of models.

    `info` says how they were made, and `notes` what was left out or could not be tested.
    """

    subjects: pd.DataFrame
    models: pd.DataFrame
    pairs: pd.DataFrame
    info: dict[str, Any]
    notes: list[str]

    def corrected(self, correction: str) -> "Evaluation":
        """With p values corrected over all rows of their table."""
        check_choice("correction", correction, options.names(options.Correction))
        over_models, over_pairs = ("holm", "fdr") if correction == "holm_fdr" else [correction] * 2
        models, pairs = self.models.copy(), self.pairs.copy()
        for column in ("p_chance", "p_ceiling"):
            models[f"{column}_corrected"] = correct(models[column].to_numpy(), over_models)
        pairs["p_corrected"] = correct(pairs["p"].to_numpy(), over_pairs)
        return replace(self, models=models, pairs=pairs)

    @classmethod
    def combine(cls, regions: Mapping[str, "Evaluation"], correction: str) -> "Evaluation":
        """The evaluations of several regions in one, corrected across all of them."""

        def stacked(table: str) -> pd.DataFrame:
            parts = {roi: getattr(result, table) for roi, result in regions.items()}
            return pd.concat(parts, names=["roi"]).reset_index(level=0).reset_index(drop=True)

        subjects = stacked("subjects")
        subjects.insert(0, "subject", subjects.pop("subject"))
        info = {roi: result.info for roi, result in regions.items()}
        notes = [f"{roi}: {note}" for roi, result in regions.items() for note in result.notes]
        return cls(subjects, stacked("models"), stacked("pairs"), info, notes).corrected(correction)


class Scoring:
    """A sample's scores and ceilings under any counts of its conditions and subjects."""

    def __init__(self, sample: Sample, comparator: str) -> None:
        self.comparator, self.present = get_comparator(comparator), sample.present
        self.n_subjects = len(sample.data)
        stack = np.concatenate([sample.data.values, sample.models.values])
        self.prepared = self.comparator.prepare(stack, sample.present)

    @property
    def draws_at_once(self) -> int:
        n_rdms, n_pairs = self.prepared.shape
        if self.comparator.kind is LinearSpace:
            return int(np.clip(2**25 // (n_pairs + n_rdms**2), 1, 256))
        return int(np.clip(2**19 // self.prepared.size, 1, 256))

    def under(self, conditions: Array) -> tuple[Array, Array, Pools]:
        """Scores and chance levels (draws, S, models), and the pools for the ceilings."""
        space = self.comparator.space(Weights(conditions, self.present))
        points = space.embed(self.prepared)
        data, models = (
            points.take(slice(self.n_subjects)),
            points.take(slice(self.n_subjects, None)),
        )
        return space.scores(data, models), space.chance(data, models), Pools(space, data)

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        """The statistic of the bootstrap: mean scores, mean chance levels, the lower ceiling."""
        scores, chance, pools = self.under(conditions)
        both = np.concatenate([scores, chance], axis=2)

        def means(subjects: Array) -> Array:
            lower = pools.lower(subjects) if self.n_subjects > 1 else np.zeros(len(subjects))
            return np.column_stack([np.vecmat(subjects, both) / self.n_subjects, lower])

        return means


def evaluate(
    rdms: RDMs,
    models: Models,
    comparator: str = "whitened_pearson",
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
    correction: str = "holm_fdr",
) -> Evaluation:
    """Compare models on the RDMs of a group. RDMs with the same name are one subject's sessions.

    `generalize` names the population of the tests: "subjects", "conditions" or "both". It defaults
    to both, to subjects below 12 conditions, and to conditions for one subject.
    """
    sample = common_sample(rdms, models)
    n_subjects, n_conditions = len(sample.data), len(sample.data.conditions)
    generalize = generalize or options.default_generalize(n_subjects, n_conditions)
    _check(generalize, n_subjects, n_bootstrap)
    Scorer(sample.models, comparator, sample.present)  # refuses a model that cannot be scored
    scoring = Scoring(sample, comparator)
    (scores,), (chance,), pools = scoring.under(np.ones((1, n_conditions)))
    if (flat := np.isnan(scores).any(axis=1)).any():
        raise InputError(
            f"The RDM of subject {listing(np.array(sample.data.names)[flat])} is constant over the "
            "pairs that all subjects and models have. Leave that subject out."
        )

    notes, everyone = list(sample.notes), np.ones((1, n_subjects))
    ceiling = np.nan, np.nan
    if n_subjects > 1:
        ceiling = pools.lower(everyone)[0], pools.upper(everyone)[0]
    else:
        notes.append("There is no noise ceiling, because it needs two subjects or more.")
    if generalize != "subjects" and n_conditions <= LEAST_CONDITIONS:
        notes.append("There are no tests, because three conditions cannot be resampled.")
        unknown = np.full((2 * len(sample.models) + 1,) * 2, np.nan)
        draws = Draws(None, unknown, None, n_subjects, n_conditions)
    else:
        draws = bootstrap(
            scoring, n_subjects, n_conditions, generalize, n_bootstrap, seed, scoring.draws_at_once
        )

    info = {"comparator": comparator, "generalize": generalize, "n_bootstrap": n_bootstrap}
    info |= {"subjects": n_subjects, "conditions": n_conditions, "pairs": int(sample.present.sum())}
    names = np.array(sample.models.names)
    by_subject = {
        "subject": np.repeat(sample.data.names, len(names)),
        "model": np.tile(names, n_subjects),
        "score": scores.ravel(),
        "chance": chance.ravel(),
    }
    by_model = _models_table(names, scores.mean(axis=0), chance.mean(axis=0), ceiling, draws)
    by_pair = _pairs_table(names, scores.mean(axis=0), draws)
    tables = map(pd.DataFrame, (by_subject, by_model | {"generalize": generalize}, by_pair))
    return Evaluation(next(tables), next(tables), next(tables), info, notes).corrected(correction)


def _check(generalize: str, n_subjects: int, n_bootstrap: int) -> None:
    check_choice("population to generalize to", generalize, options.names(options.Generalize))
    if generalize != "conditions" and n_subjects == 1:
        raise InputError(
            f'generalize "{generalize}" needs two subjects or more, and there is one. '
            'Use "conditions".'
        )
    if n_bootstrap < 2:
        raise InputError(f"n_bootstrap is {n_bootstrap}, and a variance needs 2 draws or more.")


def _models_table(
    names: Array, score: Array, chance: Array, ceiling: tuple[float, float], draws: Draws
) -> dict[str, Any]:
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
        "p_chance_corrected": np.nan,
        "ceiling_lower": ceiling[0],
        "ceiling_upper": ceiling[1],
        "p_ceiling": p_greater(ceiling[0] - score, se_ceiling, dof),
        "p_ceiling_corrected": np.nan,
    }


def _pairs_table(names: Array, score: Array, draws: Draws) -> dict[str, Any]:
    a, b = pair_indices(len(names))
    difference, se = score[a] - score[b], draws.standard_error(a, b)
    p = p_different(difference, se, draws.dof)
    return {"model_a": names[a], "model_b": names[b], "difference": difference, "se": se, "p": p}
