"""Weights on conditions, and the weighted sums over pairs that comparators are built from."""

from functools import cached_property

import numpy as np

from rsa_core.base import Array, chunks, nonzero_first, pair_indices, pair_position, to_square
from rsa_core.kernels.compiled import kernel


class Weights:
    """How often each condition counts (draws, K) in each of several draws.

    Pair (i, j) weighs c_i·c_j, so pairs of copies of one condition never take part. Nor do pairs
    that are not `present`.
    """

    def __init__(self, counts: Array, present: Array) -> None:
        self.counts, self.present = np.ascontiguousarray(counts, float), present
        self.n_draws, self.n_conditions = counts.shape
        self.complete = bool(present.all())
        self.plain = self.n_draws == 1 and self.complete and bool((counts == 1).all())
        # Where draws hold few conditions, as folds do, their pairs are gathered instead.
        self.sparse = np.count_nonzero(counts, axis=1).max() < self.n_conditions / 4
        self.total = (self.drawn[1] if self.sparse else self.pairs).sum(axis=1)

    @cached_property
    def pairs(self) -> Array:
        """The weight (draws, pairs) of every pair."""
        weights = _pair_products(self.counts)
        return weights if self.complete else weights * self.present

    @cached_property
    def drawn(self) -> tuple[Array, Array]:
        """The pairs (draws, most) of nonzero weight, padded with others, and their weights."""
        conditions = nonzero_first(self.counts)
        first, second = (conditions.take(side, 1) for side in pair_indices(conditions.shape[1]))
        pairs = pair_position(first, second, self.n_conditions)
        weights = _pair_products(np.take_along_axis(self.counts, conditions, axis=1))
        return pairs, weights if self.complete else weights * self.present[pairs]

    def gathered(self, a: Array) -> Array:
        """The drawn pairs (draws, A, most) of RDMs (A, pairs)."""
        return np.ascontiguousarray(a.T).take(self.drawn[0], axis=0).mT

    def sums(self, a: Array) -> Array:
        """Σ w·a (draws, A)."""
        if self.sparse:
            return np.matvec(self.gathered(a), self.drawn[1])
        return self.pairs.astype(a.dtype, copy=False) @ a.T

    def products(self, a: Array, b: Array) -> Array:
        """Σ w·a·b (draws, A, B) between RDMs a (A, pairs) and b (B, pairs)."""
        if self.sparse:
            return self.gathered(a) @ (self.gathered(b) * self.drawn[1][:, None]).mT
        if self.n_draws <= len(a) or not len(b):
            weighted = b[None] if self.plain else b * self.pairs[:, None].astype(b.dtype)
            return a @ weighted.mT
        result = np.zeros((self.n_draws, len(a) * len(b)))
        for part in chunks(a.shape[1], max(2**18 // result.shape[1], 256)):
            products = a[:, None, part] * b[None, :, part]
            result += self.pairs[:, part] @ products.reshape(result.shape[1], -1).T
        return result.reshape(-1, len(a), len(b))

    def with_sum(self, a: Array, shares: Array) -> Array:
        """Σ w·a·b (draws, A), where b is each draw's sum of the RDMs a under shares (draws, A)."""
        if self.sparse:
            drawn = self.gathered(a)
            return np.matvec(drawn, np.vecmat(shares, drawn) * self.drawn[1])
        if self.n_draws == 1 and len(a) < len(shares):  # then all products are fewer
            return shares @ self.products(a, a)[0]
        sums = shares @ a
        sums *= self.pairs
        return sums @ a.T

    def squares(self, a: Array) -> Array:
        """Σ w·a² (draws, A)."""
        return np.vecdot(a, a)[None] if self.plain else self.sums(a * a)

    def by_condition(self, a: Array) -> Array:
        """Σ_j w_ij·a_ij (draws, A, K), of RDMs that are zero where a pair is not present."""
        if self.n_draws == 1 and (self.counts == 1).all():
            return _row_sums(np.ascontiguousarray(a), self.n_conditions)[None]
        sums = np.empty((self.n_draws, len(a), self.n_conditions))
        for i, rdm in enumerate(a):
            sums[:, i] = self.counts @ to_square(rdm, self.n_conditions) * self.counts
        return sums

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
def _pair_products(counts: Array) -> Array:
    n_draws, n = counts.shape
    products = np.empty((n_draws, n * (n - 1) // 2))
    for draw in range(n_draws):
        start = 0
        for i in range(n - 1):
            later, out = counts[draw, i + 1 :], products[draw, start:]
            for j in range(len(later)):
                out[j] = counts[draw, i] * later[j]
            start += len(later)
    return products


@kernel
def _row_sums(values: Array, n: int) -> Array:
    sums = np.zeros((len(values), n), values.dtype)
    for rdm in range(len(values)):
        start = 0
        for i in range(n - 1):
            row, out = values[rdm, start:], sums[rdm, i + 1 :]
            total = values.dtype.type(0)
            for j in range(len(out)):
                total += row[j]
                out[j] += row[j]
            sums[rdm, i] += total
            start += len(out)
    return sums
