"""Model RDMs, and how they are matched to the data's conditions."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rsa_core.arrays import pair_indices
from rsa_core.errors import InputError, listing
from rsa_core.labels import as_labels, codes, match, repeated
from rsa_core.rdms import RDMs

Models: TypeAlias = RDMs | Sequence[RDMs]


def feature_model(
    features: ArrayLike,
    conditions: Iterable[object],
    name: str = "features",
    metric: str = "sqeuclidean",
) -> RDMs:
    """The distances between the rows of `features`, under any metric of SciPy's `pdist`."""
    from scipy.spatial.distance import pdist

    table, labels = np.asarray(features, float), as_labels(conditions)
    table = table.reshape(len(table), -1)
    if len(table) != len(labels):
        raise InputError(f"There are {len(table)} rows of features for {len(labels)} conditions.")
    if (lacking := ~np.isfinite(table).all(axis=1)).any():
        raise InputError(
            f"Features are missing for {listing(np.array(labels)[lacking])}. Fill them in, or "
            "leave out those features."
        )
    try:
        distances = pdist(table, metric)
    except ValueError as error:
        raise InputError(f'The metric "{metric}" cannot be used. {error}') from None
    if not np.isfinite(distances).all():
        raise InputError(
            f'The metric "{metric}" is undefined for some rows, such as constant ones. '
            "Choose another metric."
        )
    return RDMs(distances, labels, [name])


def category_model(
    categories: Iterable[object], conditions: Iterable[object], name: str = "categories"
) -> RDMs:
    """0 between conditions of one category, and 1 between the rest."""
    category = np.array(codes(as_labels(categories)))
    first, second = pair_indices(len(category))
    return RDMs(category[first] != category[second], conditions, [name])


def align(models: Models, conditions: Sequence[str]) -> RDMs:
    """The models in one stack over the data's conditions. They may know more, but not fewer."""
    parts = [models] if isinstance(models, RDMs) else list(models)
    if not parts or not all(isinstance(part, RDMs) for part in parts):
        raise InputError("Models must be an RDMs, or a list of one or more, so as to carry labels.")
    for part in parts:
        match(conditions, part.conditions, f"Model {listing(part.names)}")
    aligned = RDMs.concatenate([part.reindex(conditions) for part in parts])
    if twice := repeated(aligned.names):
        raise InputError(f"Several models are named {listing(twice)}. Give each its own name.")
    return aligned
