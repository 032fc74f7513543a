"""A folder's results in brief, so that they can be held to those of a release."""

import nibabel as nib
import numpy as np
import pandas as pd


def result_files(results):
    paths = (path.relative_to(results) for path in results.rglob("*") if path.is_file())
    return sorted(str(path) for path in paths if path.parts[0] not in ("cache", "logs"))


def in_brief(results):
    """For each map, RDM and column of numbers: how many, their mean, and a mean that sees order."""
    found = {}
    for name in result_files(results):
        if name.endswith(".nii.gz"):
            found[name] = nib.load(results / name).get_fdata().ravel()
        elif name.endswith(".tsv") and not name.startswith("provenance"):
            table = pd.read_csv(results / name, sep="\t").select_dtypes("number")
            if name.endswith("_rdm.tsv"):
                found[name] = table.to_numpy().ravel()
            else:
                found |= {f"{name}:{column}": table[column].to_numpy() for column in table}
    rows = {}
    for name, values in found.items():
        if len(known := values[np.isfinite(values)]):
            weights = np.arange(1, len(known) + 1)
            rows[name] = len(known), known.mean(), np.average(known, weights=weights)
    return pd.DataFrame(rows, ["n", "mean", "weighted"]).T.rename_axis("result")
