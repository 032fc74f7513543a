"""All subjects' RDMs and reliabilities, to a table of their quality."""

from pathlib import Path

from rsa_core.inference.reliability import agreement, correlation
from rsa_core.io.files import write_sidecar
from rsa_core.io.rdm_files import RdmFiles, all_files, read_group, read_rdms
from rsa_core.io.tables import write_table
from rsa_core.base.labels import natural

COLUMNS = ("subject", "roi", "channels", "channels_left_out", "reliability", "agreement")


def run(rdms: RdmFiles, reliabilities: dict[str, Path], out: Path) -> None:
    reliable, rows = {}, []
    for subject, path in reliabilities.items():
        halves = read_rdms(path)
        for i, key in enumerate(halves.info["regions"]):
            reliable[subject, *key] = correlation(*halves.values[2 * i : 2 * i + 2])
    for roi, group in read_group(rdms).items():
        entry, region = group.info["entry"], group.info["region"]
        for subject, r in zip(group.names, agreement(group), strict=True):
            counts = [group.info["subjects"][subject].get(key, "n/a") for key in COLUMNS[2:4]]
            counts = [n[region] if isinstance(n, dict) else n for n in counts]
            rows.append([subject, roi, *counts, reliable.get((subject, entry, region), "n/a"), r])
    write_table(out, COLUMNS, sorted(rows, key=lambda row: natural(row[0])))
    write_sidecar(out, {}, all_files(rdms), [])
