"""A group's maps, from its subjects' maps in one space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rsa_core.base import Array
from rsa_core.inference.signflips import MapTest, sign_flip_test
from rsa_core.regions.adjacency import places, touching
from rsa_core.regions.brains import Brain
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
    rows = [
        np.append(v, np.nan)[mask.numbered().sampled(first, -1)[covered]] for mask, v in subjects
    ]
    return first.holding(covered), np.array(rows)


def group_test(
    subjects: Sequence[tuple[Brain, Array]],
    meshes: Mapping[str, Mesh],
    tester: Any = sign_flip_test,
    **options: Any,
) -> GroupMap:
    """Test the subjects' effects, each at its own mask, with the options of the `tester`."""
    mask, effects = on_first_grid(subjects)
    test = tester(effects, touching(mask, meshes), **options)
    values = {"effect": test.effect, "t": test.t, "logpfwe": np.log10(1 / test.p), "n": test.n}
    values["tfce"] = test.enhanced
    maps = {name: mask.spread(data.astype(np.float32)) for name, data in values.items()}
    peaks = pd.DataFrame(places(mask, meshes, test.peaks) | peak_columns(test))
    return GroupMap(maps, peaks, test.info, test.notes)
