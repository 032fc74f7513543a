"""Leave-one-run-out linear discriminant classification.

The covariance of all training patterns is shrunk and inverted without their labels. Taking the
classes' scatter back out is then a small solve, so a permutation costs no new inverse.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_core.arrays import Array, chunks
from rsa_core.errors import InputError, counted, listing
from rsa_core.geometry.channels import Channels, Preparation
from rsa_core.geometry.folds import group_means
from rsa_core.geometry.noise import Noise
from rsa_core.inference.permutation import p_permutation
from rsa_core.inference.reliability import run_numbers
from rsa_core.labels import as_labels, match, natural
from rsa_core.patterns import Patterns, PatternSource
from rsa_core.regions.neighbourhoods import Tile
from rsa_core.regions.routes import gather
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.whitening import Columns, SharedNoise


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
        self,
        patterns: PatternSource,
        categories: Mapping[str, str] | None,
        n_others: int,
        seed: int,
    ) -> None:
        super().__init__(patterns)
        conditions, item = np.unique(patterns.conditions, return_inverse=True)
        names = conditions.tolist()
        if categories is not None:
            labels, values = as_labels(categories), as_labels(categories.values())
            names = [values[i] for i in match(names, labels, "The table of categories")]
        run, of_row = run_numbers(patterns), np.array(names)[item]
        known = {name: len(set(run[of_row == name])) > 1 for name in set(names)}
        self.classes = sorted((name for name in known if known[name]), key=natural)
        if len(self.classes) < 2:
            raise InputError("Decoding needs two classes that are each in two runs or more.")
        lone = sorted(set(known) - set(self.classes), key=natural)
        note = f"Not decoded, as they are in one run only: {listing(lone, 50)}."
        self.notes = [note] * bool(lone)
        self.rows = np.flatnonzero(np.isin(of_row, self.classes))
        self.rows = self.rows[np.lexsort([item[self.rows], run[self.rows]])]
        self.run = np.unique(run[self.rows], return_inverse=True)[1]
        kept, self.item = np.unique(item[self.rows], return_inverse=True)
        self.conditions = conditions[kept].tolist()
        position = {name: i for i, name in enumerate(self.classes)}
        self.of_item = np.array([position[names[i]] for i in kept])
        truth, rng = self.of_item[self.item], np.random.default_rng([seed, 4])
        if categories is None:  # labels are exchangeable within a run
            others = truth[np.argsort(self.run + rng.random((n_others, len(truth))))]
        else:  # any grouping of items can be learnt from the items, so whole items change class
            others = rng.permuted(np.tile(self.of_item, (n_others, 1)), axis=1)[:, self.item]
        self.labellings = np.vstack([truth, others])
        self.tests = [self.run == own for own in range(self.run.max() + 1)]
        # A run's mean pattern is no cue where every run shows the same.
        self.alike = len({self.item[test].tobytes() for test in self.tests}) == 1

    def decode(self, patterns: PatternSource, region: Array) -> Decoded:
        usable, channels = self.load(patterns, region, np.float64)
        if not usable.any():
            raise InputError("No channel has data: each is zero or not finite in at least one run.")
        channels, truth = channels.select(usable), self.labellings[0]
        predicted, scores = self._classify(channels)
        accuracies, n = self._accuracies(predicted), len(self.classes)
        counts = np.bincount(truth * n + predicted[0], minlength=n * n).reshape(n, n)
        own = scores[np.arange(len(truth)), truth]
        columns = [predicted[0] == truth, (own - scores.mean(axis=1)) * n / (n - 1)]
        columns.append(scores[:, 1] - scores[:, 0] if n == 2 else np.full(len(truth), np.nan))
        means = group_means(np.column_stack(columns), self.item).T.tolist()
        items = {"condition": self.conditions, "class": [self.classes[i] for i in self.of_item]}
        items |= dict(zip(("accuracy", "score", "axis"), means, strict=True))
        empty = int((~usable).sum())
        notes = self.notes + [f"Left out {counted(empty, 'channel')} without data."] * bool(empty)
        tested = (
            float(accuracies[0]),
            float(accuracies[1:].mean()),
            float(p_permutation(accuracies)),
        )
        shares = counts / counts.sum(axis=1, keepdims=True)
        return Decoded(*tested, self.classes, shares, items, int(usable.sum()), notes)

    def in_tile(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        """The accuracies (regions, labellings) of a searchlight's tile."""
        sums, everywhere, n = Sliding(tile), slice(None), len(self.labellings)
        predicted = np.empty((len(tile.sizes), *self.labellings.shape), np.int32)
        for test, noise, x in self._folds(channels):
            shared, (weights, counts) = (
                SharedNoise(noise, "shrinkage", tile, sums),
                self._means(test),
            )
            means = x @ weights.reshape(-1, len(test)).T.astype(x.dtype)
            solved = shared.solve(everywhere, Columns.of(means), twice=True)
            solved, own = (
                a.reshape(*a.shape[:2], n, -1).swapaxes(1, 2)
                for a in (solved, gather(means, tile.members, tile.sizes))
            )
            held_out = gather(np.ascontiguousarray(x[:, test]), tile.members, tile.sizes)[:, None]
            scatter = shared.kept[:, None, None] * counts / noise.dof
            scores = _discriminants(own.mT @ solved, held_out.mT @ solved, scatter, counts)
            predicted[..., test] = scores.argmax(axis=-1)
        yield self._accuracies(predicted)

    def in_regions(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        """The same, for regions so large that their covariance must not be formed."""
        for members, size in zip(tile.members, tile.sizes, strict=True):
            yield self._accuracies(self._classify(channels.select(members[:size]))[0])[None]

    def _prepare(
        self, patterns: Patterns, dtype: type, keep_zeros: bool = False
    ) -> tuple[Array, Channels]:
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

    def _means(self, test: Array, which: slice = slice(None)) -> tuple[Array, Array]:
        """Weights (labellings, classes, rows) for the training means, and the classes' sizes."""
        members = (self.labellings[which, None] == np.arange(len(self.classes))[:, None]) & ~test
        counts = members.sum(axis=2)
        return members / np.maximum(counts, 1)[..., None], counts

    def _classify(self, channels: Channels) -> tuple[Array, Array]:
        """The predictions (labellings, rows), and the true labelling's scores (rows, classes)."""
        predicted = np.empty_like(self.labellings)
        scores = np.empty((len(self.rows), len(self.classes)))
        for test, noise, x in self._folds(channels):
            solved, kept = noise.solve("shrinkage", x, root=False)
            products = (x.T @ solved).astype(np.float32 if len(test) > 200 else float)
            for part in chunks(len(predicted), 2**21 // scores.size):
                weights, counts = self._means(test, part)
                weights = weights.astype(products.dtype)
                with_means = (weights.reshape(-1, len(test)) @ products).reshape(weights.shape)
                scatter = kept * counts / noise.dof
                own = _discriminants(
                    with_means @ weights.mT, with_means[..., test].mT, scatter, counts
                )
                predicted[part, test] = own.argmax(axis=-1)
                if not part.start:
                    scores[test] = own[0]
        return predicted, scores

    def _accuracies(self, predicted: Array) -> Array:
        n = len(self.classes)
        sizes = np.array([np.bincount(own, minlength=n)[own] for own in self.labellings])
        return np.sum((predicted == self.labellings) / sizes, axis=-1) / n


def _discriminants(means: Array, held_out: Array, scatter: Array, counts: Array) -> Array:
    """t′Σ⁻¹m − ½ m′Σ⁻¹m (..., rows, classes), with Σ the covariance within classes.

    `means` and `held_out` are products with the class means under the total covariance, which is Σ
    plus `scatter` times each mean's square.
    """
    lifted = np.linalg.inv(np.eye(means.shape[-1]) - scatter[..., None] * means)
    scores = held_out @ lifted - 0.5 * np.vecdot(means, lifted.mT)[..., None, :]
    return np.where(counts[..., None, :] > 0, scores, -np.inf)


def decode(
    patterns: Patterns,
    categories: Mapping[str, str] | None = None,
    n_permutations: int = 200,
    seed: int = 0,
) -> Decoded:
    """Classify each run's patterns from the other runs: by condition, or by its category."""
    if patterns.times is not None or n_permutations < 1:
        raise InputError("Decoding needs patterns without a time axis, and a permutation or more.")
    decoder = Decoder(patterns, categories, n_permutations, seed)
    return decoder.decode(patterns, np.arange(patterns.n_channels))
