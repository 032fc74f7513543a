"""Random signs for the conditions' parts of an encoding model's r."""

from collections.abc import Sequence

import numpy as np

from rsa_core.base import Array
from rsa_core.inference.chance import subject_weights

SPENT = 4  # of the conditions' degrees of freedom, by centring them; from the calibration


def condition_signs(conditions: Sequence[str], n_draws: int, seed: int) -> Array:
    """Weights (draws, K) that sum to 0. A label has the same signs in every subject."""
    signs = subject_weights([f"condition {c}" for c in conditions], n_draws, seed, rotate=False)
    # Each condition is tested once and trains the others' tests, so its noise enters twice.
    variance = 2 * len(conditions) / (len(conditions) - SPENT)
    return (np.sqrt(variance) * (signs - signs.mean(axis=1, keepdims=True))).astype(np.float32)
