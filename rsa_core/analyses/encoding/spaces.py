"""Feature spaces. Ridge regression needs only the products between their conditions."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, as_labels, as_numbers, chunks, listing, match, repeated
from rsa_core.geometry.features import VALUES_AT_ONCE
from rsa_core.geometry.moments import second_moment
from rsa_core.inference.models import align
from rsa_core.rdms import RDMs


class FeatureSpace:
    """A model over the data's conditions, in arbitrary units.

    It keeps its `features` (K, F) if they are fewer than the conditions, and else only their
    `products` (K, K).
    """

    def __init__(self, name: str, features: Array | None, products: Array | None = None) -> None:
        self.name, self.features, self.notes = name, features, list[str]()
        if products is not None:
            self.products = products

    @cached_property
    def products(self) -> Array:
        assert self.features is not None
        return self.features @ self.features.T

    @classmethod
    def of_table(
        cls, name: str, table: Array, labels: Sequence[str], conditions: Sequence[str]
    ) -> FeatureSpace:
        """From a row of features for each of `labels`. The table is read a part at a time."""
        if len(table) != len(labels) or not table.size:
            raise InputError(
                f'The features "{name}" have shape {table.shape}, for {len(labels)} conditions. '
                "Give a row of numbers for each."
            )
        if twice := repeated(labels):
            raise InputError(f'The features "{name}" have {listing(twice)} twice. Keep one row.')
        rows, k = match(conditions, labels, f'The feature space "{name}"'), len(conditions)
        table = table.reshape(len(table), -1, order="A")
        few, products = table.shape[1] < k, np.zeros(())
        for part in chunks(table.shape[1], k if few else VALUES_AT_ONCE // k):
            block = table[rows, part].astype(float, copy=False)
            if (lacking := ~np.isfinite(block).all(axis=1)).any():
                raise InputError(
                    f'The features "{name}" are NaN or infinite for '
                    f"{listing(np.array(conditions)[lacking])}. Fill them in, or leave out those "
                    "features or conditions."
                )
            block -= block[0].copy()  # an offset would only cost precision
            products = products + (np.vdot(block, block) if few else block @ block.T)
        if not products.any():
            raise InputError(
                f'The features "{name}" have no variance: they are the same for all conditions. '
                "Correct them, or leave the model out."
            )
        return cls(name, block) if few else cls(name, None, products)

    @classmethod
    def of_rdm(cls, model: RDMs, conditions: Sequence[str], project: bool) -> FeatureSpace:
        """Any features whose squared distances are this RDM."""
        moment, notes = second_moment(align(model, conditions), project)
        space = cls(model.names[0], None, moment)
        space.notes = notes
        return space

    @classmethod
    def given(cls, name: str, model: Any, conditions: Sequence[str]) -> FeatureSpace:
        """From what a Python user passes: a data frame or series by condition, or one RDM."""
        if isinstance(model, RDMs) and len(model) == 1:
            return cls.of_rdm(RDMs(model.values, model.conditions, name), conditions, False)
        if not hasattr(model, "axes"):
            raise InputError(
                f'The features "{name}" need a data frame with the conditions as its index, or '
                f"one RDM, and got a {type(model).__name__}."
            )
        table = as_numbers(model, f'features "{name}"')
        return cls.of_table(name, table, as_labels(model.index), conditions)
