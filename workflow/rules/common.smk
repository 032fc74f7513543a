import re
import shlex
import sys
import time
from pathlib import Path

from rsa_core.errors import InputError
from rsa_core.io.files import sidecar_of
from rsa_core.plan import layout
from rsa_core.plan.entry import make_plan

try:
    plan = make_plan(config, workflow.configfiles)
except (InputError, OSError) as error:
    sys.exit(f"Error: {error}")

STARTED = time.time()
STEP = (
    shlex.quote(sys.executable)
    + " -P -m rsa_core.steps {input.job:q} {log:q} {threads}"
)
ENVIRONMENT = "../envs/rsaflow.yaml"


wildcard_constraints:
    key="[^/]+",
    subject="[^/]+",
    roi="[^/]+",
    analysis="|".join(re.escape(layout.safe(name)) for name in plan.settings.analyses),


def with_sidecar(path):
    return [path, str(sidecar_of(Path(path)))]


def planned(name):
    """The outputs of a rule where they depend on the study, each with its sidecar."""
    return [file for path in plan.outputs.get(name, []) for file in with_sidecar(path)]


def log_of(step, key="{key}"):
    return plan.pattern(layout.LOG, rule=step, key=key)


def closing_words():
    (report,) = plan.targets["report"]
    if report.exists() and report.stat().st_mtime >= STARTED:
        return "\n".join([*plan.remarks, f"The report is {report.absolute()}"])
    return "\n".join([*plan.remarks, f"The results are in {report.parent.absolute()}"])


def failures():
    """What the failed jobs said, once more below Snakemake's own account."""
    logs = (plan.output / "logs").glob("*/*.log")
    recent = (log.read_text("utf-8") for log in logs if log.stat().st_mtime >= STARTED)
    return "".join(text for text in recent if ": Error: " in text)
