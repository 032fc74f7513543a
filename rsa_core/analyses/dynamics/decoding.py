"""Decoding at each time, and from each time to every other."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rsa_core.analyses.classes import Categories
from rsa_core.analyses.cross_decoding import confusion, decoders_by_level
from rsa_core.analyses.decoding import Decoder
from rsa_core.base import Array, Progress, counted, distinct, limits, stream
from rsa_core.inference.map_scores import ORDERS_FOR_CHANCE
from rsa_core.inference.permutation import shuffles
from rsa_core.patterns import PatternSource
from rsa_core.regions.windows import Samples, thinned


def decoder_for(
    patterns: PatternSource, categories: Categories, n_others: int, seed: int, *how: Any
) -> Decoder:
    """With as many permutations as asked for, or else with those that its chance level needs."""
    decoder = Decoder(patterns, categories, n_others, seed, *how)
    if categories and not (n_others or decoder.new_items):
        return Decoder(patterns, categories, ORDERS_FOR_CHANCE, seed, *how)
    return decoder


class OverTime:
    """One design's classifiers at some times. Each takes the mean over its window of samples."""

    def __init__(self, patterns: PatternSource, decoder: Decoder, window_s: float) -> None:
        self.decoder, self.samples = decoder, Samples(patterns, decoder, window_s)
        self._gaps = 0

    @property
    def notes(self) -> list[str]:
        gaps = f"Left out {counted(self._gaps, 'sample')} of channels that are not finite."
        return self.decoder.notes + self.samples.notes + ([gaps] if self._gaps else [])

    def _rows(self, t: int) -> Array:
        """The patterns (rows, channels) at a time, less their runs' means."""
        patterns = self.samples.mean(t)
        channels = np.arange(patterns.n_channels)
        usable, ready = self.decoder.load(patterns, channels, np.float32, keep_zeros=True)
        self._gaps += int((~usable).sum())
        return np.ascontiguousarray(ready.x.T)

    def predictions(self) -> Iterator[Array]:
        """At each time, the class (labellings, rows) of each row that is tested."""
        progress = Progress("Time points", len(self.samples.times))
        for t in range(len(self.samples.times)):
            rows, predicted = self._rows(t), np.zeros_like(self.decoder.labellings)
            for train, test in self.decoder.splits:
                predicted[:, test] = self.decoder.classify(rows, train, rows[test])
            yield predicted
            progress(1)

    def generalization(self, times: Array) -> Array:
        """The accuracy (labellings, training times, test times)."""
        decoder, n = self.decoder, len(times)
        size = (
            4
            * n
            * (2 * len(decoder.rows) * self.samples.n_channels + 2 * n * len(decoder.labellings))
        )
        limits.check_bytes(size, f"Generalising over {n:,} times", "Raise step_s.")
        rows = np.array([self._rows(t) for t in times])
        weights, accuracy = decoder.row_weights(), np.zeros((len(decoder.labellings), n, n))
        progress = Progress("Classifiers", n * len(decoder.splits))
        for train, test in decoder.splits:
            tested = rows[:, test].reshape(-1, rows.shape[2])
            for t in range(n):
                predicted = decoder.classify(rows[t], train, tested).reshape(len(accuracy), n, -1)
                correct = predicted == decoder.labellings[:, None, test]
                accuracy[:, t] += np.matvec(correct, weights[:, test])
                progress(1)
        return accuracy.round(12)

    def chance(self, accuracy: Array, categories: Categories) -> Array:
        """From accuracies (labellings, ...). Any grouping of items that recur can be learnt."""
        if categories and not self.decoder.new_items:
            return accuracy[1:].mean(axis=0)
        return np.full(accuracy.shape[1:], 1 / len(self.decoder.classes))


def accuracy_course(
    patterns: PatternSource,
    categories: Categories,
    n_others: int,
    seed: int,
    window_s: float,
    *how: Any,
) -> dict[str, Any]:
    """The `accuracy` (1 + permutations, times), its `chance` level, and each class's `recall`.

    `how` are the folds, and what to hold out.
    """
    decoder = decoder_for(patterns, categories, n_others, seed, *how)
    over_time, weights = OverTime(patterns, decoder, window_s), decoder.row_weights()
    accuracy, recall, truth, n = [], [], decoder.labellings[0], len(decoder.classes)
    for predicted in over_time.predictions():
        correct = (predicted == decoder.labellings) * weights
        accuracy.append(correct.sum(axis=1).round(12))
        recall.append(n * np.bincount(truth, correct[0], n))
    found = {"times": over_time.samples.times, "accuracy": np.transpose(accuracy)}
    found |= {
        "chance": over_time.chance(found["accuracy"], categories),
        "recall": np.transpose(recall),
    }
    return found | {"classes": decoder.classes, "notes": over_time.notes}


def transfer_courses(
    patterns: PatternSource,
    across: str,
    categories: Categories,
    n_others: int,
    seed: int,
    window_s: float,
    folds: str,
    hold_out: str | None,
) -> dict[str, Any]:
    """The same under `courses`, from each level of a factor to each. Classes are relabelled."""
    decoders, courses, notes = (
        decoders_by_level(patterns, across, categories, hold_out, folds),
        [],
        [],
    )
    for train, decoder in decoders.items():
        over_time, truth, n = (
            OverTime(patterns, decoder, window_s),
            decoder.labellings[0],
            len(decoder.classes),
        )
        predicted = [own[0] for own in over_time.predictions()]
        orders = shuffles(n, n_others, stream(seed, "cross-decoding"))
        for test in decoders:
            scored = decoder.tested & (decoder.level == test)
            shares = (confusion(truth[scored], own[scored], n) for own in predicted)
            accuracy = np.transpose([own[np.arange(n), orders].mean(axis=1) for own in shares])
            chance = np.full(len(predicted), 1 / n)
            courses.append({"train": train, "test": test, "accuracy": accuracy, "chance": chance})
        notes += over_time.notes
    return {"times": over_time.samples.times, "courses": courses, "notes": distinct(notes)}


def generalization_matrix(
    patterns: PatternSource,
    categories: Categories,
    n_others: int,
    seed: int,
    window_s: float,
    step: tuple[float | None, int | None],
    *how: Any,
) -> dict[str, Any]:
    """The `values` (1 + permutations, training times, test times), and their `chance` level.

    `step` is as for `thinned`.
    """
    over_time = OverTime(
        patterns, decoder_for(patterns, categories, n_others, seed, *how), window_s
    )
    chosen = thinned(over_time.samples.times, *step)
    accuracy = over_time.generalization(chosen)
    found = {"times": over_time.samples.times[chosen], "values": accuracy[: n_others + 1]}
    return found | {"chance": over_time.chance(accuracy, categories), "notes": over_time.notes}
