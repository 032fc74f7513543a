"""From features to distances, a block of columns at a time; and from distances to features."""

from collections.abc import Iterable

import numpy as np

from rsa_core.base import Array, pair_indices
from rsa_core.geometry.sums import squared_distances

BY_PRODUCTS = ("sqeuclidean", "euclidean", "cosine", "correlation")
VALUES_AT_ONCE = 2**22


def distances_by_products(blocks: Iterable[Array], metric: str) -> Array:
    """As SciPy's `pdist` of the blocks (K, some features) side by side. NaN where undefined."""
    products, shift, sums, n = np.zeros(()), None, np.zeros(()), 0
    for block in blocks:
        block = np.array(block, float)
        if metric.endswith("euclidean"):  # an offset would only cost precision
            block -= block[0].copy()
        elif metric == "correlation":
            shift = block.mean(axis=1, keepdims=True) if shift is None else shift
            block -= shift
        products, sums, n = products + block @ block.T, sums + block.sum(axis=1), n + block.shape[1]
    if metric.endswith("euclidean"):
        squares = squared_distances(products[None], np.ones(1))[0].clip(0)
        return squares if metric == "sqeuclidean" else np.sqrt(squares)
    if metric == "correlation":
        products -= np.outer(sums, sums) / n
    (first, second), lengths = pair_indices(len(products)), np.sqrt(products.diagonal().clip(0))
    lengths[lengths == 0] = np.nan
    return 1 - products[first, second] / lengths[first] / lengths[second]


def classical_scaling(square: Array) -> Array:
    """Features (K, K) whose squared distances are nearest to an RDM, the widest column last."""
    centre = np.eye(len(square)) - 1 / len(square)
    values, vectors = np.linalg.eigh(-0.5 * centre @ square @ centre)
    return vectors * np.sqrt(values.clip(0))
