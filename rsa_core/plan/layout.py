"""Where each result lies below the output folder."""

import hashlib
import re

JOB = "cache/jobs/{rule}/{key}.json"
LOG = "logs/{rule}/{key}.log"

RUN_PATTERNS = "cache/glm/{key}.npy"
RUN_MASK = "cache/glm/{key}.nii.gz"
SHEET_PATTERNS = "cache/patterns/{key}.npy"
ESTIMATED_RDMS = "cache/rdms/{key}.npz"
GIVEN_RDMS = "cache/sheet/{key}.npz"

SUBJECT_RDM = "sub-{subject}/rdm/sub-{subject}_roi-{roi}_desc-{analysis}_rdm.tsv"
SUBJECT_ATLAS = "sub-{subject}/rdm/sub-{subject}_roi-{roi}_desc-{analysis}_rdm.npz"
SCORE_MAP = "sub-{subject}/searchlight/sub-{subject}_model-{model}_desc-{analysis}_score.nii.gz"
GROUP_TABLE = "group/desc-{analysis}_{table}.tsv"
TABLES = ("subjects", "models", "pairs", "weights", "information")

FIGURE = "figures/{key}.png"
VECTOR_FIGURE = "figures/{key}.svg"
REPORT = "report.html"
DESCRIPTION = "dataset_description.json"


def safe(name: str) -> str:
    """A name as it stands in file names. Marks other than . _ + - become %XX, as in a URL."""
    text = re.sub(r"[^\w.+-]", lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), name)
    if len(text.encode()) > 60:
        start = text.encode()[:48].decode(errors="ignore")
        return f"{start}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return text
