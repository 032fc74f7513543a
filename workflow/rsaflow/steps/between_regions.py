"""All subjects' RDMs or their halves, to the similarities between regions."""

from pathlib import Path

from rsa_core.analyses.between_regions import between_regions
from rsa_core.base.errors import InputError, listing
from rsaflow.study.hypotheses import Hypotheses
from rsa_core.io.rdm_files import RdmFiles, all_files, read_group, read_rdms, region_names
from rsaflow.store.results import write_results
from rsa_core.rdms import RDMs


def run(
    rdms: RdmFiles,
    halves: dict[str, Path],
    hypotheses: Hypotheses,
    n_permutations: int,
    seed: int,
    out: dict[str, Path],
) -> None:
    """With `halves`, across each subject's runs; otherwise across subjects."""
    models, comparison = hypotheses.read()
    own = {subject: read_rdms(path) for subject, path in halves.items()}
    names = region_names(tuple(key) for half in own.values() for key in half.info["regions"])
    for half in own.values():
        half.names = [names[entry, region] for entry, region in half.info["regions"] for _ in "ab"]
    pairs = [(half[::2], half[1::2]) for half in own.values() if len(half)]
    lacking = [subject for subject, half in own.items() if not len(half)]
    reason = "too few runs to give an RDM of each half; cross-validated distances need four"
    if halves and not pairs:
        raise InputError(f"Regions cannot be compared across runs: there are {reason}.")
    shared = [model for model in models if isinstance(model, RDMs)]
    table = between_regions(pairs or read_group(rdms), shared, comparison, n_permutations, seed)
    info = {"across": "runs" if halves else "subjects", "n_permutations": n_permutations}
    notes = [f"Subject {listing(lacking, 50)} has {reason}."] * bool(lacking)
    sources = [*halves.values(), *all_files(rdms)]
    write_results(out, {"betweenregions": table}, info, sources, notes + table.attrs["notes"])
