"""Weights on conditions, and the weighted sums over pairs that comparators are built from."""

from functools import cached_property

import numpy as np

from rsa_core.arrays import Array, chunks, pair_indices, to_square
from rsa_core.compiled import kernel


class Weights:
    """How often each condition counts (draws, K) in each of several draws.

    Pair (i, j) weighs c_i·c_j, so pairs of copies of one condition never take part. Nor do pairs
    that are not `present`.
    """

    def __init__(self, counts: Array, present: Array) -> None:
        self.counts, self.present = np.ascontiguousarray(counts, float), present
        first, second = pair_indices(counts.shape[1])
        self.pairs = self.counts.take(first, axis=1)
        self.pairs *= self.counts.take(second, axis=1)
        self.complete = bool(present.all())
        if not self.complete:
            self.pairs *= present
        self.total = self.pairs.sum(axis=1)
        self.plain = len(counts) == 1 and self.complete and bool((counts == 1).all())

    @classmethod
    def once(cls, n_conditions: int, present: Array) -> "Weights":
        """The full sample: one draw that holds each condition once."""
        return cls(np.ones((1, n_conditions)), present)

    def products(self, a: Array, b: Array) -> Array:
        """Σ w·a·b (draws, A, B) between RDMs a (A, pairs) and b (B, pairs)."""
        if len(self.pairs) <= len(a):
            weighted = b[None] if self.plain else b * self.pairs[:, None].astype(b.dtype)
            return a @ weighted.mT
        result = np.zeros((len(self.pairs), len(a) * len(b)))
        for part in chunks(a.shape[1], max(2**18 // result.shape[1], 256)):
            products = a[:, None, part] * b[None, :, part]
            result += self.pairs[:, part] @ products.reshape(result.shape[1], -1).T
        return result.reshape(-1, len(a), len(b))

    def squares(self, a: Array) -> Array:
        """Σ w·a² (draws, A)."""
        return np.vecdot(a, a)[None] if self.plain else self.pairs.astype(a.dtype) @ (a * a).T

    def by_condition(self, a: Array) -> Array:
        """Σ_j w_ij·a_ij (draws, A, K), of RDMs that are zero where a pair is not present."""
        return _by_condition(np.ascontiguousarray(a), self.counts.astype(a.dtype))

    def solve(self, sums: Array) -> Array:
        """Q⁻¹ s for sums by condition (draws, A, K), with Q = 2·diag(c) + ZᵀWZ.

        Z is the pair-by-condition incidence. The covariance of the drawn pairs is V = 2I + ZZᵀ,
        so by Woodbury's identity 2·aᵀV⁻¹b = Σ w·a·b − s_aᵀ Q⁻¹ s_b.
        """
        if not self.complete:
            return sums @ self._inverse
        # Here Q is diagonal plus ccᵀ. The nudge keeps the diagonal off zero, which it reaches
        # when one condition fills just over half of a draw.
        c = self.counts[:, None]
        rest = 2 + c.sum(axis=2, keepdims=True) - 2 * c
        rest[rest == 0] = 1e-7
        solved = sums / (np.maximum(c, 1) * rest)
        shift = np.vecdot(solved, c)[..., None] / (1 + (c / rest).sum(axis=2, keepdims=True))
        return solved - shift * ((c > 0) / rest)

    @cached_property
    def _inverse(self) -> Array:
        n = self.counts.shape[1]
        q = to_square(self.pairs, n)
        q[:, range(n), range(n)] = q.sum(axis=2) + 2 * np.maximum(self.counts, 1)
        return np.linalg.inv(q)


@kernel
def _by_condition(values: Array, counts: Array) -> Array:
    n_draws, n = counts.shape
    sums = np.zeros((n_draws, len(values), n), values.dtype)
    for rdm in range(len(values)):
        start = 0
        for i in range(n - 1):
            row = values[rdm, start : start + n - 1 - i]
            start += len(row)
            for draw in range(n_draws):
                own, later, out = counts[draw, i], counts[draw, i + 1 :], sums[draw, rdm, i + 1 :]
                if own:
                    total = values.dtype.type(0)
                    for j in range(len(row)):
                        term = own * later[j] * row[j]
                        total += term
                        out[j] += term
                    sums[draw, rdm, i] += total
    return sums
