"""Held-out predictions of many channels, a fold and a block of channels at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rsa_core.analyses.encoding.held_out import Responses, Turn
from rsa_core.analyses.encoding.ridge import Ridge, mixtures
from rsa_core.analyses.encoding.spaces import FeatureSpace
from rsa_core.analyses.encoding.splits import Split
from rsa_core.base import Array, InputError, Progress, chunks, limits
from rsa_core.geometry.channels import Preparation
from rsa_core.geometry.folds import Folds
from rsa_core.patterns import PatternSource

JOINT = "joint"
CHANNELS_AT_ONCE = 1024


class Prediction(NamedTuple):
    """What one fit predicts for a block of channels, in the units of its `responses`."""

    split: Split
    turn: Turn
    weight: float  # the turn's share of its fold
    block: slice  # of the encoder's channels
    responses: Responses
    fits: list[tuple[Ridge, Array]]  # of each space alone, with its coefficients
    by_model: list[Array]  # (test, P)
    joint_parts: list[Array]  # each space's part of the joint model's prediction


def fold_bytes(n_conditions: int, widths: Sequence[int], banded: bool) -> float:
    """The memory of a fold's regressions on spaces with so many features, and of making them."""
    k, ranks = n_conditions, [min(width, n_conditions) for width in widths]
    held = sum(12 * k * rank for rank in ranks)
    if banded:
        joint = min(sum(ranks), k)
        held += len(mixtures(len(ranks))) * joint * k * (4 + len(ranks))
        held += 8 * k * k * len(ranks) * (joint > k / 2)
    return held + 32 * k * (joint if banded else max(ranks))


class Encoder(Preparation):
    """Ridge regressions from feature spaces to some channels of one subject.

    Parameters
    ----------
    patterns : PatternSource
    design : Folds
        Of the patterns' rows.
    spaces : sequence of FeatureSpace
    banded : bool
        Adds the model "joint", of all spaces together with a penalty for each.
    channels : array, optional
    threads : int
    """

    def __init__(
        self,
        patterns: PatternSource,
        design: Folds,
        spaces: Sequence[FeatureSpace],
        banded: bool = False,
        channels: Array | None = None,
        threads: int = 1,
    ) -> None:
        super().__init__(patterns)
        self.patterns, self.design, self.spaces, self.banded = patterns, design, spaces, banded
        self.channels, self.threads = channels, threads
        self.n_channels = patterns.n_channels if channels is None else len(channels)
        self.names = [space.name for space in spaces]
        if banded and (len(spaces) < 2 or JOINT in self.names):
            raise InputError(
                f'Banded ridge needs two feature spaces or more, of which none is named "{JOINT}".'
            )
        self.names += [JOINT] if banded else []
        k = design.n_conditions
        widths = [k if s.features is None else s.features.shape[1] for s in spaces]
        what = f"Encoding models of {len(spaces)} spaces and {k:,} conditions"
        limits.check_bytes(int(fold_bytes(k, widths, banded)), what, "Take fewer spaces at once.")
        self.usable = np.zeros(self.n_channels, bool)

    def for_blocks(self, work: Callable[[slice], None]) -> None:
        blocks = chunks(self.n_channels, CHANNELS_AT_ONCE)
        if self.threads == 1:
            list(map(work, blocks))
            return
        with threadpool_limits(1), ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(work, blocks))

    def values(self, block: slice) -> Array:
        """The patterns (rows, P) of a block. It marks as `usable` the channels with data in every
        run, and the others are 0."""
        some = block if self.channels is None else self.channels[block]
        values = np.ascontiguousarray(self.patterns.select(some).values)
        if not self.usable[block].all():
            usable = np.isfinite(values).all(axis=0) & self.active(values).all(axis=0)
            self.usable[block] = usable = usable & (values != values[0]).any(axis=0)
            values = values if usable.all() else np.where(usable, values, 0)
        return values

    def run(self, splits: Sequence[Split], take: Callable[[Prediction], None]) -> None:
        """Give each prediction to `take`. One block's come in order, from one thread at a time."""
        progress = Progress("Encoding fits", len(splits) * self.n_channels)
        for split in splits:
            self._run_split(split, take, progress)

    def _run_split(
        self, split: Split, take: Callable[[Prediction], None], progress: Progress
    ) -> None:
        n = len(self.spaces)
        weights = np.vstack([np.eye(n), *([mixtures(n)] if self.banded else [])])
        ridges = [Ridge(self.spaces, mixture, split.train, split.test) for mixture in weights]
        turns = [turn for rows in split.turns if (turn := Turn(self.design, split, *rows)).n_rows]
        n_rows = sum(turn.n_rows for turn in turns)

        def predict_block(block: slice) -> None:
            values = self.values(block)
            for turn in turns:
                responses = turn.responses(values)
                predicted = self._predict(ridges, responses.train)
                take(Prediction(split, turn, turn.n_rows / n_rows, block, responses, *predicted))
            progress(values.shape[1])

        self.for_blocks(predict_block)

    def _predict(
        self, ridges: list[Ridge], y: Array
    ) -> tuple[list[tuple[Ridge, Array]], list[Array], list[Array]]:
        """The first ridges are of one space each. The joint model takes a channel's best of all."""
        n = len(self.spaces)
        fits = [ridge.fit(y) for ridge in ridges]
        alone = [(ridges[i], fits[i][0]) for i in range(n)]
        by_model = [ridge.predict(coefficients)[0] for ridge, coefficients in alone]
        if not self.banded:
            return alone, by_model, []
        best = np.argmin([misfits for _, misfits in fits], axis=0)
        parts = np.zeros((n, *by_model[0].shape), np.float32)
        for i in np.unique(best):
            chosen = np.flatnonzero(best == i)
            for space, part in zip(
                ridges[i].used, ridges[i].predict(fits[i][0][chosen]), strict=True
            ):
                parts[space][:, chosen] = part
        return alone, [*by_model, parts.sum(axis=0)], list(parts)
