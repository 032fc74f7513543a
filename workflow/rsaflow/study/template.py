"""A first config for a BIDS dataset, with what was found in it as comments."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rsa_core.base import (
    InputError,
    counted,
    find,
    listing,
    natural,
    options,
    spellings,
    suggestion,
)
from rsa_core.io.confounds import check_confounds
from rsa_core.io.events import events_table
from rsa_core.io.tables import MISSING, is_number
from rsaflow.config.data import Data
from rsaflow.study.bids import BidsStudy, preprocessed_folders
from rsaflow.study.bids_names import IMAGES, Dataset, File
from rsaflow.study.problems import Problems

NOT_CONDITIONS = re.compile(
    r"(?i)onset|duration|sample|response|time|^rt$|^(subj|sess|run)|^trial(_?n[a-z]*)?$"
)
NO_REPEATS = (
    "No condition is repeated across runs. Betas of one run share noise by their order, so only "
    "pairs of trials from different runs will count. With one run no estimator is sound, and a "
    "run will be refused. If you can, choose a task or a column whose values do repeat."
)
# For each column that may name conditions, its values in each run that has some.
Columns = dict[str, dict[str, set[str]]]
REST = """
# Without regions, the whole brain mask is one region.
rois:
  # VT: "masks/sub-{subject}_vt.nii.gz"
  # schaefer: {atlas: schaefer_dseg.nii.gz, labels: schaefer_dseg.tsv}

# Without models, the workflow stops at the RDMs.
models:
  # behaviour: {rdm: models/behaviour.tsv}
  # appraisal: {features: models/ratings.tsv}
  # animacy: {categories: conditions.tsv, column: animacy}

analyses:
  main:
    model_scale: interval  # what the models predict: ratio, interval or ordinal
    # searchlight: {radius_mm: 6}
"""


def first_config(bids: Path, derivatives: Path | None = None, task: str | None = None) -> str:
    """Raises `InputError` if no task, or not the one named, has conditions to analyse."""
    raw = Dataset(bids)
    folders = [derivatives] if derivatives else preprocessed_folders(bids)
    if not folders:
        cause = f"{bids / 'derivatives'} holds no preprocessed BOLD."
        raise InputError(f"{cause} Run fMRIPrep first, or name its output with --derivatives.")
    dataset = BidsStudy(Data(bids=bids, derivatives=folders[0]))
    series = [f for f in dataset.derived.series() if f.entities["desc"] == "preproc"]
    series = [f for f in series if "echo" not in f.entities] or series
    inherited = [(file.run, raw.inherited(file, "events", "tsv")) for file in series]
    events = {run: files[-1].path for run, files in inherited if files}
    if not events:
        raise InputError(f"No run in {folders[0]} has an events.tsv in {bids}. Add the events.")
    lines = ["# Settings for rsaflow. Paths are relative to the folder that it runs in."]
    lines += ["output: results", "", "data:", f"  bids: {_text(bids)}"]
    if len(folders) > 1:
        lines += _found("Preprocessed", map(str, folders))
    lines.append(f"  derivatives: {_text(dataset.derived.root)}")
    task, shown, about_tasks = _choose_task(series, events, task)
    series = [file for file in series if file.entities.get("task", "native") == task]
    lines += [*_found("Tasks", about_tasks), f"  task: {_text(task)}"]
    for entity, setting in (("space", "space"), ("res", "resolution")):
        labelled = [(file.entities.get(entity, "native"), file) for file in series]
        runs = Counter(label for label, _ in {(label, file.run) for label, file in labelled})
        volumes = {label for label, file in labelled if file.extension in IMAGES}
        merit = {x: (x in volumes, runs[x], x.startswith("MNI")) for x in runs}
        best = max(sorted(runs), key=lambda label: merit[label])
        series = [file for label, file in labelled if label == best]
        if len(runs) > 1 or entity != "res":
            counts = (f"{x} ({counted(runs[x], 'run')})" for x in sorted(runs))
            lines += [*_found(f"{setting.title()}s", counts), f"  {setting}: {_text(best)}"]

    column, names = _best_column(shown), {file.run_name for file in series}
    runs_of_column = {run: values for run, values in shown[column].items() if run in names}
    lines.append("  # Columns that may name the conditions. A list of several combines them.")
    for name, by_run in shown.items():
        seen = sorted(set().union(*by_run.values()), key=natural)
        values = f"{counted(len(seen), 'value')}, {listing(seen, 4)}"
        lines.append(_line(f"  #   {name}: {values}"))
    lines.append(f"  condition: {_text(column)}")
    lines.append("  # nuisance: {trial_type: [response]}  # rows to model, but not to analyse")
    repeats = _repeats(runs_of_column)
    once = sorted((subject for subject in repeats if not repeats[subject]), key=natural)
    if 0 < len(once) < len(repeats):
        lines.append("  # These have no conditions in several runs, as cross-validation needs.")
        lines.append(f"  exclude_subjects: {json.dumps(once)}")
    if lacking := sorted(names - set(runs_of_column), key=natural):
        lines += ["  # These runs have no such events.", f"  exclude_runs: {json.dumps(lacking)}"]
    if dataset.lacks_start_time(series[0]):
        lines.append("  # fMRIPrep corrects slice timing to mid-TR. Use 0 if it was told not to.")
        lines.append(f"  start_time_s: {dataset.metadata(series[0]).get('RepetitionTime', 0) / 2}")
    lines += ["", "glm:", *_confounds(dataset, series), "  # censor_fd_mm: 0.5", REST.rstrip()]
    if not any(repeats.values()):
        lines += textwrap.wrap(NO_REPEATS, 100, initial_indent="    # ", subsequent_indent="    # ")
    return "\n".join(lines) + "\n"


def _choose_task(
    series: list[File], events: dict[Any, Path], wanted: str | None
) -> tuple[str, Columns, list[str]]:
    """The named task or the best, its columns, and a remark on each task."""
    by_task: dict[str, dict[str, File]] = defaultdict(dict)
    for file in series:
        by_task[file.entities.get("task", "native")][file.run_name] = file
    tasks = sorted(by_task)
    if wanted is not None:
        (found,) = find([wanted.removeprefix("task-")], tasks)
        if found is None:
            raise InputError(
                f'There is no preprocessed task "{wanted}". {suggestion(wanted, tasks)}'
            )
        tasks = [tasks[found]]
    usable, problems = {}, Problems()
    for task in tasks:
        with problems.noted(f"Task {task}"):
            runs = by_task[task].items()
            usable[task] = _columns({name: events[f.run] for name, f in runs if f.run in events})
    if not usable:
        problems.refuse()

    def merit(task: str) -> tuple[bool, bool, int]:
        runs = usable[task][_best_column(usable[task])]
        return any(_repeats(runs).values()), len(set().union(*runs.values())) > 2, len(runs)

    remarks = []
    for task in sorted(by_task):
        skipped = ", with no conditions to compare" if task in tasks and task not in usable else ""
        remarks.append(f"{task} ({counted(len(by_task[task]), 'run')}{skipped})")
    best = max(usable, key=merit)
    return best, usable[best], remarks


def _columns(events: dict[str, Path]) -> Columns:
    if not events:
        raise InputError("It has no events.")
    shown: Columns = defaultdict(dict)
    problems = Problems()
    for run, path in events.items():
        with problems.noted():
            table = events_table(path)
            for i, name in enumerate(table.header):
                if values := {value for value in table.column(i) if value.lower() not in MISSING}:
                    shown[name][run] = values
    for by_run in shown.values():
        usual = spellings(by_run.values())
        by_run |= {run: {usual.get(v, v) for v in values} for run, values in by_run.items()}
    names = [name for name in shown if name and not NOT_CONDITIONS.search(name)]
    found = {name: shown[name] for name in names if len(set().union(*shown[name].values())) > 1}
    if not found:
        problems.refuse()
        raise InputError(f"No column of {path} and its like tells conditions apart. Add one.")
    return found


def _best_column(shown: Columns) -> str:
    return max(shown, key=lambda name: _fitness(name, shown[name]))


def _fitness(name: str, runs: dict[str, set[str]]) -> tuple[bool, ...]:
    values = set().union(*runs.values())
    text = not all(map(is_number, values))
    repeats = list(_repeats(runs).values())
    mostly_repeated = sum(repeats) >= len(repeats) / 2
    return len(values) > 2, mostly_repeated, name == "trial_type", text, "stim" in name.lower()


def _repeats(runs: dict[str, set[str]]) -> dict[str, bool]:
    """Whether each subject has conditions in several runs."""
    subjects = defaultdict(list)
    for run, values in runs.items():
        subjects[run.split("_")[0].removeprefix("sub-")].append(values)
    return {subject: options.has_repeats(theirs) for subject, theirs in subjects.items()}


def _confounds(dataset: BidsStudy, series: list[File]) -> list[str]:
    problems = Problems()
    for file in series:
        with problems.noted():
            if not (tables := [f.path for f in dataset.derived.beside(file) if f.is_confounds]):
                raise InputError("no table")
            check_confounds(tables[-1], ["motion"], None)
    if problems.found:
        return ["  confounds: []  # not every run has a table of confounds with its motion"]
    return ["  confounds: [motion]  # also: motion24, wm_csf, acompcor, or any column"]


def _found(what: str, items: Iterable[str]) -> list[str]:
    text = _line(f"{what} found: {', '.join(items)}")
    return textwrap.wrap(text, 100, initial_indent="  # ", subsequent_indent="  #   ")


def _text(value: object) -> str:
    return json.dumps(str(value), ensure_ascii=False)


def _line(text: str) -> str:
    return "".join(mark if mark.isprintable() else " " for mark in text)
