"""The one authority on what is stale.

A job's cache entry is named by a fingerprint of its arguments, its code, the content of the user's
files that it reads, and the fingerprints of the jobs before it. So an entry that exists is current.
A target's last job publishes its entries under their readable names.
"""

import json
import os
import time
from functools import cache
from pathlib import Path
from typing import Any

from rsa_core.io.files import write_text
from rsa_core.io.image_kinds import with_other_half
from rsaflow.calls import call
from rsaflow.costs import Cost
from rsaflow.plan.plan import Plan
from rsaflow.plan.schedule import Job, with_needs
from rsaflow.steps import publish
from rsaflow.steps.publish import DATASET, Result
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums, digest
from rsaflow.store.code import code_digest
from rsaflow.store.entries import is_whole
from rsaflow.store.layout import PROVENANCE
from rsaflow.store.manifest import Manifest


class Build:
    """A plan with its fingerprints. `config` is the name that the manifest knows it by."""

    def __init__(self, plan: Plan, config: str) -> None:
        self.plan, self.config, self.output = plan, config, plan.output
        self.checksums, self._parts = Checksums(plan.output), cache(with_other_half)
        inputs = [part for file in plan.inputs for part in self._parts(file)]
        self.versions = {str(file): self.checksums.version(file) for file in inputs}
        for job in plan.jobs.values():
            job.key = self._key(job)
        self._settings = plan.given.model_dump(mode="json", exclude={"participants"})
        for result in plan.results.values():
            file = result.file
            assert file
            result.origin = digest(
                [plan.jobs[file.parent].key, file.name, result.sources, result.notes]
            )
        self._general = {name: Result(None, None, digest(text)) for name, text in DATASET.items()}
        provenance = Result(None, None, digest([self._settings, self.versions]))
        self._general |= dict.fromkeys(() if plan.participants else PROVENANCE, provenance)
        self.origins = dict.fromkeys(PROVENANCE, provenance.origin)
        self.origins |= {name: r.origin for name, r in (plan.results | self._general).items()}
        self.publishers: dict[str, Job] = {}  # by target
        self.published: dict[Job, list[str]] = {}
        for target in layout.TARGETS:
            self.publishers[target] = self._plan_publisher(target)
        self.jobs = {job.key: job for job in plan.jobs.values()}
        self._priority = dict.fromkeys(with_needs([self.publishers["maps"]]), 1)
        self._priority |= dict.fromkeys(with_needs([self.publishers["tables"]]), 2)

    def entry(self, job: Job) -> Path:
        return self.output / layout.ENTRY.format(rule=job.rule, key=job.key)

    def is_current(self, job: Job) -> bool:
        """Whether a job's entry is whole, and what it published is still in place."""
        origins = {name: self.origins[name] for name in self.published.get(job, ())}
        if origins and not Manifest(self.output, self.checksums).holds(self.config, origins):
            return False
        return is_whole(self.entry(job), self.checksums)

    def is_published(self, target: str) -> bool:
        publishers = with_needs([self.publishers[target]]) & self.published.keys()
        return all(map(self.is_current, publishers))

    def describe(self, job: Job) -> dict[str, Any]:
        """A job's file: all that its rule declares, and all that its process is told."""
        makers = {file: self.plan.jobs.get(file.parent) for file in job.call.files}
        fields = {str(part): job.call.fields[f] for f in job.reads for part in self._parts(f)}
        return {
            "needs": [str(self.entry(earlier)) for earlier in job.needs],
            "reads": fields,
            "priority": self._priority.get(job, 0),  # tables, then maps, then figures
            "request": job.cost.request(),
            "call": job.call.content,
            "files": [str(self.entry(by) / f.name if by else f) for f, by in makers.items()],
            "versions": {file: self.versions[file] for file in fields},
            "modules": sorted(job.call.modules),
            "code": code_digest(job.call.modules),
        }

    def save(self) -> None:
        """Write the jobs' files, and note what this config uses, so that no other cleans it."""
        self.checksums.save()
        files = {layout.JOB.format(key=key): self.describe(job) for key, job in self.jobs.items()}
        inputs = [str(Path(file).absolute()) for file in self.versions]
        used = {"config": self.config, "keys": list(self.jobs), "inputs": inputs}
        files[layout.IN_USE.format(key=digest(self.config))] = used
        for name, content in files.items():
            path, text = self.output / name, json.dumps(content)
            if not path.exists() or path.read_bytes() != text.encode():
                write_text(path, text)

    def order_dates(self, mend: bool) -> bool:
        """Whether no entry is dated before one that it needs, or in the future.

        A copy or a skewed clock does that, and Snakemake would rerun or fail those jobs. To `mend`
        it, all entries get one date.
        """
        entries = {job: self.entry(job) for job in self.jobs.values() if self.entry(job).exists()}
        marks = {job: entry / ".snakemake_timestamp" for job, entry in entries.items()}
        dates = {j: (m if m.exists() else m.parent).stat().st_mtime for j, m in marks.items()}
        latest, now = dict[Job, float](), time.time()
        for job in self.jobs.values():
            latest[job] = max([dates.get(job, 0), *(latest[earlier] for earlier in job.needs)])
        in_order = all(latest[job] == date <= now for job, date in dates.items())
        oldest = min([now, *dates.values()])
        for mark in marks.values() if mend and not in_order else ():
            mark.touch()
            os.utime(mark, (oldest, oldest))
        return in_order or mend

    def _key(self, job: Job) -> str:
        def identity(file: Path) -> object:
            if maker := self.plan.jobs.get(file.parent):
                return maker.key, file.name
            return [(part.name, self.versions[str(part)]) for part in self._parts(file)]

        files, code = list(map(identity, job.call.files)), code_digest(job.call.modules)
        whose = f"sub-{layout.safe(job.subject)}" if job.subject else "all"
        return f"{whose}_{digest([job.rule, job.call.content, files, code])}"

    def _plan_publisher(self, target: str) -> Job:
        """The report's waits for those of the tables and the maps, which so come out first."""
        plan, goals, earlier = self.plan, self.plan.goals[target], []
        if plan.participants:
            theirs = {job for job in with_needs(goals) if job.subject in plan.participants}
            goals = [job for job in plan.jobs.values() if job in theirs]
        elif target == "report":
            earlier = [self.publishers[first] for first in ("tables", "maps") if plan.goals[first]]
        folders, results = {job.folder for job in with_needs(goals)}, dict(self._general)
        done = {name for job in earlier for name in self.published[job]}
        for name, result in plan.results.items():
            if result.file and result.file.parent in folders and name not in done:
                results[name] = result
        after = [job.folder / "any" for job in (*goals, *earlier)]
        about = self.config, self._settings, sorted(self.versions)
        step = call(publish.run, results, about, after)
        job = plan.jobs[plan.add("publish", step, Cost(200e6, 600), target="")]
        job.key, self.published[job] = self._key(job), list(results)
        return job
