"""Patterns from MNE's epochs."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, check_choice, checked, counted, limits, listing
from rsa_core.io.epoch_files import (
    EVENT,
    NO_VALUE,
    Recording,
    blocks_of_repetitions,
    equalise_types,
)
from rsa_core.patterns import Patterns


@checked
def read_epochs(
    epochs: Any,
    condition: Sequence[str] = (EVENT,),
    picks: Sequence[str] = (),
    factors: Sequence[str] = (),
) -> Patterns:
    """Patterns over time, of the good data channels of MNE's epochs.

    The runs are those of the metadata "run". Without it, they are up to 10 consecutive blocks of
    each condition's repetitions. Several sensor types are scaled to the same noise.

    Parameters
    ----------
    epochs : mne.Epochs or path
    condition : str or list of str
        Columns of the metadata, whose values are joined. "event" is the event's name, and "tag1",
        "tag2" and so on are the parts of a name such as face/left.
    picks : list of str
        Channel types or names. By default, all.
    factors : list of str
        Further columns to keep.

    Returns
    -------
    Patterns
        In fT, fT/cm or µV, if the channels are of one type.
    """
    recording = Recording(Path(epochs) if isinstance(epochs, str | PathLike) else epochs)
    types = recording.types
    for pick in picks:
        check_choice("channel or type", pick, [*set(types.values()), *types, *recording.bad])
    channels = [name for name in types if not picks or name in picks or types[name] in picks]
    labels = np.array(recording.conditions(condition or [EVENT]))
    if not (channels and len(rows := np.flatnonzero(labels != NO_VALUE))):
        raise InputError(
            f"{recording.name}: no good channel is picked, or no epoch has a condition."
        )
    levels = {name: np.array(recording.column(name))[rows] for name in factors}
    if recording.has("run"):
        runs = np.array(recording.column("run"))[rows].tolist()
    else:
        runs = blocks_of_repetitions(list(zip(labels[rows], *levels.values(), strict=True)))
    shape = len(rows), len(recording.times), len(channels)
    limits.check_bytes(4 * int(np.prod(shape)), recording.name, "Decimate or crop the epochs.")
    values = np.empty(shape, np.float32)
    recording.read(rows, channels, recording.times, values, np.arange(len(rows)))
    notes = equalise_types(values, [types[name] for name in channels])
    if recording.bad:
        notes.append(
            f"Left out {counted(len(recording.bad), 'bad channel')}: {listing(recording.bad)}."
        )
    if lacking := len(labels) - len(rows):
        notes.append(f"Left out {counted(lacking, 'epoch')} without a condition.")
    return Patterns(
        values.mT, labels[rows], runs, notes=notes, times=recording.times, factors=levels
    )
