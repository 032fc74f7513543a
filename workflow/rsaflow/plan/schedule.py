"""The jobs and targets of a workflow, as they are gathered."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rsaflow.plan import layout
from rsaflow.plan.board import Board
from rsaflow.plan.costs import Cost
from rsaflow.plan.jobs import Job, JobFiles
from rsaflow.settings import Settings


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self.output, self.participants = settings.output, settings.participants
        self.board = Board(str(self.output), list(settings.analyses), settings.figures.format)
        self.pattern = self.board.pattern
        self.jobs: dict[tuple[str, str], Job] = {}
        self.targets: dict[str, list[Path]] = defaultdict(list)
        self.own: dict[str, list[Path]] = defaultdict(list)  # each subject's results
        self.made: set[Path] = set()  # models' files that a job writes

    def path(self, template: str, **names: str) -> Path:
        return Path(self.pattern(template, **names))

    def add(
        self,
        rule: str,
        key: str,
        arguments: dict[str, Any],
        cost: Cost,
        *,
        needs: Iterable[Path] = (),
        reads: Iterable[Path | None] = (),
        subject: str | None = None,
        step: str | None = None,
    ) -> None:
        """Arguments whose names start with "out", and `files`, are the job's results."""
        files = list(dict.fromkeys(filter(None, reads)))
        needs = [*needs, *(file for file in files if file in self.made)]
        files = [file for file in files if file not in self.made]
        job = self.jobs[rule, key] = Job(
            step or rule, arguments, list(dict.fromkeys(needs)), files, subject
        )
        file = self.pattern(layout.JOB, rule=rule, key=key)
        self.board.needs[file], self.board.costs[file] = list(map(str, job.needs)), cost.request()

    def aim(self, target: str, paths: Iterable[Path], subject: str | None = None) -> None:
        self.targets[target] += (paths := list(paths))
        if subject is not None:
            self.own[subject] += paths

    def shape(self, rule: str, key: str, outputs: Iterable[str | Path]) -> None:
        """Declare the outputs of a rule's jobs whose keys fit `key`."""
        self.board.outputs.setdefault(rule, {})[key] = list(map(str, outputs))

    def draw(
        self,
        step: str,
        key: str,
        figures: dict[str, Path],
        arguments: dict[str, Any],
        cost: Cost,
        needs: Iterable[Path],
        reads: Iterable[Path | None] = (),
        subject: str | None = None,
    ) -> None:
        sources = list(needs)
        files = {"paths": figures, "vector": self.board.vector, "sources": sources}
        links: dict[str, Any] = {"needs": sources, "reads": reads, "subject": subject, "step": step}
        self.add("draw", key, arguments | {"files": files}, cost, **links)
        if subject is None:
            viewer = [arguments["out_viewer"]] if "out_viewer" in arguments else []
            self.shape("draw", key, [*figures.values(), *viewer])

    def save_jobs(self, subjects: Iterable[str] | None) -> JobFiles:
        """Write the files of all jobs, or of those about some subjects."""
        files, chosen = JobFiles(self.output), None if subjects is None else set(subjects)
        for (rule, key), job in self.jobs.items():
            if chosen is None or job.subject in chosen or rule == "model":
                files.save(job, self.path(layout.JOB, rule=rule, key=key))
        return files
