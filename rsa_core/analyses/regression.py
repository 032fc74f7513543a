"""Regression RSA: all models explain each subject's RDM together.

It is least squares in the comparator's space, with standardised betas. A beta is tested as the
score of its model with all others partialled out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.partition import Families, Partition, regression_comparator
from rsa_core.base import Array, InputError, checked, distinct
from rsa_core.geometry.linear_forms import LinearForm, linear_measure
from rsa_core.geometry.transforms import Transform
from rsa_core.inference.averages import Average, mean_scores
from rsa_core.inference.cells import Cells
from rsa_core.inference.chance import Relabelled, corrected_by_maximum, tests_together
from rsa_core.inference.comparison import Comparison
from rsa_core.inference.group import Group
from rsa_core.inference.models import Fixed, Models
from rsa_core.inference.permutation import relabelled
from rsa_core.inference.relabelling import Relabeller, as_column
from rsa_core.inference.resampling import Statistic, bootstrap, population
from rsa_core.inference.significance import p_greater
from rsa_core.rdms import RDMs

FOR_FAMILIES = 999  # relabellings


@dataclass(frozen=True)
class Regression:
    """Tables by subject and model, by model, and of each subject's shared parts.

    A family has a row like a model's, without a beta. `notes` name collinear models.
    """

    subjects: pd.DataFrame
    models: pd.DataFrame
    shared: pd.DataFrame
    info: dict[str, Any]
    notes: list[str]
    null: list[Array] = field(default_factory=list, repr=False)  # as of an `Evaluation`


class Betas(Statistic):
    """The mean betas of a group, under any counts of its conditions and subjects."""

    def __init__(self, group: Group) -> None:
        if group.models.flexible:
            raise InputError("A regression fits the weights itself. Give it fixed models.")
        self.measure, n = linear_measure(group.measure), len(group.data)
        self.prepared = self.measure.prepare(
            np.vstack([group.data.values, group.models.rdms.values])
        )
        self.n_subjects, self.n_conditions = n, self.measure.n_units
        sizes = np.array([rows.stop - rows.start for rows in group.models.rows])
        self.rows = np.cumsum(sizes) - sizes + np.arange(n)[:, None] % sizes  # (S, models)
        width = self.prepared.shape[1] + len(self.prepared) * (self.n_conditions + sizes.sum())
        self.draws_at_once = int(np.clip(2**22 // width, 1, 256))

    def correlations(self, conditions: Array) -> tuple[Array, Array]:
        """Between each subject's models (draws, S, M, M), and with the data (draws, S, M)."""
        space, n = self.measure.space(conditions), self.n_subjects
        points = space.embed(self.prepared)
        r = space.scores(points, points.take(slice(n, None)))
        gram = r[:, n:][:, self.rows[:, :, None], self.rows[:, None]]
        return gram, r[:, np.arange(n)[:, None], self.rows]

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        gram, r = self.correlations(conditions)
        sound = np.isfinite(gram).all(axis=(1, 2, 3))
        gram[~sound] = identity = np.eye(r.shape[2])
        sound &= np.linalg.eigvalsh(gram).min(axis=(1, 2)) > 1e-8
        gram[~sound], r[~sound] = identity, np.nan
        betas = np.linalg.solve(gram, r[..., None])[..., 0]
        return lambda subjects: np.vecmat(subjects, betas)[:, None] / self.n_subjects


@checked
def partition_variance(
    rdms: RDMs,
    models: Models,
    comparator: str = "whitened_pearson",
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
    *,
    families: Families | None = None,
    transform: str | Transform | None = None,
    control_for: Fixed | None = None,
    cells: Cells | None = None,
    n_permutations: int = 5000,
) -> Regression:
    """Regress each subject's RDM on all models, and split the variance that they explain.

    Parameters
    ----------
    rdms : RDMs
        Named by subject.
    models : RDMs or list
        Fixed models. They are fitted on the pairs that all of them have.
    comparator : str
        Its space is that of the least squares: whitened, plain, or of ranks.
    families : dict of lists, optional
        Sets of models that get a unique part together.
    generalize, n_bootstrap, seed, transform, control_for, cells, n_permutations
        As for `evaluate`.

    Returns
    -------
    Regression
        `subjects` has `beta`, `unique` and `r2`. `models` has their means, the beta's `se`, a
        one-sided `p`, and the variance inflation `vif`. `shared` has the parts of a commonality
        analysis, for two to four families and models outside them.
    """
    space = regression_comparator(comparator)
    comparison = Comparison(space, transform, control_for, cells=cells)
    region = Average([Group(rdms, comparison.expanded(models), comparison, seed)])
    result = regress_region(region, families, generalize, n_bootstrap, n_permutations)
    result.models["p_corrected"] = corrected_by_maximum(result.models["p"].to_numpy(), result.null)
    return result


def regress_region(
    region: Average, families: Families | None, generalize: str | None, n_draws: int, most: int
) -> Regression:
    """The tables of `partition_variance`, whose correction is left to do."""
    partition, n = Partition(region.names, families), len(region.subjects)
    names, extra = list(partition.sets), np.full(len(partition.sets) - len(region.names), np.nan)
    fit, statistic = fit_region(region, partition), region.weighted(Betas)
    generalize = population(generalize, n, statistic.n_conditions)
    draws = bootstrap(statistic, generalize, n_draws, region.seed)
    se = draws.standard_error(np.arange(len(region.names)))
    tested = region.without_bias()
    if generalize == "subjects":
        betas = fit_region(tested, partition)["beta"] if region.biased else fit["beta"]
        columns = [Relabelled.unchanged(column[:, None]) for column in betas.T]
    else:
        columns = relabelled_betas(tested, most)
    for rows in list(partition.sets.values())[len(region.names) :]:
        uniques = [_relabelled_unique(group, rows, most) for group in tested.groups]
        column = Relabelled.of(np.mean(uniques, axis=0)[..., None])
        columns.append(Relabelled.unchanged(column.effects) if generalize == "subjects" else column)
    p, null = tests_together(columns, region.subjects, generalize, most, region.seed)
    if generalize == "subjects":
        effects = np.hstack([column.effects for column in columns])
        p = p_greater(effects.mean(axis=0), effects.std(axis=0, ddof=1) / n**0.5, n - 1)

    beta, vif = np.hstack([fit["beta"], np.tile(extra, (n, 1))]), fit["vif"].max(axis=0)
    by_subject = {"subject": np.repeat(region.subjects, len(names)), "model": names * n}
    by_subject |= {"beta": beta.ravel(), "unique": fit["unique"].ravel()}
    by_subject["r2"] = fit["r2"].repeat(len(names))
    by_model = {"model": names, "beta": beta.mean(axis=0), "se": np.append(se, extra), "p": p}
    by_model |= {"p_corrected": p, "unique": fit["unique"].mean(axis=0), "r2": fit["r2"].mean()}
    by_model["vif"] = np.append(vif, extra)
    parts = {key[1]: values for key, values in fit.items() if isinstance(key, tuple)}
    shared = [(s, part, parts[part][i]) for i, s in enumerate(region.subjects) for part in parts]
    tables = pd.DataFrame(by_subject), pd.DataFrame(by_model)
    info = {"comparator": region.groups[0].measure.name, "generalize": generalize}
    notes = distinct(region.notes + partition.notes(vif))
    return Regression(
        *tables, pd.DataFrame(shared, columns=["subject", "part", "share"]), info, notes, null
    )


def fit_region(region: Average, partition: Partition) -> dict[Any, Array]:
    """Each subject's "beta", "unique", "r2" and "vif", and each ("shared", part)."""
    fits = []
    for group in region.groups:
        each = map(Betas, group.each_subject() if group.as_measured else [group])
        found = [statistic.correlations(np.ones((1, statistic.n_conditions))) for statistic in each]
        gram, r = (np.concatenate(values, axis=1)[0] for values in zip(*found, strict=True))
        fit: dict[Any, Array] = {"vif": partition.inflation(gram), "r2": partition.r2(gram, r)}
        fit |= {"beta": np.matvec(np.linalg.inv(gram), r), "unique": partition.unique(gram, r)}
        fits.append(fit | {("shared", k): v for k, v in partition.shared(gram, r).items()})
    return {key: np.mean([fit[key] for fit in fits], axis=0) for key in fits[0]}


def relabelled_betas(region: Average, most: int) -> list[Relabelled]:
    """For each model, the column that tests its beta."""
    columns = []
    for i in range(len(region.names)):
        by_part = []
        for group in region.groups:
            each = [Relabeller(some, most).scores(0) for some in _partialled(group, [i])]
            scores, means = zip(*each, strict=True)
            by_part.append((np.hstack(scores), np.mean(means, axis=0)))
        columns.append(as_column(*mean_scores(by_part)))
    return columns


def _partialled(group: Group, which: list[int]) -> list[Group]:
    """The group with just these models, and all others as controls.

    If models differ between subjects, so do the controls, and each subject is a group.
    """
    alike = len(group.models.rdms) == len(group.models.names)
    return [some.controlled(which) for some in ([group] if alike else group.each_subject())]


def _relabelled_unique(group: Group, family: list[int], most: int) -> Array:
    """A family's share (relabellings, S) of what the other models leave, relabelled as one."""
    shares = []
    for some in _partialled(group, family):
        form, models = LinearForm(some.measure), some.models.rdms.values
        vectors, duals = form.model_vectors(models), form.data_duals(some.data.values)
        vectors = np.linalg.solve(np.linalg.cholesky(form.products(vectors)), vectors)
        orders = some.scheme.orders(min(most, FOR_FAMILIES) + 1, group.seed, "models")
        scores = np.concatenate([batch @ duals.T for batch in relabelled(vectors, orders)])
        scores[1:] /= form.shortening(models, relabelled(form.model_vectors(models), orders[1:33]))
        shares.append(np.sum(scores**2, axis=1))
    return np.hstack(shares)
