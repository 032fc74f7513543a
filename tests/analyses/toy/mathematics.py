"""How strongly a region responds."""

import numpy as np

from rsa_core.patterns import Patterns


def strength(patterns: Patterns, power: float) -> dict[str, float]:
    return {"strength": np.mean(np.abs(patterns.values) ** power)}
