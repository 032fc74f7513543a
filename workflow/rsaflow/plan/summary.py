"""A study as it was understood, in words."""

import textwrap
from collections import Counter
from collections.abc import Iterable

from rsa_core.base.errors import counted, listing
from rsa_core.base.labels import distinct
from rsaflow.plan.planner import Plan


def summary(plan: Plan) -> str:
    study, settings = plan.study, plan.settings
    runs = {subject: len(study.shown[subject]) for subject in study.subjects}
    usual = Counter(runs.values()).most_common(1)[0][0]
    unit = "session" if study.rdms else "run"
    odd = [f"{subject} has {n}" for subject, n in runs.items() if n != usual]
    lines = [
        f"Data: {settings.data.source}",
        f"{counted(len(runs), 'subject')}: {listing(study.subjects, 30)}",
        f"{counted(sum(runs.values()), unit)}: {usual} for each subject"
        + f", but {', '.join(odd[:30])}{' and more' * (len(odd) > 30)}" * bool(odd),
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
    for name, choices in plan.choices.items():
        lines += [f"Analysis {name}:", *(f"  {choice}" for choice in choices)]
    lines += [f"Note: {note}" for note in (*study.notes, *distinct(plan.board.remarks))]
    lines.append(
        f"No problems found. {counted(len(plan.jobs), 'job')} will write to {plan.output}."
    )
    return "\n".join(
        textwrap.fill(
            line, 100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        for line in lines
    )


def _each(values: Iterable[str]) -> str:
    return " or ".join(sorted(set(values))[:8])
