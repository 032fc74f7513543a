"""What the terminal is told: the study as it was understood, and how a run ended."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from rsa_core.base import counted, distinct, listing
from rsaflow.plan.build import Build
from rsaflow.plan.plan import Plan
from rsaflow.store import layout
from rsaflow.store.manifest import Manifest

GUESSES = ("sheet", "separator", "header", "labels", "layout")


def summary(plan: Plan) -> str:
    study, settings = plan.study, plan.settings
    runs = {subject: len(study.shown[subject]) for subject in study.subjects}
    usual = Counter(runs.values()).most_common(1)[0][0]
    unit = "session" if study.rdms else "run"
    odd = [f"{subject} has {n}" for subject, n in runs.items() if n != usual]
    but = f", but {', '.join(odd[:30])}{' and more' if len(odd) > 30 else ''}" if odd else ""
    lines = [
        f"Data: {settings.data.source}",
        f"{counted(len(runs), 'subject')}: {listing(study.subjects, 30)}",
        f"{counted(sum(runs.values()), unit)}: {usual} for each subject{but}",
        f"{counted(len(study.conditions), 'condition')}: {listing(study.conditions, 30)}",
    ]
    if study.runs:
        steps = _each(f"{run.t_r:g} s" if run.t_r else "VolumeTiming" for run in study.runs)
        starts = _each(f"{run.start_time:g} s" for run in study.runs)
        lines += [
            f"First image: {study.runs[0].bold[0].name}",
            f"Timing: TR {steps}; the first volume at {starts}",
            f"Confounds: {listing(settings.glm.confounds) or 'none'}",
        ]
    lines.append(f"Regions: {listing(plan.regions) or 'none'}")
    lines.append(f"Models: {listing(settings.models, 30) or 'none'}")
    lines += plan.choices
    lines += [f"Note: {note}" for note in (*study.notes, *distinct(plan.remarks))]
    jobs = counted(len(plan.jobs), "job")
    lines.append(f"No problems found. {jobs} will write to {settings.output}.")
    return _wrapped(lines)


def how_tables_were_read(guesses: Mapping[Path, Mapping[str, str]]) -> str:
    """Those that were read alike share a line."""
    alike: dict[str, list[Path]] = {}
    for path, answers in guesses.items():
        parts = [f"{what}: {answers[what]}" for what in GUESSES if what in answers]
        alike.setdefault("; ".join(parts), []).append(path)
    lines = []
    for how, paths in alike.items():
        names = listing(paths, 12 if len(paths) <= 12 else 2)
        lines.append(f"{'Tables' if len(paths) > 1 else 'Table'} {names}: {how}")
    return _wrapped(lines)


def _wrapped(lines: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(100, "", "    ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))


def _each(values: Iterable[str]) -> str:
    return " or ".join(sorted(set(values))[:8])


def closing_words(build: Build, done: bool, with_report: bool) -> str:
    """What failed, what else lies in the output folder, and where the results are."""
    output, lines = build.output.absolute(), distinct(build.plan.remarks)
    manifest = Manifest(build.output, build.checksums)
    outdated = manifest.outdated(build.config, build.origins)
    outdated.sort(key=lambda name: name.endswith(".json"))
    if gone := [name for name in outdated if name not in build.origins]:
        files = f"{counted(len(gone), 'file')} in the output folder: {listing(gone, 12)}"
        lines.append(f"This config no longer gives {files}. rsaflow clean removes them.")
    if stale := [name for name in outdated if name in build.origins]:
        files = f"{counted(len(stale), 'file')} in the output folder: {listing(stale, 12)}"
        lines.append(f"Earlier settings or data gave {files}. A full run renews them.")
    if others := manifest.other_configs(build.config):
        lines.append(f"The folder also holds results of {listing(Path(c).name for c in others)}.")
    if done:
        page = f"The report is {output / 'report.html'}"
        whole = with_report and not build.plan.participants
        return "\n".join([*lines, page if whole else f"The results are in {output}"])
    unfinished = (job for job in build.jobs.values() if not build.entry(job).exists())
    logs = (output / layout.LOG.format(rule=job.rule, key=job.key) for job in unfinished)
    said = (log.read_text("utf-8").rstrip() for log in logs if log.is_file())
    lines.append("Not all results were made. Finished jobs are kept, and no result is lost.")
    return "\n".join([*lines, *(text for text in said if ": Error: " in text)])
