"""Leave-one-run-out linear discriminant classification.

The covariance of all training patterns is shrunk and inverted without their labels. Taking the
classes' scatter back out is then a small solve, so a permutation costs no new inverse.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg

from rsa_core.base import (
    Array,
    InputError,
    as_labels,
    checked,
    chunks,
    codes,
    listing,
    match,
    natural,
    stream,
)
from rsa_core.geometry.channels import Channels, Preparation, note_empty
from rsa_core.geometry.copies import refuse_copies
from rsa_core.geometry.folds import fold_labels, group_means
from rsa_core.geometry.noise import Noise
from rsa_core.inference.permutation import p_permutation
from rsa_core.kernels.compiled import kernel
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.regions.neighbourhoods import Tile
from rsa_core.regions.routes import gather
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.whitening import Columns, SharedNoise

# These keep a searchlight's Σ positive definite in float32, even on data without noise.
SCATTER_LEFT, LEAST_RIDGE = 1e-4, 1e-3
Categories: TypeAlias = Mapping[str, str] | None  # of each condition; None decodes conditions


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
    """The folds and labellings of one design. The first labelling is the true one."""

    def __init__(
        self, patterns: PatternSource, categories: Categories, n_others: int, seed: int, folds: str
    ) -> None:
        super().__init__(patterns)
        conditions, item = np.unique(patterns.conditions, return_inverse=True)
        names = conditions.tolist()
        if categories is not None:
            labels, values = as_labels(categories), as_labels(categories.values())
            names = [values[i] for i in match(names, labels, "The table of categories")]
        fold, of_row = np.array(codes(fold_labels(patterns, folds))), np.array(names)[item]
        known = {name: len(set(fold[of_row == name])) > 1 for name in set(names)}
        self.classes = sorted((name for name in known if known[name]), key=natural)
        if len(self.classes) < 2:
            raise InputError(f"Decoding needs two classes that are each in two {folds} or more.")
        lone = sorted(set(known) - set(self.classes), key=natural)
        note = f"Not decoded, as they are in one {folds[:-1]} only: {listing(lone, 50)}."
        self.notes = [note] if lone else []
        self.rows = np.flatnonzero(np.isin(of_row, self.classes))
        run = self.run_of_row * (fold.max() + 1) + fold  # a run's rows that are held out together
        self.rows = self.rows[np.lexsort([item[self.rows], run[self.rows]])]
        self.run = np.unique(run[self.rows], return_inverse=True)[1]
        kept, self.item = np.unique(item[self.rows], return_inverse=True)
        self.conditions = conditions[kept].tolist()
        position = {name: i for i, name in enumerate(self.classes)}
        self.of_item = np.array([position[names[i]] for i in kept])
        truth, rng = self.of_item[self.item], stream(seed, "decoding")
        if categories is None:  # labels are exchangeable within a run
            others = truth[np.argsort(self.run + rng.random((n_others, len(truth))))]
        else:  # any grouping of items can be learnt from the items, so whole items change class
            others = rng.permuted(np.tile(self.of_item, (n_others, 1)), axis=1)[:, self.item]
        self.labellings = np.vstack([truth, others])
        self.tests = [fold[self.rows] == held_out for held_out in np.unique(fold[self.rows])]
        # A run's mean pattern is no cue where every run shows the same.
        self.alike = len({self.item[self.run == run].tobytes() for run in set(self.run)}) == 1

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
        accuracy, chance = float(accuracies[0]), float(accuracies[1:].mean())
        p = float(p_permutation(accuracies))
        shares = counts / counts.sum(axis=1, keepdims=True)
        return Decoded(accuracy, chance, p, self.classes, shares, items, int(usable.sum()), notes)

    def in_tile(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        """The accuracies (regions, labellings) of a searchlight's tile."""
        sums, n = Sliding(tile), len(self.labellings)
        predicted = np.empty((len(tile.sizes), *self.labellings.shape), np.int32)
        for test, noise, x in self._folds(channels):
            shared = SharedNoise(noise, "shrinkage", tile, sums)
            shared.ridge = np.maximum(shared.ridge, LEAST_RIDGE)
            means, counts = self._means(np.ascontiguousarray(x.T), test)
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
        values -= group_means(values, self.run)[self.run] if self.alike else values.mean(axis=0)
        return usable, Channels(values.T.astype(dtype, order="C"), np.ones((len(usable), 0)), [])

    def _folds(self, channels: Channels) -> Iterator[tuple[Array, Noise, Array]]:
        """Each held-out run, with all patterns standardised by the others."""
        for test in self.tests:
            x = channels.x - channels.x[:, ~test].mean(axis=1, keepdims=True)
            dof = int((~test).sum()) - 1
            deviation = np.sqrt(np.vecdot(x[:, ~test], x[:, ~test]) / dof)
            x /= np.where(deviation > 1e-6 * np.abs(x).max(axis=1), deviation, np.inf)[:, None]
            yield test, Noise(np.ascontiguousarray(x[:, ~test]), dof, slice(None)), x

    def _means(self, rows: Array, test: Array, which: slice = slice(None)) -> tuple[Array, Array]:
        """Training means (labellings, classes, columns) of some rows, and the classes' sizes."""
        return _class_means(rows, np.where(test, -1, self.labellings[which]), len(self.classes))

    def _classify(self, channels: Channels) -> tuple[Array, Array]:
        """The predictions (labellings, rows), and the true labelling's scores (rows, classes)."""
        predicted = np.empty_like(self.labellings)
        scores = np.empty((len(self.rows), len(self.classes)))
        for test, noise, x in self._folds(channels):
            solved, kept = noise.solve("shrinkage", x, root=False)
            share = kept / noise.dof
            if len(x) > len(test):  # the rows' products are the shorter description
                x, solved = np.eye(len(test)), x.T @ solved
            x, solved = (np.ascontiguousarray(a.T) for a in (x, solved))
            for part in chunks(len(predicted), 2**17 // (len(self.classes) * x.shape[1])):
                (means, counts), (dual, _) = (self._means(a, test, part) for a in (x, solved))
                test_scores = _discriminants(means @ dual.mT, x[test] @ dual.mT, share, counts)
                predicted[part, test] = _best(test_scores, counts)
                if not part.start:
                    scores[test] = test_scores[0]
        return predicted, scores

    def _accuracies(self, predicted: Array) -> Array:
        n = len(self.classes)
        sizes = np.array([np.bincount(labels, minlength=n)[labels] for labels in self.labellings])
        return (np.sum((predicted == self.labellings) / sizes, axis=-1) / n).round(12)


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
    return held_out @ lifted - 0.5 * np.einsum("...ij,...ji->...i", means, lifted)[..., None, :]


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
) -> Decoded:
    """Classify each run's patterns from the other runs: by condition, or by its category.

    With `folds` as "sessions" or "repetitions", those are held out instead.
    """
    if patterns.times is not None:
        raise InputError("Decoding needs patterns without a time axis. Pick a time.")
    decoder = Decoder(patterns, categories, n_permutations, seed, folds)
    refuse_copies(patterns)
    return decoder.decode(patterns, np.arange(patterns.n_channels))
