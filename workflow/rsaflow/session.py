"""rsaflow within one run of Snakemake: what the rules ask, and what the plan answers.

Snakemake runs a job if its entry is missing, or if the plan finds it damaged. No date has a say:
the user's files are marked as ancient, and the entries' dates are kept in order. A cluster's jobs
read the files that the plan has saved.
"""

import atexit
import logging
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from secrets import token_hex
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any

from snakemake.io import ancient

import rsa_core
from rsa_core.base import InputError
from rsa_core.io.files import read_json
from rsaflow.store import layout
from rsaflow.store.locks import take_folder
from rsaflow.store.manifest import config_name

if TYPE_CHECKING:
    from rsaflow.plan.build import Build

LAUNCH = ["-P", str(Path(__file__).with_name("launch.py")), str(Path(rsa_core.__file__).parent)]

_sessions: dict[tuple[int, Path], Session] = {}  # by workflow and output folder


class Session:
    """`module` is the name under which another workflow uses this one, if it does."""

    def __init__(self, workflow: Any, config: dict[str, Any], module: str | None) -> None:
        self.workflow, self.config, self.module = workflow, dict(config), module
        self.output = Path(str(config.get("output", "results"))).expanduser()
        if set("{}") & set(str(self.output)):
            sys.exit(f"Error: Snakemake cannot use braces in the output {self.output}. Rename it.")
        self.rules: list[Any] = []  # ours; the others may make the user's files
        self.awaited: dict[str, list[str]] = {}  # such files, by the stage that needs them
        self.checkpoints: Any = None
        self._build: Build | None = None
        self._dates_mislead = False
        self._asked: set[str] = set()
        self._deployment = workflow.deployment_settings.deployment_method
        self._warm_up = cache(self._start_warm_process)
        self._job = cache(self._describe)

    def command(self) -> str:
        conda = any(method.name == "CONDA" for method in self._deployment)
        start = shlex.join(["python" if conda else sys.executable, *LAUNCH])
        return start.replace("{", "{{").replace("}", "}}") + " {output:q} {log:q} {threads}"

    def entry(self, rule: str) -> str:
        return str(self.output / layout.ENTRY.format(rule=rule, key="{job}"))

    def log(self, rule: str) -> str:
        return str(self.output / layout.LOG.format(rule=rule, key="{job}"))

    def needs(self, wildcards: Any) -> list[Any]:
        """An input function: the entries of the jobs before this one."""
        entries = self._job(wildcards.job)["needs"]
        return list(map(ancient, entries)) if self._dates_mislead else list(entries)

    def reads(self, field: str | None = None) -> Callable[[Any], list[Any]]:
        """An input function: the user's files that a job reads, or those of one field.

        Any dated in the future or named with braces are left out, since Snakemake would fail.
        """

        def of_job(wildcards: Any) -> list[Any]:
            fields, now = self._job(wildcards.job)["reads"], time.time()
            files = (file for file in fields if field in (None, fields[file]) and "{" not in file)
            return [ancient(file) for file in files if Path(file).stat().st_mtime <= now]

        return of_job

    def priority(self, wildcards: Any) -> int:
        return int(self._job(wildcards.job)["priority"])

    def threads(self, wildcards: Any) -> int:
        return int(self._job(wildcards.job)["request"][0])

    def mem_mb(self, wildcards: Any, threads: int, attempt: int) -> int:
        _, base, each, _ = self._job(wildcards.job)["request"]
        return int((base + threads * each) * 2 ** (attempt - 1))

    def runtime(self, wildcards: Any, attempt: int) -> int:
        return int(self._job(wildcards.job)["request"][3] * 2 ** (attempt - 1))

    def target(self, name: str) -> Callable[[Any], list[str]]:
        """An input function: the jobs that publish a target. Patterns stay in the cache."""

        def entries(wildcards: Any) -> list[str]:
            self._asked.add(name)
            publisher = self.build.publishers[name]
            before = (job for job in publisher.needs if job.rule == "publish" or name == "patterns")
            return [str(self.build.entry(job)) for job in (publisher, *before)]

        return entries

    def publisher_of(self, wildcards: Any) -> Any:
        """For a rule that asks for one result by its name. That is remade if it is not current."""
        publishers, published = self.build.publishers, self.build.published
        target = next((t for t in publishers if wildcards.result in published[publishers[t]]), None)
        if not target:
            return str(self.output / "cache" / "this config does not give" / wildcards.result)
        if self.build.is_published(target):
            return list(map(ancient, self.target(target)(wildcards)))
        self._force(self.output / wildcards.result)
        return self.target(target)(wildcards)

    @property
    def build(self) -> Build:
        """Planned when a rule first asks, so that a workflow which does not is left alone."""
        if self._build is None:
            try:
                self._build = self._plan()
            except (InputError, OSError) as error:
                sys.exit(f"Error: {error}")
        return self._build

    def _plan(self) -> Build:
        workflow = self.workflow
        if executes := workflow.executor_plugin and not (workflow.dryrun or workflow.touch):
            self._warm_up()
        from rsaflow.demo import simulate_if_named
        from rsaflow.plan.build import Build
        from rsaflow.plan.planner import make_plan
        from rsaflow.plan.prerequisites import prerequisites
        from rsaflow.yaml_files import as_typed

        given = dict.fromkeys(map(Path, workflow.configfiles))  # perhaps before a `workdir:`
        configs = [file if file.exists() else workflow.workdir_init / file for file in given]
        last = configs[-1] if configs else workflow.main_snakefile
        name = self.config.pop(layout.COPY_OF, None) or config_name(last, self.output, self.module)
        self.config = as_typed(self.config, configs)
        simulate_if_named(self.config)
        place = ", ".join(map(str, configs)) or "The config"
        others = [rule for rule in workflow.rules if rule not in self.rules]
        for stage, files in prerequisites(self.config, place) if others else ():
            self._await(stage, files, others)
        plan = make_plan(self.config, place)
        self._await("found", plan.inputs if others else [], others)
        build = Build(plan, name)
        self._ignore_other_triggers()
        if executes:
            take_folder(self.output, plan.participants)
            build.save()
            logging.getLogger("rsaflow").info("Started", extra={"output": self.output.absolute()})
            atexit.register(self._close, Path.cwd())
        self._dates_mislead = not build.order_dates(mend=bool(executes))
        return build

    def _close(self, folder: Path) -> None:
        """Fails a run whose results are not current, unless it was told to stop short."""
        from rsaflow.summaries import closing_words

        if not self.workflow.scheduler:  # Snakemake refused what it was asked for
            return
        os.chdir(folder)  # which Snakemake has left, after --directory
        done, asked = all(map(self.build.is_published, self._asked)), self.workflow.dag_settings
        print(closing_words(self.build, done, "report" in self._asked), flush=True)
        if not (done or asked.until or asked.omit_from):
            os._exit(1)

    def _ignore_other_triggers(self) -> None:
        """A parent workflow's would rerun our jobs once the data or the installation is moved."""

        def unless_ours(changed: Callable[..., Any], job: Any, **file: Any) -> Any:
            return [] if job.rule in self.rules else changed(job, **file)

        records = self.workflow.persistence
        for trigger in ("input_changed", "code_changed", "software_stack_changed"):
            setattr(records, trigger, partial(unless_ours, getattr(records, trigger)))

    def _start_warm_process(self) -> None:
        """It loads the libraries while the plan is made."""
        if not os.access(Path.home(), os.W_OK | os.X_OK):  # or each job would list all fonts
            os.environ.setdefault("MPLCONFIGDIR", str(Path(".snakemake/matplotlib").absolute()))
        address = f"{gettempdir()}/rsaflow-{token_hex(8)}/socket"
        possible = sys.platform == "linux" and len(address.encode()) < 100  # as a socket's name
        os.environ["RSAFLOW_WARM"] = ""
        if possible and self.workflow.local_exec and not self._deployment:
            os.environ["RSAFLOW_WARM"] = address
            words = [sys.executable, *LAUNCH, "serve", *self._asked]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            process = subprocess.Popen(words, stdin=subprocess.PIPE, env=one_thread)
            atexit.register(process.communicate)
            atexit.register(process.terminate)

    def _await(self, stage: str, files: Iterable[Path], others: list[Any]) -> None:
        """Put planning off until other rules have made those of these files that they can make."""
        places = dict.fromkeys(str(place) for file in files for place in (file, *file.parents[:-1]))
        if made := [place for place in places if any(rule.is_producer(place) for rule in others)]:
            self.awaited[stage] = made
            if not all(Path(place).exists() for place in made):
                self._force(self.output / layout.READY.format(stage=stage))
            self.checkpoints.await_files.get(stage=stage)

    def _describe(self, key: str) -> dict[str, Any]:
        if self.workflow.remote_exec:
            return read_json(self.output / layout.JOB.format(key=key))
        job = self.build.jobs[key]
        if self.build.entry(job).exists() and not self.build.is_current(job):
            self._force(self.build.entry(job))
        return self.build.describe(job)

    def _force(self, output: Path) -> None:
        self.workflow.dag.forcefiles.add(str(output))


def session_of(workflow: Any, config: dict[str, Any], module: str | None) -> Session:
    """Snakemake reads a module again for each `use rule`, and all of those share one plan."""
    new = Session(workflow, config, module)
    session = _sessions.setdefault((id(workflow), new.output.resolve()), new)
    if session.module != module:
        names = f"{session.module} and {module}"
        sys.exit(f"Error: the modules {names} share the output {new.output}. Give each its own.")
    return session
