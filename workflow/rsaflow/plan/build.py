"""The one authority on what is stale.

A job's cache entry is named by a fingerprint of its arguments, its code, the content of the user's
files that it reads, and the fingerprints of the jobs before it. So an entry that exists is current.
A target's last job publishes its entries under their readable names.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from rsa_core.io.files import write_text
from rsa_core.io.image_kinds import with_other_half
from rsaflow.calls import call
from rsaflow.costs import Cost
from rsaflow.plan.jobs import Job, with_needs
from rsaflow.plan.planner import Plan
from rsaflow.steps import publish
from rsaflow.steps.publish import DATASET_FILES, PROVENANCE_FILES, Result
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums, digest
from rsaflow.store.code import code_digest
from rsaflow.store.entries import is_whole
from rsaflow.store.manifest import Manifest


class Build:
    """A plan with its fingerprints. `config` is the name that the manifest knows it by."""

    def __init__(self, plan: Plan, config: str) -> None:
        self.plan, self.config, self.output = plan, config, plan.settings.output
        self.checksums = Checksums(self.output)
        self._parts = cache(with_other_half)
        self.versions = {
            part: self.checksums.version(part) for file in plan.inputs for part in self._parts(file)
        }
        self.keys: dict[Job, str] = {}
        for job in plan.schedule.jobs.values():
            self.keys[job] = self._key(job)
        self.results = self._with_origins()
        self.origins = {name: result.origin for name, result in self.results.items()}
        self.publishers: dict[str, Job] = {}  # by target
        self._published: dict[Job, dict[str, Result]] = {}
        for target in layout.TARGETS:
            self.publishers[target] = self._plan_publisher(target)
        self.jobs = {key: job for job, key in self.keys.items()}
        self._priority = dict.fromkeys(with_needs([self.publishers["maps"]]), 1)
        self._priority |= dict.fromkeys(with_needs([self.publishers["tables"]]), 2)

    def entry(self, job: Job) -> Path:
        return self.output / layout.ENTRY.format(rule=job.rule, key=self.keys[job])

    def is_current(self, job: Job) -> bool:
        """Whether a job's entry is whole, and what it published is still in place."""
        if job in self._published:
            origins = {name: self.origins[name] for name in self._published[job]}
            if not Manifest(self.output, self.checksums).holds(self.config, origins):
                return False
        return is_whole(self.entry(job), self.checksums)

    def is_published(self, target: str) -> bool:
        return all(
            self.is_current(job)
            for job in with_needs([self.publishers[target]])
            if job in self._published
        )

    def target_of(self, name: str) -> str | None:
        """The first target that publishes a result."""
        return next((t for t, job in self.publishers.items() if name in self._published[job]), None)

    def describe(self, job: Job) -> dict[str, Any]:
        """A job's file: all that its rule declares, and all that its process is told."""
        files, declared = [], []
        for file in job.call.files:
            maker = self.plan.schedule.jobs.get(file.parent)
            files.append(str(self.entry(maker) / file.name if maker else file))
            declared.append(list(map(str, [self.entry(maker)] if maker else self._parts(file))))
        return {
            "inputs": {
                name: list(dict.fromkeys(path for i in numbers for path in declared[i]))
                for name, numbers in job.call.by_name.items()
            },
            "priority": self._priority.get(job, 0),  # tables, then maps, then figures
            "request": job.cost.request(),
            "call": job.call.content,
            "files": files,
            "versions": {str(p): self.versions[p] for file in job.reads for p in self._parts(file)},
            "modules": sorted(job.call.modules),
            "code": code_digest(job.call.modules),
        }

    def save(self) -> None:
        """Write the jobs' files, and note what this config uses, so that no other cleans it away."""
        self.checksums.save()
        used = {"config": self.config, "keys": list(self.jobs)}
        used["inputs"] = [str(path.absolute()) for path in self.versions]
        contents = {
            layout.JOB.format(key=key): self.describe(job) for key, job in self.jobs.items()
        }
        for name, content in (
            contents | {layout.IN_USE.format(key=digest(self.config)): used}
        ).items():
            path, text = self.output / name, json.dumps(content)
            if not path.exists() or path.read_bytes() != text.encode():
                write_text(path, text)

    def _key(self, job: Job) -> str:
        files = [
            [self.keys[maker], file.name]
            if (maker := self.plan.schedule.jobs.get(file.parent))
            else [[part.name, self.versions[part]] for part in self._parts(file)]
            for file in job.call.files
        ]
        fingerprint = digest([job.rule, job.call.content, files, code_digest(job.call.modules)])
        return f"{f'sub-{layout.safe(job.subject)}' if job.subject else 'all'}_{fingerprint}"

    def _with_origins(self) -> dict[str, Result]:
        """Every result, with a digest of all that its content follows from."""
        schedule, settings = self.plan.schedule, self.plan.settings
        self._settings = settings.model_dump(mode="json", exclude={"participants"})
        study = digest(
            [self._settings, [[str(path), version] for path, version in self.versions.items()]]
        )
        results = dict.fromkeys(DATASET_FILES, Result(None, code_digest([publish.__name__])))
        results |= dict.fromkeys(PROVENANCE_FILES, Result(None, study))
        for name, result in schedule.results.items():
            assert result.file
            key = self.keys[schedule.jobs[result.file.parent]]
            results[name] = replace(result, origin=digest([key, result.file.name, result.sources]))
        return results

    def _plan_publisher(self, target: str) -> Job:
        """The report's waits for those of the tables and the maps, which so come out first."""
        schedule, chosen = self.plan.schedule, self.plan.participants
        goals, earlier = list(schedule.goals[target]), []
        if chosen:
            among = list(self.keys) if target == "report" else with_needs(goals)
            goals = [job for job in among if job.subject in chosen]
        elif target == "report":
            earlier = [
                self.publishers[first] for first in ("tables", "maps") if schedule.goals[first]
            ]
        folders = {job.folder for job in with_needs(goals)}
        done = {name for job in earlier for name in self._published[job]}
        results = {
            name: result
            for name, result in self.results.items()
            if (
                result.file.parent in folders and name not in done
                if result.file
                else not chosen or name in DATASET_FILES
            )
        }
        after = [job.folder / "folder" for job in (*goals, *earlier)]
        inputs = sorted(map(str, self.versions))
        step = call(
            publish.run,
            config=self.config,
            results=results,
            settings=self._settings,
            inputs=inputs,
            after=after,
        )
        job = schedule.jobs[schedule.add("publish", step, Cost(200e6, 600), target="")]
        self.keys[job], self._published[job] = self._key(job), results
        return job
