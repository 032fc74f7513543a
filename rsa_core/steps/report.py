"""All results, to the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
)


@dataclass
class Results:
    """The files of one analysis."""

    notes: list[str]
    rdms: dict[str, Path]
    figures: dict[str, Path]
    tables: dict[str, Path] = field(default_factory=dict)
    maps: dict[str, dict[str, Path]] = field(default_factory=dict)


def run(
    sections: dict[str, Results], patterns: dict[str, Path], notes: list[str], out: Path
) -> None:
    notes = notes + _notes(_sidecars(patterns))
    write_text(out, render_report({name: _section(r) for name, r in sections.items()}, notes))


def _section(results: Results) -> Section:
    files = dict(results.rdms)
    for subject, by_model in results.maps.items():
        files[f"sub-{subject}, searchlight"] = next(iter(by_model.values()))
    if results.tables:
        files["Group"] = results.tables["models"]
    sidecars = _sidecars(files)
    section = Section(notes=results.notes + _notes(sidecars))
    for key in SHOWN:
        used = {str(s["Settings"][key]) for s in sidecars.values() if key in s["Settings"]}
        if used:
            section.settings[key] = " or ".join(sorted(used))
    for kind, sidecar in _sidecars(results.figures).items():
        section.figures.append((results.figures[kind].read_bytes(), sidecar["Settings"]["caption"]))
    for name in ("models", "pairs", "information", "weights", "subjects") if results.tables else ():
        section.tables[name] = read_result(results.tables[name])
    return section


def _sidecars(files: Mapping[str, Path]) -> dict[str, dict[str, Any]]:
    return {place: read_json(sidecar_of(path)) for place, path in files.items()}


def _notes(sidecars: Mapping[str, dict[str, Any]]) -> list[str]:
    return grouped({place: sidecar["Notes"] for place, sidecar in sidecars.items()})
