"""A group's maps, from its subjects' maps in one space."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array
from rsa_core.inference.chance import Relabelled
from rsa_core.inference.signflips import MapTest, sign_flip_test
from rsa_core.regions.brains import VOLUME, Brain
from rsa_core.regions.meshes import Mesh


@dataclass(frozen=True)
class GroupMap:
    """`maps` has the mean `effect`, `t`, `tfce`, `logpfwe` (−log10 p) and `n` subjects."""

    maps: dict[str, Any]
    peaks: pd.DataFrame
    info: dict[str, Any]
    notes: list[str]


def peak_columns(test: MapTest) -> dict[str, Array]:
    columns = {"effect": test.effect, "t": test.t, "p_fwe": test.p, "n": test.n}
    return {name: values[test.peaks] for name, values in columns.items()} | {"size": test.sizes}


def on_first_grid(subjects: Sequence[tuple[Brain, Array]]) -> tuple[Brain, Array]:
    """From each subject's mask and values at it: the sites of any, and values (S, sites) there."""
    first = subjects[0][0]
    covered = np.zeros(len(first.data), bool)
    for mask, _ in subjects:
        covered |= mask.sampled(first).astype(bool)
    sites = first.holding(covered)
    return sites, np.array([np.append(v, np.nan)[_rows(mask, sites)] for mask, v in subjects])


def _rows(mask: Brain, sites: Brain) -> Array:
    """For each of `sites`, its channel in a subject's mask, or −1."""
    return mask.numbered().sampled(sites, -1)[sites.data]


def pooled(subjects: Iterable[tuple[Brain, Array]], sites: Brain, known: Array) -> Relabelled:
    """From each subject's mask and scores (channels, relabellings), one subject at a time.

    `known` (S, sites) says where each has data.
    """
    effects, n = np.full(known.shape, np.nan, np.float32), known.sum(axis=0, dtype=np.float32)
    sums = squares = np.zeros((), np.float32)
    for i, (mask, scores) in enumerate(subjects):
        scores = scores[_rows(mask, sites)]
        scores[~known[i]] = 0
        effects[i, known[i]] = scores[known[i], 0]
        sums = np.add(sums, scores, out=sums if i else None)
        squares = np.add(squares, np.square(scores, out=scores), out=squares if i else None)
    means = np.ascontiguousarray(sums.T) / np.maximum(n, 1)
    return Relabelled(effects, means, (squares.T - n * means**2) / np.maximum(n - 1, 1))


def group_test(
    subjects: Sequence[tuple[Brain, Array]],
    meshes: Mapping[str, Mesh],
    tester: Any = sign_flip_test,
    relabelled: Iterable[tuple[Brain, Array]] | None = None,
    **options: Any,
) -> GroupMap:
    """Test the subjects' effects, each at its own mask, with the options of the `tester`.

    `relabelled` has the subjects' scores for `pooled`.
    """
    mask, effects = on_first_grid(subjects)
    if relabelled is not None:
        options["relabelled"] = pooled(relabelled, mask, np.isfinite(effects))
    on_surface = [np.full(np.count_nonzero(p.data), name != VOLUME) for name, p in mask.parts()]
    test = tester(effects, touching(mask, meshes), on_surface=np.concatenate(on_surface), **options)
    values = {"effect": test.effect, "t": test.t, "logpfwe": np.log10(1 / test.p), "n": test.n}
    values["tfce"] = test.enhanced
    maps = {name: mask.spread(data.astype(np.float32)) for name, data in values.items()}
    peaks = pd.DataFrame(places(mask, meshes, test.peaks) | peak_columns(test))
    return GroupMap(maps, peaks, test.info, test.notes)


def touching(mask: Brain, meshes: Mapping[str, Mesh]) -> Array:
    """Pairs (n, 2) of a mask's channels: voxels that share a face, and vertices an edge."""
    pairs = []
    for name, part in mask.numbered().parts():
        if name != VOLUME:
            pairs.append(part.data.ravel()[meshes[name].edges()])
            continue
        for axis in range(3):
            numbers = np.moveaxis(part.data, axis, 0)
            pairs.append(np.column_stack([numbers[:-1].ravel(), numbers[1:].ravel()]))
    return np.concatenate([some[(some >= 0).all(axis=1)] for some in pairs])


def places(mask: Brain, meshes: Mapping[str, Mesh], channels: Array) -> dict[str, Array]:
    """The part, the vertex (or NaN) and the millimetres of some of a mask's channels."""
    names, vertices, points = [], [], []
    for name, part in mask.parts():
        sites = np.argwhere(part.data)
        names.append(np.full(len(sites), name))
        if name == VOLUME:
            vertices.append(np.full(len(sites), np.nan))
            points.append(sites @ part.affine[:3, :3].T + part.affine[:3, 3])
        else:
            vertices.append(sites[:, 0].astype(object))
            points.append(meshes[name].points[sites[:, 0]])
    part_of, vertex, xyz = (np.concatenate(a)[channels] for a in (names, vertices, points))
    return {"part": part_of, "vertex": vertex} | dict(zip("xyz", xyz.round(2).T, strict=True))
