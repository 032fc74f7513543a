"""Which pairs of conditions count, where conditions belong to the levels of a factor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, codes, find, match, pair_indices, to_square
from rsa_core.base.arguments import converted
from rsa_core.inference.models import Flexible, SubjectModel
from rsa_core.inference.permutation import Scheme
from rsa_core.rdms import RDMs


@dataclass(frozen=True)
class Cells:
    """The pairs of conditions on which models are scored.

    Parameters
    ----------
    between, within : dict, optional
        The level of each condition. Only pairs of different levels count, or of the same.
    mask : RDMs, optional
        Only pairs that are not 0 in it count.
    items : dict, optional
        The item of each condition, if items occur at several levels. Models may then be over the
        items, and an item's conditions are resampled together.

    Examples
    --------
    >>> levels = {"cat_seen": "seen", "dog_seen": "seen", "cat_imagined": "imagined"}
    >>> Cells(between=levels).present(list(levels)).tolist()
    [False, True, True]
    """

    between: Mapping[str, str] | None = None
    within: Mapping[str, str] | None = None
    mask: RDMs | None = None
    items: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        for name, kind in type(self).__annotations__.items():
            object.__setattr__(self, name, converted(getattr(self, name), kind, name))
        if (self.between and self.within) or (self.mask is not None and len(self.mask) != 1):
            raise InputError("Give either between or within, and a mask of one RDM.")
        if self.items and not (self.between or self.within):
            raise InputError("Items need the level of each condition, as between or within.")

    def present(self, conditions: Sequence[str]) -> Array:
        """Whether each pair counts."""
        first, second = pair_indices(len(conditions))
        counts = np.ones(len(first), bool)
        if self.between or self.within:
            level = np.array(self._levels(conditions))
            counts = (level[first] == level[second]) == bool(self.within)
        if self.mask is not None:
            mask = self._over_conditions(self.mask, same_item=1)
            match(conditions, mask.conditions, "The mask of cells")
            counts &= np.nan_to_num(mask.reindex(conditions).values[0]) != 0
        return counts

    def units(self, conditions: Sequence[str]) -> Array | None:
        """For each condition, the number of the item that is drawn in its place."""
        return np.array(codes(_of(self.items, conditions))) if self.items else None

    def expanded(self, models: Any, same_item: float = np.nan) -> Any:
        """Models of any kind, with those that are over the items now over the conditions.

        An item at two levels gets no value by default: that cell is reinstatement's, and would
        give any model a score.
        """
        if isinstance(models, RDMs):
            return self._over_conditions(models, same_item)
        if isinstance(models, Flexible):
            return replace(models, components=self.expanded(models.components))
        if isinstance(models, SubjectModel):
            return replace(models, rdms=self.expanded(models.rdms))
        return [self.expanded(model, same_item) for model in models]

    def reinstatement(self, name: str = "reinstatement") -> RDMs:
        """The model in which an item is nearer to itself at another level than to other items."""
        if not (self.items and self.between):
            raise InputError("Reinstatement needs cells between levels that have the same items.")
        item, (first, second) = np.array(list(self.items.values())), pair_indices(len(self.items))
        return RDMs(item[first] != item[second], self.items, [name])

    def scheme(self, conditions: Sequence[str], known: Array) -> Scheme:
        """How to relabel models that have the `known` pairs, so that all pairs keep their kind.

        A model over items is relabelled alike at all levels, since a geometry may recur there. A
        rectangular model keeps its rows and its columns apart.
        """
        levels = self._levels(conditions) if self.between or self.within else [""] * len(conditions)
        square = to_square(known, len(conditions))
        if self.items:
            items = np.array(_of(self.items, conditions))
            if not square[items[:, None] == items].any():
                at = {item: str(sorted(np.array(levels)[items == item])) for item in set(items)}
                return Scheme(
                    tuple(items.tolist()), tuple(map(at.__getitem__, items)), tuple(levels)
                )
        sides = codes([row.tobytes().hex() for row in square])
        strata = [f"{level} {side}" for level, side in zip(levels, sides, strict=True)]
        strata = strata if max(sides) == 1 else levels
        return Scheme(tuple(conditions), tuple(strata), ("",) * len(conditions))

    def _levels(self, conditions: Sequence[str]) -> list[str]:
        return _of(self.between or self.within or {}, conditions)

    def _over_conditions(self, model: RDMs, same_item: float) -> RDMs:
        if not self.items or any(i is not None for i in find(list(self.items), model.conditions)):
            return model
        found = find(list(self.items.values()), model.conditions)
        labels = [label for label, i in zip(self.items, found, strict=True) if i is not None]
        if len(labels) < 2:
            return model  # it lacks the data's conditions, and is refused for that
        item = np.array([i for i in found if i is not None])
        first, second = (item[side] for side in pair_indices(len(item)))
        values = np.where(first == second, same_item, model.square()[:, first, second])
        return RDMs(values, labels, model.names)


def _of(table: Mapping[str, str], conditions: Sequence[str]) -> list[str]:
    values = list(table.values())
    return [values[i] for i in match(conditions, list(table), "The table of levels")]
