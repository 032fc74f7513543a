"""The files that make the output folder a BIDS derivative."""

from pathlib import Path

from rsa_core import __version__
from rsa_core.io.files import as_json, write_text

NOT_BIDS = ("cache/", "figures/", "group/", "logs/", "rdm/", "searchlight/", "report.html")


def run(out: Path) -> None:
    description = {
        "Name": "Representational similarity analysis",
        "BIDSVersion": "1.11.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "rsaflow", "Version": __version__}],
    }
    write_text(out.with_name(".bidsignore"), "\n".join(NOT_BIDS) + "\n")
    write_text(out, as_json(description))
