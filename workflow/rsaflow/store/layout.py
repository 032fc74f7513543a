"""Where things lie below the output folder."""

import hashlib
import re

TARGETS = ("patterns", "rdms", "tables", "maps", "report")
KEY = "[^/]+_[0-9a-f]{16}"  # a job's subject and fingerprint

ENTRY = "cache/{rule}/{key}"  # a job's folder
JOB = "cache/jobs/{key}.json"
IN_USE = "cache/configs/{key}_uses.json"
CONFIG_COPY = "cache/configs/{key}.json"
COPY_OF = "_copy_of"  # in such a copy, the key of the original's name
READY = "cache/configs/{stage}.ready"  # the files that other rules make are there
LOG = "logs/{rule}/{key}.log"
ACCOUNT = "logs/snakemake.log"

SUBJECT_RDM = "sub-{subject}/rdm/sub-{subject}_roi-{roi}_desc-{analysis}_rdm{ext}"
MODEL_RDMS = "models/model-{model}_rdm.npz"
GROUP_TABLE = "group/desc-{analysis}_{table}.tsv"
QUALITY = "quality/desc-{analysis}_quality.tsv"
FIGURE = "figures/desc-{analysis}_"  # and the figure's name
SUBJECT_FIGURE = "figures/sub-{subject}_quality"
DESCRIPTION = "dataset_description.json"
BIDS_IGNORE = ".bidsignore"
PROVENANCE = ("provenance/config.json", "provenance/inputs.tsv", "provenance/software.json")
WORKBOOK = "tables.xlsx"
REPORT_FILES = ("report.html", "methods.md", "references.bib")

# A map's name goes on with its hemisphere, its kind, and the extension of its format.
SCORE_MAP = "sub-{subject}/searchlight/sub-{subject}_model-{model}_desc-{analysis}"
SUBJECT_MAP = "sub-{subject}/searchlight/sub-{subject}_desc-{analysis}"
GROUP_MAP = "group/searchlight/{test}_desc-{analysis}"
STATISTICS = ("effect", "t", "logpfwe", "n")
OF_MEANS = ("effect", "n")  # of a map that is not tested


def rdm_file(subject: str, roi: str) -> str:
    """In a job's folder, the RDMs of one ROI entry."""
    return f"{safe(subject)},{safe(roi)}_rdm.npz"


def halves_file(subject: str) -> str:
    """In a job's folder, each region's RDMs from the odd and the even runs or sessions."""
    return f"{safe(subject)}_halves.npz"


def safe(name: str) -> str:
    """A name as it stands in file names. Marks other than . _ + - become %XX, as in a URL."""
    text = re.sub(r"[^\w.+-]", lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), name)
    if len(text.encode()) > 60:
        start = text.encode()[:48].decode(errors="ignore")
        return f"{start}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return text
