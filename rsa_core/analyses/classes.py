"""The classes of a design that can be decoded."""

from collections.abc import Mapping

import numpy as np

from rsa_core.base import Array, InputError, as_labels, codes, listing, match, natural
from rsa_core.geometry.folds import fold_labels
from rsa_core.patterns import PatternSource, factor_values

type Categories = Mapping[str, str] | None  # of each condition; None decodes conditions


class Classes:
    """Each row's `name`, `fold` and `level`; and the `usable` classes, with their `rows`.

    A class must be in two folds, and at every level of the factor that is decoded `across`.
    """

    def __init__(
        self, patterns: PatternSource, categories: Categories, folds: str, across: str | None
    ) -> None:
        names = patterns.conditions
        if categories is not None:
            labels, values = as_labels(categories), as_labels(categories.values())
            names = [values[i] for i in match(names, labels, "The table of categories")]
        self.name, self.fold = np.array(names), np.array(codes(fold_labels(patterns, folds)))
        self.level = np.array(factor_values(patterns, across) if across else [""] * len(names))
        known, levels = self.level != "n/a", set(self.level) - {"n/a"}

        def is_usable(rows: Array) -> bool:
            return len(set(self.fold[rows])) > 1 and set(self.level[rows]) == levels

        everyone = sorted(set(names), key=natural)
        self.usable = [name for name in everyone if is_usable(known & (self.name == name))]
        if len(self.usable) < 2:
            at_all = f' and at every level of "{across}"' if across else ""
            raise InputError(
                f"Decoding needs two classes that are each in two {folds} or more{at_all}."
            )
        lone = [name for name in everyone if name not in self.usable]
        reason = f"they are in one {folds[:-1]} only" + (" or lack a level" if across else "")
        self.notes = [f"Not decoded, as {reason}: {listing(lone, 50)}."] if lone else []
        self.rows = np.flatnonzero(known & np.isin(self.name, self.usable))
