import re

from rsaflow.analyses import ANALYSES
from rsaflow.session import Session
from rsaflow.store import layout

session = Session(workflow, config, __name__ if IS_MODULE else None)

JOB = session.command()
REQUEST = {"mem_mb": session.mem_mb, "runtime": session.runtime}
ENVIRONMENT = "../envs/rsaflow.yaml"


wildcard_constraints:
    job=layout.KEY,


def rules_of_analyses():
    for analysis in ANALYSES:
        yield from (analysis.key, f"{analysis.key}_subject", f"{analysis.key}_searchlight")


def rules_of_figures():
    subjects = ["rdms", "models", "atlas", "time_courses", "maps", "subject"]
    return [f"draw_{what}" for what in subjects + [each.key for each in ANALYSES]]


def result_names():
    """No more than this config may publish, since other rules may write to the same folder."""
    names = (layout.safe(str(name).strip()) for name in config.get("analyses") or ["main"])
    analyses = "|".join(map(re.escape, names))
    by_analysis = rf"(?:group|quality|figures|sub-[^/]+)/.*desc-(?:{analyses})_.+"
    return "|".join([by_analysis, r"figures/sub-.+|models/model-.+", *layout.REPORT_FILES])
