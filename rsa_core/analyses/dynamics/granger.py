"""Granger influence between two regions' RDM movies (Kietzmann et al. 2019).

The influence of A on B is the log ratio of what B's own past leaves unexplained of its RDM, and of
what is left once A's past is added, less that ratio before the stimulus. Two things would give it
without any influence:

- Noise that the regions share in a trial. So the past comes from the other half of the runs.
- A common drive. A's past is then a second look at B's own, and helps the more the cleaner A is.
  But B's past is just as like A's present as the reverse. So A must also *lead*: the product of its
  past with B's present must exceed that of B's past with its present.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rsa_core.analyses.dynamics.generalization import shared_frames
from rsa_core.base import (
    Array,
    InputError,
    Progress,
    distinct,
    listing,
    pair_indices,
    pair_position,
)
from rsa_core.base.options import MAP_RELABELLINGS
from rsa_core.inference.cells import Cells
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.resampling import population
from rsa_core.inference.signflips import consecutive, sign_flip_test
from rsa_core.inference.significance import correct
from rsa_core.rdms import RDMs, mean_rdm
from rsa_core.regions.windows import lag_bins, thinned

MOST_TIMES = 120
type Halves = Mapping[str, Sequence[RDMs]]  # by subject: the movies of two halves, or of all runs


@dataclass(frozen=True)
class Influence:
    """The result of `granger`.

    Attributes
    ----------
    courses : DataFrame
        For each `source`, `target` and `time`: the mean `influence` with its `se`, the `lead`, and
        `p_fwe`, which is the greater of their two p values, each corrected over time.
    pairs : DataFrame
        For each source and target, the most significant time; `p_corrected` is over all of them.
    notes : list of str
    """

    courses: pd.DataFrame
    pairs: pd.DataFrame
    notes: list[str]


class Lagged(NamedTuple):
    """One region in one half of the runs."""

    present: Array  # (times, pairs)
    past: Array  # (times, bins, pairs)

    @classmethod
    def of(cls, values: Array, known: Array, chosen: Array, bins: list[Array]) -> Lagged:
        centred = np.where(known, values - values[:, known].mean(axis=1, keepdims=True), 0)
        centred /= np.sqrt(np.mean(np.vecdot(centred, centred))) or 1
        sums = np.cumsum(np.vstack([0 * centred[:1], centred]), axis=0)
        past = [(sums[chosen - lags[0] + 1] - sums[chosen - lags[-1]]) / len(lags) for lags in bins]
        return cls(centred[chosen], np.stack(past, axis=1))


def log_ratio(present: Array, own: Array, other: Array) -> Array:
    """At each time, of what the `own` past leaves unexplained over what both pasts leave."""
    x = np.concatenate([own, other], axis=1)
    gram, products, total = x @ x.mT, np.matvec(x, present), np.vecdot(present, present)

    def unexplained(n: int) -> Array:
        weights = np.matvec(np.linalg.pinv(gram[:, :n, :n], 1e-10, hermitian=True), products[:, :n])
        return np.maximum(total - np.vecdot(weights, products[:, :n]), 1e-9 * total + 1e-300)

    return np.log(unexplained(own.shape[1]) / unexplained(x.shape[1]))


def lead(a: Sequence[Lagged], b: Sequence[Lagged], orders: Array) -> Array:
    """How far A leads B (orders, times), with A's conditions in each order."""
    ours = [part for half in a for part in (half.past.mean(axis=1), -half.present)]
    theirs = [part for half in b[::-1] for part in (half.present, half.past.mean(axis=1))]
    x, y = (np.ascontiguousarray(np.concatenate(side).T, np.float32) for side in (ours, theirs))
    first, second = (orders[:, side] for side in pair_indices(orders.shape[1]))
    moves = pair_position(first, second, orders.shape[1])
    products = np.array([np.einsum("pt,pt->t", x[moved], y) for moved in moves], float)
    return products.reshape(len(orders), len(ours), -1).sum(axis=1) / len(a)


class Granger:
    """The influences between a study's regions. `granger` explains the parameters."""

    def __init__(
        self,
        lags_s: Sequence[float],
        generalize: str | None,
        n_permutations: int,
        seed: int,
        cells: Cells,
    ) -> None:
        self.lags_s, self.generalize, self.cells = lags_s, generalize, cells
        self.n_permutations, self.seed, self.notes = n_permutations, seed, list[str]()

    def __call__(self, regions: Mapping[str, Halves]) -> Influence:
        if len(regions) < 2:
            raise InputError("An influence needs two regions or more.")
        pairs, tables = list(combinations(regions, 2)), []
        progress = Progress("Pairs of regions", len(pairs))
        for a, b in pairs:
            forth, back = self._between(regions[a], regions[b], f"{a} and {b}")
            tables += [forth.assign(source=a, target=b), back.assign(source=b, target=a)]
            progress(1)
        columns = ["source", "target", "time", "influence", "se", "lead", "n", "p_fwe"]
        courses = pd.concat(tables, ignore_index=True)[columns]
        best = courses.sort_values(["p_fwe", "influence"], ascending=[True, False])
        best = best.drop_duplicates(["source", "target"]).sort_index().reset_index(drop=True)
        best["p_corrected"] = correct(best["p_fwe"].to_numpy(), "holm")
        return Influence(courses, best, distinct(self.notes))

    def _between(self, a: Halves, b: Halves, names: str) -> list[pd.DataFrame]:
        subjects = [subject for subject in a if subject in set(b)]
        if lacking := [s for s in distinct([*a, *b]) if s not in subjects]:
            self.notes.append(f"{names}: Left out subject {listing(lacking, 50)}, who lacks one.")
        if not subjects:
            raise InputError(f"No subject has both {names}.")

        def each() -> Iterator[tuple[list[RDMs], Array]]:
            """One subject at a time, so that no more need be in memory."""
            return (shared_frames([*a[subject], *b[subject]]) for subject in subjects)

        labels = [(movies[0].conditions, set(own)) for movies, own in each()]
        times = np.array(sorted(set.intersection(*(own for _, own in labels))))
        generalize = population(self.generalize, len(subjects), min(len(c) for c, _ in labels))
        counts = min(self.cells.present(conditions).sum() for conditions, _ in labels)
        bins = lag_bins(times, self.lags_s, int(counts))
        chosen = bins[-1][-1] + thinned(times[bins[-1][-1] :], None, MOST_TIMES)
        n_orders = 1 if generalize == "subjects" else MAP_RELABELLINGS + 1
        found = [self._of_subject(*own, times, chosen, bins, n_orders) for own in each()]
        influences, leads = (np.stack(part, axis=1) for part in zip(*found, strict=True))
        if (before := times[chosen] < 0).any():
            influences -= influences[..., before].mean(axis=-1, keepdims=True)
        else:
            influences -= len(bins) / (counts - 2 * len(bins))
            self.notes.append(
                "No time before the stimulus has a whole past, so the baseline is what white noise "
                "would give."
            )
        sides = zip(influences, (leads, -leads), strict=True)
        return [self._tested(*side, generalize).assign(time=times[chosen]) for side in sides]

    def _of_subject(
        self, movies: list[RDMs], own: Array, times: Array, chosen: Array, bins: list[Array], n: int
    ) -> tuple[Array, Array]:
        """The log ratios (both directions, times), and the `lead`."""
        values, conditions = [m.values[np.isin(own, times)] for m in movies], movies[0].conditions
        known = np.isfinite(values).all(axis=(0, 1)) & self.cells.present(conditions)
        if known.sum() < 2 * len(bins) + 2:
            raise InputError("Too few pairs have a distance at all times. Mend the movies.")
        lagged = [Lagged.of(own, known, chosen, bins) for own in values]
        a, b = lagged[: len(lagged) // 2], lagged[len(lagged) // 2 :]
        ratios = []
        for source, target in ((a, b), (b, a)):
            halves = zip(target, target[::-1], source[::-1], strict=True)
            each = [log_ratio(now.present, then.past, other.past) for now, then, other in halves]
            ratios.append(np.mean(each, axis=0))
        orders = self.cells.scheme(conditions, known).orders(n, self.seed, "models")
        return np.array(ratios), lead(a, b, orders)

    def _tested(self, influence: Array, leads: Array, generalize: str) -> pd.DataFrame:
        """From influences (S, times) and leads (orders, S, times). Both must be significant."""
        n, touching = len(influence), consecutive(influence.shape[1])
        options: dict[str, Any] = {"n_permutations": self.n_permutations, "seed": self.seed}
        se, p = np.nan * influence[0], np.where(influence[0] > 0, 0.0, 1)
        if n > 1:
            test = sign_flip_test(influence, touching, **options)
            se, p = test.se, test.p
        if generalize != "subjects":
            spread = leads.var(axis=1, ddof=int(n > 1))
            options["relabelled"] = Relabelled(leads[0], leads.mean(axis=1), spread)
        test = sign_flip_test(leads[0], touching, generalize=generalize, **options)
        self.notes += test.notes
        columns = {"influence": mean_rdm(influence), "se": se, "lead": test.effect, "n": n}
        return pd.DataFrame(columns | {"p_fwe": np.maximum(p, test.p)})
