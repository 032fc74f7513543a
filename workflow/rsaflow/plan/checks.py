"""What must hold before any job starts."""

from functools import cache
from pathlib import Path

import numpy as np

from rsa_core.base import InputError, limits, listing, match
from rsa_core.inference.comparison import Scorer, by_pairs
from rsa_core.inference.model_sets import ModelSet
from rsa_core.io.files import read_json
from rsa_core.patterns import factor_values
from rsaflow.config.models import Model
from rsaflow.plan.plan import Plan
from rsaflow.settings import Settings
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums
from rsaflow.store.manifest import Manifest
from rsaflow.study.bids import find_derivatives
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_model
from rsaflow.study.problems import Problems
from rsaflow.study.study import Study


def check_output(settings: Settings) -> None:
    output = settings.output
    if output.exists() and not output.is_dir():
        raise InputError(f"The output {output} is a file. Set output to a folder.")
    for link in (output, output / "cache"):
        if link.is_symlink() and not link.exists():
            raise InputError(f"{link} links to a folder that is gone. Make it, or remove the link.")
    if raw := settings.data.bids:
        derived, folder = find_derivatives(settings.data), output.resolve()
        dataset = derived if folder.is_relative_to(derived.resolve()) else raw
        allowed = dataset == raw != derived and raw.resolve() / "derivatives" in folder.parents
        if folder.is_relative_to(dataset.resolve()) and not allowed:
            raise InputError(
                f"The output folder {output} lies in the input dataset {dataset}. Set output to a "
                "folder outside it, or to a new one under derivatives/."
            )
    Manifest(output, Checksums(output))  # refuses one of a later release
    description = output / layout.DESCRIPTION
    if description.exists() and "rsaflow" not in str(read_json(description).get("GeneratedBy")):
        raise InputError(f"{output} holds another dataset. Set output to a folder of its own.")


def check_study(settings: Settings, study: Study) -> None:
    conditions = study.conditions
    if not 2 <= len(conditions) <= limits.CONDITIONS:
        raise InputError(
            f"The study has {len(conditions):,} conditions ({listing(conditions, 3)}), and needs "
            f"from 2 to {limits.CONDITIONS:,}. Check the column that names them, or choose some "
            "with data.conditions."
        )
    what = f"The RDMs of {len(study.shown):,} subjects and {len(conditions):,} conditions"
    limits.check_bytes(4 * len(study.shown) * len(conditions) ** 2, what, "Leave some out.")
    searchlights = any(analysis.searchlight for analysis in settings.analyses.values())
    of_sensors = [name for name, roi in settings.rois.items() if roi.of_sensors]
    if of_sensors and not study.sensors:
        raise InputError(
            f"rois.{of_sensors[0]} names channels, which only data.epochs have. Remove it."
        )
    if study.sensors and len(of_sensors) < len(settings.rois):
        raise InputError('A region of epochs needs "types" or "channels", as in {types: grad}.')
    if not (study.has_images or study.sensors) and (
        settings.rois or searchlights or settings.data.mask
    ):
        raise InputError(
            f"rois, data.mask and searchlights need images, and {settings.data.source} lists none. "
            "Save the patterns as images, which say where each channel lies. Or remove those "
            "settings: the sheet's roi column names the regions of arrays."
        )
    windows = any(analysis.window_s for analysis in settings.analyses.values())
    if not study.has_time and (settings.data.times or windows):
        raise InputError(
            "data.times and window_s need arrays of observations × channels × times. Remove them."
        )
    if windows and study.rdms:
        raise InputError("window_s is for movies that are estimated here. Remove it.")
    if windows and not (settings.data.times or study.sensors):
        raise InputError("window_s needs the times of the samples. Set data.times.")


def check_model(name: str, model: Model, study: Study, problems: Problems, whole: bool) -> None:
    """Read a model's files. If the study is analysed `whole`, they must know all its conditions."""
    for subject in study.subjects if model.by_subject else [""]:
        theirs = model.of(subject)
        wanted = study.of_subject(subject) if subject else study.conditions
        with problems.noted():
            known = read_model(name, theirs).conditions
            match(wanted if whole else [], known, f'{theirs.files[0]}: Model "{name}"')


def check_hypotheses(hypotheses: Hypotheses, study: Study) -> None:
    """Refuse a model that cannot be scored on the study's conditions."""
    (models, comparison), conditions = hypotheses.read(), study.conditions
    aligned, counts = ModelSet.of(models, conditions, study.subjects), comparison.counts(conditions)
    for some in map(aligned.only, by_pairs(aligned.known() & counts)):
        if not (known := some.known().all(axis=0) & counts).any():
            raise InputError(
                f"Model {listing(some.names)} has no value for any pair of conditions that counts. "
                "Correct it, or leave it out of this analysis."
            )
        measure, fixed = comparison.measure(conditions, known), some.fixed()
        if (np.ptp(fixed.values[:, measure.present], axis=1) == 0).any():
            Scorer(measure, fixed.values).refuse_flat(fixed.names)


def check_varies_within_runs(name: str, column: str, study: Study) -> None:
    """Without cross-validation, a model of whole runs would only measure how runs differ."""
    for trials in map(study.trials, study.subjects):
        values = factor_values(trials, column)
        if len(set(zip(trials.runs, values, strict=True))) > len(set(trials.runs)):
            return
    raise InputError(
        f'The column "{column}" of model "{name}" is confounded with runs: it has one value in '
        "each. Without repeated conditions, that cannot be told from the runs' own noise. Leave "
        "the model out."
    )


def check_inputs_stay(plan: Plan) -> None:
    """Refuse a config whose results would take the place of what it reads."""
    output, resolve = plan.output.resolve(), cache(Path.resolve)
    taken = {output / name for name in plan.results}
    for path in plan.inputs:
        named = resolve(path.parent) / path.name
        if named in taken or (path.is_symlink() and path.resolve() in taken):
            way_out = "Rename the analysis, or set output to another folder."
            raise InputError(f"{path} is an input, and a result would replace it. {way_out}")
