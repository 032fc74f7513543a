"""A first config for a BIDS dataset, with what was found in it as comments."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from rsa_core.base import InputError, counted, listing, natural, options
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


def first_config(bids: Path, derivatives: Path | None = None) -> str:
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
    tasks = Counter(dict(zip(("sub", "ses", "task"), run, strict=False))["task"] for run in events)
    for entity, setting in (("task", "task"), ("space", "space"), ("res", "resolution")):
        labelled = [(file.entities.get(entity, "native"), file) for file in series]
        runs = Counter(label for label, _ in {(label, file.run) for label, file in labelled})
        volumes = {label for label, file in labelled if file.extension in IMAGES}
        merit = {x: (tasks[x], x in volumes, runs[x], x.startswith("MNI")) for x in runs}
        best = max(sorted(runs), key=lambda label: merit[label])
        series = [file for label, file in labelled if label == best]
        if len(runs) > 1 or entity != "res":
            counts = (f"{x} ({counted(runs[x], 'run')})" for x in sorted(runs))
            lines += [*_found(f"{setting.title()}s", counts), f"  {setting}: {_text(best)}"]

    shown = _columns({file.run_name: events[file.run] for file in series if file.run in events})
    column = max(shown, key=lambda name: _fitness(name, shown[name]))
    lines.append("  # Columns that may name the conditions. A list of several combines them.")
    for name, by_run in shown.items():
        seen = sorted(set().union(*by_run.values()), key=natural)
        values = f"{counted(len(seen), 'value')}, {listing(seen, 4)}"
        lines.append(_line(f"  #   {name}: {values}"))
    lines.append(f"  condition: {_text(column)}")
    lines.append("  # nuisance: {trial_type: [response]}  # rows to model, but not to analyse")
    if lacking := sorted({file.run_name for file in series} - set(shown[column]), key=natural):
        lines += ["  # These runs have no such events.", f"  exclude_runs: {json.dumps(lacking)}"]
    if dataset.lacks_start_time(series[0]):
        lines.append("  # fMRIPrep corrects slice timing to mid-TR. Use 0 if it was told not to.")
        lines.append(f"  start_time_s: {dataset.metadata(series[0]).get('RepetitionTime', 0) / 2}")
    lines += ["", "glm:", *_confounds(dataset, series), "  # censor_fd_mm: 0.5", REST.rstrip()]
    if not _repeated(shown[column]):
        lines.append("    # Not every subject has conditions in several runs, as crossnobis needs.")
        lines.append("    estimator: correlation")
    return "\n".join(lines) + "\n"


def _columns(events: dict[str, Path]) -> dict[str, dict[str, set[str]]]:
    """For each column that may name conditions, its values in each run that has some."""
    shown: dict[str, dict[str, set[str]]] = defaultdict(dict)
    problems = Problems()
    for run, path in events.items():
        with problems.noted():
            table = events_table(path)
            for i, name in enumerate(table.header):
                if values := {value for value in table.column(i) if value.lower() not in MISSING}:
                    shown[name][run] = values
    names = [name for name in shown if name and not NOT_CONDITIONS.search(name)]
    found = {name: shown[name] for name in names if len(set().union(*shown[name].values())) > 1}
    if not found:
        problems.refuse()
        raise InputError(f"No column of {path} and its like tells conditions apart. Add one.")
    return found


def _fitness(name: str, runs: dict[str, set[str]]) -> tuple[bool, ...]:
    values = set().union(*runs.values())
    text = not all(map(is_number, values))
    return len(values) > 2, _repeated(runs), name == "trial_type", text, "stim" in name.lower()


def _repeated(runs: dict[str, set[str]]) -> bool:
    subjects = defaultdict(list)
    for run, values in runs.items():
        subjects[run.split("_")[0]].append(values)
    return all(map(options.has_repeats, subjects.values()))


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
