"""The report: one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, StrictUndefined
from PIL import Image

from rsa_core import __version__
from rsa_core.io.packing import packed
from rsaflow.report import glossary

MOST_ROWS = 1000
PIXELS_IN_AN_INCH = 150
SCRIPTS = (".js", ".explorer.js", ".viewer.js")


class Download(NamedTuple):
    name: str
    content: str  # packed

    @classmethod
    def of(cls, name: str, content: bytes) -> Download:
        return cls(name, packed(content))


class Picture(NamedTuple):
    source: str
    width: int  # on the page
    caption: str
    vector: Download

    @classmethod
    def of(cls, png: Path, caption: str, vector: Download, small: bool = False) -> Picture:
        """`small` takes few colours, for pictures of which a report may hold hundreds."""
        data, image = png.read_bytes(), Image.open(png)
        if small:
            buffer = BytesIO()
            image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(buffer, "png")
            data = buffer.getvalue()
        width = image.width * 125 // PIXELS_IN_AN_INCH
        return cls(f"data:image/png;base64,{b64encode(data).decode()}", width, caption, vector)


class Table(NamedTuple):
    rows: pd.DataFrame
    file: Download

    @classmethod
    def of(cls, name: str, rows: pd.DataFrame, stored: Path | None) -> Table:
        """Its download is the `stored` file, if there is one."""
        how = {"sep": "\t", "index": False, "na_rep": "n/a", "lineterminator": "\n"}
        content = stored.read_bytes() if stored else rows.to_csv(**how).encode()
        return cls(rows, Download.of(f"{name}.tsv", content))


@dataclass
class Section:
    """One analysis, or one part of quality control."""

    findings: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    figures: list[Picture] = field(default_factory=list)
    explorer: dict[str, Any] | None = None
    viewer: dict[str, Any] | None = None
    tables: dict[str, Table] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Report:
    title: str
    date: str
    study: str  # a sentence on it
    analyses: dict[str, Section]
    quality: dict[str, Section]
    notes: list[str]
    methods: list[str]
    references: list[str]
    workbook: Download | None

    def html(self) -> str:
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.filters |= {"cell": _cell, "place": _place}
        environment.filters |= {"heading": glossary.heading, "meaning": glossary.meaning}
        page, style, *scripts = (
            Path(__file__).with_suffix(suffix).read_text("utf-8")
            for suffix in (".html", ".css", *SCRIPTS)
        )
        environment.globals.update(most=MOST_ROWS, version=__version__)
        template = environment.from_string(page)
        return template.render(report=self, style=style, script="".join(scripts))


def grouped(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each note once, with the places that it is about."""
    places: dict[str, list[str]] = {}
    for place, there in notes.items():
        for note in dict.fromkeys(there):
            places.setdefault(note, []).append(place)
    return [f"{'; '.join(where)}: {note}" for note, where in places.items()]


def _place(peak: Mapping[str, Any]) -> dict[str, Any]:
    """What the viewer needs of a row of the table of peaks."""
    keys = "map", "part", "vertex", "x", "y", "z"
    return {key: None if pd.isna(peak[key]) else peak[key] for key in keys}


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return "n/a"
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
