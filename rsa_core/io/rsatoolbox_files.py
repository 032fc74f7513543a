"""The HDF5 files in which rsatoolbox saves RDMs."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rsa_core.base import InputError, as_labels, find, limits, listing, located, repeated
from rsa_core.io.array_files import own_labels
from rsa_core.io.files import atomic, reading
from rsa_core.rdms import RDMs

CONDITION_KEYS = ("conds", "condition", "conditions", "cond", "stim", "stimulus", "label", "name")
NAME_KEYS = ("name", "subj", "subject")


def read_hdf5(path: Path, order: list[str] | None) -> RDMs:
    """Labels come from the descriptors, and all of those are kept in `info`."""
    with reading(path, "rsatoolbox's RDMs", KeyError), h5py.File(path) as file:
        limits.check_bytes(8 * file["dissimilarities"].size, path, "Split it.")
        n_conditions = int(np.sqrt(2 * file["dissimilarities"].shape[-1])) + 1
        limits.check(
            n_conditions, limits.CONDITIONS, f"{path} has {{}} conditions", "Leave some out."
        )
        values = np.atleast_2d(file["dissimilarities"][()])
        groups = "pattern_descriptors", "rdm_descriptors"
        info: dict[str, Any] = {key: _descriptors(file[key]) for key in groups}
        info["measure"] = str(file.attrs.get("dissimilarity_measure", ""))
    descriptors = info["pattern_descriptors"]
    named = {key: labels for key, labels in descriptors.items() if not repeated(labels)}
    keys = [key for key in CONDITION_KEYS if key in named][:1] or list(named)
    if order:  # it tells which descriptor is meant
        keys = [
            key for key in (*keys, *named) if find(order, named[key]).count(None) < len(order)
        ] or keys
    if order is None and len(keys) != 1:
        raise InputError(
            f"{path} has no one pattern descriptor that names each condition (it has "
            f'{listing(descriptors) or "none"}). Call it "conds", or give "order".'
        )
    conditions = own_labels(path, named[keys[0]], order) if keys else order or []
    about = info["rdm_descriptors"]
    names = next((about[key] for key in NAME_KEYS if key in about), None)
    with located(path):
        return RDMs(values, conditions, names, info)


def write_hdf5(rdms: RDMs, path: Path) -> None:
    measure = rdms.info.get("estimator", rdms.info.get("measure", ""))
    descriptors = [("pattern", "conds", rdms.conditions), ("rdm", "name", rdms.names)]
    with atomic(path) as temporary, h5py.File(temporary, "w", track_order=True) as file:
        file["dissimilarities"] = rdms.values
        file.attrs["dissimilarity_measure"] = measure
        file.create_group("descriptors")
        for kind, key, labels in descriptors:
            group = file.create_group(f"{kind}_descriptors", track_order=True)
            group["index"] = np.arange(len(labels))
            group.attrs[key] = labels  # rsatoolbox reads text beyond ASCII only from attributes


def _descriptors(group: Any) -> dict[str, list[str]]:
    found = dict(group.attrs)
    for key, item in group.items():
        if isinstance(item, h5py.Group):  # a list, with an entry for each position
            entries = _descriptors(item)
            found[key] = [" ".join(entries[i]) for i in sorted(entries, key=int)]
        elif key != "index" and item.shape is not None:
            found[key] = item[()]
    return {key: as_labels(map(_text, np.atleast_1d(values))) for key, values in found.items()}


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
