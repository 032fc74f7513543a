"""RDMs, packed for the report's explorer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps

from rsa_core.base import Array
from rsa_core.figures.rdms import MOST_CONDITIONS, Categories, arranged
from rsa_core.io.packing import packed_numbers
from rsa_core.rdms import RDMs

STEPS = 30_000  # from an RDM's least value to its greatest
MOST_VALUES = 2_000_000  # about 5 MB of the page
Stack = tuple[str, str, RDMs]  # a region, a time or "", and the subjects' RDMs there


def explorer_data(stacks: Iterable[Stack], n_stacks: int, categories: Categories) -> dict[str, Any]:
    """Single subjects are included if all fit. Otherwise, so are as many of the means as do."""
    found, n_values, lacking = list[dict[str, Any]](), 0, {}
    for region, time, group in stacks:
        known = categories and all(condition in categories for condition in group.conditions)
        mean, _ = arranged(group, categories if known else None)
        if (n_values := n_values + mean.values.size) > MOST_VALUES:
            lacking[f"the RDMs after the first {len(found)}"] = True
            break
        values, names = mean.values, ["Mean" if len(group) > 1 else f"sub-{group.names[0]}"]
        if len(group) > 1 and n_stacks * (len(group) + 1) * mean.values.size > MOST_VALUES:
            lacking["single subjects"] = True
        elif len(group) > 1:
            values = np.vstack([values, group.reindex(mean.conditions).values])
            names += [f"sub-{name}" for name in group.names]
        if len(group.conditions) > MOST_CONDITIONS:
            lacking["some conditions"] = True
        about = {"region": region, "time": time, "names": names, "conditions": mean.conditions}
        found.append(about | _levels(values))
    note = f"For its size, the page lacks {' and '.join(lacking)}. The output folder has all."
    colours = colormaps["viridis"](np.linspace(0, 1, 101), bytes=True)[:, :3].tolist()
    return {"stacks": found, "steps": STEPS, "colours": colours, "note": note if lacking else ""}


def _levels(values: Array) -> dict[str, Any]:
    """Each RDM's range, and its values as steps in that. A missing value is −1."""
    low, high = (np.nan_to_num(end.reduce(values, 1, keepdims=True)) for end in (np.fmin, np.fmax))
    levels = np.rint(STEPS * (values - low) / np.where(high > low, high - low, 1))
    packed = packed_numbers(np.nan_to_num(levels, nan=-1), "<i2")
    return {"ranges": np.hstack([low, high]).tolist(), "packed": packed}
