"""One subject's epochs, to the patterns of each region."""

from functools import cache

import numpy as np

from rsa_core.base import limits
from rsa_core.io.epoch_files import Recording, equalise_types
from rsa_core.patterns import Patterns
from rsaflow.calls import Workspace
from rsaflow.steps.sheets import refuse_copied_rows
from rsaflow.store.pattern_store import write_patterns
from rsaflow.study.sheets import PatternRow


def gather(
    job: Workspace,
    rows: list[PatternRow],
    regions: dict[str, list[str]],
    times: list[float],
    may_repeat: bool,
) -> None:
    """`regions` have their channels, by the name of the file to write."""
    recording, paths = cache(Recording), [row.paths[0] for row in rows]
    seconds, indices = np.array(times), np.array([row.index for row in rows])
    factors = {name: [dict(row.factors)[name] for row in rows] for name, _ in rows[0].factors}
    conditions, runs, sessions = zip(*((r.condition, r.run, r.session) for r in rows), strict=True)
    for name, channels in regions.items():
        shape = len(rows), len(times), len(channels)
        limits.check_bytes(4 * int(np.prod(shape)), paths[0], "Decimate or crop the epochs.")
        values = np.empty(shape, np.float32)
        for path in dict.fromkeys(paths):
            own = np.flatnonzero([other == path for other in paths])
            recording(path).read(indices[own], channels, seconds, values, own)
        notes = equalise_types(values, [recording(paths[0]).types[c] for c in channels])
        patterns = Patterns(
            values.mT, conditions, runs, None, None, notes, sessions, seconds, factors
        )
        if not may_repeat:
            refuse_copied_rows(patterns, rows)
        positions = np.array([recording(paths[0]).positions[channel] for channel in channels])
        sensors = {"sensors": channels, "positions_mm": np.nan_to_num(positions).tolist()}
        write_patterns(job.folder / name, patterns, None, sensors, paths[0])
        del values, patterns  # before the next region's take their memory
