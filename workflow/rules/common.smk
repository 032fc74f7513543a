import re

from rsaflow.analyses import ANALYSES
from rsaflow.session import session_of
from rsaflow.store import layout

session = session_of(workflow, config, __name__ if IS_MODULE else None)

JOB = session.command()
REQUEST = {"mem_mb": session.mem_mb, "runtime": session.runtime}
ENVIRONMENT = "../envs/rsaflow.yaml"


wildcard_constraints:
    job=layout.KEY,


def further_rules():
    keys = [analysis.key for analysis in ANALYSES] + ["sensors"]
    figures = ["subject", "rdms", "models", "atlas", "time_courses", "maps", *keys]
    stages = [key + stage for key in keys for stage in ("_subject", "_searchlight", "")]
    others = ["connectivity_searchlight", "warp_maps", "join_levels", "write_report"]
    return [*stages, *(f"draw_{what}" for what in figures), *others]


def result_names():
    """No more than this config may publish, since other rules may write to the same folder."""
    names = (
        layout.safe(str(name).strip()) for name in config.get("analyses") or ["main"]
    )
    analyses = "|".join(map(re.escape, names))
    by_analysis = (
        rf"(?:group|quality|figures|models|sub-[^/]+)/.*desc-(?:{analyses})_.+"
    )
    return "|".join(
        [by_analysis, r"figures/sub-.+|models/model-.+", *layout.REPORT_FILES]
    )
