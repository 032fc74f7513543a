"""All results, to the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rsa_core.figures.report import Section, grouped, render_report
from rsa_core.io.files import read_json, sidecar_of, write_text
from rsa_core.io.results import read_result

SHOWN = (
    "estimator",
    "noise",
    "noise_from",
    "folds",
    "comparator",
    "transform",
    "control_for",
    "sigma_k",
    "n_bootstrap",
    "correction",
    "radius_mm",
    "window_s",
    "sign_flips",
)


@dataclass
class Results:
    """The files of one analysis."""

    notes: list[str]
    sidecars: dict[str, Path]  # the results that have notes, by what they are about
    figures: dict[str, Path]
    tables: dict[str, Path]
    peaks: dict[str, Path] = field(default_factory=dict)


def run(
    sections: dict[str, Results], patterns: dict[str, Path], notes: list[str], out: Path
) -> None:
    notes = notes + _notes(_sidecars(patterns))
    write_text(out, render_report({name: _section(r) for name, r in sections.items()}, notes))


def _section(results: Results) -> Section:
    sidecars = _sidecars(results.sidecars)
    section = Section(notes=results.notes + _notes(sidecars))
    for key in SHOWN:
        used = {str(s["Settings"][key]) for s in sidecars.values() if key in s["Settings"]}
        if used:
            section.settings[key] = " or ".join(sorted(used))
    for kind, sidecar in _sidecars(results.figures).items():
        section.figures.append((results.figures[kind].read_bytes(), sidecar["Settings"]["caption"]))
    for name in ("models", "pairs", "information", "weights", "peaks", "timecourses", "subjects"):
        if name in results.tables:
            section.tables[name] = read_result(results.tables[name])
    if results.peaks:
        peaks = {name: read_result(path) for name, path in results.peaks.items()}
        section.tables["peaks"] = pd.concat(peaks, names=["map"]).reset_index(level=0)
    return section


def _sidecars(files: Mapping[str, Path]) -> dict[str, dict[str, Any]]:
    return {place: read_json(sidecar_of(path)) for place, path in files.items()}


def _notes(sidecars: Mapping[str, dict[str, Any]]) -> list[str]:
    return grouped({place: sidecar["Notes"] for place, sidecar in sidecars.items()})
