"""Where each result lies below the output folder."""

import hashlib
import re

JOB = "cache/jobs/{rule}/{key}.json"
BOARD = "cache/boards/{key}.json"
STOCK = "cache/finished/{key}.txt"
LOG = "logs/{rule}/{key}.log"

RUN_PATTERNS = "cache/glm/{key}.npy"
RUN_MASK = "cache/glm/{key}.npz"
SHEET_PATTERNS = "cache/patterns/{key}.npy"
ESTIMATED_RDMS = "cache/rdms/{key}.npz"
GIVEN_RDMS = "cache/sheet/{key}.npz"
SUBJECT_MAPS = "cache/maps/sub-{subject}_desc-{analysis}.npz"

SUBJECT_RDM = "sub-{subject}/rdm/sub-{subject}_roi-{roi}_desc-{analysis}_rdm.tsv"
SUBJECT_STACK = "sub-{subject}/rdm/sub-{subject}_roi-{roi}_desc-{analysis}_rdm.npz"
GROUP_TABLE = "group/desc-{analysis}_{table}.tsv"
QUALITY = "quality/desc-{analysis}_quality.tsv"
TABLES = ("subjects", "models", "pairs", "weights", "information")
TIME_TABLES = ("subjects", "timecourses", "peaks")

# A map has a file for each hemisphere of GIFTI data, and the extension of its format.
SCORE_MAP = "sub-{subject}/searchlight/sub-{subject}_model-{model}_desc-{analysis}{hemi}_score{ext}"
DISTANCE_MAP = "sub-{subject}/searchlight/sub-{subject}_desc-{analysis}{hemi}_distance{ext}"
ACCURACY_MAP = "sub-{subject}/searchlight/sub-{subject}_desc-{analysis}{hemi}_accuracy{ext}"
GROUP_MAP = "group/searchlight/{key}{hemi}_stat-{stat}_statmap{ext}"
PEAKS = "group/searchlight/{key}_peaks.tsv"
STATISTICS = ("effect", "t", "logpfwe", "n")

RELIABILITY = "cache/reliability/{key}.npz"
CLASSIFIED = "cache/classified/{key}.json"
MODEL_RDMS = "cache/models/{key}.npz"
DECODING_MAPS = "cache/maps/sub-{subject}_desc-{analysis}_decoding.npz"
VIEWER = "cache/maps/desc-{analysis}_viewer.json"
FIGURE = "figures/{key}.png"
METHODS = "methods.md"
REFERENCES = "references.bib"
REPORT = "report.html"
DESCRIPTION = "dataset_description.json"


def safe(name: str) -> str:
    """A name as it stands in file names. Marks other than . _ + - become %XX, as in a URL."""
    text = re.sub(r"[^\w.+-]", lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), name)
    if len(text.encode()) > 60:
        start = text.encode()[:48].decode(errors="ignore")
        return f"{start}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return text
