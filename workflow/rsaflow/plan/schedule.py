"""Jobs, and the results that are published from them, as they are gathered."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rsa_core.base import InputError
from rsaflow.calls import Call, PackedCall
from rsaflow.costs import Cost
from rsaflow.steps.publish import Result
from rsaflow.store.checksums import digest
from rsaflow.store.sidecars import sidecar_of


@dataclass(eq=False)
class Job:
    rule: str
    subject: str | None  # if it is about one alone
    call: PackedCall
    cost: Cost
    folder: Path  # stands for its cache entry, whose name is known only with its fingerprint
    needs: list[Job]
    reads: list[Path]  # the user's files
    key: str = ""  # that name


class Schedule:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.jobs: dict[Path, Job] = {}  # by folder
        self.goals: dict[str, list[Job]] = defaultdict(list)  # by target
        self.results: dict[str, Result] = {}  # by their path below the output folder
        self._folded: set[str] = set()
        self._published: dict[Path, dict[Path, str]] = defaultdict(dict)  # by folder and sidecar

    def add(
        self, rule: str, step: Call, cost: Cost, subject: str | None = None, target: str = "report"
    ) -> Path:
        """The folder of a job's results. Those who plan the same job share it.

        It runs for its `target`, and for any that needs it.
        """
        packed = PackedCall(step)
        folder = Path(f"{rule} {digest([subject, packed.content, list(map(str, packed.files))])}")
        if folder not in self.jobs:
            makers = {file: self.jobs.get(file.parent) for file in packed.files}
            needs = list(dict.fromkeys(filter(None, makers.values())))
            reads = [file for file, maker in makers.items() if not maker]
            self.jobs[folder] = Job(rule, subject, packed, cost, folder, needs, reads)
        self.goals[target].append(self.jobs[folder])
        return folder

    def publish(
        self,
        name: str,
        file: Path,
        sources: Iterable[Path] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        """Name a job's file and its sidecar. Its `sources` default to all that the job reads."""
        sources = self.jobs[file.parent].call.files if sources is None else sources
        self.publish_alone(name, Result(file))
        described = Result(sidecar_of(file), self._as_users_know(sources), notes=list(notes))
        self.publish_alone(str(sidecar_of(Path(name))), described)
        self._published[file.parent][sidecar_of(file)] = str(self.output / name)

    def publish_alone(self, name: str, result: Result) -> None:
        if name.casefold() in self._folded:
            raise InputError(f"Two results would be {name}. Rename a model, region or analysis.")
        self._folded.add(name.casefold())
        self.results[name] = result

    def _as_users_know(self, files: Iterable[Path]) -> list[str]:
        """An intermediate is named by what its job publishes, or else by what that job reads."""
        names: list[str] = []
        unpublished: dict[Path, Job] = {}
        for file in files:
            if not (job := self.jobs.get(file.parent)):
                names.append(str(file))
            elif name := self._published[job.folder].get(sidecar_of(file)):
                names.append(name)
            else:
                unpublished[job.folder] = job
        for folder, job in unpublished.items():
            names += self._published[folder].values() or self._as_users_know(job.call.files)
        return list(dict.fromkeys(names))


def with_needs(jobs: Iterable[Job]) -> set[Job]:
    """Some jobs, and all that they need."""
    found = latest = set(jobs)
    while latest := {earlier for job in latest for earlier in job.needs} - found:
        found = found | latest
    return found
