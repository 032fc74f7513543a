"""Two networks may differ by the luck of their training, which no bootstrap of the data sees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rsa_core.inference.averages import Average
from rsa_core.inference.results import Evaluation
from rsa_core.inference.significance import p_different


def across_trainings(result: Evaluation, trainings: Sequence[Average]) -> Evaluation:
    """With each pair's error and p values at least those of a paired t test across trainings.

    Each of the `trainings` has its own random start, and the data that it held out.
    """
    scores = [own.summary(own.scoring(0)).scores.mean(axis=0) for own in trainings]
    table, pairs = pd.DataFrame(scores, columns=trainings[0].names), result.pairs.copy()
    differences = table[pairs["model_a"]].to_numpy() - table[pairs["model_b"]].to_numpy()
    se = differences.std(axis=0, ddof=1) / np.sqrt(len(trainings))
    p = p_different(differences.mean(axis=0), se, len(trainings) - 1)
    pairs["se"] = np.maximum(pairs["se"], se)
    for name in pairs.filter(regex="^p($|_)"):
        pairs[name] = np.maximum(pairs[name], p)
    return replace(result, pairs=pairs)
