"""All results, to the report, the workbook and the methods section."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rsa_core.io.files import read_json
from rsaflow.calls import Workspace
from rsaflow.report import designs, findings, glossary, methods
from rsaflow.report.contents import Contents, Overview
from rsaflow.report.methods import Used
from rsaflow.report.page import Download, Picture, Report, Section, Table, grouped
from rsaflow.report.references import Methods
from rsaflow.report.workbook import workbook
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
FIRST = (
    "models",
    "timecourses",
    "pairs",
    "latencies",
    "modelmap",
    "regions",
    "atlas",
    "weights",
    "maps",
)
LAST = ("rdms", "ranks", "mds", "dendrogram")
LARGE_WORKBOOK = 1e6  # bytes, from which the page names the file and does not hold it
QUALITY = "quality"  # the figure and the table that go under quality control
Sidecars = dict[str, dict[str, Any]]


def run(
    job: Workspace, study: Overview, analyses: dict[str, Contents], quality: dict[str, Path]
) -> None:
    parts = {name: _parts(name, contents) for name, contents in analyses.items()}
    sidecars = {
        title: _sidecars(part.noted) for some in parts.values() for title, part in some.items()
    }
    by_subject = {
        subject: {file.stem: read_sidecar(file) for file in files}
        for subject, files in study.patterns.items()
    }
    first_level = {run: about for runs in by_subject.values() for run, about in runs.items()}
    everything = [about for each in (*sidecars.values(), first_level) for about in each.values()]
    versions = Used(about["SoftwareVersions"] for about in everything)
    paragraphs = [methods.software(study.sentence, versions)]
    if (used := _used(first_level))["hrf"]:
        paragraphs.append(methods.glm(used))
    sections, checks, texts, references = {}, {}, {}, []
    notes, pictures = study.notes + _notes(first_level), Pictures(study.vector, set())
    for name, contents in analyses.items():
        used = Used(
            about["Settings"] for title in parts[name] for about in sidecars[title].values()
        )
        first = next(iter(contents.levels.values()), contents)
        texts[name] = methods.analysis(used, contents.models, first.searchlights)
        design = designs.paragraph(used, contents.by, list(contents.levels))
        texts[name][2:2] = [("its design", text) for text in design]
        for title, part in parts[name].items():
            section = _section(title, part, sidecars[title], pictures)
            references += part.references
            for declared in part.declared:
                results = Results.read(declared.tables)
                topic = f"its {glossary.heading(next(iter(declared.tables)))}"
                texts[name].append((topic, declared.methods(results)))
                section.findings += declared.findings(results)
                section.notes += results.notes
            left_out = section.notes[len(part.notes) :]  # the plan's notes are on what is tested
            notes += [f'Analysis "{title}": {note}' for note in left_out]
            if part.figures or not part.levels:
                section.findings = section.findings or ["This analysis has no group tests."]
                sections[title] = section
            if QUALITY in part.figures and (new := pictures.new(title, part.figures, [QUALITY])):
                file = part.tables[QUALITY]
                table = Table.of(_stem(title, QUALITY), read_result(file), file)
                checks[f"The RDMs of {title}"] = Section(figures=new, tables={QUALITY: table})
    for subject, path in quality.items():
        picture = pictures.read(path, f"sub-{layout.safe(subject)}_{QUALITY}", small=True)
        checks[f"Subject {subject}"] = Section(figures=[picture], notes=_notes(by_subject[subject]))
    text = Methods(paragraphs + methods.of_analyses(texts), references)
    book = workbook(
        {
            (title, name): table.rows
            for title, section in sections.items()
            for name, table in section.tables.items()
        }
    )
    report = Report(
        title=study.title,
        date=f"{datetime.now().astimezone():%Y-%m-%d}",
        study=study.sentence,
        analyses=sections,
        quality=checks,
        notes=notes,
        methods=text.paragraphs,
        references=text.references(),
        workbook=Download.of(layout.WORKBOOK, book) if len(book) < LARGE_WORKBOOK else None,
    )
    files = report.html(), text.markdown(), text.bibtex()
    for name, content in zip(layout.REPORT_FILES, files, strict=True):
        (job.folder / name).write_text(content, "utf-8")
    (job.folder / layout.WORKBOOK).write_bytes(book)


class Pictures(NamedTuple):
    """Reads figures. One that several analyses share is shown once."""

    vector: str
    seen: set[int]

    def new(self, title: str, figures: Mapping[str, Path], names: list[str]) -> list[Picture]:
        found = []
        for name in names:
            content = hash(figures[name].read_bytes())
            if name not in (*LAST, QUALITY) or content not in self.seen:
                found.append(self.read(figures[name], _stem(title, name)))
            self.seen.add(content)
        return found

    def read(self, png: Path, stem: str, small: bool = False) -> Picture:
        vector = png.with_suffix(f".{self.vector}")
        file = Download.of(stem + vector.suffix, vector.read_bytes())
        return Picture.of(png, read_sidecar(png)["Settings"]["caption"], file, small)


def _stem(title: str, name: str) -> str:
    return f"desc-{layout.safe(title.replace(':', '').replace(' ', '-'))}_{name}"


def _parts(name: str, contents: Contents) -> dict[str, Contents]:
    """Each level of an analysis, and then what lies across those, by their titles."""
    levels = {f"{name}: {contents.by} {level}": part for level, part in contents.levels.items()}
    return levels | {f"{name}: across levels" if levels else name: contents}


def _section(title: str, contents: Contents, sidecars: Sidecars, pictures: Pictures) -> Section:
    section = Section(notes=contents.notes + contents.left_out + _notes(sidecars))
    used = _used(sidecars)
    section.settings = {key: used.text(key) for key in SHOWN + SHOWN_TOO if used[key]}
    rank = {kind: i - len(FIRST) for i, kind in enumerate(FIRST)} | dict.fromkeys(LAST, 1)
    order = sorted(contents.figures, key=lambda name: rank.get(name.split("-")[0], 0))
    section.figures = pictures.new(title, contents.figures, [n for n in order if n != QUALITY])
    section.explorer = read_json(contents.explorer) if contents.explorer else None
    section.viewer = read_json(contents.viewer) if contents.viewer else None
    tables = {name: read_result(path) for name, path in contents.tables.items() if name != QUALITY}
    if "models" in tables:
        section.findings = findings.of_information(tables["information"])
        section.findings += findings.of_models(tables["models"], tables["pairs"])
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
    for name in sorted(tables, key=lambda name: name == "subjects"):
        section.tables[name] = Table.of(_stem(title, name), tables[name], contents.tables.get(name))
    return section


def _sidecars(files: Mapping[str, Path]) -> Sidecars:
    return {place: read_sidecar(path) for place, path in files.items()}


def _used(sidecars: Sidecars) -> Used:
    return Used(sidecar["Settings"] for sidecar in sidecars.values())


def _notes(sidecars: Sidecars) -> list[str]:
    return grouped({place: sidecar["Notes"] for place, sidecar in sidecars.items()})
