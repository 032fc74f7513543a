"""One subject's encoding models, as means over regions and as maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rsa_core.analyses.encoding.encoder import Encoder
from rsa_core.analyses.encoding.scores import (
    Scores,
    least_ceiling,
    noise_ceilings,
    notes_on,
    relative,
)
from rsa_core.analyses.encoding.signs import condition_signs
from rsa_core.analyses.encoding.splits import Splits
from rsa_core.base import Array
from rsa_core.base.options import ALPHA
from rsa_core.inference.group_maps import GroupMap
from rsa_core.inference.maps import ScoreMaps
from rsa_core.rdms import mean_rdm as mean_of_known
from rsa_core.regions.brains import Brain
from rsa_core.regions.searchlight import as_steps


class RegionMeans:
    """Fits all of an encoder's channels once. `regions` are sets of those."""

    def __init__(self, encoder: Encoder, splits: Splits, regions: Sequence[Array]) -> None:
        self.encoder, self.splits, self.scores = encoder, splits, Scores(encoder, regions)
        encoder.run(list(splits), self.scores)
        self._r, self._r2, self._shares = self.scores.r, self.scores.r2, self.scores.shares
        self._ceilings = noise_ceilings(encoder)

    def of(self, region: int) -> dict[str, Any]:
        """The mean over a region's channels of each score, and each condition's part of r."""
        channels = self.scores.regions[region]
        means: dict[str, Any] = {"notes": notes_on(self.encoder, self.splits, self._r, channels)}
        for name, values in (("r", self._r), ("r2", self._r2), ("share", self._shares)):
            means[name] = mean_of_known(values[:, channels].T)
        means["ceiling"] = mean_of_known(self._ceilings[channels])
        means["relative"] = relative(means["r2"], means["ceiling"])
        means["channels"] = self.encoder.usable[channels].sum()
        return means | {"parts": self.scores.by_condition(region)}


def winners(r: Array) -> Array:
    """From r (models, P), the best model's number, from 1; 0 where none is above 0."""
    best = np.vstack([np.zeros(r.shape[1]), np.nan_to_num(r)]).argmax(axis=0)
    return np.where(np.isfinite(r).any(axis=0), best, np.nan)


def group_winners(tests: Sequence[Mapping[str, Brain]], names: Sequence[str]) -> GroupMap:
    """From the group's maps of each model's r, the `winners` where any is significant."""
    best = winners(np.array([maps["effect"].data for maps in tests]))
    clear = np.any([maps["logpfwe"].data >= -np.log10(ALPHA) - 1e-6 for maps in tests], axis=0)
    maps = {"effect": tests[0]["effect"].holding((best * clear).astype(np.float32))}
    return GroupMap(maps | {"n": tests[0]["n"]}, None, {"winners": ["none", *names]}, [])


def encoding_maps(
    encoder: Encoder,
    splits: Splits,
    wanted: Sequence[tuple[str, str | None]],
    n_draws: int,
    seed: int,
) -> ScoreMaps:
    """The `wanted` maps, each as a measure and a model. They must begin with each model's "r".

    With `n_draws`, those also have their values under random signs, for the group's tests.
    """
    signs = condition_signs(splits.conditions, n_draws, seed) if n_draws else None
    scores = Scores(encoder, signs=signs)
    encoder.run(list(splits), scores)
    r, r2, ceiling, names = scores.r, scores.r2, noise_ceilings(encoder), encoder.names
    by_model = {
        "r": r,
        "r2": r2,
        "relative": relative(r2, ceiling, least_ceiling(encoder)),
        "share": scores.shares,
    }
    overall = {"ceiling": ceiling, "winner": winners(r[: len(encoder.spaces)])}
    maps = [by_model[k][names.index(model)] if model else overall[k] for k, model in wanted]
    values, steps = np.array(maps, np.float32).T, None
    if n_draws:
        steps = np.empty((encoder.n_channels, len(names), n_draws + 1), np.int16)
        for i in range(len(names)):
            steps[:, i, 0], steps[:, i, 1:] = as_steps(r[i]), as_steps(scores.draws(i))
    info = {"channels_left_out": int((~encoder.usable).sum()), "n_relabellings": n_draws}
    info |= {"condition_folds": splits.n_folds}
    numbered = {"winners": ["none", *names[: len(encoder.spaces)]]}
    titles, distance = [f"{k} of {m}" if m else k for k, m in wanted], np.nan * values[:, 0]
    notes = notes_on(encoder, splits, r)
    return ScoreMaps(values, 0 * values, distance, titles, info | numbered, notes, steps)
