"""One subject's encoding models, as tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.analyses.encoding.encoder import Encoder, Prediction
from rsa_core.analyses.encoding.scores import (
    Scores,
    least_ceiling,
    noise_ceilings,
    notes_on,
    relative,
)
from rsa_core.analyses.encoding.spaces import FeatureSpace
from rsa_core.analyses.encoding.splits import Split, Splits
from rsa_core.base import InputError, checked
from rsa_core.geometry.copies import check_plain
from rsa_core.patterns import Patterns

KEPT_BYTES = 2**29  # of predictions; larger ones are made again when they are asked for


@dataclass(frozen=True)
class Encoding:
    """The result of `encode`. A channel without data is NaN throughout.

    Attributes
    ----------
    r, r2 : DataFrame
        Channels × models: Pearson's r and R² on held-out conditions, within folds.
    shares : DataFrame
        Channels × spaces: with `banded`, each one's part of the joint R².
    ceiling : Series
        The R² that noise allows each channel; its root bounds r. NaN without repeats.
    relative : DataFrame
        R² over the ceiling, in the channels whose ceiling is clearly above 0.
    predictions : mapping of DataFrame
        For each model, conditions × channels. Each row was predicted while held out.
    folds : Series
        Each condition's fold.
    parts : DataFrame
        Conditions × models: each condition's part of the mean r, for `evaluate_encoding`.
    notes : list of str
    """

    r: pd.DataFrame
    r2: pd.DataFrame
    shares: pd.DataFrame
    ceiling: pd.Series
    relative: pd.DataFrame
    predictions: Mapping[str, pd.DataFrame]
    folds: pd.Series
    parts: pd.DataFrame
    notes: list[str]


class Predictions(Mapping[str, pd.DataFrame]):
    """Each model's predictions. Call it with each `Prediction`, to fill those that it keeps."""

    def __init__(self, encoder: Encoder, splits: Sequence[Split]) -> None:
        self.encoder, self.splits = encoder, splits
        self.shape = encoder.design.n_conditions, encoder.n_channels
        is_small = 4 * len(encoder.names) * np.prod(self.shape) <= KEPT_BYTES
        self._kept = {name: np.zeros(self.shape, np.float32) for name in encoder.names if is_small}

    def __call__(self, fit: Prediction) -> None:
        for name, predicted in zip(self.encoder.names, fit.by_model, strict=True):
            if name in self._kept:
                unit, mean = (
                    (fit.weight * part).astype(np.float32)
                    for part in (fit.responses.unit, fit.responses.mean)
                )
                self._kept[name][fit.split.test, fit.block] += predicted * unit + mean

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in self.encoder.names and name not in self._kept:
            self._kept = {name: np.zeros(self.shape, np.float32)}
            self.encoder.run(self.splits, self)
        values = self._kept[name]
        values[:, ~self.encoder.usable] = np.nan
        return pd.DataFrame(values, self.encoder.design.conditions, copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self.encoder.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.encoder.names)

    def __len__(self) -> int:
        return len(self.encoder.names)


@checked
def encode(
    patterns: Patterns,
    features: Mapping[str, Any],
    folds: int | Mapping[str, str] = 5,
    banded: bool = False,
    seed: int = 0,
) -> Encoding:
    """Predict each channel from each feature space, by ridge regression, for held-out conditions.

    Each channel's penalty is chosen by marginal likelihood. Features are centred on the training
    conditions. Their units count within a space, as they do in its RDM, and not between spaces.

    Parameters
    ----------
    patterns : Patterns
        Conditions that are shown once are enough.
    features : dict
        By name, a data frame of conditions × features that is indexed by label; or one RDM, which
        stands for any features with those squared distances.
    folds : int or Series
        Their number, or each condition's fold. Training and test share no run: a fold is some
        whole runs, or where runs repeat the conditions, each run is held out in turn as well. In
        a single run, a fold is a stretch of neighbouring rows.
    banded : bool
        Adds the model "joint": all spaces together, with a penalty for each.
    seed : int
        Deals the conditions into folds.

    Returns
    -------
    Encoding

    References
    ----------
    Naselaris et al. (2011), NeuroImage 56:400. Nunez-Elizalde et al. (2019), NeuroImage 197:482.

    Examples
    --------
    >>> import numpy as np, pandas as pd, rsa_core as rsa
    >>> rng = np.random.default_rng(0)
    >>> shape = pd.DataFrame(rng.normal(size=(40, 3)), [f"image{i}" for i in range(40)])
    >>> values = shape.to_numpy() @ rng.normal(size=(3, 50)) + rng.normal(size=(40, 50))
    >>> patterns = rsa.Patterns(values, shape.index, runs=np.arange(40) // 8)
    >>> bool(rsa.encode(patterns, {"shape": shape}).r["shape"].mean() > 0.6)
    True
    """
    check_plain(patterns, "Encoding")
    splits = Splits(patterns, folds, seed=seed)
    spaces = given_spaces(features, splits.conditions)
    encoder, each = Encoder(patterns, splits.design, spaces, banded), list(splits)
    scores, predictions = (
        Scores(encoder, [np.arange(patterns.n_channels)]),
        Predictions(encoder, each),
    )

    def take(fit: Prediction) -> None:
        scores(fit)
        predictions(fit)

    encoder.run(each, take)
    notes, ceilings = notes_on(encoder, splits, scores.r), noise_ceilings(encoder)
    return Encoding(
        pd.DataFrame(scores.r.T, columns=encoder.names),
        pd.DataFrame(scores.r2.T, columns=encoder.names),
        pd.DataFrame(scores.shares.T, columns=encoder.names[:-1] if banded else []),
        pd.Series(ceilings, name="ceiling"),
        pd.DataFrame(
            relative(scores.r2, ceilings, least_ceiling(encoder)).T, columns=encoder.names
        ),
        predictions,
        pd.Series(splits.fold, splits.conditions, name="fold"),
        pd.DataFrame(scores.by_condition(0).T, splits.conditions, encoder.names),
        notes,
    )


def given_spaces(features: Mapping[str, Any], conditions: list[str]) -> list[FeatureSpace]:
    """A Python user's feature spaces, over some conditions."""
    if not features:
        raise InputError('There are no features. Give a dict, as in {"pixels": frame}.')
    return [FeatureSpace.given(name, model, conditions) for name, model in features.items()]
