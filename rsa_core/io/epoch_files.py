"""MNE's epochs: their labels and channels at once, and their values a part at a time."""

from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, as_labels, chunks, distinct, find, listing
from rsa_core.io.files import reading

NEEDS_MNE = 'Epochs need MNE. Install rsaflow with the extra: pip install ".[meeg]"'
EVENT, NO_VALUE = "event", "n/a"
MOST_BLOCKS = 10
VALUES_AT_ONCE = 2**23
UNITS = {"mag": 1e15, "grad": 1e13, "eeg": 1e6, "ecog": 1e6, "seeg": 1e6}  # to fT, fT/cm and µV


class Recording:
    """One file of epochs, or an `Epochs` object.

    Attributes
    ----------
    times : array
    types, positions : dict
        Of each good data channel, by name. Positions are in millimetres, and NaN if unknown.
    bad : list of str
        The data channels that are marked so. `all_types` has theirs too.
    """

    def __init__(self, source: Any) -> None:
        try:
            import mne
        except ImportError:
            raise InputError(NEEDS_MNE) from None
        self.name = str(source) if isinstance(source, Path) else "The epochs"
        if isinstance(source, Path):
            with reading(source, "MNE's epochs", AttributeError, RuntimeError, TypeError):
                source = mne.read_epochs(source, preload=False, verbose="error")
        if not isinstance(source, mne.BaseEpochs):
            raise InputError(f"Give MNE's Epochs or their file, not a {type(source).__name__}.")
        self.epochs, self.times = source.drop_bad(verbose="error"), np.asarray(source.times)
        info, kinds = source.info, source.get_channel_types()
        of_brain = mne.channel_indices_by_type(info, "data" if _has_data(source) else "all")
        data = sorted(i for some in of_brain.values() for i in some)
        self.all_types = {source.ch_names[i]: kinds[i] for i in data}
        self.bad = [name for i in data if (name := source.ch_names[i]) in info["bads"]]
        good = {name: i for i in data if (name := source.ch_names[i]) not in info["bads"]}
        self.types = {name: kinds[i] for name, i in good.items()}
        places = {name: info["chs"][i]["loc"][:3] for name, i in good.items()}
        self.positions = {
            name: 1e3 * xyz if xyz.any() else np.nan * xyz for name, xyz in places.items()
        }
        self.shape = len(source), len(good), len(self.times)
        if not (len(source) and good):
            raise InputError(f"{self.name} has no epoch, or no good channel. Leave it out.")

    def columns(self) -> dict[str, list[Any]]:
        """The metadata; each epoch's "event"; and of events such as face/left, "tag1", "tag2"..."""
        names = {code: name for name, code in self.epochs.event_id.items()}
        events = [names[code] for code in self.epochs.events[:, 2]]
        columns: dict[str, list[Any]] = {EVENT: events}
        tags = [[*event.split("/"), None] for event in events]
        for i in range(max(map(len, tags)) - 1 if any("/" in event for event in events) else 0):
            columns[f"tag{i + 1}"] = [own[min(i, len(own) - 1)] for own in tags]
        if (metadata := self.epochs.metadata) is not None:
            known = metadata.astype(object).where(metadata.notna(), None)
            columns |= {str(name): cells.tolist() for name, cells in known.items()}
        return columns

    def has(self, name: str) -> bool:
        return find([name], list(self.columns())) != [None]

    def column(self, name: str) -> list[str]:
        """As labels, with "n/a" for a missing value."""
        columns = self.columns()
        if (i := find([name], list(columns))[0]) is None:
            raise InputError(
                f'{self.name} has no metadata "{name}". It has {listing(columns, 20)}. Name one of '
                "those, or add the column to the epochs' metadata."
            )
        cells = list(columns.values())[i]
        whole = (int(x) if isinstance(x, float) and x.is_integer() else x for x in cells)
        return [label or NO_VALUE for label in as_labels("" if x is None else x for x in whole)]

    def conditions(self, columns: Sequence[str]) -> list[str]:
        """The values of some columns, joined; "n/a" if any is missing."""
        rows = zip(*map(self.column, columns), strict=True)
        return [NO_VALUE if NO_VALUE in row else "_".join(row) for row in rows]

    def read(
        self, epochs: Array, channels: Sequence[str], times: Array, out: Array, rows: Array
    ) -> None:
        """Fill some rows of `out` (rows, times, channels), in each type's customary unit."""
        picks = list(map(self.epochs.ch_names.index, channels))
        first = int(np.abs(self.times - times[0]).argmin())
        units = np.array([UNITS.get(self.types[name], 1) for name in channels])
        order = np.argsort(epochs)
        for part in chunks(len(epochs), VALUES_AT_ONCE // (len(picks) * len(self.times))):
            with reading(Path(self.name), "MNE's epochs", RuntimeError):
                values = self.epochs.get_data(picks, epochs[order[part]], verbose="error")
            out[rows[order[part]]] = values[:, :, first : first + len(times)].mT * units


def _has_data(epochs: Any) -> bool:
    """Source time courses are often saved as channels of the type "misc"."""
    return bool(set(epochs.get_channel_types()) - {"misc"})


def shared_times(recordings: Sequence[Recording]) -> tuple[Array, list[str]]:
    """The times that all have, and a note if some had more. Their samples must coincide."""
    first = recordings[0]
    step = 1 / first.epochs.info["sfreq"]
    for other in recordings:
        offsets = (other.times - first.times[0]) / step
        if np.abs(offsets - round(offsets[0]) - np.arange(len(offsets))).max() > 0.01:
            raise InputError(
                f"The times of {other.name} ({_sampling(other)}) are not those of {first.name} "
                f"({_sampling(first)}). Resample the epochs alike, or leave some out."
            )
    start, end = max(r.times[0] for r in recordings), min(r.times[-1] for r in recordings)
    times = first.times[(first.times > start - step / 2) & (first.times < end + step / 2)]
    if not len(times):
        raise InputError("The epochs have no time in common. Cut them alike.")
    longer = [r.name for r in recordings if len(r.times) > len(times)]
    note = f"Left out the times outside {start:g} to {end:g} s, which some files lack."
    return times, [note] if longer else []


def _sampling(recording: Recording) -> str:
    return f"from {recording.times[0]:g} s at {recording.epochs.info['sfreq']:g} Hz"


def blocks_of_repetitions(cells: Sequence[Hashable], n_blocks: int | None = None) -> list[str]:
    """For trials in order, a label that takes the place of a run: which of some consecutive blocks
    of its cell's repetitions each is in. Neighbouring trials share noise, and so stay together."""
    totals, seen = Counter(cells), Counter[Hashable]()
    n_blocks = n_blocks or min(MOST_BLOCKS, int(np.median(list(totals.values()))))
    labels = []
    for cell in cells:
        labels.append(str(1 + int((seen[cell] + 0.5) * n_blocks / totals[cell])))
        seen[cell] += 1
    return labels


def equalise_types(values: Array, types: Sequence[str]) -> list[str]:
    """Give each of several sensor types in (rows, times, channels) a mean noise variance of 1.

    Otherwise their units would weigh them in any distance that is not normalised by the noise.
    """
    if len(kinds := distinct(types)) == 1:
        return []
    variances = np.nanmean(values[:, :: values.shape[1] // 20 + 1].var(axis=0, dtype=float), axis=0)
    scales = {kind: np.sqrt(np.nanmean(variances[np.equal(types, kind)])) or 1 for kind in kinds}
    values /= np.array([scales[kind] for kind in types], values.dtype)
    return [f"The sensor types {listing(kinds)} were scaled to the same variance across trials."]
