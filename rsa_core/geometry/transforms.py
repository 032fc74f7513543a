"""Transforms of RDMs. Each works on one RDM at a time, and leaves its input as it is."""

from math import ceil, floor

import numpy as np

from rsa_core.base import Array, InputError, check_choice, checked, options
from rsa_core.geometry.ranks import mid_ranks
from rsa_core.kernels.compiled import kernel
from rsa_core.rdms import RDMs


class Transform:
    """A transform by name. The topological ones have thresholds, which are quantiles."""

    @checked
    def __init__(
        self, name: str, lower: float | None = None, upper: float = options.UPPER_QUANTILE
    ) -> None:
        check_choice("transform", name, options.names(options.TransformName))
        self.name, self.upper = name, upper
        self.lower = options.default_lower(name) if lower is None else lower
        if not 0 <= self.lower <= self.upper <= 1:
            raise InputError(
                f"The thresholds are {self.lower:g} and {self.upper:g}. They are quantiles, so "
                "they need 0 ≤ lower ≤ upper ≤ 1."
            )

    def __call__(self, values: Array, present: Array) -> Array:
        """RDMs (N, pairs) transformed over the `present` pairs, with NaN for the others."""
        complete = present.all()
        kept = values if complete else values[:, present]
        if self.name == "rank":
            kept = mid_ranks(kept)
        elif self.name == "sqrt":
            kept = np.sqrt(np.maximum(kept, 0))
        else:
            kept = geotopological(kept, self.lower, self.upper)
        if complete:
            result = np.ascontiguousarray(kept)
        else:
            result = np.full(values.shape, np.nan, values.dtype)
            result[:, present] = kept
        if self.name == "geodesic":
            _shortest_paths(result, int(np.sqrt(2 * len(present))) + 1)
            result[:, ~present] = np.nan
        return result


@checked
def transform_rdms(rdms: RDMs, transform: str | Transform) -> RDMs:
    """The RDMs under "rank", "sqrt", "geotopological", "geodesic", or a `Transform`."""
    transform = Transform(transform) if isinstance(transform, str) else transform
    values = [
        transform(row[None], np.isfinite(row))[0] if np.isfinite(row).any() else row
        for row in rdms.values
    ]
    result = RDMs(values, rdms.conditions, rdms.names, rdms.info, rdms.notes)
    if rdms.bias is not None:
        result.bias = result.values - transform_rdms(rdms.without_bias(), transform).values
    return result


def geotopological(values: Array, lower: float, upper: float) -> Array:
    """0 up to the lower quantile, 1 from the upper one, and linear between."""
    ordered = np.sort(values)

    def quantile(q: float) -> Array:
        position = q * (values.shape[1] - 1)
        below, above = ordered[:, [floor(position)]], ordered[:, [ceil(position)]]
        return below + (position % 1) * (above - below)

    low, high = quantile(lower), quantile(upper)
    with np.errstate(divide="ignore", invalid="ignore"):
        result = ((values - low) / (high - low)).clip(0, 1)
    if len(equal := np.flatnonzero(low == high)):
        # A distance at the one threshold is near, unless nothing lies beyond it.
        result[equal] = (values[equal] > low[equal]) | (values[equal] == ordered[equal, -1:])
    return result


@kernel
def _shortest_paths(edges: Array, n: int) -> None:
    """Overwrite condensed edge lengths with path lengths. An edge of 1 or NaN is absent.

    Conditions that no path joins lie 1 further apart than the longest path.
    """
    paths, via = np.zeros((n, n), edges.dtype), np.empty(n, edges.dtype)
    for row in edges:
        pair = 0
        for i in range(n):
            for j in range(i + 1, n):
                paths[i, j] = paths[j, i] = row[pair] if row[pair] < 1 else np.inf
                pair += 1
        for k in range(n):  # Floyd and Warshall
            for j in range(n):
                via[j] = paths[k, j]
            for i in range(n):
                first, out = via[i], paths[i]
                for j in range(n):
                    length = first + via[j]
                    out[j] = length if length < out[j] else out[j]
        longest, pair = 0.0, 0
        for length in paths.reshape(-1):
            longest = length if longest < length < np.inf else longest
        for i in range(n):
            for j in range(i + 1, n):
                row[pair] = min(paths[i, j], longest + 1)
                pair += 1
