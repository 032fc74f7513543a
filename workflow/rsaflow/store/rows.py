"""Which of a subject's patterns an analysis takes, and as which conditions."""

from dataclasses import dataclass, field

import numpy as np

from rsa_core.base import Array
from rsa_core.patterns import Patterns, factor_values, run_numbers

NO_LEVEL = "n/a"


@dataclass(frozen=True)
class Rows:
    exclude: list[str] = field(default_factory=list)  # conditions
    of_conditions: dict[str, dict[str, str]] = field(default_factory=dict)  # levels, by factor
    level: tuple[str, str] | None = None  # a factor, and the one level to keep
    crossed: str | None = None  # a factor, at each of whose levels a condition is a new one
    known: str | None = None  # a factor, without a level of which a row is left out
    half: int | None = None  # 0 for the odd runs, and 1 for the even

    def of(self, labels: Patterns) -> tuple[Array, Patterns]:
        """Whether each row is kept, and the labels of those that are."""
        for name, levels in self.of_conditions.items():
            labels.factors[name] = [levels.get(c, NO_LEVEL) for c in labels.conditions]
        kept = ~np.isin(labels.conditions, self.exclude)
        if self.level:
            kept &= np.array(factor_values(labels, self.level[0])) == self.level[1]
        if self.known:
            kept &= np.array(factor_values(labels, self.known)) != NO_LEVEL
        if self.half is not None and kept.any():
            kept[kept] = run_numbers(labels.rows(kept)) % 2 == self.half
        chosen = labels.rows(kept)
        return kept, chosen.crossed(self.crossed) if self.crossed else chosen


def labels_only(
    conditions: list[str], runs: list[str], sessions: list[str], factors: dict[str, list[str]]
) -> Patterns:
    """Patterns without channels."""
    values = np.empty((len(conditions), 0))
    return Patterns(values, conditions, runs, sessions=sessions, factors=factors)
