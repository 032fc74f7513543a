"""Factors of second moments, laid out in strips of conditions for the kernels."""

import math
from collections.abc import Sequence

import numpy as np

from rsa_core.base import Array
from rsa_core.kernels.compiled import kernel
from rsa_core.kernels.simd import COLUMNS, aligned


def in_strips(
    parts: Sequence[Array], width: int = COLUMNS, weights: Sequence[float] | None = None
) -> Array:
    """Parts (channels, layers, K), weighted, as (strips, channels, all layers, width)."""
    n_channels, _, n = parts[0].shape
    shape = -(-n // width), n_channels, sum(part.shape[1] for part in parts), width
    strips, layer = aligned(math.prod(shape)).reshape(shape), 0
    for part, weight in zip(parts, weights or [1] * len(parts), strict=True):
        _pack(np.ascontiguousarray(part, np.float32), np.float32(weight), strips, layer)
        layer += part.shape[1]
    return strips


@kernel
def _pack(values: Array, weight: float, packed: Array, first_layer: int) -> None:
    n_strips, _, _, width = packed.shape
    row = np.zeros(n_strips * width, np.float32)
    for channel in range(len(values)):
        for layer in range(values.shape[1]):
            for k in range(values.shape[2]):
                row[k] = weight * values[channel, layer, k]
            for strip in range(n_strips):
                for k in range(width):
                    packed[strip, channel, first_layer + layer, k] = row[strip * width + k]
