"""All subjects' RDMs and their halves, to a table of their quality."""

from pathlib import Path

import numpy as np
import pandas as pd

from rsa_core.base import natural
from rsa_core.inference.reliability import agreement, correlation
from rsa_core.io.rdm_files import read_rdms
from rsa_core.rdms import RDMs


def quality_table(regions: dict[str, RDMs], halves: dict[str, Path]) -> pd.DataFrame:
    reliable, rows = {}, []
    for subject, path in halves.items():
        stack = read_rdms(path)
        for i, key in enumerate(stack.info["regions"]):
            reliable[subject, *key] = correlation(*stack.values[2 * i : 2 * i + 2])
    for roi, group in regions.items():
        entry, region = group.info["entry"], group.info["region"]
        for subject, r in zip(group.names, agreement(group), strict=True):
            row = {"subject": subject, "roi": roi}
            for key in ("channels", "channels_left_out"):
                count = group.info["subjects"][subject].get(key, np.nan)
                row[key] = count[region] if isinstance(count, dict) else count
            reliability = reliable.get((subject, entry, region), np.nan)
            rows.append(row | {"reliability": reliability, "agreement": r})
    return pd.DataFrame(sorted(rows, key=lambda row: natural(row["subject"])))
