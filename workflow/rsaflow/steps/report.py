"""All results, to the report and the methods section."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rsa_core.io.files import read_json, sidecar_of, write_text
from rsaflow.store.results import read_result
from rsaflow.report import analyses as extras
from rsaflow.report import findings
from rsaflow.report.methods import Methods, Used
from rsaflow.report.page import Picture, Section, grouped, render_report

SHOWN = ("estimator", "noise", "noise_from", "folds", "comparator", "transform", "control_for")
SHOWN_TOO = ("sigma_k", "n_bootstrap", "correction", "radius_mm", "window_s", "sign_flips")
FIRST = (
    "models",
    "timecourses",
    "modelmap",
    "regions",
    "atlas",
    "weights",
    "maps",
    "splithalf",
    "decoding",
    "betweenregions",
    "identification",
    "covariates",
    "power",
)


@dataclass
class Results:
    """The files of one analysis."""

    models: list[str]
    notes: list[str]
    sidecars: dict[str, Path]  # the results that have notes, by what they are about
    figures: dict[str, Path]
    tables: dict[str, Path]
    peaks: dict[str, Path] = field(default_factory=dict)
    viewer: Path | None = None
    extras: list[str] = field(default_factory=list)  # the main table of each further analysis


def run(
    study: str,
    analyses: dict[str, Results],
    patterns: dict[str, list[Path]],
    quality: dict[str, Path],
    notes: list[str],
    out: Path,
    out_methods: Path,
    out_references: Path,
) -> None:
    sidecars = {name: _sidecars(results.sidecars) for name, results in analyses.items()}
    sources = {s: _sidecars({path.stem: path for path in own}) for s, own in patterns.items()}
    first_level = {place: own for each in sources.values() for place, own in each.items()}
    everything = [own for each in (*sidecars.values(), first_level) for own in each.values()]
    methods = Methods()
    methods.software(study, Used(own["SoftwareVersions"] for own in everything))
    if (used := _used(first_level))["hrf"]:
        methods.glm(used)
    for name, results in analyses.items():
        methods.analysis(name, _used(sidecars[name]), results.models)
        for table, own in _sidecars({t: results.tables[t] for t in results.extras}).items():
            methods.add(extras.method(table, own["Settings"], methods.cite))
    sections = {name: _section(results, sidecars[name]) for name, results in analyses.items()}
    subjects = {
        subject: Section(figures=[_picture(path, small=True)], notes=_notes(sources[subject]))
        for subject, path in quality.items()
    }
    notes = notes + _notes(first_level)
    write_text(out_methods, methods.markdown())
    write_text(out_references, methods.bibtex())
    write_text(out, render_report(study, sections, subjects, notes, methods.paragraphs))


def _section(results: Results, sidecars: dict[str, dict[str, Any]]) -> Section:
    section, used = Section(notes=results.notes + _notes(sidecars)), _used(sidecars)
    section.settings = {key: used.text(key) for key in SHOWN + SHOWN_TOO if used[key]}
    rank = {kind: i for i, kind in enumerate(FIRST)}
    order = sorted(results.figures, key=lambda name: rank.get(name.split("-")[0], len(rank)))
    section.figures = [_picture(results.figures[name]) for name in order]
    section.viewer = read_json(results.viewer) if results.viewer else None
    tables = {name: read_result(path) for name, path in results.tables.items()}
    if "models" in tables:
        section.findings = findings.of_models(tables["models"], tables["pairs"])
    if results.peaks:
        peaks = {name: read_result(path) for name, path in results.peaks.items()}
        tables["peaks"] = pd.concat(peaks, names=["map"]).reset_index(level=0)
        section.findings += findings.of_peaks(tables["peaks"])
    elif len(peaks := tables.get("peaks", pd.DataFrame())):
        section.findings = findings.of_peaks(
            peaks.assign(map=peaks["model"] + " in " + peaks["roi"])
        )
    for name, own in _sidecars({t: results.tables[t] for t in results.extras}).items():
        section.findings += extras.findings(name, tables[name])
        section.notes += own["Notes"]
    section.findings = section.findings or ["This analysis has no group tests."]
    section.tables = dict(sorted(tables.items(), key=lambda t: t[0] in ("subjects", "quality")))
    return section


def _picture(path: Path, small: bool = False) -> Picture:
    return Picture.of(path, read_json(sidecar_of(path))["Settings"]["caption"], small)


def _sidecars(files: Mapping[str, Path]) -> dict[str, dict[str, Any]]:
    return {place: read_json(sidecar_of(path)) for place, path in files.items()}


def _used(sidecars: Mapping[str, dict[str, Any]]) -> Used:
    return Used(sidecar["Settings"] for sidecar in sidecars.values())


def _notes(sidecars: Mapping[str, dict[str, Any]]) -> list[str]:
    return grouped({place: sidecar["Notes"] for place, sidecar in sidecars.items()})
