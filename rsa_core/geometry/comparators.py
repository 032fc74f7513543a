"""The comparators, and how their options change the RDMs that they see."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rsa_core.base import Array, InputError, check_choice, to_square
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.geometry.ranks import KendallSpace, RankSpace
from rsa_core.geometry.spaces import BuresSpace, Comparator, LinearSpace, Points, Space
from rsa_core.geometry.sums import squared_distances
from rsa_core.geometry.weights import Weights

_whitened = partial(Comparator, kind=LinearSpace, citation="Diedrichsen2021", whitened=True)
_DECLARED = [
    _whitened("whitened_pearson", description="the whitened Pearson correlation"),
    _whitened("whitened_cosine", description="the whitened cosine similarity", centred=False),
    Comparator("pearson", LinearSpace, "Pearson's correlation"),
    Comparator("cosine", LinearSpace, "the cosine similarity", centred=False),
    Comparator(
        "rho_a", RankSpace, "Spearman's ρ under random tie-breaking (ρ_a)", random_ties=True
    ),
    Comparator("spearman", RankSpace, "Spearman's ρ"),
    Comparator("tau_a", KendallSpace, "Kendall's τ_a", random_ties=True),
    Comparator("tau_b", KendallSpace, "Kendall's τ_b"),
    Comparator("bures", BuresSpace, "the Bures similarity", centred=False),
]
COMPARATORS = {comparator.name: comparator for comparator in _DECLARED}


def default_comparator(estimator: str | None, model_scale: str, altered: bool = False) -> str:
    """Only unbiased distances have a meaningful zero, so only they get a cosine.

    Distances that a transform or controls have `altered` have none.
    """
    if model_scale == "ordinal":
        return "rho_a"
    unbiased = estimator in CROSSVALIDATED and not altered
    return "whitened_cosine" if unbiased and model_scale == "ratio" else "whitened_pearson"


def check_comparator(name: str, has_controls: bool, has_sigma_k: bool) -> Comparator:
    check_choice("comparator", name, COMPARATORS)
    comparator = COMPARATORS[name]
    if has_controls and not comparator.centred:
        raise InputError(
            f"control_for needs a correlation, and the comparator is {name}. Choose another, such "
            "as whitened_pearson."
        )
    if has_sigma_k and not comparator.whitened:
        raise InputError(f"sigma_k needs a whitened comparator, not {name}. Change or remove one.")
    return comparator


class Measure:
    """A comparator with its options, over the `present` pairs of some conditions."""

    def __init__(
        self,
        name: str,
        present: Array,
        transform: Callable[[Array, Array], Array] | None = None,
        controls: Array | None = None,
        sigma_k: Array | None = None,
        units: Array | None = None,
    ) -> None:
        self.name, self.transform, self.sigma_k = name, transform, sigma_k
        self.controls = controls
        self.comparator = check_comparator(name, controls is not None, sigma_k is not None)
        self.present = present if controls is None else present & np.isfinite(controls.sum(axis=0))
        self.n_conditions = int(np.sqrt(2 * len(present))) + 1
        self.units = units  # of each condition, where several are drawn as one
        self.n_units = self.n_conditions if units is None else int(units.max()) + 1
        if (n_pairs := int(self.present.sum())) < 3:
            raise InputError(
                f"Only {n_pairs} pairs of conditions count, and have a value in data and model. "
                "A comparison needs 3 or more."
            )
        if n_pairs < len(present) and (sigma_k is not None or name == "bures"):
            raise InputError(
                f"{'sigma_k' if name != 'bures' else name} needs a value for every pair, and "
                f"{len(present) - n_pairs} have none. Leave out their conditions."
            )
        self.linear = self.comparator.kind is LinearSpace
        self.zero_chance = self.comparator.centred
        self.chance_in_closed_form = self.zero_chance or (self.linear and sigma_k is None)
        self._decorrelate = None if sigma_k is None else _inverse_root(sigma_k)
        if sigma_k is not None:  # `inputs` centres, as it has to come before decorrelation
            self.comparator = replace(self.comparator, centred=False)
        self._controls = None if controls is None else self.prepare(controls)

    def inputs(self, values: Array) -> Array:
        """RDMs (N, pairs) transformed and decorrelated, with 0 where a pair is not present."""
        complete = self.present.all()
        if self.transform:
            values = self.transform(values, self.present)
        if self._decorrelate is not None and self.zero_chance:
            values = values - values.mean(axis=1, keepdims=True)
        return self.decorrelated(values) if complete else np.where(self.present, values, 0)

    def decorrelated(self, values: Array) -> Array:
        """RDMs (N, pairs) as they would be if `sigma_k` were the identity."""
        if self._decorrelate is None:
            return values
        root = self._decorrelate.astype(values.dtype)
        moments = root @ to_square(values, self.n_conditions) @ root
        return squared_distances(-0.5 * moments, np.ones(len(values)))

    def prepare(self, values: Array) -> Array:
        """What a space embeds, from RDMs (N, pairs)."""
        return self.comparator.kind.prepare(self.comparator, self.inputs(values), self.present)

    def space(self, counts: Array | None = None, dtype: type = np.float64) -> Space:
        """The space under counts (draws, K) of the conditions; by default, the full sample's."""
        counts = np.ones((1, self.n_units)) if counts is None else counts
        counts = counts if self.units is None else counts[:, self.units]
        weights = Weights(counts, self.present)
        return self.comparator.kind(self.comparator, weights, dtype, self._controls)

    def paired_scores(self, space: Space, data: Points, models: Points) -> Array:
        """As `scores`, of each RDM with the model in its own row: (2, draws, N)."""
        scores = space.paired_scores(data, models)
        if self.zero_chance or not self.chance_in_closed_form:
            return np.stack([scores, np.zeros_like(scores)])
        return np.stack([scores, (space.with_equal(data) * space.with_equal(models))[:, 0]])

    def scores(self, space: Space, data: Points, models: Points) -> Array:
        """Scores and chance levels (2, draws, N, models). Without a closed form, chance is 0."""
        scores = space.scores(data, models)
        known = self.chance_in_closed_form and not self.zero_chance
        return np.stack([scores, space.chance(data, models) if known else np.zeros_like(scores)])


def _inverse_root(sigma_k: Array) -> Array:
    """(HΣH)^(−1/2), with H the centring. Whitening with Σ is whitening with I after this map."""
    centred = sigma_k - sigma_k.mean(axis=0) - sigma_k.mean(axis=1)[:, None] + sigma_k.mean()
    if np.isfinite(centred).all() and np.allclose(centred, centred.T, atol=1e-4 * centred.max()):
        values, vectors = np.linalg.eigh(centred)
        if values[1] > 1e-10 * values[-1] and values[0] > -1e-10 * values[-1]:
            return vectors[:, 1:] / np.sqrt(values[1:] / values[-1]) @ vectors[:, 1:].T
    raise InputError("sigma_k must be a symmetric, positive definite covariance. Correct it.")
