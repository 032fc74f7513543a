"""All subjects' RDMs, to how well they identify their regions."""

from pathlib import Path

from rsa_core.analyses.identification import identify
from rsa_core.base.errors import check_choice
from rsa_core.io.rdm_files import RdmFiles, all_files, read_group
from rsaflow.store.results import write_results


def run(
    rdms: RdmFiles,
    rois: list[str],
    steps: int,
    n_bootstrap: int,
    seed: int,
    out: dict[str, Path],
) -> None:
    regions = read_group(rdms)
    for roi in rois:
        check_choice("region", roi, regions)
    result = identify({roi: regions[roi] for roi in rois or regions}, steps, n_bootstrap, seed)
    tables = {"identification": result.summary, "thresholds": result.grid}
    sources = all_files(rdms)
    write_results(out, tables, {"steps": steps, "n_bootstrap": n_bootstrap}, sources, result.notes)
