"""What must hold before any job starts."""

from pathlib import Path

import numpy as np

from rsa_core.errors import InputError, listing
from rsa_core.inference.comparison import Scorer
from rsa_core.inference.models import ModelSet
from rsa_core.io.bids import find_derivatives
from rsa_core.io.files import read_json
from rsa_core.io.hypotheses import Hypotheses
from rsa_core.plan import layout
from rsa_core.plan.study import Study
from rsa_core.settings import Settings

MOST_CONDITIONS = 10_000


def inside_input(folder: Path, settings: Settings) -> Path | None:
    """The input dataset that writing to `folder` would change, if any."""
    if not settings.data.bids:
        return None
    folder, raw = folder.resolve(), settings.data.bids.resolve()
    if folder.is_relative_to((derived := find_derivatives(settings.data)).resolve()):
        return derived
    allowed = raw / "derivatives" in folder.parents
    return settings.data.bids if folder.is_relative_to(raw) and not allowed else None


def check_output(settings: Settings) -> None:
    output = settings.output
    if set("{}") & set(str(output)):
        raise InputError(f"The output folder {output} has braces, which Snakemake cannot use.")
    if output.exists() and not output.is_dir():
        raise InputError(f"The output {output} is a file. Set output to a folder.")
    if dataset := inside_input(output, settings):
        raise InputError(
            f"The output folder {output} lies in the input dataset {dataset}. Set output to a "
            "folder outside it, or to a new one under derivatives/."
        )
    description = output / layout.DESCRIPTION
    if description.exists() and "rsaflow" not in str(read_json(description).get("GeneratedBy")):
        raise InputError(f"{output} holds another dataset. Set output to a folder of its own.")


def check_study(settings: Settings, study: Study) -> None:
    conditions = study.conditions
    if not 2 <= len(conditions) <= MOST_CONDITIONS:
        raise InputError(
            f"The study has {len(conditions):,} conditions ({listing(conditions, 3)}), and needs "
            f"from 2 to {MOST_CONDITIONS:,}. Check the column that names them."
        )
    searchlights = [name for name, analysis in settings.analyses.items() if analysis.searchlight]
    if not study.has_images and (settings.rois or searchlights or settings.data.mask):
        raise InputError(
            f"rois, data.mask and searchlights need images, and "
            f"{settings.data.patterns or settings.data.rdms} lists none. Remove them; the sheet's "
            "roi column names the regions."
        )
    if not study.has_time and (
        settings.data.times or any(a.window_s for a in settings.analyses.values())
    ):
        raise InputError(
            "data.times and window_s need arrays of observations × channels × times. Remove them."
        )
    if not settings.data.times and any(a.window_s for a in settings.analyses.values()):
        raise InputError("window_s needs the times of the samples. Set data.times.")
    if settings.glm.confounds and (lacking := [r.bold[0] for r in study.runs if not r.confounds]):
        raise InputError(
            f"There is no *_desc-confounds_timeseries.tsv beside {listing(lacking, 3)}. Add it, "
            "or set glm.confounds to []."
        )


def check_hypotheses(hypotheses: Hypotheses, conditions: list[str]) -> None:
    """Read the models, and refuse one that cannot be scored on these conditions."""
    models, comparison = hypotheses.read([conditions])
    aligned = ModelSet.of(models, conditions)
    measure = comparison.measure(conditions, np.isfinite(aligned.rdms.values.sum(axis=0)))
    fixed = aligned.fixed()
    if (np.ptp(fixed.values[:, measure.present], axis=1) == 0).any():
        Scorer(measure, fixed.values).refuse_flat(fixed.names)
