"""Model RDMs, and how they are matched to the data's conditions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from rsa_core.base import (
    Array,
    InputError,
    as_numbers,
    checked,
    chunks,
    limits,
    listing,
    pair_indices,
)
from rsa_core.base.labels import as_labels, codes, find, given_labels, match, rows_by_index
from rsa_core.geometry.features import BY_PRODUCTS, VALUES_AT_ONCE, distances_by_products
from rsa_core.rdms import RDMs

MOST_COMPONENTS = 500
MANY_FEATURES = 4096  # with fewer, differences are taken exactly, which keeps ties


@dataclass(frozen=True)
class Flexible:
    """A sum of components with fitted weights, of which one row of `supports` may be above zero."""

    name: str
    components: list[RDMs]
    supports: Array
    misplaced = (
        "It has parameters, and only fixed models will do here. `evaluate` fits such a model."
    )

    def __post_init__(self) -> None:
        _check_components(sum(map(len, self.components)))


@dataclass(frozen=True)
class Stepwise(Flexible):
    """A layer's RDMs at the steps of a recurrent network, each of which holds from its start."""

    starts_s: Sequence[float] = ()

    def at(self, time: float) -> RDMs:
        """Before the first step's start, that step."""
        step = max(int(np.searchsorted(self.starts_s, time + 1e-9)) - 1, 0)
        rdm = [rdm for part in self.components for rdm in part][step]
        return RDMs(rdm.values, rdm.conditions, self.name)


@dataclass(frozen=True)
class SubjectModel:
    """A fixed model that differs between subjects. Its RDMs are named by subject."""

    name: str
    rdms: RDMs
    misplaced = "It differs between subjects, which only `evaluate` and `evaluate_movies` allow."

    def of(self, subjects: Sequence[str]) -> RDMs:
        found = find(subjects, self.rdms.names)
        if lacking := [s for s, i in zip(subjects, found, strict=True) if i is None]:
            raise InputError(
                f'Model "{self.name}" has no RDM for subject {listing(lacking)}. It has '
                f"{listing(self.rdms.names)}. Name its RDMs as the data's."
            )
        return self.rdms[[i for i in found if i is not None]]


type Fixed = RDMs | Sequence[RDMs]
type AnyModel = RDMs | Flexible | SubjectModel
type Models = AnyModel | Sequence[AnyModel]


@checked
def feature_model(
    features: ArrayLike,
    conditions: Iterable[object],
    name: str = "features",
    metric: str = "sqeuclidean",
) -> RDMs:
    """The distances between the rows of `features`, under any metric of SciPy's `pdist`.

    A data frame's rows are matched to `conditions` by its index, unless that only numbers them.
    """
    from scipy.spatial.distance import pdist

    table, labels = _feature_table(features, conditions)
    try:
        if metric in BY_PRODUCTS and table.shape[1] > MANY_FEATURES:
            blocks = (table[:, part] for part in _columns(table))
            distances = distances_by_products(blocks, metric)
        else:
            distances = pdist(np.asarray(table, float), metric)
    except ValueError as error:
        raise InputError(f'The metric "{metric}" cannot be used. {error}') from None
    if not np.isfinite(distances).all():
        raise InputError(
            f'The metric "{metric}" is undefined for some rows, such as constant ones. '
            "Choose another metric."
        )
    return RDMs(distances, labels, [name])


@checked
def category_model(
    categories: Iterable[object], conditions: Iterable[object], name: str = "categories"
) -> RDMs:
    """0 between conditions of one category, and 1 between the rest.

    `categories` go in the order of `conditions`, or by label in a series or a dict.
    """
    conditions = conditions if hasattr(conditions, "axes") else list(conditions)
    if isinstance(categories, Mapping):
        keys, values = as_labels(categories), list(categories.values())
        categories = [values[i] for i in match(as_labels(conditions), keys, "The categories")]
    category = np.array(codes(given_labels(categories, "categories")))
    if rows := rows_by_index(categories, conditions, "the categories"):
        category = category[rows]
    _check_conditions(len(category))
    first, second = pair_indices(len(category))
    return RDMs(category[first] != category[second], conditions, [name])


@checked
def subject_model(rdms: RDMs, name: str = "own") -> SubjectModel:
    """A model on which each subject is scored against the RDM of their own name."""
    return SubjectModel(name, rdms.mean_by_name())


@checked
def weighted_model(components: Fixed, name: str = "weighted") -> Flexible:
    """A sum of the components with weights that are not negative."""
    parts = fixed_parts(components)
    return Flexible(name, parts, np.arange(sum(map(len, parts)))[None])


@checked
def select_model(components: Fixed, name: str = "select") -> Flexible:
    """The best one of the components."""
    parts = fixed_parts(components)
    return Flexible(name, parts, np.arange(sum(map(len, parts)))[:, None])


@checked
def step_model(
    steps: Fixed, starts_s: Sequence[float] | None = None, name: str = "steps"
) -> Flexible:
    """The steps of a recurrent network's layer, as one model of a movie.

    Parameters
    ----------
    steps : RDMs or list of RDMs
        In order, as from `network_model`.
    starts_s : list of float, optional
        The time from which each step holds. By default, each time takes the step that is best in
        other subjects and conditions.
    name : str

    Returns
    -------
    model
        For `evaluate_movies`.
    """
    chosen = select_model(steps, name)
    if starts_s is None:
        return chosen
    if len(starts_s) != len(chosen.supports) or (np.diff(starts_s) <= 0).any():
        raise InputError(
            f'Model "{name}" needs a rising time for each of its {len(chosen.supports)} steps.'
        )
    return Stepwise(name, chosen.components, chosen.supports, starts_s)


@checked
def manifold_model(components: Fixed, name: str = "manifold", columns: int = 1) -> Flexible:
    """An interpolation between neighbours on a line, or on a grid that is listed row by row."""
    parts = fixed_parts(components)
    n = sum(map(len, parts))
    if n < 2 or columns < 1 or n % columns:
        raise InputError(f'Model "{name}" needs two RDMs or more, in full rows of {columns}.')
    grid = np.arange(n).reshape(-1, columns)
    window = min(len(grid), 2), min(columns, 2)
    return Flexible(name, parts, sliding_window_view(grid, window).reshape(-1, np.prod(window)))


@checked
def single_features(
    features: ArrayLike, conditions: Iterable[object], names: Iterable[object] | None = None
) -> RDMs:
    """For each column of `features`, the squared differences: components for `weighted_model`."""
    table, labels = _feature_table(features, conditions)
    _check_components(table.shape[1])
    limits.check_bytes(4 * table.size * len(table), "A component for each feature", "Use fewer.")
    (first, second), table = pair_indices(len(table)), table.astype(float)
    return RDMs((table[first] - table[second]).T ** 2, labels, names)


def align(models: Fixed, conditions: Sequence[str]) -> RDMs:
    """Fixed models in one stack over the data's conditions. They may know more, but not fewer."""
    parts = fixed_parts(models)
    for part in parts:
        match(conditions, part.conditions, f"Model {listing(part.names)}")
    return RDMs.concatenate([part.reindex(conditions) for part in parts])


def on_common_pairs(models: RDMs) -> RDMs:
    """The models without the pairs that any of them lacks."""
    values = np.where(np.isfinite(models.values).all(axis=0), models.values, np.nan)
    return RDMs(values, models.conditions, models.names)


def fixed_parts(models: Fixed) -> list[RDMs]:
    """One stack of fixed models or several, as a list."""
    parts = list(models) if isinstance(models, Sequence) else [models]
    if not parts or not all(isinstance(part, RDMs) and len(part) for part in parts):
        raise InputError("Models must be an RDMs, or a list of one or more, so as to carry labels.")
    return parts


def _check_conditions(n: int) -> None:
    limits.check(n, limits.CONDITIONS, "The model has {} conditions", "Keep those of the data.")


def _check_components(n: int) -> None:
    if n > MOST_COMPONENTS:
        raise InputError(
            f"A flexible model may have {MOST_COMPONENTS} components, and this has {n:,}. Group "
            "them, or reduce them to principal components."
        )


def _columns(table: Array) -> Iterable[slice]:
    return chunks(table.shape[1], VALUES_AT_ONCE // max(len(table), 1))


def _numbers(features: ArrayLike) -> Array:
    """A large array keeps its type, so that it is not copied."""
    is_real = isinstance(features, np.ndarray) and features.dtype.kind in "biuf"
    table = np.asarray(features) if is_real else as_numbers(features, "features")
    if not (table.ndim and table.size):
        raise InputError(f"The features have shape {table.shape}. Give a row for each condition.")
    return table


def _feature_table(features: ArrayLike, conditions: Iterable[object]) -> tuple[Array, list[str]]:
    conditions = conditions if hasattr(conditions, "axes") else list(conditions)
    table, labels = _numbers(features), given_labels(conditions, "conditions")
    if rows := rows_by_index(features, conditions, "the features"):
        table = table[rows]
    _check_conditions(len(labels))
    table = table.reshape(len(table), -1, order="A")
    if len(table) != len(labels):
        raise InputError(f"There are {len(table)} rows of features for {len(labels)} conditions.")
    known = [np.isfinite(table[:, part]).all(axis=1) for part in _columns(table)]
    if (lacking := ~np.all(known, axis=0)).any():
        raise InputError(
            f"Features are missing for {listing(np.array(labels)[lacking])}. Fill them in, or "
            "leave out those features."
        )
    return table, labels
