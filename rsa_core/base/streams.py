"""Random streams. Each use of chance has a name, so that no two draw the same numbers."""

import numpy as np

# A stream's key is its name's bytes. These have shorter ones, on which published numbers rest.
_FIXED_KEYS = {
    "bootstrap": [],
    "power": [],
    "folds": [1],
    "relabellings": [2],
    "sign flips": [3],
    "decoding": [4],
    "identification bootstrap": [5],
    "identification chance": [6],
    "covariates": [7],
}


def stream(seed: int, name: str, *counters: int) -> np.random.Generator:
    """The generator of one use of chance.

    Parameters
    ----------
    seed : int
        The user's seed.
    name : str
        What the numbers are for. A new name needs no entry anywhere.
    *counters : int
        Tell apart the repeats of one use, such as simulated studies.
    """
    return np.random.default_rng([seed, *_FIXED_KEYS.get(name, name.encode()), *counters])
