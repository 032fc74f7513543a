"""The jobs and targets of a workflow, as its rules look them up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rsa_core.plan import layout
from rsa_core.plan.jobs import Job, distinct_files


class Board:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.jobs: dict[tuple[str, str], Job] = {}
        self.targets: dict[str, list[Path]] = defaultdict(list)
        # The outputs of rules, with wildcards, where they depend on the config or the data.
        self.outputs: dict[str, list[str]] = {}

    def pattern(self, template: str, **fixed: str) -> str:
        """A path for a rule: the fields that are not `fixed` stay as wildcards."""
        for field, value in fixed.items():
            verbatim = field in ("key", "rule")  # these are made of safe names already
            template = template.replace(f"{{{field}}}", value if verbatim else layout.safe(value))
        return str(self.output / template)

    def path(self, template: str, **names: str) -> Path:
        return Path(self.pattern(template, **names))

    def add(
        self,
        rule: str,
        key: str,
        needs: Iterable[Path] = (),
        reads: Iterable[Path | None] = (),
        step: str | None = None,
        **arguments: Any,
    ) -> None:
        self.jobs[rule, key] = Job(step or rule, arguments, list(needs), distinct_files(reads))

    def inputs(self, rule: str, key: str = "{key}") -> Callable[[Mapping[str, str]], object]:
        """A rule's input function: its job's file, and the results that the job needs."""

        def of(wildcards: Mapping[str, str]) -> object:
            name = key.format(**wildcards)
            file = self.pattern(layout.JOB, rule=rule, key=name)
            return {"job": file, "needs": list(map(str, self.jobs[rule, name].needs))}

        return of

    def save(self) -> None:
        for (rule, key), job in self.jobs.items():
            job.save(self.path(layout.JOB, rule=rule, key=key))
