"""Simulated epochs, as MNE's."""

import numpy as np
import pandas as pd


def make_epochs(values, conditions, types="eeg", start_s=-0.1, rate=100, bads=(), **metadata):
    """Sensors named s00, s01 and so on lie 20 mm apart, in rows of four."""
    import mne

    names = [f"s{i:02}" for i in range(values.shape[1])]
    info, codes = mne.create_info(names, rate, types), dict.fromkeys(conditions)
    for i, channel in enumerate(info["chs"]):
        channel["loc"][:3] = 0.02 * (i % 4) - 0.03, 0.02 * (i // 4) - 0.03, 0.05
    info["bads"], codes = list(bads), {name: i for i, name in enumerate(codes, 1)}
    events = [[1000 * (i + 1), 0, codes[name]] for i, name in enumerate(conditions)]
    table = pd.DataFrame(metadata) if metadata else None
    return mne.EpochsArray(
        values, info, np.array(events), start_s, codes, metadata=table, verbose="error"
    )
