import re
import shlex
import sys
import time
from pathlib import Path

from rsa_core.base.errors import InputError
from rsa_core.io.files import sidecar_of
from rsaflow.plan import layout
from rsaflow.plan.entry import open_board

try:
    plan = open_board(config, workflow.configfiles, workflow.remote_exec)
except (InputError, OSError) as error:
    sys.exit(f"Error: {error}")

STARTED = time.time()
PYTHON = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
ARGUMENTS = "{input.job:q} {log:q} {threads} {output:q}"
STEP = " ".join([PYTHON, "-P -m rsaflow.steps", ARGUMENTS])
ENVIRONMENT = "../envs/rsaflow.yaml"


wildcard_constraints:
    key="[^/]+",
    subject="[^/]+",
    roi="[^/]+",
    analysis="|".join(re.escape(layout.safe(name)) for name in plan.analyses),


def with_sidecar(path):
    """A result's files. Figures and group tables go into Snakemake's own report too."""
    sidecar = str(sidecar_of(Path(path)))
    if path.endswith(".png"):
        vector = "".join([path.removesuffix("png"), plan.vector])
        return [report(path, category="Figures"), vector, sidecar]
    if path.endswith(("_models.tsv", "_pairs.tsv", "_peaks.tsv")):
        return [report(path, category="Tables"), sidecar]
    return [path, sidecar]


def shapes(step, name):
    """The name, the job's key and the outputs of each rule that a step needs in this study."""
    cache = plan.pattern("cache/maps")
    for i, (key, paths) in enumerate(plan.outputs.get(step, {}).items(), 1):
        files = ([p] if p.startswith(cache) else with_sidecar(p) for p in paths)
        yield "_".join([name, str(i)]) if i > 1 else name, key, sum(files, [])


def log_of(step, key="{key}"):
    return plan.pattern(layout.LOG, rule=step, key=key)


def closing_words():
    page = Path(plan.pattern(layout.REPORT)).absolute()
    if page.exists():
        return "\n".join([*set(plan.remarks), f"The report is {page}"])
    return "\n".join([*set(plan.remarks), f"The results are in {page.parent}"])


def failures():
    """What the failed jobs said, once more below Snakemake's own account."""
    logs = Path(plan.output, "logs").glob("*/*.log")
    recent = (log.read_text("utf-8") for log in logs if log.stat().st_mtime >= STARTED)
    return "".join(text for text in recent if ": Error: " in text)
