"""All results, to the report and the methods section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rsa_core.base import distinct
from rsa_core.io.files import read_json
from rsaflow.calls import Workspace
from rsaflow.report import designs, findings, methods
from rsaflow.report.contents import Contents
from rsaflow.report.methods import Methods, Used
from rsaflow.report.page import Picture, Section, grouped, render_report
from rsaflow.store import layout
from rsaflow.store.sidecars import read_sidecar
from rsaflow.store.tables import Results, read_result

SHOWN = ("estimator", "noise", "noise_from", "folds", "comparator", "transform", "control_for")
SHOWN_TOO = (
    "sigma_k",
    "n_bootstrap",
    "correction",
    "radius_mm",
    "window_s",
    "sign_flips",
    "relabellings",
)
FIRST = ("models", "timecourses", "latencies", "modelmap", "regions", "atlas", "weights", "maps")
LAST = ("rdms", "ranks", "mds", "dendrogram", "quality")
Sidecars = dict[str, dict[str, Any]]
Overview = tuple[str, list[str], dict[str, list[Path]]]  # a sentence, notes, and stored patterns


def run(
    job: Workspace, study: Overview, analyses: dict[str, Contents], quality: dict[str, Path]
) -> None:
    about_study, notes, patterns = study
    parts = {name: _parts(name, contents) for name, contents in analyses.items()}
    sidecars = {
        title: _sidecars(part.noted) for some in parts.values() for title, part in some.items()
    }
    by_subject = {s: {file.stem: read_sidecar(file) for file in patterns[s]} for s in patterns}
    first_level = {run: about for runs in by_subject.values() for run, about in runs.items()}
    everything = [about for each in (*sidecars.values(), first_level) for about in each.values()]
    versions = Used(about["SoftwareVersions"] for about in everything)
    paragraphs = [methods.software(about_study, versions)]
    if (used := _used(first_level))["hrf"]:
        paragraphs.append(methods.glm(used))
    sections, references, notes = {}, [], notes + _notes(first_level)
    for name, contents in analyses.items():
        used = Used(
            about["Settings"] for title in parts[name] for about in sidecars[title].values()
        )
        first = next(iter(contents.levels.values()), contents)
        texts = methods.analysis(name, used, contents.models, first.searchlights)
        texts[1:1] = designs.paragraph(used, contents.by, list(contents.levels))
        for title, part in parts[name].items():
            section = _section(part, sidecars[title])
            references += part.references
            for declared in part.declared:
                results = Results.read(declared.tables)
                texts.append(declared.methods(results))
                section.findings += declared.findings(results)
                section.notes += results.notes
            left_out = section.notes[len(part.notes) :]  # the plan's notes are on what is tested
            notes += [f'Analysis "{title}": {note}' for note in left_out]
            if section.figures or not part.levels:
                section.findings = section.findings or ["This analysis has no group tests."]
                sections[title] = section
        paragraphs += distinct(texts)
    subjects = {
        subject: Section(figures=[_picture(path, small=True)], notes=_notes(by_subject[subject]))
        for subject, path in quality.items()
    }
    text = Methods(paragraphs, references)
    page = render_report(about_study, sections, subjects, notes, text.paragraphs)
    files = page, text.markdown(), text.bibtex()
    for name, content in zip(layout.REPORT_FILES, files, strict=True):
        (job.folder / name).write_text(content, "utf-8")


def _parts(name: str, contents: Contents) -> dict[str, Contents]:
    """Each level of an analysis, and then what lies across those, by their titles."""
    levels = {f"{name}: {contents.by} {level}": part for level, part in contents.levels.items()}
    return levels | {f"{name}: across levels" if levels else name: contents}


def _section(contents: Contents, sidecars: Sidecars) -> Section:
    section, used = (
        Section(notes=contents.notes + contents.left_out + _notes(sidecars)),
        _used(sidecars),
    )
    section.settings = {key: used.text(key) for key in SHOWN + SHOWN_TOO if used[key]}
    rank = {kind: i - len(FIRST) for i, kind in enumerate(FIRST)} | dict.fromkeys(LAST, 1)
    order = sorted(contents.figures, key=lambda name: rank.get(name.split("-")[0], 0))
    section.figures = [_picture(contents.figures[name]) for name in order]
    section.viewer = read_json(contents.viewer) if contents.viewer else None
    tables = {name: read_result(path) for name, path in contents.tables.items()}
    if "models" in tables:
        section.findings = findings.of_models(tables["models"], tables["pairs"])
    if contents.peaks:
        peaks = {name: read_result(path) for name, path in contents.peaks.items()}
        tables["peaks"] = pd.concat(peaks, names=["map"]).reset_index(level=0)
        first = read_sidecar(next(iter(contents.peaks.values())))["Settings"]  # a model's, if any
        section.findings += findings.of_peaks(tables["peaks"], first["generalize"])
    elif len(spans := tables.get("peaks", pd.DataFrame())):
        titles = spans["model"] + " in " + spans["roi"]
        first = next(iter(used["regions"][0].values()))
        section.findings = findings.of_peaks(spans.assign(map=titles), first["generalize"])
    if "latencies" in tables:
        section.findings += findings.of_latencies(tables["latencies"], tables["latencypairs"])
    section.tables = dict(sorted(tables.items(), key=lambda t: t[0] in ("subjects", "quality")))
    return section


def _picture(path: Path, small: bool = False) -> Picture:
    return Picture.of(path, read_sidecar(path)["Settings"]["caption"], small)


def _sidecars(files: Mapping[str, Path]) -> Sidecars:
    return {place: read_sidecar(path) for place, path in files.items()}


def _used(sidecars: Sidecars) -> Used:
    return Used(sidecar["Settings"] for sidecar in sidecars.values())


def _notes(sidecars: Sidecars) -> list[str]:
    return grouped({place: sidecar["Notes"] for place, sidecar in sidecars.items()})
