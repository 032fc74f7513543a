"""Leave-one-run-out linear discriminant classification.

The covariance of all training patterns is shrunk and inverted without their labels. Taking the
classes' scatter back out is then a small solve, so a permutation costs no new inverse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import linalg

from rsa_core.analyses.classes import Categories, Classes
from rsa_core.base import (
    Array,
    InputError,
    checked,
    chunks,
    codes,
    stream,
)
from rsa_core.base.options import holds_out_items
from rsa_core.geometry.channels import Channels, Preparation, note_empty
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.folds import group_means
from rsa_core.geometry.noise import LEAST_RIDGE, Noise
from rsa_core.inference.permutation import p_permutation
from rsa_core.kernels.compiled import kernel
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.regions.neighbourhoods import Tile
from rsa_core.regions.routes import gather
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.whitening import Columns, SharedNoise

SCATTER_LEFT = 1e-4  # keeps Σ positive definite in float32, even on data without noise
MOST_ITEM_FOLDS = 4


@dataclass(frozen=True)
class Decoded:
    """`accuracy` is the mean over classes, and `chance` its mean under permutation.

    `confusion` (true, predicted) holds shares. For each condition, `items` has its class, its
    accuracy, its `score` (its class's discriminant less the others' mean) and, of two classes, its
    `axis` (the second's discriminant less the first's).
    """

    accuracy: float
    chance: float
    p: float
    classes: list[str]
    confusion: Array
    items: dict[str, list[Any]]
    channels: int
    notes: list[str]


class Decoder(Preparation):
    """The splits and labellings of one design. The first labelling is the true one.

    `train_on` is a factor and one of its levels, which alone is trained on.
    """

    def __init__(
        self,
        patterns: PatternSource,
        categories: Categories,
        n_others: int,
        seed: int,
        folds: str,
        hold_out: str | None = None,
        train_on: tuple[str, str] | None = None,
    ) -> None:
        super().__init__(patterns)
        conditions, item = np.unique(patterns.conditions, return_inverse=True)
        classes = Classes(patterns, categories, folds, train_on[0] if train_on else None)
        self.classes, self.notes, self.rows = classes.usable, classes.notes, classes.rows
        fold, level = classes.fold, classes.level
        # A block is the rows of a run that are at one level, and are held out together.
        keys = np.column_stack([self.run_of_row, fold, codes(level.tolist())])
        block = np.unique(keys, axis=0, return_inverse=True)[1]
        self.rows = self.rows[np.lexsort([item[self.rows], block[self.rows]])]
        self.run, fold = np.unique(block[self.rows], return_inverse=True)[1], fold[self.rows]
        self.level = level[self.rows]
        kept, self.item = np.unique(item[self.rows], return_inverse=True)
        self.conditions = conditions[kept].tolist()
        position = {name: i for i, name in enumerate(self.classes)}
        self.of_item = np.zeros(len(kept), int)
        self.of_item[self.item] = [position[name] for name in classes.name[self.rows]]
        self.new_items = holds_out_items(np.bincount(self.of_item), categories, hold_out)
        item_fold = np.zeros(len(kept), int)
        if self.new_items:  # each class's items are dealt in turn
            n_folds = min(int(np.bincount(self.of_item).min()), MOST_ITEM_FOLDS)
            item_fold[np.argsort(self.of_item, kind="stable")] = np.arange(len(kept)) % n_folds

        truth, rng = self.of_item[self.item], stream(seed, "decoding")
        if categories is None:  # labels are exchangeable within a run
            others = truth[np.argsort(self.run + rng.random((n_others, len(truth))))]
        else:  # any grouping of items can be learnt from the items, so whole items change class
            regrouped = np.tile(self.of_item, (n_others, 1))
            for some in (item_fold == i for i in range(item_fold.max() + 1)):
                regrouped[:, some] = rng.permuted(regrouped[:, some], axis=1)
            others = regrouped[:, self.item]
        self.labellings = np.vstack([truth, others])

        trainable, item_fold = self.level == (train_on[1] if train_on else ""), item_fold[self.item]
        self.splits = []  # the rows to train on, and to test
        for held_out, items in product(np.unique(fold), np.unique(item_fold)):
            train = trainable & (fold != held_out) & ((item_fold != items) | (not self.new_items))
            test = (fold == held_out) & (item_fold == items)
            if test.any() and len(set(truth[train])) > 1:
                self.splits.append((train, test))
        if not self.splits:
            raise InputError(f"No two classes are left to train on once {folds} are held out.")
        self.tested = np.any([test for _, test in self.splits], axis=0)
        self.scored = self.tested & ~trainable if train_on else self.tested
        # A run's mean pattern is no cue where every run shows the same.
        self.alike = len({self.item[self.run == run].tobytes() for run in set(self.run)}) == 1

    def predict(self, patterns: PatternSource) -> tuple[Array, list[str]]:
        """The class of each of the `rows` that is `tested`, from all channels; and notes."""
        usable, channels = self.load(patterns, np.arange(patterns.n_channels), np.float64)
        notes = self.notes + note_empty(int(usable.sum()), int((~usable).sum()))
        return self._classify(channels.select(usable))[0][0], notes

    def decode(self, patterns: PatternSource, region: Array) -> Decoded:
        usable, channels = self.load(patterns, region, np.float64)
        notes = self.notes + note_empty(int(usable.sum()), int((~usable).sum()))
        channels, truth = channels.select(usable), self.labellings[0]
        predicted, scores = self._classify(channels)
        accuracies, n = self._accuracies(predicted), len(self.classes)
        counts = np.bincount(truth * n + predicted[0], minlength=n * n).reshape(n, n)
        true_score = scores[np.arange(len(truth)), truth]
        columns = [predicted[0] == truth, (true_score - scores.mean(axis=1)) * n / (n - 1)]
        columns.append(scores[:, 1] - scores[:, 0] if n == 2 else np.full(len(truth), np.nan))
        means = group_means(np.column_stack(columns), self.item).T.tolist()
        items = {"condition": self.conditions, "class": [self.classes[i] for i in self.of_item]}
        items |= dict(zip(("accuracy", "score", "axis"), means, strict=True))
        accuracy, chance = (
            float(accuracies[0]),
            1 / n if self.new_items else float(accuracies[1:].mean()),
        )
        p = float(p_permutation(accuracies))
        shares = counts / counts.sum(axis=1, keepdims=True)
        return Decoded(accuracy, chance, p, self.classes, shares, items, int(usable.sum()), notes)

    def classify(self, rows: Array, train: Array, tested: Array) -> Array:
        """The classes (labellings, n) of `tested` (n, channels), from the `train`ing ones of
        `rows`.

        The tested patterns may be those of other times.
        """
        x = rows[train]
        x -= (centre := x.mean(axis=0))
        dof = len(x) - 1
        deviation = np.sqrt(np.einsum("rc,rc->c", x, x) / dof)
        x *= (gain := 1 / np.where(deviation > 1e-6 * np.abs(centre), deviation, np.inf))
        means, counts = _class_means(
            x, np.ascontiguousarray(self.labellings[:, train]), len(self.classes)
        )
        noise = Noise(x.T, dof, slice(None))
        solved, kept = noise.solve("shrinkage", means.reshape(-1, x.shape[1]).T, False)
        solved, predicted = solved.T.reshape(means.shape), []
        for part in chunks(len(means), 2**20 // (len(self.classes) * len(tested))):
            weights = (solved[part] * gain).astype(x.dtype)
            products = (weights.reshape(-1, len(gain)) @ tested.T).reshape(*weights.shape[:2], -1)
            products -= np.matvec(weights, centre)[..., None]
            share = np.asarray(kept * (1 - SCATTER_LEFT) / dof)
            scores = _discriminants(
                means[part] @ solved[part].mT.astype(float), products.mT, share, counts[part]
            )
            predicted.append(_best(scores, counts[part]))
        return np.concatenate(predicted)

    def row_weights(self) -> Array:
        """What each row (labellings, rows) adds to the accuracy if it is right."""
        n, scored = len(self.classes), self.labellings[:, self.scored]
        weights = np.zeros(self.labellings.shape)
        weights[:, self.scored] = [1 / (n * np.bincount(own, minlength=n)[own]) for own in scored]
        return weights

    def in_tile(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        """The accuracies (regions, labellings) of a searchlight's tile."""
        sums, n = Sliding(tile), len(self.labellings)
        predicted = np.zeros((len(tile.sizes), *self.labellings.shape), np.int32)
        for train, test, noise, x in self._folds(channels):
            shared = SharedNoise(noise, "shrinkage", tile, sums)
            shared.ridge = np.maximum(shared.ridge, LEAST_RIDGE)
            means, counts = self._means(np.ascontiguousarray(x.T), train)
            means = np.ascontiguousarray(means.reshape(-1, len(x)).T)
            share = (1 - SCATTER_LEFT) / noise.dof
            if n == 1:  # the classes' scatter can leave the tile's covariance at once
                shared.covariance -= means * (share * counts) @ means.T
            solved = shared.solve(slice(None), Columns.of(means), twice=True)
            centroids = gather(means, tile.members, tile.sizes)
            shape = *solved.shape[:2], n, -1  # regions, channels, labellings, classes
            solved, centroids = (a.reshape(shape).swapaxes(1, 2) for a in (solved, centroids))
            held_out = gather(np.ascontiguousarray(x[:, test]), tile.members, tile.sizes)
            scores = held_out[:, None].mT @ solved
            if n == 1:
                scores -= 0.5 * np.einsum("rlck,rlck->rlk", centroids, solved)[:, :, None]
            else:
                shares = share * shared.kept[:, None, None]
                scores = _discriminants(centroids.mT @ solved, scores, shares, counts)
            predicted[..., test] = _best(scores, counts)
        yield self._accuracies(predicted)

    def in_regions(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        """The same, for regions so large that their covariance must not be formed."""
        for members, size in zip(tile.members, tile.sizes, strict=True):
            yield self._accuracies(self._classify(channels.select(members[:size]))[0])[None]

    def _prepare(self, patterns: Patterns, dtype: type, keep_zeros: bool) -> tuple[Array, Channels]:
        usable, values = self._finite(patterns, keep_zeros)
        values = values[self.rows]
        block = self.run if self.alike else np.array(codes(self.level.tolist()))
        for rows in (block == i for i in range(block.max() + 1)):
            values[rows] -= values[rows].mean(axis=0)
        return usable, Channels(values.T.astype(dtype, order="C"), np.ones((len(usable), 0)), [])

    def _folds(self, channels: Channels) -> Iterator[tuple[Array, Array, Noise, Array]]:
        """Each split, with all patterns standardised by those to train on."""
        for train, test in self.splits:
            x = channels.x - channels.x[:, train].mean(axis=1, keepdims=True)
            dof = int(train.sum()) - 1
            deviation = np.sqrt(np.vecdot(x[:, train], x[:, train]) / dof)
            x /= np.where(deviation > 1e-6 * np.abs(x).max(axis=1), deviation, np.inf)[:, None]
            yield train, test, Noise(np.ascontiguousarray(x[:, train]), dof, slice(None)), x

    def _means(self, rows: Array, train: Array, which: slice = slice(None)) -> tuple[Array, Array]:
        """Training means (labellings, classes, columns) of some rows, and the classes' sizes."""
        return _class_means(rows, np.where(train, self.labellings[which], -1), len(self.classes))

    def _classify(self, channels: Channels) -> tuple[Array, Array]:
        """The predictions (labellings, rows), and the true labelling's scores (rows, classes)."""
        predicted = np.zeros_like(self.labellings)
        scores = np.zeros((len(self.rows), len(self.classes)))
        for train, test, noise, x in self._folds(channels):
            solved, kept = noise.solve("shrinkage", x, root=False)
            share = kept / noise.dof
            if len(x) > len(test):  # the rows' products are the shorter description
                x, solved = np.eye(len(test)), x.T @ solved
            x, solved = (np.ascontiguousarray(a.T) for a in (x, solved))
            for part in chunks(len(predicted), 2**17 // (len(self.classes) * x.shape[1])):
                (means, counts), (dual, _) = (self._means(a, train, part) for a in (x, solved))
                test_scores = _discriminants(means @ dual.mT, x[test] @ dual.mT, share, counts)
                predicted[part, test] = _best(test_scores, counts)
                if not part.start:
                    scores[test] = test_scores[0]
        return predicted, scores

    def _accuracies(self, predicted: Array) -> Array:
        return np.sum((predicted == self.labellings) * self.row_weights(), axis=-1).round(12)


@kernel
def _class_means(rows: Array, labellings: Array, n_classes: int) -> tuple[Array, Array]:
    means = np.zeros((len(labellings), n_classes, rows.shape[1]), rows.dtype)
    counts = np.zeros((len(labellings), n_classes), rows.dtype)
    for i, labels in enumerate(labellings):
        for label in labels[labels >= 0]:
            counts[i, label] += 1
        for row, label in enumerate(labels):
            if label >= 0:
                out, share = means[i, label], np.float32(1) / counts[i, label]
                for column in range(len(out)):
                    out[column] += share * rows[row, column]
    return means, counts


def _discriminants(means: Array, held_out: Array, share: Array, counts: Array) -> Array:
    """t′Σ⁻¹m − ½ m′Σ⁻¹m (..., rows, classes), with Σ the covariance within classes.

    `means` and `held_out` are products with the class means under the total covariance, which is Σ
    plus `share` × `counts` times each mean's square.
    """
    root = np.sqrt(np.maximum(counts, 1))[..., None]
    rest = means * (-share[..., None] * root * root.mT).astype(means.dtype)
    rest += np.eye(means.shape[-1], dtype=means.dtype)
    lifted = linalg.inv(rest, check_finite=False, assume_a="pos") * (root / root.mT)
    scores = held_out @ lifted.astype(held_out.dtype, copy=False)
    scores -= 0.5 * np.einsum("...ij,...ji->...i", means, lifted)[..., None, :]
    return scores


def _best(scores: Array, counts: Array) -> Array:
    """A class that the training runs lack is never chosen."""
    return np.where(counts[..., None, :] > 0, scores, -np.inf).argmax(axis=-1)


@checked
def decode(
    patterns: Patterns,
    categories: Categories = None,
    n_permutations: int = 200,
    seed: int = 0,
    folds: str = "runs",
    hold_out: str | None = None,
) -> Decoded:
    """Classify each run's patterns from the other runs: by condition, or by its category.

    With `folds` as "sessions" or "repetitions", those are held out instead. Categories are decoded
    on new items if `hold_out` is "conditions", which is the default where each has three or more.
    With "runs" the items recur in training, and chance is higher than one in the classes' number.
    """
    if patterns.times is not None:
        raise InputError("These patterns have a time axis. Use decode_over_time, or pick a time.")
    decoder = Decoder(patterns, categories, n_permutations, seed, folds, hold_out)
    refuse_copies(patterns)
    return decoder.decode(patterns, np.arange(patterns.n_channels))
